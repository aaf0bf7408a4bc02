"""The listed words that fit a board, and how they enter a belief and a guess."""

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

BLOCK = 64  # words to one machine word of a bit set
# A slot has a bit set for each value of each of a letter's two digits in this base. For English
# that makes 11 sets, where one for each letter would make 26.
BASE = 6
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
        self.beam, what, layout = beam, "the index of the listed words", (alphabet, BASE)
        if isinstance(words, LazyWordList):
            self.index = cached(what, [words.key, *layout], lambda: _index(words.build(), alphabet))
        elif len(words) < WORTH_CACHING:
            self.index = _index(words, alphabet)
        else:
            inputs = [words.digest, words.weights, *layout]
            self.index = cached(what, inputs, lambda: _index(words, alphabet))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.index[1]))

    def __call__(self, board: Board) -> Belief:
        belief = Belief.blank(board, self.beam, listed=True)
        compiled.run(_fit, len(board), board.slots, board.guessed, self.index, belief.arrays())
        return belief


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
    spare = -len(order) % BLOCK
    codes = np.pad(codes[order], ((0, spare), (0, 0)))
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
    return narrow, np.pad(weights[order], (0, spare)), bits.ravel().view("<i8")


@kernel
def _fit(
    start: int,
    stop: int,
    slots: ndarray,
    guessed: ndarray,
    index: tuple[ndarray, ndarray, ndarray, ndarray],
    found: tuple[ndarray, ndarray, ndarray, ndarray, ndarray],
) -> None:
    codes, familiarity, bit_sets, starts = index
    spellings, weights, slot_probs, letter_probs, log_mass = found
    letters, beam = guessed.shape[1], weights.shape[1]
    # Each kind of array that a kernel makes adds to its compiling, so these are few and flat.
    first, last_seen = np.empty(beam), np.empty(letters, np.int64)
    for b in range(start, stop):
        length = length_of(slots[b])
        if length > starts.shape[1] - 2:
            continue
        first_code, first_word, first_set = starts[0, length], starts[1, length], starts[2, length]
        blocks = (starts[1, length + 1] - first_word) // BLOCK
        fits = np.empty(blocks, np.int64)
        _select(slots[b, :length], guessed[b], bit_sets[first_set:], fits)

        sums = np.empty((length + 1) * letters)  # of each letter in each slot, and then anywhere
        sums[:], last_seen[:] = 0, -1
        count, mass = 0, 0.0
        for block in range(blocks):
            bits = fits[block]
            while bits:
                word = block * BLOCK + count_ones(~bits & (bits - 1))  # the lowest set bit
                bits &= bits - 1
                weight = familiarity[first_word + word]
                if weight == 0:  # the filling of a last block
                    continue
                for slot in range(length):
                    letter = np.uint16(codes[first_code + word * length + slot])
                    sums[np.uint64(slot * letters + letter)] += weight
                    is_first = last_seen[letter] != word
                    sums[np.uint64(length * letters + letter)] += weight * is_first
                    last_seen[letter] = word
                    if count < beam:
                        spellings[b, count, slot], first[count] = letter, weight
                count, mass = count + 1, mass + weight
        if count:
            log_mass[b] = np.log(mass)
            for w in range(beam):
                weights[b, w] = first[w] / mass if w < count else 0
            for a in range(letters):
                letter_probs[b, a] = sums[length * letters + a] / mass
                for slot in range(length):
                    slot_probs[b, slot, a] = sums[slot * letters + a] / mass


@jit_no_alloc
def _select(board: ndarray, guessed: ndarray, sets: ndarray, fits: ndarray) -> None:
    """Write the bit set of the words that fit to `fits`. `sets` is laid out as `_group` does it."""
    letters, blocks = len(guessed), len(fits)
    sets_a_slot = BASE - (-letters // BASE)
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
                own, invert = letters + slot * sets_a_slot, 0 if board[slot] == letter else -1
                low = sets[(own + letter % BASE) * blocks :]
                high = sets[(own + BASE + letter // BASE) * blocks :]
                for block in range(blocks):
                    fits[block] &= (low[block] & high[block]) ^ invert


def bayes_rule(listed: Belief, unlisted: Belief, prior: float) -> Belief:
    """The belief about a secret that is a listed word with the chance `prior`."""
    log_mass = unlisted.log_mass
    if prior > 0.5:
        most = listed.log_mass + _log_odds(prior) - _log_odds(TUNING.least_listed_share)
        log_mass = log_mass.minimum(most).where(listed.log_mass > NO_MASS / 2, log_mass)
    # The unlisted side always keeps some mass, so that it answers when nothing at all fits.
    unlisted = replace(unlisted, log_mass=log_mass.clamp(min=NO_MASS / 2))
    return mix([listed, unlisted], [prior, 1 - prior]).merged()


@dataclass(frozen=True)
class WeightedUnion:
    """Two lists as one. The secret comes from the first with the chance `first_share`."""

    first: Source
    second: Source
    first_share: float

    def __call__(self, board: Board) -> Belief:
        first, second = self.first(board), self.second(board)
        both = mix([first, second], [self.first_share, 1 - self.first_share])
        return both.merged().likeliest(first.weights.shape[1])


def restrict_to_favourite(board: Board, belief: Belief) -> Board:
    """Allow only the favourite word's letters, so that a hint's guess fits its top word."""
    weights = belief.listed_weights()
    most, place = weights.max(1)
    leads = most > TUNING.favourite_share * weights.sum(1)
    favourite = torch.take_along_dim(belief.spellings, place[:, None, None], 1)
    own = presence(favourite, board.hidden(), board.guessed.shape[1])[:, 0]
    return replace(board, guessed=board.guessed | (~own & leads[:, None]))


def _log_odds(prob: float) -> float:
    return math.log(prob / (1 - prob))
