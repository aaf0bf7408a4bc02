"""Baseline guessers: random, letter frequencies, pattern matching and the classic n-gram vote."""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import torch
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from hangman.game import Board
from hangman.ngram.listed import Lexicon
from hangman.runtime import compiled, limits
from hangman.runtime.cache import Arrays, cached
from hangman.runtime.compiled import kernel, prefetch
from hangman.words.alphabet import HIDDEN, PAD, Alphabet
from hangman.words.keys import buckets_of, find, key_of, keys_of
from hangman.words.wordlist import WordList

WINDOW = 5
BLOCK = 8192  # boards per thread at least: fewer finish faster than a thread starts
BOARDS_AT_ONCE = 64  # boards whose table entries are prefetched together


def letter_counts(words: WordList, alphabet: Alphabet) -> Tensor:
    """Return [L + 1, A] float64: each letter's occurrences among the words of each length."""
    codes, letters = alphabet.encode(words.words), len(alphabet)
    cells = ((codes != PAD).sum(1, dtype=np.int32)[:, None] * letters + codes)[codes >= 0]
    counts = np.bincount(cells, minlength=(codes.shape[1] + 1) * letters)
    return torch.from_numpy(counts).view(-1, letters).double()


def _tie_break(counts: Tensor) -> Tensor:
    """Return [A] scores below 1 that break ties between counts by overall letter frequency."""
    return counts.sum(0) / (counts.sum() + 1)


class Random:
    """Guesses an unguessed letter uniformly at random."""

    def __init__(self, seed: int) -> None:
        self.generator = torch.Generator().manual_seed(seed)

    def __call__(self, board: Board) -> Tensor:
        return board.best(torch.rand(board.guessed.shape, generator=self.generator))


class Unigram:
    """Guesses letters in order of their frequency in the whole list."""

    def __init__(self, words: WordList, alphabet: Alphabet) -> None:
        self.counts = letter_counts(words, alphabet).sum(0)

    def __call__(self, board: Board) -> Tensor:
        return board.best(self.counts)


class Length:
    """Guesses by letter frequency among words of the board's length, or of the nearest length."""

    def __init__(self, words: WordList, alphabet: Alphabet) -> None:
        counts = letter_counts(words, alphabet)
        listed = counts.sum(1).nonzero()[:, 0]
        nearest = (torch.arange(limits.BOARD_SLOTS + 1)[:, None] - listed).abs().argmin(1)
        self.scores = (counts + _tie_break(counts))[listed[nearest]]

    def __call__(self, board: Board) -> Tensor:
        return board.best(self.scores[board.lengths()])


class Pattern:
    """The challenge's baseline: the commonest letter in listed words that match the shown slots."""

    def __init__(self, words: WordList, alphabet: Alphabet) -> None:
        self.words = WordList.of(words.spelt_with(alphabet).words)
        self.lexicon = Lexicon(self.words, alphabet, beam=1)
        self.tie_break = _tie_break(letter_counts(words, alphabet))

    def __call__(self, board: Board) -> Tensor:
        # This baseline ignores misses, and lets a blank hold a letter that is shown elsewhere.
        relaxed = replace(board, guessed=torch.zeros_like(board.guessed), lives=board.lives * 0)
        distinct, rows = relaxed.distinct()
        fits = self.lexicon(distinct)
        # All words weigh the same, so the posterior converts back to exact counts.
        matches = (fits.log_mass.double().exp() * len(self.words)).round()
        counts = (fits.slots.double().sum(1) * matches[:, None]).round()
        return board.best(counts[rows] + self.tie_break)


class Ngram:
    """The classic n-gram guesser, which falls back on `Length` when no window votes.

    Each partly revealed five-slot window votes for its likeliest unguessed letter, weighted by that
    letter's relative frequency among the list's matching windows.
    """

    def __init__(self, words: WordList, alphabet: Alphabet) -> None:
        build = partial(_count_windows, words, alphabet)
        keys, letters, shares = cached("the 5-gram table", [words.digest, alphabet], build)
        self.table = (keys, *buckets_of(keys), letters, shares)
        self.fallback = Length(words, alphabet).scores.numpy()

    def __call__(self, board: Board) -> Tensor:
        guesses = torch.empty_like(board.lives)
        arguments = board.slots, board.guessed, self.table, self.fallback, guesses
        compiled.run(_vote, len(board), *arguments, block=BLOCK)
        return guesses


def _count_windows(words: WordList, alphabet: Alphabet) -> Arrays:
    """Return (key, letter, relative frequency) entries, sorted by key and then likeliest first.

    A key hashes a window with 1 to 4 slots masked. An occurrence counts toward its commonest masked
    letter.
    """
    codes = np.pad(alphabet.encode(words.words), ((0, 0), (0, WINDOW)), constant_values=PAD)
    unpadded = sliding_window_view(codes >= 0, WINDOW, axis=1).all(2)
    windows = sliding_window_view(codes, WINDOW, axis=1)[unpadded]
    digits = (len(alphabet),) * WINDOW
    numbers, repeats = np.unique(np.ravel_multi_index(windows.T, digits), return_counts=True)
    windows = np.stack(np.unravel_index(numbers, digits), 1).astype(np.int16)

    entries = []
    for size in range(1, WINDOW):
        for blanks in map(list, combinations(range(WINDOW), size)):
            hidden, masked = windows[:, blanks], windows.copy()
            masked[:, blanks] = HIDDEN
            commonest = (hidden[:, :, None] == hidden[:, None]).sum(2).argmax(1)
            letters = hidden[np.arange(len(hidden)), commonest]
            keys, window = np.unique(keys_of(torch.from_numpy(masked)).numpy(), return_inverse=True)
            pairs, pair = np.unique(window * len(alphabet) + letters, return_inverse=True)
            owner, letter = np.divmod(pairs, len(alphabet))
            shares = np.bincount(pair, repeats) / np.bincount(window, repeats)[owner]
            order = np.lexsort((-shares, owner))
            entries.append((keys[owner[order]], letter[order].astype(np.uint8), shares[order]))
    keys, letters, shares = map(np.concatenate, zip(*entries, strict=True))
    order = keys.argsort(stable=True)
    return keys[order], letters[order], shares[order]


@kernel
def _vote(
    start: int,
    stop: int,
    slots: ndarray,
    guessed: ndarray,
    table: tuple[ndarray, ndarray, int, ndarray, ndarray],
    fallback: ndarray,
    guesses: ndarray,
) -> None:
    """Fill `guesses`. Each batch of boards hashes its windows and prefetches before it votes."""
    listed, buckets, shift, letters, shares = table
    votes = np.zeros(guessed.shape[1])
    keys = np.empty(BOARDS_AT_ONCE * slots.shape[1], np.int64)
    ends, lengths = np.empty(BOARDS_AT_ONCE, np.int64), np.empty(BOARDS_AT_ONCE, np.int64)
    for first in range(start, stop, BOARDS_AT_ONCE):
        boards, count = min(BOARDS_AT_ONCE, stop - first), 0
        for i in range(boards):
            length = 0
            for slot in range(slots.shape[1]):
                length += slots[first + i, slot] != PAD
            for offset in range(length - WINDOW + 1):
                blanks = 0
                for slot in range(WINDOW):
                    blanks += slots[first + i, offset + slot] == HIDDEN
                keys[count] = key_of(slots[first + i, offset : offset + WINDOW])
                prefetch(np.int64(buckets.ctypes.data) + 4 * (keys[count] >> shift))
                count += 0 < blanks < WINDOW
            ends[i], lengths[i] = count, length
        for window in range(count):
            place = buckets[keys[window] >> shift]
            prefetch(np.int64(listed.ctypes.data) + 8 * place)
            prefetch(np.int64(shares.ctypes.data) + 8 * place)
            prefetch(np.int64(letters.ctypes.data) + place)

        for i in range(boards):
            b, voted = first + i, False
            votes[:] = 0
            for window in range(ends[i - 1] if i else 0, ends[i]):
                place = find(keys[window], listed, buckets, shift)
                while 0 <= place < len(listed) and listed[place] == keys[window]:
                    if not guessed[b, letters[place]]:
                        votes[letters[place]] += shares[place]
                        voted = True
                        break
                    place += 1
            best = -1.0
            for letter in range(len(votes)):
                score = votes[letter] if voted else fallback[lengths[i], letter]
                if score > best and not guessed[b, letter]:
                    best, guesses[b] = score, letter
