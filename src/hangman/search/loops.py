"""numpy's reductions as plain loops for kernels. numba's own import scipy whenever they load."""

import numpy as np
from numpy import ndarray

from hangman.devices.compiled import jit, jit_no_alloc
from hangman.words.alphabet import PAD


@jit_no_alloc
def length_of(slots: ndarray) -> int:
    length = 0
    for slot in slots:
        length += slot != PAD
    return length


@jit_no_alloc
def total_of(weights: ndarray) -> np.float32:
    total = np.float32(0)
    for weight in weights:
        total += weight
    return total


@jit
def places_of(values: ndarray, wanted: int) -> ndarray:
    places, count = np.empty(len(values), np.uint32), 0
    for place in range(len(values)):
        places[count] = place
        count += values[place] == wanted
    return places[:count]
