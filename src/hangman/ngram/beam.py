"""The search: the likeliest spellings of a board that are not in the word list.

A beam reads the slots from one end. At a blank, every spelling so far is extended by every letter
that has not been guessed, and only the likeliest are kept. It is a CPU kernel.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from hangman.game import Board
from hangman.ngram.belief import NO_MASS, Belief, length_of, places_of, total_of
from hangman.ngram.kneser_ney import (
    ARCS,
    ROW,
    START,
    Automaton,
    LetterModel,
    next_state,
    prob_of,
    request_record,
    request_row,
    symbol_of,
    weight_of,
)
from hangman.runtime import compiled
from hangman.runtime.cache import Arrays, cached
from hangman.runtime.compiled import jit, jit_no_alloc, kernel, prefetch
from hangman.tuning import TUNING
from hangman.words.alphabet import HIDDEN, Alphabet
from hangman.words.keys import buckets_of, find, key_of, keys_of
from hangman.words.wordlist import WordList

ABOVE_ONE = int(np.float32(2).view(np.int32))


class Search:
    """A beam search under a letter model for each reading direction.

    With `folds`, it can also search as if one fold of the words had never been listed.
    """

    def __init__(
        self, words: WordList, alphabet: Alphabet, models: Sequence[LetterModel], folds: int
    ) -> None:
        self.models, self.full_table = models, folds  # the table after the folds' has every word
        self.frequencies = torch.tensor(models[0].automaton.probs[folds, 0, :-1])  # [A]
        build = partial(_keys, words, alphabet, folds)
        inputs = [words.digest, alphabet]
        keys, key_folds = build() if folds else cached("the keys of listed words", inputs, build)
        # The hashes of the listed words, which are struck out of what the search finds. In
        # training, a board keeps those of its own fold, as if they had never been listed.
        self.listed = keys, key_folds, *buckets_of(keys)

    def __call__(self, board: Board, beam: int, folds: Tensor | None = None) -> list[Belief]:
        """A belief from each direction. `folds` [B] names the fold that each board leaves out."""
        if folds is None:
            folds = torch.full_like(board.lives, self.full_table)
        beliefs = [Belief.blank(board, beam) for _ in self.models]
        for model, belief in zip(self.models, beliefs, strict=True):
            tables = (model.backward, model.automaton), self.listed
            boards = board.slots, board.guessed, folds
            compiled.run(_search, len(board), *boards, *tables, belief.arrays())
        return beliefs


def with_letter_frequency(belief: Belief, board: Board, frequencies: Tensor) -> Belief:
    """Frequency orders the letters that no spelling has, and all of them if none was found."""
    each = frequencies * ~board.guessed
    each = each / each.sum(1, keepdim=True)
    hidden, shown = board.hidden(), board.shown().float()
    letters = (1 - (1 - each) ** hidden.sum(1, keepdim=True)).maximum(shown.amax(1))
    slots = each[:, None] * hidden[..., None] + shown
    share = torch.where(belief.log_mass > NO_MASS, TUNING.frequency_share, 1.0)
    return belief.moved_toward(slots, letters, share)


def _keys(words: WordList, alphabet: Alphabet, folds: int) -> Arrays:
    words = words.spelt_with(alphabet)
    keys = keys_of(torch.from_numpy(alphabet.encode(words.words))).numpy()
    word_folds = words.folds(folds) if folds else np.full(len(words), -1)
    by_key = keys.argsort()
    return keys[by_key], word_folds[by_key].astype(np.int8)


@kernel
def _search(
    start: int,
    stop: int,
    slots: ndarray,
    guessed: ndarray,
    folds: ndarray,
    tables: tuple[bool, Automaton],
    words: tuple[ndarray, ndarray, ndarray, int],
    found: tuple[ndarray, ndarray, ndarray, ndarray, ndarray],
) -> None:
    backward, model = tables
    spellings, weights, slot_probs, letter_probs, log_mass = found
    for b in range(start, stop):
        board = slots[b, : length_of(slots[b])]
        free = places_of(guessed[b], False)
        log_scale = _spell(board, free, backward, model, folds[b], spellings[b], weights[b])
        _strike_out(spellings[b], weights[b], len(board), folds[b], words)
        total = total_of(weights[b])
        if total > 0:
            log_mass[b] = log_scale + np.log(total)
            for w in range(weights.shape[1]):
                weights[b, w] /= total
            _tally(spellings[b], weights[b], len(board), slot_probs[b], letter_probs[b])


@jit
def _spell(
    board: ndarray,
    free: ndarray,
    backward: bool,
    model: Automaton,
    table: int,
    spellings: ndarray,
    weights: ndarray,
) -> float:
    """Fill `spellings` and `weights`, and return the log of the weights' scale."""
    length, beam, end = len(board), len(weights), model.probs.shape[2] - 1
    parents = np.empty((length, beam), np.uint32)
    letters = np.empty((length, beam), np.uint32)
    states = np.full((length + 1, beam), START, np.int32)
    scores = np.empty(beam * len(free) + beam + 1, np.float32)
    kept = np.empty(beam + 1, np.uint32)
    count = np.uint32(len(free))
    columns = np.full(end + 2, len(scores), np.uint32)
    for option in range(count):
        columns[free[option]] = option
    size, log_scale, weights[0] = 1, 0.0, 1
    for step in range(length):
        shown = board[length - 1 - step if backward else step]
        before, after = states[step], states[step + 1]
        if shown == HIDDEN:
            _extend(model, table, before[:size], weights, free, columns, scores)
            size = _keep_best(scores[: size * count].view(np.int32), beam, kept)
            for w in range(size):
                parent = np.uint32(kept[w] // count)
                parents[step, w], letters[step, w] = parent, free[kept[w] - parent * count]
                weights[w] = scores[kept[w]]
            _move(model, before, parents[step], letters[step], after[:size])
        else:
            _read(model, table, before[:size], shown, weights, after)
            for w in range(size):
                parents[step, w], letters[step, w] = w, shown
        total = total_of(weights[:size])
        log_scale += np.log(total)
        for w in range(size):
            weights[w] /= total

    weights[size:] = 0
    _read(model, table, states[length, :size], end, weights, states[0])
    for w in range(size):
        kept[w] = w
    for step in range(length - 1, -1, -1):
        slot = length - 1 - step if backward else step
        for w in range(size):
            spellings[w, slot], kept[w] = letters[step, kept[w]], parents[step, kept[w]]
    return log_scale


@jit_no_alloc
def _read(
    model: Automaton, table: int, states: ndarray, symbol: int, weights: ndarray, after: ndarray
) -> None:
    """Every spelling takes the same symbol."""
    for w in range(len(states)):
        request_row(model, table, states[w], symbol)
    for w in range(len(states)):
        weights[w] *= prob_of(model, table, states[w], symbol)
        after[w] = next_state(model, states[w], symbol)
        request_record(model, after[w])


@jit_no_alloc
def _move(
    model: Automaton, states: ndarray, parents: ndarray, letters: ndarray, after: ndarray
) -> None:
    for w in range(len(after)):
        after[w] = next_state(model, states[parents[w]], letters[w])
        request_record(model, after[w])


@jit_no_alloc
def _extend(
    model: Automaton,
    table: int,
    states: ndarray,
    weights: ndarray,
    free: ndarray,
    columns: ndarray,
    scores: ndarray,
) -> None:
    """Write each spelling's weight after each `free` letter to `scores`."""
    count, probs = np.uint64(len(free)), model.probs[table]
    spare = np.uint64(len(scores) - 1)  # takes the arcs of symbols that are not free
    for w in range(len(states)):
        request_row(model, table, states[w], 0)
        request_row(model, table, states[w], probs.shape[1] - 2)
    for w in range(len(states)):
        state, weight, first = np.uint32(states[w]), weights[w], np.uint64(w) * count
        row = np.uint32(model.records[state, ROW])
        backed_off = weight * weight_of(model, table, state, 0)
        for option in range(count):
            scores[first + option] = backed_off * probs[row, free[option]]
        for arc in range(ARCS):
            column = columns[np.uint32(symbol_of(model, state, arc))]
            scores[min(first + column, spare)] += weight * weight_of(model, table, state, 1 + arc)


@jit
def _keep_best(scores: ndarray, beam: int, kept: ndarray) -> int:
    """Write the places of the `beam` largest scores to `kept`, and return how many there are.

    The scores are the bits of positive floats, which order as the floats do. Bisecting for the
    cut-off only counts, which the CPU vectorises; a heap or a partition would branch.
    """
    low, cut = -1, ABOVE_ONE if len(scores) > beam else 0
    while cut - low > 1:
        middle, above = np.int32((low + cut) >> 1), np.int32(0)
        for place in range(len(scores)):
            above = np.int32(above + np.int32(scores[place] > middle))
        if above > beam:
            low = int(middle)
        else:
            cut = int(middle)
            if above == beam:
                break
    size = 0
    for place in range(len(scores)):
        kept[np.uint64(size)] = place
        size += scores[place] > cut
    for place in range(len(scores)):
        if size == beam:
            break
        kept[size] = place
        size += scores[place] == cut
    return size


@jit
def _strike_out(
    spellings: ndarray,
    weights: ndarray,
    length: int,
    fold: int,
    words: tuple[ndarray, ndarray, ndarray, int],
) -> None:
    listed, folds, buckets, shift = words
    keys = np.zeros(len(weights), np.int64)
    # Three passes, so that each one's reads are on their way before they are needed.
    for w in range(len(keys)):
        keys[w] = key_of(spellings[w, :length])
        prefetch(np.int64(buckets.ctypes.data) + 4 * (keys[w] >> shift))
    for w in range(len(keys)):
        prefetch(np.int64(listed.ctypes.data) + 8 * buckets[keys[w] >> shift])
    for w in range(len(keys)):
        place = find(keys[w], listed, buckets, shift)
        if place >= 0 and folds[place] != fold:
            weights[w] = 0


@jit
def _tally(
    spellings: ndarray, weights: ndarray, length: int, slots: ndarray, letters: ndarray
) -> None:
    """Add weighted spellings to the chances of each slot's letters, and of each letter."""
    last_seen = np.full(len(letters), -1)
    for w in range(len(weights)):
        weight = weights[w]
        if weight > 0:
            for slot in range(length):
                letter = np.uint16(spellings[w, slot])
                slots[slot, letter] += weight
                letters[letter] += weight * np.float32(last_seen[letter] != w)
                last_seen[letter] = w
