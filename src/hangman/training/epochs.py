"""Whole words for the speller."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from hangman.words.alphabet import Alphabet
from hangman.words.wordlist import WordList


class Epochs:
    """Whole words for the speller, each once in an epoch. A batch follows from its number."""

    def __init__(self, words: WordList, alphabet: Alphabet, folds: int, seed: int) -> None:
        self.codes = torch.from_numpy(alphabet.encode(words.words))
        self.folds = torch.from_numpy(words.folds(folds))
        self.order = lru_cache(2)(
            lambda epoch: np.random.default_rng([seed, epoch]).permutation(len(words))
        )

    def batch(self, number: int, size: int) -> tuple[Tensor, Tensor]:
        """The words [N, L], and their folds."""
        size = min(size, len(self.codes))
        epoch, start = divmod(number * size, len(self.codes))
        rows = self.order(epoch)[start : start + size]
        if len(rows) < size:
            rows = np.append(rows, self.order(epoch + 1)[: size - len(rows)])
        chosen = torch.from_numpy(rows)
        return self.codes[chosen], self.folds[chosen]
