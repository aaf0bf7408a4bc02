"""A word list's letter models: interpolated, modified Kneser-Ney (Chen and Goodman, 1998).

A model is a compact automaton. A state is a context seen in the list, and symbol A stands for the
end of the word. A context that was followed by many symbols has a dense row of chances. Nine in ten
were followed by one or two. Such a state borrows the row of a shorter context, scaled by its
back-off weight, and adds two arcs of its own. States with the same symbols and weights share them,
as a pattern.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from hangman.runtime import compiled, limits
from hangman.runtime.cache import Arrays, cached
from hangman.runtime.compiled import count_ones, jit_no_alloc, kernel, prefetch
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import PAD, Alphabet
from hangman.words.keys import SALTS
from hangman.words.wordlist import WordList

START = 1  # the state before a word's first letter; state 0 is the empty context
ARCS = 2  # an unused one has the symbol A + 1
GROUP = 32  # letters to one bit set

# A record's columns: the state's row and pattern, and then where each of its arcs leads.
ROW, PATTERN, TARGETS = 0, 1, 2
# A pattern's: the arcs' symbols, and then for each table a back-off weight and the arcs' chances.
WEIGHTS = ARCS
# The columns of a row's children, which are the contexts that are one letter longer: the bit set
# of their last letters, the first of them, and the row to ask about any other letter.
LETTERS, FIRST, SHORTER = 0, 1, 2


class Automaton(NamedTuple):
    """Each table but the last leaves one fold of the words out."""

    records: ndarray  # [states, TARGETS + ARCS] int32
    patterns: ndarray  # [patterns, WEIGHTS + tables * (1 + ARCS)] float32
    probs: ndarray  # [tables, rows, A + 1] float32
    children: ndarray  # [rows, groups of letters, 3] uint32


@jit_no_alloc
def symbol_of(model: Automaton, state: int, arc: int) -> np.int32:
    return np.int32(model.patterns[np.uint32(model.records[np.uint32(state), PATTERN]), arc])


@jit_no_alloc
def weight_of(model: Automaton, table: int, state: int, place: int) -> np.float32:
    """The state's back-off weight at place 0, and then its arcs' chances."""
    pattern = np.uint32(model.records[np.uint32(state), PATTERN])
    return model.patterns[pattern, np.uint32(WEIGHTS + table * (1 + ARCS) + place)]


@jit_no_alloc
def prob_of(model: Automaton, table: int, state: int, symbol: int) -> np.float32:
    records, patterns, probs, _ = model
    at, weights = np.uint32(state), WEIGHTS + table * (1 + ARCS)
    row, pattern = np.uint32(records[at, ROW]), np.uint32(records[at, PATTERN])
    prob = patterns[pattern, weights] * probs[table, row, np.uint32(symbol)]
    for arc in range(ARCS):
        own = patterns[pattern, arc] == np.float32(symbol)
        prob += patterns[pattern, weights + 1 + arc] * np.float32(own)
    return prob


@jit_no_alloc
def next_state(model: Automaton, state: int, symbol: int) -> np.int64:
    """The longest known context after `symbol`."""
    records, patterns, _, children = model
    at = np.uint32(state)
    for arc in range(ARCS):
        if patterns[np.uint32(records[at, PATTERN]), arc] == np.float32(symbol):
            return np.int64(records[at, TARGETS + arc])
    row, group = np.uint32(records[at, ROW]), np.uint32(symbol // GROUP)
    bit = 1 << symbol % GROUP
    while not children[row, group, LETTERS] & bit:
        if row == 0:
            return np.int64(0)
        row = children[row, group, SHORTER]
    return children[row, group, FIRST] + count_ones(children[row, group, LETTERS] & (bit - 1))


@jit_no_alloc
def request_record(model: Automaton, state: int) -> None:
    """Ask the CPU for the state's record, ahead of its use."""
    prefetch(np.int64(model.records.ctypes.data) + state * model.records.strides[0])


@jit_no_alloc
def request_row(model: Automaton, table: int, state: int, symbol: int) -> None:
    """The same for what the record points to: its pattern, and the chance of `symbol`."""
    records, patterns, probs, children = model
    row, pattern = records[np.uint32(state), ROW], records[np.uint32(state), PATTERN]
    cell = table * probs.strides[0] + row * probs.strides[1] + 4 * symbol
    prefetch(np.int64(probs.ctypes.data) + cell)
    prefetch(np.int64(children.ctypes.data) + row * children.strides[0])
    symbols = np.int64(patterns.ctypes.data) + pattern * patterns.strides[0]
    prefetch(symbols)
    prefetch(symbols + 4 * (WEIGHTS + table * (1 + ARCS) + ARCS))


SIDE_BY_SIDE = 1_000_000  # words; a longer list builds one direction at a time, to save memory

DISCOUNT_RANGE = (0.1, np.array([0.98, 1.96, 2.94]))


@dataclass(frozen=True)
class LetterModel:
    """A Kneser-Ney automaton, and the direction in which it reads words."""

    automaton: Automaton
    backward: bool

    def dense(self) -> tuple[Tensor, Tensor]:
        """The whole list's probabilities, and the transitions, as [states, A + 1] for torch."""
        shape = len(self.automaton.records), self.automaton.probs.shape[2]
        probs, transitions = np.empty(shape, np.float32), np.empty(shape, np.int32)
        compiled.run(_fill_rows, len(probs), self.automaton, probs, transitions)
        return torch.from_numpy(probs), torch.from_numpy(transitions)


@kernel
def _fill_rows(
    start: int, stop: int, model: Automaton, probs: ndarray, transitions: ndarray
) -> None:
    for state in range(start, stop):
        for symbol in range(transitions.shape[1]):
            transitions[state, symbol] = next_state(model, state, symbol)
            probs[state, symbol] = prob_of(model, len(model.probs) - 1, state, symbol)


def letter_models(
    words: WordList, alphabet: Alphabet, order: int, folds: int = 0
) -> tuple[LetterModel, LetterModel]:
    """Left to right, and right to left. Each has a table for every fold, then a full one."""

    def build() -> Arrays:
        spelt = words.spelt_with(alphabet)
        codes = alphabet.encode(spelt.words)
        word_folds = spelt.folds(folds) if folds else np.zeros(len(codes))

        def model(rows: ndarray) -> Automaton:
            return estimate(rows, len(alphabet), order, word_folds, folds + 1)

        threads = torch.get_num_threads() if len(codes) < SIDE_BY_SIDE else 1
        with ThreadPoolExecutor(threads) as pool:
            forward, backward = pool.map(model, (codes, reverse(codes)))
        return *forward, *backward

    # The folds' tables take longer to write than to build again.
    what, inputs = f"the {order}-gram tables", [words.digest, alphabet, Automaton._fields]
    arrays = build() if folds else cached(what, inputs, build)
    half = len(arrays) // 2
    forward, backward = Automaton(*arrays[:half]), Automaton(*arrays[half:])
    return LetterModel(forward, False), LetterModel(backward, True)


@dataclass(frozen=True)
class _Level:
    """The contexts of one length. An edge is a context with a symbol seen after it."""

    shorter: ndarray  # [states] the state, one level down, without the context's first symbol
    anchored: ndarray  # [states] whether the context begins at the start of the word
    state: ndarray  # [edges] in order
    symbol: ndarray  # [edges]
    shorter_edge: ndarray  # [edges]
    counts: ndarray  # [tables, edges]


def estimate(words: ndarray, letters: int, order: int, folds: ndarray, tables: int) -> Automaton:
    """The model of `words` [N, L]. Table f is made without the words whose `folds` [N] is f."""
    levels, symbols = list(_levels(words, letters, order, folds, tables)), letters + 1
    for level, longer in pairwise(levels):
        _count_continuations(level, longer)
    starts = np.cumsum([0, *(len(level.shorter) for level in levels)])
    dense = [np.bincount(level.state, minlength=len(level.shorter)) > ARCS for level in levels]
    dense[0][0] = True
    first_rows = np.cumsum([0, *(each.sum() for each in dense)])
    model = Automaton(
        np.zeros((starts[-1], TARGETS + ARCS), np.int32),
        np.zeros((starts[-1], WEIGHTS + tables * (1 + ARCS)), np.float32),  # one each, for now
        np.full((tables, first_rows[-1], symbols), 1 / symbols, np.float32),
        np.zeros((first_rows[-1], letters // GROUP + 1, 3), np.uint32),
    )
    model.patterns[0, :ARCS], model.patterns[0, WEIGHTS :: 1 + ARCS] = symbols, 1

    targets = np.zeros(0, np.int32)  # the state that each edge of the level leads to
    for length, level in enumerate(levels):
        # A state starts as a copy of its shorter context's.
        states, shorter = slice(*starts[length : length + 2]), starts[max(0, length - 1)]
        records, patterns = model.records[states], model.patterns[states]
        records[:] = model.records.take(shorter + level.shorter, 0)
        patterns[:] = model.patterns.take(shorter + level.shorter, 0)
        rows = slice(*first_rows[length : length + 2])
        borrowed = records[dense[length], ROW]
        records[dense[length], ROW] = np.arange(rows.start, rows.stop)

        if length + 1 < order:  # an edge that does not end the word is a state of the next level
            targets, goes_on = np.zeros(len(level.state), np.int32), level.symbol != letters
            targets[goes_on] = np.arange(starts[length + 1] + (length == 0), starts[length + 2])
            model.children[rows, :, SHORTER] = borrowed[:, None]
            edges = goes_on & dense[length][level.state]
            parents = records[level.state[edges], ROW]
            _add_children(model.children, parents, level.symbol[edges], targets[edges])
        else:
            targets = targets[level.shorter_edge]
            model.children[rows] = model.children[borrowed]
        model.probs[:, rows] = model.probs[:, borrowed]
        _interpolate(level, records, patterns, model.probs, dense[length], targets)

    # The folds give nearly every state weights of its own.
    if tables > 1:
        model.records[:, PATTERN] = np.arange(len(model.records))
        return model
    patterns, model.records[:, PATTERN] = _distinct_rows(model.patterns)
    return model._replace(patterns=patterns)


def reverse(words: ndarray) -> ndarray:
    """`words` [N, L] from right to left."""
    # Padding stays on the right: a negative index reads it from the end of the row.
    last = (words != PAD).sum(1, dtype=np.int16)[:, None] - 1
    return np.take_along_axis(words, last - np.arange(words.shape[1], dtype=np.int16), 1)


def with_ends(words: ndarray, end: int) -> ndarray:
    """[N, L + 1]: `words`, each followed by the symbol `end`."""
    ended = np.pad(words, ((0, 0), (0, 1)), constant_values=PAD)
    ended[np.arange(len(words)), (words != PAD).sum(1)] = end
    return ended


def _levels(
    words: ndarray, letters: int, order: int, folds: ndarray, tables: int
) -> Iterator[_Level]:
    """Every context in `words`, of up to `order - 1` symbols, with its raw counts."""
    symbols, lengths, ended = letters + 1, (words != PAD).sum(1), with_ends(words, letters)
    symbol, fold = ended[ended != PAD], folds.astype(np.int8).repeat(lengths + 1)

    places = np.arange(len(symbol))  # of the symbols that have a context of this length
    state = np.zeros(len(symbol), np.int32)
    shorter, anchored = np.zeros(1, np.int32), np.zeros(1, bool)
    child, edge_numbers = np.zeros(0, np.int32), np.zeros(symbols, np.int32)
    for length in range(order):
        if (cells := len(shorter) * symbols) > limits.TABLE_CELLS:
            raise HangmanError(
                f"The word list is too varied: its n-gram table would pass "
                f"{limits.TABLE_CELLS:,} cells. Use fewer words."
            )
        # The keys are dense, so marking them finds the distinct ones without a sort.
        keys, seen = state.astype(np.intp) * symbols + symbol.take(places), np.zeros(cells, bool)
        seen[keys] = True
        distinct = np.flatnonzero(seen).astype(np.int32)
        edge_state, edge_symbol = np.divmod(distinct, symbols)
        shorter_edge = edge_numbers.take(shorter.take(edge_state) * symbols + edge_symbol)
        edge_numbers = np.empty(cells, np.int32)
        edge_numbers[distinct] = np.arange(len(distinct))
        edges = edge_numbers.take(keys).astype(np.intp)
        counts = np.tile(np.bincount(edges).astype(np.int32), (tables, 1))
        if tables > 1:
            own = fold.take(places).astype(np.intp) * len(distinct) + edges
            counts -= np.bincount(own, minlength=counts.size).reshape(counts.shape)
        yield _Level(shorter, anchored, edge_state, edge_symbol, shorter_edge, counts)

        goes_on = edge_symbol != letters
        child_below, child = child, np.cumsum(goes_on, dtype=np.int32) - 1
        if length == 0:
            child += 1  # makes room for START
            state = np.roll(child[edges] * goes_on[edges], 1)
            shorter = np.zeros(goes_on.sum() + 1, np.int32)
            anchored = np.arange(len(shorter)) == 0
        else:
            inside = goes_on.take(edges)
            places, state = places[inside] + 1, child.take(edges[inside])
            shorter = child_below[shorter_edge[goes_on]]
            anchored = anchored[edge_state[goes_on]]


def _count_continuations(level: _Level, longer: _Level) -> None:
    """Count each edge by the distinct symbols seen before it, wherever there can be any."""
    free = ~level.anchored[level.state]
    for counts, longer_counts in zip(level.counts, longer.counts, strict=True):
        before = np.bincount(longer.shorter_edge[longer_counts > 0], minlength=len(counts))
        np.copyto(counts, before, where=free)


def _add_children(children: ndarray, rows: ndarray, letters: ndarray, targets: ndarray) -> None:
    """Give dense rows their edges, which come in the order of their rows and letters."""
    groups = children.reshape(-1, 3)
    group = rows * children.shape[1] + letters // GROUP
    firsts = np.flatnonzero(np.diff(group, prepend=-1))
    bits = np.int64(1) << letters % GROUP
    groups[group[firsts], LETTERS] = np.add.reduceat(bits, firsts)
    groups[group[firsts], FIRST] = targets[firsts]


def _interpolate(
    level: _Level,
    records: ndarray,
    patterns: ndarray,
    probs: ndarray,
    dense: ndarray,
    targets: ndarray,
) -> None:
    """Scale what a level's states copied from their shorter contexts, and add their own edges.

    A shorter context was followed by every symbol that a longer one was. So that of a dense state
    is dense, and that of any other is dense or already has an arc for each of its edges.
    """
    rows, in_row = records[dense, ROW], dense[level.state]
    cells = records[level.state[in_row], ROW], level.symbol[in_row]

    state, symbol = level.state[~in_row], level.symbol[~in_row]
    # An edge takes the arc that it inherits, or else the first of the two that is free.
    arc = np.diff(state, prepend=-1) == 0
    arc = np.where(patterns[state, 0] == symbol, 0, arc | (patterns[state, 1] == symbol))
    patterns[state, arc], records[state, TARGETS + arc] = symbol, targets[~in_row]

    for table, counts in enumerate(level.counts):
        discount = _discounts(counts)[np.minimum(counts, 3)]
        total = np.bincount(level.state, counts, len(records))
        freed = np.bincount(level.state, discount, len(records))
        # A context that only the left-out words have backs off whole, so it tells nothing of them.
        backoff = np.where(total > 0, freed / total.clip(1), 1).astype(np.float32)[:, None]
        own = (counts - discount) / total.clip(1)[level.state]
        probs[table, rows] *= backoff[dense]
        probs[table][cells] += own[in_row]
        weights = patterns[:, WEIGHTS + table * (1 + ARCS) :][:, : 1 + ARCS]
        weights *= np.where(dense[:, None], 1, backoff)
        weights[state, 1 + arc] += own[~in_row]


def _distinct_rows(rows: ndarray) -> tuple[ndarray, ndarray]:
    """`np.unique` with its inverse, for float32 rows. It sorts their 64-bit hashes, for speed."""
    keys = rows.view(np.int32) @ SALTS[: rows.shape[1]]
    order, numbers = keys.argsort(), np.empty(len(rows), np.int32)
    keys = keys[order]
    is_new = np.append(True, keys[1:] != keys[:-1])
    numbers[order] = is_new.cumsum() - 1
    return rows[order[is_new]], numbers


def _discounts(counts: ndarray) -> ndarray:
    """For counts of 0, 1, 2 and more, by Chen and Goodman's estimate."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)[1:5].clip(1)
    ranks = np.arange(1, 4)
    estimate = ranks - (ranks + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:3]
    return np.append(0, estimate.clip(*DISCOUNT_RANGE))
