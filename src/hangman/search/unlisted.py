"""The search: the likeliest spellings of a board that are not in the word list."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from hangman.game import Board
from hangman.search.beam import WordKeys, search_with_numba, search_with_torch
from hangman.search.belief import NO_MASS, Belief
from hangman.spelling.tables import LetterModel
from hangman.storage.cache import Arrays, cached
from hangman.tuning import Tuning
from hangman.words.alphabet import Alphabet
from hangman.words.keys import buckets_of, keys_of
from hangman.words.wordlist import WordList


class Search:
    """A beam search under a letter model for each reading direction.

    With `folds`, it can also search as if one fold of the words had never been listed.
    """

    def __init__(
        self,
        words: WordList,
        alphabet: Alphabet,
        models: tuple[LetterModel, LetterModel],
        folds: int,
    ) -> None:
        self.models, self.full_table = models, folds  # the table after the folds' has every word
        self.frequencies = torch.tensor(models[0].automaton.chances[folds, 0, :-1])  # [A]
        build = partial(_keys, words, alphabet, folds)
        inputs = [words.digest, alphabet]
        keys, key_folds = build() if folds else cached("the keys of listed words", inputs, build)
        self.listed = WordKeys(keys, key_folds, *buckets_of(keys))

    def __call__(self, board: Board, beam: int, folds: Tensor | None = None) -> list[Belief]:
        """A belief from each direction. `folds` [B] names the fold that each board leaves out."""
        if folds is None:
            folds = torch.full_like(board.lives, self.full_table)
        search = search_with_numba if board.slots.is_cpu else search_with_torch
        return [search(board, folds, model, self.listed, beam) for model in self.models]


def with_letter_frequency(
    belief: Belief, board: Board, frequencies: Tensor, tuning: Tuning
) -> Belief:
    """Frequency orders the letters that no spelling has, and all of them if none was found."""
    each = frequencies * ~board.guessed
    each = each / each.sum(1, keepdim=True)
    hidden, shown = board.hidden(), board.shown().float()
    letters = (1 - (1 - each) ** hidden.sum(1, keepdim=True)).maximum(shown.amax(1))
    slots = each[:, None] * hidden[..., None] + shown
    share = torch.where(belief.log_mass > NO_MASS, tuning.frequency_share, 1.0)
    return belief.moved_toward(slots, letters, share)


def _keys(words: WordList, alphabet: Alphabet, folds: int) -> Arrays:
    words = words.spelt_with(alphabet)
    keys = keys_of(torch.from_numpy(alphabet.encode(words.words))).numpy()
    word_folds = words.folds(folds) if folds else np.full(len(words), -1)
    by_key = keys.argsort()
    return keys[by_key], word_folds[by_key].astype(np.int8)
