"""Beam search for a board's likeliest spellings that are not in the word list.

The search reads the slots from one end. At a blank, it extends every partial spelling by every
unguessed letter and keeps the W likeliest. It runs on the CPU as a numba kernel.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from hangman.game import Board
from hangman.ngram.belief import NO_MASS, Belief, indices_of, length_of, total_of
from hangman.ngram.kneser_ney import (
    ARCS,
    ROW,
    START,
    Automaton,
    LetterModel,
    arc_symbol,
    next_state,
    prefetch_record,
    prefetch_row,
    prob_of,
    weight_of,
)
from hangman.runtime import compiled
from hangman.runtime.cache import Arrays, cached
from hangman.runtime.compiled import jit, jit_no_alloc, kernel, prefetch
from hangman.tuning import TUNING
from hangman.words.alphabet import HIDDEN, Alphabet
from hangman.words.keys import buckets_of, find, key_of, keys_of
from hangman.words.wordlist import WordList

SCORE_BOUND = int(np.float32(2).view(np.int32))  # the bits of 2.0, which exceeds every score


class Search:
    """A beam search in each reading direction, under that direction's letter model.

    With `folds`, it can also search as if one cross-validation fold had never been listed.
    """

    def __init__(
        self, words: WordList, alphabet: Alphabet, models: Sequence[LetterModel], folds: int
    ) -> None:
        self.models, self.full_table = models, folds  # the last table holds out no fold
        self.frequencies = torch.tensor(models[0].automaton.probs[folds, 0, :-1])  # [A]
        build = partial(_keys, words, alphabet, folds)
        inputs = [words.digest, alphabet]
        keys, key_folds = build() if folds else cached("the keys of listed words", inputs, build)
        # A hash index of the listed words, which are removed from the search's results. In
        # training, the words of a board's held-out fold stay, as if they had never been listed.
        self.listed = keys, key_folds, *buckets_of(keys)

    def __call__(self, board: Board, beam: int, folds: Tensor | None = None) -> list[Belief]:
        """Return a belief per direction. `folds` [B] is the fold to hold out for each board."""
        if folds is None:
            folds = torch.full_like(board.lives, self.full_table)
        beliefs = [Belief.blank(board, beam) for _ in self.models]
        for model, belief in zip(self.models, beliefs, strict=True):
            tables = (model.backward, model.automaton), self.listed
            boards = board.slots, board.guessed, folds
            compiled.run(_search, len(board), *boards, *tables, belief.arrays())
        return beliefs


def with_letter_frequency(belief: Belief, board: Board, frequencies: Tensor) -> Belief:
    """Mix a little of the unigram `frequencies` [A] into the belief's marginals.

    This ranks the letters that no spelling contains. If the search found nothing for a board, the
    frequencies replace that board's marginals.
    """
    unigram = frequencies * ~board.guessed
    unigram = unigram / unigram.sum(1, keepdim=True)
    hidden, shown = board.hidden(), board.shown().float()
    letters = (1 - (1 - unigram) ** hidden.sum(1, keepdim=True)).maximum(shown.amax(1))
    slots = unigram[:, None] * hidden[..., None] + shown
    share = torch.where(belief.log_mass > NO_MASS, TUNING.frequency_share, 1.0)
    return belief.interpolated(slots, letters, share)


def _keys(words: WordList, alphabet: Alphabet, folds: int) -> Arrays:
    """Return the listed words' sorted hashes, and each word's fold (-1 without folds)."""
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
    out: tuple[ndarray, ndarray, ndarray, ndarray, ndarray],
) -> None:
    """Search boards `start` to `stop` in one direction, and fill `out`, a `Belief.arrays()`."""
    backward, model = tables
    spellings, weights, slot_probs, letter_probs, log_mass = out
    for b in range(start, stop):
        board = slots[b, : length_of(slots[b])]
        unguessed = indices_of(guessed[b], False)
        log_scale = _run_beam(board, unguessed, backward, model, folds[b], spellings[b], weights[b])
        _zero_listed(spellings[b], weights[b], len(board), folds[b], words)
        total = total_of(weights[b])
        if total > 0:
            log_mass[b] = log_scale + np.log(total)
            for w in range(weights.shape[1]):
                weights[b, w] /= total
            _add_marginals(spellings[b], weights[b], len(board), slot_probs[b], letter_probs[b])


@jit
def _run_beam(
    board: ndarray,
    unguessed: ndarray,
    backward: bool,
    model: Automaton,
    table: int,
    spellings: ndarray,
    weights: ndarray,
) -> float:
    """Run the beam over one board, fill `spellings` [W, L] and `weights` [W], and return log_scale.

    The weights are renormalised at every slot to avoid underflow, so a spelling's probability under
    the model is its weight * exp(log_scale).
    """
    length, beam, end = len(board), len(weights), model.probs.shape[2] - 1
    parents = np.empty((length, beam), np.uint32)  # back-pointers into the previous step's beam
    letters = np.empty((length, beam), np.uint32)
    states = np.full((length + 1, beam), START, np.int32)
    scores = np.empty(beam * len(unguessed) + beam + 1, np.float32)
    kept = np.empty(beam + 1, np.uint32)  # indices into `scores` of the extensions that survive
    count = np.uint32(len(unguessed))
    # Map each symbol to its index in `unguessed`, or else to an index past the end of `scores`.
    columns = np.full(end + 2, len(scores), np.uint32)
    for option in range(count):
        columns[unguessed[option]] = option
    size, log_scale, weights[0] = 1, 0.0, 1  # the beam starts with the empty spelling
    for step in range(length):
        shown = board[length - 1 - step if backward else step]
        before, after = states[step], states[step + 1]
        if shown == HIDDEN:
            _score_extensions(model, table, before[:size], weights, unguessed, columns, scores)
            size = _top_k(scores[: size * count].view(np.int32), beam, kept)
            for w in range(size):
                parent = np.uint32(kept[w] // count)
                parents[step, w], letters[step, w] = parent, unguessed[kept[w] - parent * count]
                weights[w] = scores[kept[w]]
            _advance_states(model, before, parents[step], letters[step], after[:size])
        else:
            _append_symbol(model, table, before[:size], shown, weights, after)
            for w in range(size):
                parents[step, w], letters[step, w] = w, shown
        total = total_of(weights[:size])
        log_scale += np.log(total)
        for w in range(size):
            weights[w] /= total

    # Multiply in the end-of-word probability, then follow the back-pointers to get the spellings.
    weights[size:] = 0
    _append_symbol(model, table, states[length, :size], end, weights, states[0])
    for w in range(size):
        kept[w] = w
    for step in range(length - 1, -1, -1):
        slot = length - 1 - step if backward else step
        for w in range(size):
            spellings[w, slot], kept[w] = letters[step, kept[w]], parents[step, kept[w]]
    return log_scale


@jit_no_alloc
def _append_symbol(
    model: Automaton, table: int, states: ndarray, symbol: int, weights: ndarray, after: ndarray
) -> None:
    """Extend every spelling by `symbol`: update `weights`, and write the new states to `after`."""
    for w in range(len(states)):
        prefetch_row(model, table, states[w], symbol)
    for w in range(len(states)):
        weights[w] *= prob_of(model, table, states[w], symbol)
        after[w] = next_state(model, states[w], symbol)
        prefetch_record(model, after[w])


@jit_no_alloc
def _advance_states(
    model: Automaton, states: ndarray, parents: ndarray, letters: ndarray, after: ndarray
) -> None:
    """Write to `after` the state that each kept spelling reaches from its parent by its letter."""
    for w in range(len(after)):
        after[w] = next_state(model, states[parents[w]], letters[w])
        prefetch_record(model, after[w])


@jit_no_alloc
def _score_extensions(
    model: Automaton,
    table: int,
    states: ndarray,
    weights: ndarray,
    unguessed: ndarray,
    columns: ndarray,
    scores: ndarray,
) -> None:
    """Write weight * P(letter | state) to `scores`, flattened from [spellings, unguessed]."""
    count, probs = np.uint64(len(unguessed)), model.probs[table]
    sink = np.uint64(len(scores) - 1)  # absorbs the arcs of all other symbols, without a branch
    for w in range(len(states)):  # prefetch both ends of each row
        prefetch_row(model, table, states[w], 0)
        prefetch_row(model, table, states[w], probs.shape[1] - 2)
    for w in range(len(states)):
        state, weight, first = np.uint32(states[w]), weights[w], np.uint64(w) * count
        row = np.uint32(model.records[state, ROW])
        backed_off = weight * weight_of(model, table, state, 0)
        for option in range(count):
            scores[first + option] = backed_off * probs[row, unguessed[option]]
        for arc in range(ARCS):
            column = columns[np.uint32(arc_symbol(model, state, arc))]
            scores[min(first + column, sink)] += weight * weight_of(model, table, state, 1 + arc)


@jit
def _top_k(scores: ndarray, beam: int, kept: ndarray) -> int:
    """Write the indices of the `beam` largest scores to `kept`, unsorted, and return their count.

    `scores` are non-negative floats viewed as int32, which preserves their order. A binary search
    for the cut-off only counts, which the CPU vectorises; a heap or a partition would branch.
    """
    low, cut = -1, SCORE_BOUND if len(scores) > beam else 0
    while cut - low > 1:
        middle, above = np.int32((low + cut) >> 1), np.int32(0)
        for index in range(len(scores)):
            above = np.int32(above + np.int32(scores[index] > middle))
        if above > beam:
            low = int(middle)
        else:
            cut = int(middle)
            if above == beam:
                break
    # Keep the scores above the cut-off, then fill the rest of the beam with those equal to it.
    size = 0
    for index in range(len(scores)):
        kept[np.uint64(size)] = index
        size += scores[index] > cut
    for index in range(len(scores)):
        if size == beam:
            break
        kept[size] = index
        size += scores[index] == cut
    return size


@jit
def _zero_listed(
    spellings: ndarray,
    weights: ndarray,
    length: int,
    fold: int,
    words: tuple[ndarray, ndarray, ndarray, int],
) -> None:
    """Zero the weight of each spelling that is a listed word, unless that word is in `fold`."""
    listed, folds, buckets, shift = words
    keys = np.zeros(len(weights), np.int64)
    # Look up in three passes, so that each pass prefetches the memory that the next one reads.
    for w in range(len(keys)):
        keys[w] = key_of(spellings[w, :length])
        prefetch(np.int64(buckets.ctypes.data) + 4 * (keys[w] >> shift))
    for w in range(len(keys)):
        prefetch(np.int64(listed.ctypes.data) + 8 * buckets[keys[w] >> shift])
    for w in range(len(keys)):
        index = find(keys[w], listed, buckets, shift)
        if index >= 0 and folds[index] != fold:
            weights[w] = 0


@jit
def _add_marginals(
    spellings: ndarray, weights: ndarray, length: int, slots: ndarray, letters: ndarray
) -> None:
    """Add each spelling's weight to the marginals `slots` [L, A] and `letters` [A]."""
    last_seen = np.full(len(letters), -1)  # so that a repeated letter counts once per spelling
    for w in range(len(weights)):
        weight = weights[w]
        if weight > 0:
            for slot in range(length):
                letter = np.uint16(spellings[w, slot])
                slots[slot, letter] += weight
                letters[letter] += weight * np.float32(last_seen[letter] != w)
                last_seen[letter] = w
