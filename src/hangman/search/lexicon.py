"""The listed words that fit a board, found by a kernel that works on bit sets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray

from hangman.devices import compiled
from hangman.devices.compiled import jit, kernel
from hangman.game import Board
from hangman.search.belief import Belief
from hangman.search.loops import length_of
from hangman.storage.cache import Arrays, cached
from hangman.words.alphabet import HIDDEN, Alphabet
from hangman.words.keys import keys_of
from hangman.words.wordlist import WordList

BLOCK = 64  # words to one machine word of a bit set
WORTH_CACHING = 5000  # words


@dataclass(frozen=True)
class LazyWordList:
    """A list that is built only if the cache lacks its index."""

    key: str  # changes whenever the words or their weights do
    build: Callable[[], WordList]


class Lexicon:
    """A word list, indexed to give the belief that a board's secret is one of its words.

    The chances count every word that fits. The spellings are the `beam` most familiar of them.
    """

    def __init__(self, words: WordList | LazyWordList, alphabet: Alphabet, beam: int) -> None:
        self.beam, self.index = beam, _cached_index(words, alphabet)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.index[1]))

    def __call__(self, board: Board) -> Belief:
        belief = Belief.blank(board, self.beam, listed=True)
        compiled.run(_fit, len(board), board.slots, board.guessed, self.index, belief.arrays())
        return belief


def _cached_index(words: WordList | LazyWordList, alphabet: Alphabet) -> Arrays:
    what = "the index of the listed words"
    if isinstance(words, LazyWordList):
        return cached(what, [words.key, alphabet], lambda: _index(words.build(), alphabet))
    if len(words) < WORTH_CACHING:
        return _index(words, alphabet)
    return cached(what, [words.digest, words.weights, alphabet], lambda: _index(words, alphabet))


def _index(words: WordList, alphabet: Alphabet) -> Arrays:
    """The words' letters, their weights and their bit sets, and where each length starts in each.

    Every length fills whole blocks, with words that weigh nothing.
    """
    words = words.spelt_with(alphabet)
    lengths = np.fromiter(map(len, words.words), np.int16, len(words))
    weights, groups = words.weights / words.weights.sum(), []
    for length in range(lengths.max() + 1):
        rows = np.flatnonzero(lengths == length)
        codes = alphabet.encode([words.words[row] for row in rows.tolist()])
        groups.append(_group(codes.reshape(len(rows), length), weights[rows], len(alphabet)))
    fields = list(zip(*groups, strict=True))
    starts = np.stack([np.cumsum([0, *map(len, parts)]) for parts in fields])
    return *(np.concatenate(parts) for parts in fields), starts


def _group(codes: ndarray, weights: ndarray, letters: int) -> Arrays:
    """The words of one length, the most familiar first."""
    # Equally familiar words are shuffled, so that the first few of them are a fair sample.
    order = np.lexsort((keys_of(torch.from_numpy(codes)).numpy(), -weights))
    spare, length = -len(order) % BLOCK, codes.shape[1]
    codes = np.pad(codes[order], ((0, spare), (0, 0)))
    columns = np.ascontiguousarray(codes.T)
    bits = np.empty((letters, length + 1, len(codes) // 8), np.uint8)
    for letter in range(letters):  # a set for each slot, then one for anywhere
        bits[letter, :length] = np.packbits(columns == letter, axis=1, bitorder="little")
        bits[letter, length] = np.bitwise_or.reduce(bits[letter, :length])
    narrow = codes.ravel().astype(np.min_scalar_type(letters - 1))
    return narrow, np.pad(weights[order], (0, spare)), bits.ravel().view("<u8")


@kernel
def _fit(
    start: int,
    stop: int,
    slots: ndarray,
    guessed: ndarray,
    index: tuple[ndarray, ndarray, ndarray, ndarray],
    found: tuple[ndarray, ndarray, ndarray, ndarray, ndarray],
) -> None:
    codes, familiarity, bit_sets, places = index
    code_starts, starts, set_starts = places[0], places[1], places[2]
    spellings, weights, slot_chances, letter_chances, log_mass = found
    letters, beam = guessed.shape[1], weights.shape[1]
    for b in range(start, stop):
        length = length_of(slots[b])
        if length > len(starts) - 2:
            continue
        blocks = (starts[length + 1] - starts[length]) // BLOCK
        sets = bit_sets[set_starts[length] : set_starts[length + 1]]
        fits = _select(slots[b, :length], guessed[b], sets.reshape(letters, length + 1, blocks))

        by_slot, by_letter = np.zeros((length, letters)), np.zeros(letters)
        first, last_seen = np.zeros(beam), np.full(letters, -1)
        count, mass = 0, 0.0
        for block in range(blocks):
            bits = fits[block]
            while bits:
                word = block * BLOCK + np.int64(trailing_zeros(bits))
                bits &= bits - np.uint64(1)
                weight = familiarity[starts[length] + word]
                if weight == 0:  # the filling of a last block
                    continue
                for slot in range(length):
                    letter = np.uint16(codes[code_starts[length] + word * length + slot])
                    by_slot[slot, letter] += weight
                    by_letter[letter] += weight * (last_seen[letter] != word)
                    last_seen[letter] = word
                    if count < beam:
                        spellings[b, count, slot], first[count] = letter, weight
                count, mass = count + 1, mass + weight
        if count:
            log_mass[b] = np.log(mass)
            for w in range(beam):
                weights[b, w] = first[w] / mass
            for a in range(letters):
                letter_chances[b, a] = by_letter[a] / mass
                for slot in range(length):
                    slot_chances[b, slot, a] = by_slot[slot, a] / mass


@jit
def _select(board: ndarray, guessed: ndarray, sets: ndarray) -> ndarray:
    """The bit set of the words that fit. `sets` is [A, L + 1, blocks]."""
    length = len(board)
    fits = np.full(sets.shape[2], ~np.uint64(0))
    for letter in range(len(guessed)):
        shown = False
        for slot in range(length):
            if board[slot] == letter:
                shown = True
                for block in range(len(fits)):
                    fits[block] &= sets[letter, slot, block]
        if guessed[letter] and shown:  # a hit reveals every occurrence, so no blank holds it
            for slot in range(length):
                if board[slot] == HIDDEN:
                    for block in range(len(fits)):
                        fits[block] &= ~sets[letter, slot, block]
        elif guessed[letter]:  # a miss is nowhere in the word
            for block in range(len(fits)):
                fits[block] &= ~sets[letter, length, block]
    return fits
