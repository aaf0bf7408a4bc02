"""What is known of words side by side: entries that are matched whole, and common pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from hangman.game import Board
from hangman.ngram.belief import Belief
from hangman.ngram.listed import Lexicon
from hangman.runtime.cache import Arrays, cached
from hangman.tuning import TUNING
from hangman.words.alphabet import APOSTROPHE, GAP, Alphabet
from hangman.words.keys import keys_of
from hangman.words.languages.vocabulary import Vocabulary, book_pairs, set_pairs
from hangman.words.wordlist import WordList

# To the lexicon, a gap and an apostrophe are two more letters, which have always been guessed.
SIGNS = "+^"
AS_SIGNS = str.maketrans(" '", SIGNS)


class Entries:
    """A lexicon of phrases, or of contractions, which answers boards that show their signs."""

    def __init__(self, entries: Mapping[str, float], alphabet: Alphabet, beam: int) -> None:
        signed = WordList.of({text.translate(AS_SIGNS): weight for text, weight in entries.items()})
        self.lexicon = Lexicon(signed, Alphabet(alphabet.letters + SIGNS), beam)

    def __call__(self, board: Board) -> Belief:
        letters = board.guessed.shape[1]
        slots = board.slots.masked_fill(board.slots == GAP, letters)
        slots = slots.masked_fill(board.slots == APOSTROPHE, letters + 1)
        guessed = torch.nn.functional.pad(board.guessed, (0, len(SIGNS)), value=True)
        found = self.lexicon(Board(slots, guessed, board.lives))
        return replace(
            found,
            spellings=found.spellings.masked_fill(found.spellings >= letters, 0),
            slots=found.slots[..., :letters],
            letters=found.letters[:, :letters],
        )


@dataclass(frozen=True)
class Links:
    """The K known pairs between two words' spellings. Each is `1 + lift` times as likely."""

    first: ndarray  # [K] a spelling of the first word
    second: ndarray  # [K] and one of the second
    lifts: ndarray  # [K]


NO_LINKS = Links(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


class Pairs:
    """A table of the known pairs, such as "ice cream", looked up by the two words' hashes."""

    def __init__(self, vocabulary: Vocabulary, alphabet: Alphabet) -> None:
        inputs = [vocabulary.key, alphabet, TUNING, Path(__file__).read_bytes()]
        arrays = cached("the word pairs", inputs, partial(_table, vocabulary, alphabet))
        self.keys, self.starts, self.followers, self.lifts = arrays

    def between(self, first: Tensor, second: Tensor) -> Links:
        """For the spellings [W, L] of two neighbours."""
        (rows, words), (columns, followers) = self._known(first), self._known(second)
        column_of = np.full(len(self.keys), -1)
        column_of[followers] = columns
        counts = self.starts[words + 1] - self.starts[words]
        pairs = np.arange(counts.sum()) + np.repeat(
            self.starts[words + 1] - counts.cumsum(), counts
        )
        found = column_of[self.followers[pairs]]
        lifts = self.lifts[pairs[found >= 0]].astype(float)
        return Links(rows.repeat(counts)[found >= 0], found[found >= 0], lifts)

    def _known(self, spellings: Tensor) -> tuple[ndarray, ndarray]:
        """Which of `spellings` are in some pair, and their words' numbers."""
        keys = keys_of(spellings).numpy()
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        known = np.flatnonzero(self.keys[places] == keys)
        return known, places[known]


def _table(vocabulary: Vocabulary, alphabet: Alphabet) -> Arrays:
    """The paired words' sorted keys, then each one's followers and their lifts, as sparse rows."""
    *in_books, counts = book_pairs()
    in_wordnet = list(zip(*dict.fromkeys(set_pairs()), strict=True))
    paired = set().union(*in_books, *in_wordnet)
    listed = vocabulary.alone()
    total = listed.weights.sum()
    listed = listed.where(np.array([word in paired for word in listed.words]))
    keys = keys_of(torch.from_numpy(alphabet.encode(listed.words))).numpy()
    order = keys.argsort()
    number = {listed.words[row]: place for place, row in enumerate(order.tolist())}
    chances = listed.weights[order] / total

    cells, lifts = [], []
    for sides, odds in ((in_books, TUNING.book_pair_odds), (in_wordnet, TUNING.wordnet_pair_odds)):
        first, second = (np.array([number.get(word, -1) for word in side]) for side in sides)
        known, by_chance = (first >= 0) & (second >= 0), chances[first] * chances[second]
        if sides is in_books:
            weights = counts**TUNING.book_pair_power
        else:
            weights = by_chance**TUNING.wordnet_pair_power
        cells.append((first * len(keys) + second)[known])
        lifts.append((odds * weights / weights[known].sum() / by_chance)[known])
    distinct, cell = np.unique(np.concatenate(cells), return_inverse=True)
    first, second = np.divmod(distinct, len(keys))
    starts = np.searchsorted(first, np.arange(len(keys) + 1))
    summed = np.bincount(cell, np.concatenate(lifts))
    return keys[order], starts, second.astype(np.int32), summed.astype(np.float32)
