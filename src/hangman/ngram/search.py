"""The search: a letter model for each reading direction, and what they find on a board."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hangman.game import Board
from hangman.ngram.beam import LetterModel, Listed, search_with_numba, search_with_torch
from hangman.ngram.belief import Belief
from hangman.ngram.keys import SALTS, buckets_of, keys_of
from hangman.ngram.kneser_ney import Contexts
from hangman.storage.cache import Arrays, cached
from hangman.words.alphabet import PAD, Alphabet
from hangman.words.wordlist import WordList

CPU = torch.device("cpu")


class Search:
    """Finds the likeliest spellings that are not in `words`.

    With `folds`, it can also search as if one fold of the words had never been listed.
    """

    def __init__(
        self,
        words: WordList,
        alphabet: Alphabet,
        order: int,
        folds: int = 0,
        device: torch.device = CPU,
    ) -> None:
        build = partial(_tables, words, alphabet, order, folds)
        inputs = [words.digest, alphabet, order]
        # The folds' tables take longer to write than to build again.
        arrays = build() if folds else cached("the search's tables", inputs, build)
        keys, key_folds, *tables = (torch.from_numpy(array).to(device) for array in arrays)
        salts = torch.from_numpy(SALTS).to(device)
        self.listed = Listed(keys, key_folds, *buckets_of(arrays[0]), salts)
        self.models = (LetterModel(False, *tables[:2]), LetterModel(True, *tables[2:]))
        self.whole = folds  # the table after the folds' leaves nothing out
        self.commonness = tables[0][folds, 0, :-1]  # [A] each letter's chance with no context

    def __call__(self, board: Board, width: int, folds: Tensor | None = None) -> list[Belief]:
        """A belief from each direction. `folds` [B] names the fold that each board leaves out."""
        if folds is None:
            folds = torch.full_like(board.lives, self.whole)
        search = search_with_numba if board.slots.is_cpu else search_with_torch
        return [search(board, folds, model, self.listed, width) for model in self.models]


def _tables(words: WordList, alphabet: Alphabet, order: int, folds: int) -> Arrays:
    words = words.spelt_with(alphabet)
    forward = alphabet.encode(words.words)
    # Padding stays on the right: a negative index reads it from the end of the row.
    backward = np.take_along_axis(
        forward, (forward != PAD).sum(1)[:, None] - 1 - np.arange(forward.shape[1]), 1
    )
    word_folds = words.folds(folds) if folds else np.full(len(words), -1)

    def letter_model(codes: np.ndarray) -> Arrays:
        contexts = Contexts(codes, len(alphabet), order)
        transitions = contexts.transitions()
        probabilities = np.empty((folds + 1, *transitions.shape), np.float32)
        for fold, table in enumerate(probabilities):
            contexts.fill_probabilities(table, word_folds != fold)
        return probabilities, transitions

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        left_to_right, right_to_left = pool.map(letter_model, (forward, backward))
    keys = keys_of(torch.from_numpy(forward), torch.from_numpy(SALTS)).numpy()
    by_key = keys.argsort()
    return keys[by_key], word_folds[by_key].astype(np.int8), *left_to_right, *right_to_left
