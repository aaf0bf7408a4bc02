"""63-bit hashes (keys) of rows of letter codes, and a bucketed lookup in sorted keys."""

import hashlib
from functools import cache

import numpy as np
import torch
from torch import Tensor

from hangman.runtime import limits
from hangman.runtime.compiled import jit
from hangman.words.alphabet import PAD

LONGEST_ROW = limits.BOARD_SLOTS + limits.ALPHABET_LETTERS + 1  # a board, its guesses and lives
# One random multiplier per slot. PAD counts as zero, so padding never changes a key.
SALTS = np.frombuffer(hashlib.shake_128(b"hangman").digest(8 * LONGEST_ROW), "<i8").copy()
KEY_BITS = 63
KEY_MASK = 2**KEY_BITS - 1
ROWS_AT_ONCE = 2**17  # bounds the memory of the temporary int64 copy


def keys_of(rows: Tensor) -> Tensor:
    """Hash rows of codes […, L] to int64 keys […]."""
    salts = salts_on(rows.device)[: rows.shape[-1]]
    sums = [((part - PAD) * salts).sum(-1) for part in rows.split(ROWS_AT_ONCE)]
    return torch.cat(sums) & KEY_MASK


@jit
def key_of(row: np.ndarray) -> int:
    """Hash one row as `keys_of` does, inside a numba kernel."""
    key = 0
    for slot in range(len(row)):
        key += (row[slot] - PAD) * SALTS[slot]
    return key & KEY_MASK


@cache
def salts_on(device: torch.device) -> Tensor:
    return torch.from_numpy(SALTS).to(device)


def buckets_of(sorted_keys: np.ndarray) -> tuple[np.ndarray, int]:
    """Bucket keys by their top bits. Return each bucket's start, and the shift to those bits."""
    bits = max(1, len(sorted_keys).bit_length() - 1)
    sizes = np.bincount(sorted_keys >> (KEY_BITS - bits), minlength=2**bits)
    return np.append(0, np.cumsum(sizes)).astype(np.int32), KEY_BITS - bits


@jit
def find(key: int, sorted_keys: np.ndarray, buckets: np.ndarray, shift: int) -> int:
    """Return the first index of `key` in `sorted_keys`, or -1."""
    index, stop = buckets[key >> shift], buckets[(key >> shift) + 1]
    while index < stop and sorted_keys[index] != key:
        index += 1
    return index if index < stop else -1
