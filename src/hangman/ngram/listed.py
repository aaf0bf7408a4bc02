"""The posterior over the listed words that fit a board, and how it joins the search's belief."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy import ndarray

from hangman.game import Board
from hangman.ngram.belief import NO_MASS, Belief, Source, length_of, mix, presence
from hangman.runtime import compiled
from hangman.runtime.cache import Arrays, cached
from hangman.runtime.compiled import count_ones, jit_no_alloc, kernel
from hangman.tuning import TUNING
from hangman.words.alphabet import HIDDEN, Alphabet
from hangman.words.keys import keys_of
from hangman.words.wordlist import WordList

BLOCK = 64  # words per int64 of a bit set, which has one bit for each word
# A letter's code is written as two digits in this base, and each slot has one bit set per value of
# each digit. For English that makes 11 bit sets a slot, where one per letter would make 26.
BASE = 6
MIN_CACHED_WORDS = 5000


@dataclass(frozen=True)
class LazyWordList:
    """A list that is built only if the cache lacks its index."""

    key: str  # changes whenever the words or their weights do
    build: Callable[[], WordList]


class Lexicon:
    """A word list, indexed to give the posterior over a board's secret, given that it is listed.

    The marginals count every word that fits. The spellings are the `beam` likeliest of those words.
    """

    def __init__(self, words: WordList | LazyWordList, alphabet: Alphabet, beam: int) -> None:
        self.beam, what, layout = beam, "the index of the listed words", (alphabet, BASE)
        if isinstance(words, LazyWordList):
            self.index = cached(what, [words.key, *layout], lambda: _index(words.build(), alphabet))
        elif len(words) < MIN_CACHED_WORDS:
            self.index = _index(words, alphabet)
        else:
            inputs = [words.digest, words.weights, *layout]
            self.index = cached(what, inputs, lambda: _index(words, alphabet))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.index[1]))

    def __call__(self, board: Board) -> Belief:
        belief = Belief.blank(board, self.beam, listed=True)
        compiled.run(
            _fill_belief, len(board), board.slots, board.guessed, self.index, belief.arrays()
        )
        return belief


def _index(words: WordList, alphabet: Alphabet) -> Arrays:
    """Return the words' letter codes, weights and bit sets, and each length's offset in all three.

    Each length is padded to whole blocks with words of zero weight.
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
    """Return the codes, weights and bit sets of the words of one length, by descending weight.

    The bit sets are one per letter (the word contains it), then per slot one per digit value.
    """
    # Break ties by hash, so that the first few words of equal weight are an unbiased sample.
    order = np.lexsort((keys_of(torch.from_numpy(codes)).numpy(), -weights))
    padding = -len(order) % BLOCK
    codes = np.pad(codes[order], ((0, padding), (0, 0)))
    columns = np.ascontiguousarray(codes.T)
    anywhere = [(columns == letter).any(0) for letter in range(letters)]
    by_slot = [
        digits == value
        for column in columns
        for digits, values in ((column % BASE, BASE), (column // BASE, -(-letters // BASE)))
        for value in range(values)
    ]
    bits = np.packbits([*anywhere, *by_slot], axis=1, bitorder="little")
    narrow = codes.ravel().astype(np.min_scalar_type(letters - 1))
    return narrow, np.pad(weights[order], (0, padding)), bits.ravel().view("<i8")


@kernel
def _fill_belief(
    start: int,
    stop: int,
    slots: ndarray,
    guessed: ndarray,
    index: tuple[ndarray, ndarray, ndarray, ndarray],
    out: tuple[ndarray, ndarray, ndarray, ndarray, ndarray],
) -> None:
    """Fill `out`, a `Belief.arrays()`, from the words that fit boards `start` to `stop`."""
    codes, word_weights, bit_sets, starts = index
    spellings, weights, slot_probs, letter_probs, log_mass = out
    letters, beam = guessed.shape[1], weights.shape[1]
    # Each array type that a kernel allocates adds compile time, so buffers are few and 1-D.
    top_weights, last_seen = np.empty(beam), np.empty(letters, np.int64)
    for b in range(start, stop):
        length = length_of(slots[b])
        if length > starts.shape[1] - 2:  # longer than every listed word
            continue
        first_code, first_word, first_set = starts[0, length], starts[1, length], starts[2, length]
        blocks = (starts[1, length + 1] - first_word) // BLOCK
        fits = np.empty(blocks, np.int64)
        _select(slots[b, :length], guessed[b], bit_sets[first_set:], fits)

        sums = np.empty((length + 1) * letters)  # [L + 1, A] flat: per slot, then for any slot
        sums[:], last_seen[:] = 0, -1
        count, mass = 0, 0.0
        for block in range(blocks):
            bits = fits[block]
            while bits:
                word = block * BLOCK + count_ones(~bits & (bits - 1))  # the lowest set bit
                bits &= bits - 1
                weight = word_weights[first_word + word]
                if weight == 0:  # padding in the last block
                    continue
                for slot in range(length):
                    letter = np.uint16(codes[first_code + word * length + slot])
                    sums[np.uint64(slot * letters + letter)] += weight
                    is_first = last_seen[letter] != word
                    sums[np.uint64(length * letters + letter)] += weight * is_first
                    last_seen[letter] = word
                    if count < beam:
                        spellings[b, count, slot], top_weights[count] = letter, weight
                count, mass = count + 1, mass + weight
        if count:
            log_mass[b] = np.log(mass)
            for w in range(beam):
                weights[b, w] = top_weights[w] / mass if w < count else 0
            for a in range(letters):
                letter_probs[b, a] = sums[length * letters + a] / mass
                for slot in range(length):
                    slot_probs[b, slot, a] = sums[slot * letters + a] / mass


@jit_no_alloc
def _select(board: ndarray, guessed: ndarray, sets: ndarray, fits: ndarray) -> None:
    """Write to `fits` the bit set of the words that fit `board`. See `_group` for the layout."""
    letters, blocks = len(guessed), len(fits)
    sets_per_slot = BASE - (-letters // BASE)
    fits[:] = -1
    for letter in range(letters):
        shown = False
        for held in board:
            shown |= held == letter
        if guessed[letter] and not shown:  # a miss is nowhere in the word
            anywhere = sets[letter * blocks :]
            for block in range(blocks):
                fits[block] &= ~anywhere[block]
        for slot in range(len(board) if shown else 0):
            # A hit reveals every occurrence, so no blank holds it.
            if board[slot] == letter or (board[slot] == HIDDEN and guessed[letter]):
                # Require the letter in a slot that shows it; for a blank, invert that mask.
                slot_sets, invert = (
                    letters + slot * sets_per_slot,
                    0 if board[slot] == letter else -1,
                )
                low = sets[(slot_sets + letter % BASE) * blocks :]
                high = sets[(slot_sets + BASE + letter // BASE) * blocks :]
                for block in range(blocks):
                    fits[block] &= (low[block] & high[block]) ^ invert


def bayes_rule(listed: Belief, unlisted: Belief, prior: float) -> Belief:
    """Mix the listed and unlisted beliefs. `prior` is the probability that the secret is listed."""
    log_mass = unlisted.log_mass
    if prior > 0.5:
        # Cap the unlisted mass, so that listed words that fit keep at least `least_listed_share`.
        cap = listed.log_mass + _log_odds(prior) - _log_odds(TUNING.least_listed_share)
        log_mass = log_mass.minimum(cap).where(listed.log_mass > NO_MASS / 2, log_mass)
    # Floor the unlisted mass above NO_MASS, so that the unlisted belief wins when nothing fits.
    unlisted = replace(unlisted, log_mass=log_mass.clamp(min=NO_MASS / 2))
    return mix([listed, unlisted], [prior, 1 - prior]).merged()


@dataclass(frozen=True)
class WeightedUnion:
    """A mixture of two sources, in which the first has the prior probability `first_share`."""

    first: Source
    second: Source
    first_share: float

    def __call__(self, board: Board) -> Belief:
        first, second = self.first(board), self.second(board)
        both = mix([first, second], [self.first_share, 1 - self.first_share])
        return both.merged().likeliest(first.weights.shape[1])


def restrict_to_favourite(board: Board, belief: Belief) -> Board:
    """Mark as guessed each letter outside the likeliest word, if that word has most of the weight.

    A hint's guess then agrees with the top word that the hint shows.
    """
    weights = belief.listed_weights()
    top_weight, index = weights.max(1)
    leads = top_weight > TUNING.favourite_share * weights.sum(1)
    favourite = torch.take_along_dim(belief.spellings, index[:, None, None], 1)
    in_favourite = presence(favourite, board.hidden(), board.guessed.shape[1])[:, 0]
    return replace(board, guessed=board.guessed | (~in_favourite & leads[:, None]))


def _log_odds(prob: float) -> float:
    return math.log(prob / (1 - prob))
