"""Looking rows of letters up by a 63-bit hash."""

import hashlib
from functools import cache

import numpy as np
import torch
from torch import Tensor

from hangman.runtime import limits
from hangman.runtime.compiled import jit
from hangman.words.alphabet import PAD

LONGEST_ROW = limits.BOARD_SLOTS + limits.ALPHABET_LETTERS + 1  # a board, its guesses and lives
# One random multiplier a slot. PAD counts as zero, so padding never changes a key.
SALTS = np.frombuffer(hashlib.shake_128(b"hangman").digest(8 * LONGEST_ROW), "<i8").copy()
KEY_BITS = 63
KEY_MASK = 2**KEY_BITS - 1
ROWS_AT_ONCE = 2**17  # bounds the 64-bit copy of a long list


def keys_of(rows: Tensor) -> Tensor:
    """[…, L] letters to […] keys."""
    salts = salts_on(rows.device)[: rows.shape[-1]]
    sums = [((part - PAD) * salts).sum(-1) for part in rows.split(ROWS_AT_ONCE)]
    return torch.cat(sums) & KEY_MASK


@jit
def key_of(row: np.ndarray) -> int:
    """`keys_of` for one row, inside a kernel."""
    key = 0
    for slot in range(len(row)):
        key += (row[slot] - PAD) * SALTS[slot]
    return key & KEY_MASK


@cache
def salts_on(device: torch.device) -> Tensor:
    return torch.from_numpy(SALTS).to(device)


def buckets_of(sorted_keys: np.ndarray) -> tuple[np.ndarray, int]:
    """Where each value of the keys' top bits starts, and the shift that leaves those bits."""
    bits = max(1, len(sorted_keys).bit_length() - 1)
    sizes = np.bincount(sorted_keys >> (KEY_BITS - bits), minlength=2**bits)
    return np.append(0, np.cumsum(sizes)).astype(np.int32), KEY_BITS - bits


@jit
def find(key: int, sorted_keys: np.ndarray, buckets: np.ndarray, shift: int) -> int:
    """The first place of `key`, or -1."""
    place, stop = buckets[key >> shift], buckets[(key >> shift) + 1]
    while place < stop and sorted_keys[place] != key:
        place += 1
    return place if place < stop else -1
