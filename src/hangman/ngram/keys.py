"""Looking rows of letters up by a 63-bit hash."""

import hashlib

import numpy as np
import torch
from torch import Tensor

from hangman import limits
from hangman.ngram.compiled import routine
from hangman.words.alphabet import PAD

# One random multiplier a slot. PAD counts as zero, so padding never changes a key.
SALTS = np.frombuffer(hashlib.shake_128(b"hangman").digest(8 * limits.BOARD_SLOTS), "<i8").copy()
KEY_BITS = 63
KEY_MASK = 2**KEY_BITS - 1


def keys_of(rows: Tensor, salts: Tensor) -> Tensor:
    """[…, L] letters to […] keys. `salts` is SALTS, on the rows' device."""
    total = rows.new_zeros(rows.shape[:-1], dtype=torch.int64)
    for slot in range(rows.shape[-1]):
        total += (rows[..., slot] - PAD).long() * salts[slot]
    return total & KEY_MASK


def buckets_of(sorted_keys: np.ndarray) -> tuple[np.ndarray, int]:
    """Where each value of the keys' top bits starts, and the shift that leaves those bits."""
    bits = max(1, len(sorted_keys).bit_length() - 1)
    sizes = np.bincount(sorted_keys >> (KEY_BITS - bits), minlength=2**bits)
    return np.append(0, np.cumsum(sizes)).astype(np.int32), KEY_BITS - bits


@routine
def find(key: int, sorted_keys: np.ndarray, buckets: np.ndarray, shift: int) -> int:
    """The first place of `key`, or -1."""
    place, stop = buckets[key >> shift], buckets[(key >> shift) + 1]
    while place < stop and sorted_keys[place] != key:
        place += 1
    return place if place < stop else -1
