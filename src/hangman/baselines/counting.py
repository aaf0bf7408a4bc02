"""The baselines that count letters, and the one that does not even do that."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hangman import limits
from hangman.game import Board
from hangman.search.lexicon import Lexicon
from hangman.words.alphabet import PAD, Alphabet
from hangman.words.wordlist import WordList


def letter_counts(words: WordList, alphabet: Alphabet) -> Tensor:
    """[L + 1, A] float64: each letter's occurrences among the words of each length."""
    codes, letters = alphabet.encode(words.words), len(alphabet)
    cells = ((codes != PAD).sum(1, dtype=np.int32)[:, None] * letters + codes)[codes >= 0]
    counts = np.bincount(cells, minlength=(codes.shape[1] + 1) * letters)
    return torch.from_numpy(counts).view(-1, letters).double()


def _tie_break(counts: Tensor) -> Tensor:
    """[A]: orders letters as `unigram` does, and is always less than one occurrence."""
    return counts.sum(0) / (counts.sum() + 1)


class Random:
    def __init__(self, seed: int) -> None:
        self.generator = torch.Generator().manual_seed(seed)

    def __call__(self, board: Board) -> Tensor:
        return board.best(torch.rand(board.guessed.shape, generator=self.generator))


class Unigram:
    def __init__(self, words: WordList, alphabet: Alphabet) -> None:
        self.counts = letter_counts(words, alphabet).sum(0)

    def __call__(self, board: Board) -> Tensor:
        return board.best(self.counts)


class Length:
    """Letters by frequency among words of the board's length, or else of the nearest."""

    def __init__(self, words: WordList, alphabet: Alphabet) -> None:
        counts = letter_counts(words, alphabet)
        listed = counts.sum(1).nonzero()[:, 0]
        nearest = (torch.arange(limits.BOARD_SLOTS + 1)[:, None] - listed).abs().argmin(1)
        self.scores = (counts + _tie_break(counts))[listed[nearest]]

    def __call__(self, board: Board) -> Tensor:
        return board.best(self.scores[board.lengths()])


class Pattern:
    """The challenge's own: the commonest letter in listed words with the revealed letters."""

    def __init__(self, words: WordList, alphabet: Alphabet) -> None:
        self.words = WordList.of(words.spelt_with(alphabet).words)
        self.lexicon = Lexicon(self.words, alphabet, beam=1)
        self.tie_break = _tie_break(letter_counts(words, alphabet))

    def __call__(self, board: Board) -> Tensor:
        # It ignores misses, and lets a hidden slot hold a letter that is shown elsewhere.
        lax = replace(board, guessed=torch.zeros_like(board.guessed), lives=board.lives * 0)
        distinct, rows = lax.distinct()
        fits = self.lexicon(distinct)
        matches = (fits.log_mass.double().exp() * len(self.words)).round()
        counts = (fits.slots.double().sum(1) * matches[:, None]).round()
        return board.best(counts[rows] + self.tie_break)
