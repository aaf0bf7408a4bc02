"""Finding equal spellings. The two directions of the search, or two lists, often share some."""

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from hangman.devices import compiled
from hangman.devices.compiled import kernel
from hangman.words.keys import KEY_BITS, key_of


def first_places(spellings: Tensor, filled: Tensor) -> Tensor:
    """[B, W]: for each place that is `filled`, the first one that holds the same spelling."""
    first = np.zeros(filled.shape, np.int64)
    bits = filled.shape[1].bit_length() + 1  # of a hash table that is at most half full
    compiled.run(_find_first, len(first), spellings, filled, bits, first)
    return torch.from_numpy(first)


@kernel
def _find_first(
    start: int, stop: int, spellings: ndarray, filled: ndarray, bits: int, first: ndarray
) -> None:
    keys, table = np.empty(first.shape[1], np.int64), np.empty(1 << bits, np.int64)
    for b in range(start, stop):
        for cell in range(len(table)):
            table[cell] = -1
        for w in range(len(keys)):
            if filled[b, w]:
                keys[w] = key_of(spellings[b, w])
                cell = keys[w] >> (KEY_BITS - bits)
                while table[cell] >= 0 and keys[table[cell]] != keys[w]:
                    cell = (cell + 1) & (len(table) - 1)
                if table[cell] < 0:
                    table[cell] = w
                first[b, w] = table[cell]
