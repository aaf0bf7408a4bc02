"""Letter n-gram models with interpolated, modified Kneser-Ney smoothing (Chen and Goodman, 1998).

A model is stored as an automaton whose states are the contexts seen in the word list. A symbol is a
letter, or A for the end of the word. A context that was followed by more than two distinct symbols
is dense: it owns a row of next-symbol probabilities. The other nine in ten are sparse: each scales
the row of its longest dense suffix by a back-off weight, and adds at most two arcs of its own:

    P(symbol | state) = back-off weight * row[symbol] + the weight of the arc for symbol, if any

A pattern holds a state's arc symbols and weights. Equal patterns are stored once.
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
ARCS = 2  # arcs per state; an unused arc has the symbol A + 1
GROUP = 32  # letters per bit set in `children`

# Columns of `records`: the state's dense row, its pattern, and then each arc's target state.
ROW, PATTERN, TARGETS = 0, 1, 2
# Columns of `patterns`: the arcs' symbols, then per table a back-off weight and the arcs' weights.
WEIGHTS = ARCS
# Columns of `children`, the transitions of a dense row: a bit set of the letters that extend its
# context, the state that the lowest of them leads to (the others follow consecutively), and the row
# to back off to for any other letter.
LETTERS, FIRST, BACKOFF = 0, 1, 2


class Automaton(NamedTuple):
    """The arrays of one model. A table is one set of probabilities over the shared states.

    Table f is estimated without cross-validation fold f, and the last table from all the words.
    """

    records: ndarray  # [states, TARGETS + ARCS] int32
    patterns: ndarray  # [patterns, WEIGHTS + tables * (1 + ARCS)] float32
    probs: ndarray  # [tables, rows, A + 1] float32
    children: ndarray  # [rows, groups of letters, 3] uint32


@jit_no_alloc
def arc_symbol(model: Automaton, state: int, arc: int) -> np.int32:
    return np.int32(model.patterns[np.uint32(model.records[np.uint32(state), PATTERN]), arc])


@jit_no_alloc
def weight_of(model: Automaton, table: int, state: int, index: int) -> np.float32:
    """Return the state's back-off weight if `index` is 0, or else the weight of arc `index - 1`."""
    pattern = np.uint32(model.records[np.uint32(state), PATTERN])
    return model.patterns[pattern, np.uint32(WEIGHTS + table * (1 + ARCS) + index)]


@jit_no_alloc
def prob_of(model: Automaton, table: int, state: int, symbol: int) -> np.float32:
    """Return P(symbol | state) under `table`."""
    records, patterns, probs, _ = model
    at, offset = np.uint32(state), WEIGHTS + table * (1 + ARCS)
    row, pattern = np.uint32(records[at, ROW]), np.uint32(records[at, PATTERN])
    prob = patterns[pattern, offset] * probs[table, row, np.uint32(symbol)]
    for arc in range(ARCS):
        matches = patterns[pattern, arc] == np.float32(symbol)
        prob += patterns[pattern, offset + 1 + arc] * np.float32(matches)
    return prob


@jit_no_alloc
def next_state(model: Automaton, state: int, symbol: int) -> np.int64:
    """Return the state after reading `symbol`: the longest suffix that is a known context."""
    records, patterns, _, children = model
    at = np.uint32(state)
    for arc in range(ARCS):
        if patterns[np.uint32(records[at, PATTERN]), arc] == np.float32(symbol):
            return np.int64(records[at, TARGETS + arc])
    # No arc matches, so back off through the dense rows until one has a child for the symbol.
    row, group = np.uint32(records[at, ROW]), np.uint32(symbol // GROUP)
    bit = 1 << symbol % GROUP
    while not children[row, group, LETTERS] & bit:
        if row == 0:
            return np.int64(0)
        row = children[row, group, BACKOFF]
    return children[row, group, FIRST] + count_ones(children[row, group, LETTERS] & (bit - 1))


@jit_no_alloc
def prefetch_record(model: Automaton, state: int) -> None:
    """Prefetch the state's record into the CPU cache."""
    prefetch(np.int64(model.records.ctypes.data) + state * model.records.strides[0])


@jit_no_alloc
def prefetch_row(model: Automaton, table: int, state: int, symbol: int) -> None:
    """Prefetch what the state's record points to: its pattern, transitions and P(`symbol`)."""
    records, patterns, probs, children = model
    row, pattern = records[np.uint32(state), ROW], records[np.uint32(state), PATTERN]
    cell = table * probs.strides[0] + row * probs.strides[1] + 4 * symbol
    prefetch(np.int64(probs.ctypes.data) + cell)
    prefetch(np.int64(children.ctypes.data) + row * children.strides[0])
    symbols = np.int64(patterns.ctypes.data) + pattern * patterns.strides[0]
    prefetch(symbols)
    prefetch(symbols + 4 * (WEIGHTS + table * (1 + ARCS) + ARCS))


PARALLEL_WORDS = 1_000_000  # a longer list builds one direction at a time, to save memory

DISCOUNT_RANGE = (0.1, np.array([0.98, 1.96, 2.94]))  # the upper bounds are for counts 1, 2, 3+


@dataclass(frozen=True)
class LetterModel:
    """A Kneser-Ney automaton, and whether it reads words from right to left."""

    automaton: Automaton
    backward: bool

    def dense(self) -> tuple[Tensor, Tensor]:
        """Expand the last table to probabilities and next states, both [states, A + 1]."""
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
    """Return the left-to-right and right-to-left models, each with `folds + 1` tables."""

    def build() -> Arrays:
        spelt = words.spelt_with(alphabet)
        codes = alphabet.encode(spelt.words)
        word_folds = spelt.folds(folds) if folds else np.zeros(len(codes))

        def model(rows: ndarray) -> Automaton:
            return estimate(rows, len(alphabet), order, word_folds, folds + 1)

        threads = torch.get_num_threads() if len(codes) < PARALLEL_WORDS else 1
        with ThreadPoolExecutor(threads) as pool:
            forward, backward = pool.map(model, (codes, reverse(codes)))
        return *forward, *backward

    # Per-fold tables are not cached: writing them takes longer than rebuilding them.
    what, inputs = f"the {order}-gram tables", [words.digest, alphabet, Automaton._fields]
    arrays = build() if folds else cached(what, inputs, build)
    half = len(arrays) // 2
    forward, backward = Automaton(*arrays[:half]), Automaton(*arrays[half:])
    return LetterModel(forward, False), LetterModel(backward, True)


@dataclass(frozen=True)
class _Level:
    """All contexts of one length. An edge is an n-gram: a context and a symbol seen after it."""

    suffix: ndarray  # [states] the context without its first symbol, as a state one level down
    anchored: ndarray  # [states] whether the context begins at the start of the word
    state: ndarray  # [edges] the edge's context, ascending
    symbol: ndarray  # [edges]
    suffix_edge: ndarray  # [edges] the edge from the context's suffix with the same symbol
    counts: ndarray  # [tables, edges]


def estimate(words: ndarray, letters: int, order: int, folds: ndarray, tables: int) -> Automaton:
    """Estimate a model from `words` [N, L]. Table f holds out the words whose `folds` [N] is f.

    Levels are filled from the shortest context up, since each interpolates with the one below.
    """
    levels, symbols = list(_levels(words, letters, order, folds, tables)), letters + 1
    for level, longer in pairwise(levels):
        _count_continuations(level, longer)
    # States and dense rows are numbered level by level, from `starts` and `first_rows`.
    starts = np.cumsum([0, *(len(level.suffix) for level in levels)])
    dense = [np.bincount(level.state, minlength=len(level.suffix)) > ARCS for level in levels]
    dense[0][0] = True
    first_rows = np.cumsum([0, *(each.sum() for each in dense)])
    model = Automaton(
        np.zeros((starts[-1], TARGETS + ARCS), np.int32),
        np.zeros((starts[-1], WEIGHTS + tables * (1 + ARCS)), np.float32),  # one per state
        np.full((tables, first_rows[-1], symbols), 1 / symbols, np.float32),
        np.zeros((first_rows[-1], letters // GROUP + 1, 3), np.uint32),
    )
    # The recursion's base case: the empty context backs off to the uniform distribution.
    model.patterns[0, :ARCS], model.patterns[0, WEIGHTS :: 1 + ARCS] = symbols, 1

    targets = np.zeros(0, np.int32)  # the state that each edge of the level leads to
    for length, level in enumerate(levels):
        # Each state starts as a copy of its suffix's state. A dense state then gets its own row.
        states, below = slice(*starts[length : length + 2]), starts[max(0, length - 1)]
        records, patterns = model.records[states], model.patterns[states]
        records[:] = model.records.take(below + level.suffix, 0)
        patterns[:] = model.patterns.take(below + level.suffix, 0)
        rows = slice(*first_rows[length : length + 2])
        suffix_rows = records[dense[length], ROW]
        records[dense[length], ROW] = np.arange(rows.start, rows.stop)

        if length + 1 < order:  # an edge that does not end the word is a state of the next level
            targets, extends = np.zeros(len(level.state), np.int32), level.symbol != letters
            targets[extends] = np.arange(starts[length + 1] + (length == 0), starts[length + 2])
            model.children[rows, :, BACKOFF] = suffix_rows[:, None]
            edges = extends & dense[length][level.state]
            parents = records[level.state[edges], ROW]
            _add_children(model.children, parents, level.symbol[edges], targets[edges])
        else:  # contexts cannot grow at the highest order, so reuse the suffix's transitions
            targets = targets[level.suffix_edge]
            model.children[rows] = model.children[suffix_rows]
        model.probs[:, rows] = model.probs[:, suffix_rows]
        _interpolate(level, records, patterns, model.probs, dense[length], targets)

    # Deduplicate patterns only without folds, which make nearly every state's weights unique.
    if tables > 1:
        model.records[:, PATTERN] = np.arange(len(model.records))
        return model
    patterns, model.records[:, PATTERN] = _distinct_rows(model.patterns)
    return model._replace(patterns=patterns)


def reverse(words: ndarray) -> ndarray:
    """Reverse the letters of each row of `words` [N, L]."""
    # Padding stays on the right: a negative index reads it from the end of the row.
    last = (words != PAD).sum(1, dtype=np.int16)[:, None] - 1
    return np.take_along_axis(words, last - np.arange(words.shape[1], dtype=np.int16), 1)


def with_ends(words: ndarray, end: int) -> ndarray:
    """Append the symbol `end` to each row of `words` [N, L], giving [N, L + 1]."""
    ended = np.pad(words, ((0, 0), (0, 1)), constant_values=PAD)
    ended[np.arange(len(words)), (words != PAD).sum(1)] = end
    return ended


def _levels(
    words: ndarray, letters: int, order: int, folds: ndarray, tables: int
) -> Iterator[_Level]:
    """Yield a `_Level` with raw n-gram counts for each context length from 0 to `order - 1`."""
    symbols, lengths, ended = letters + 1, (words != PAD).sum(1), with_ends(words, letters)
    symbol, fold = ended[ended != PAD], folds.astype(np.int8).repeat(lengths + 1)

    # `positions` indexes the symbols that have a context of this length; `state` is that context.
    positions = np.arange(len(symbol))
    state = np.zeros(len(symbol), np.int32)
    suffix, anchored = np.zeros(1, np.int32), np.zeros(1, bool)
    child, edge_numbers = np.zeros(0, np.int32), np.zeros(symbols, np.int32)
    for length in range(order):
        if (cells := len(suffix) * symbols) > limits.TABLE_CELLS:
            raise HangmanError(
                f"The word list is too varied: its n-gram table would pass "
                f"{limits.TABLE_CELLS:,} cells. Use fewer words."
            )
        # The (state, symbol) keys span a small range, so a mask deduplicates them without a sort.
        keys, seen = state.astype(np.intp) * symbols + symbol.take(positions), np.zeros(cells, bool)
        seen[keys] = True
        distinct = np.flatnonzero(seen).astype(np.int32)
        edge_state, edge_symbol = np.divmod(distinct, symbols)
        suffix_edge = edge_numbers.take(suffix.take(edge_state) * symbols + edge_symbol)
        edge_numbers = np.empty(cells, np.int32)
        edge_numbers[distinct] = np.arange(len(distinct))
        edges = edge_numbers.take(keys).astype(np.intp)
        counts = np.tile(np.bincount(edges).astype(np.int32), (tables, 1))
        if tables > 1:  # subtract each fold's own counts from its table
            held_out = fold.take(positions).astype(np.intp) * len(distinct) + edges
            counts -= np.bincount(held_out, minlength=counts.size).reshape(counts.shape)
        yield _Level(suffix, anchored, edge_state, edge_symbol, suffix_edge, counts)

        # Each edge that does not end the word becomes a context of the next level, its `child`.
        extends = edge_symbol != letters
        child_below, child = child, np.cumsum(extends, dtype=np.int32) - 1
        if length == 0:
            child += 1  # START is the next level's first state
            state = np.roll(child[edges] * extends[edges], 1)
            suffix = np.zeros(extends.sum() + 1, np.int32)
            anchored = np.arange(len(suffix)) == 0
        else:
            inside = extends.take(edges)
            positions, state = positions[inside] + 1, child.take(edges[inside])
            suffix = child_below[suffix_edge[extends]]
            anchored = anchored[edge_state[extends]]


def _count_continuations(level: _Level, longer: _Level) -> None:
    """Replace raw counts by continuation counts: how many distinct symbols precede the n-gram.

    A context that begins at the start of the word has no predecessor, so it keeps its raw counts.
    """
    unanchored = ~level.anchored[level.state]
    for counts, longer_counts in zip(level.counts, longer.counts, strict=True):
        predecessors = np.bincount(longer.suffix_edge[longer_counts > 0], minlength=len(counts))
        np.copyto(counts, predecessors, where=unanchored)


def _add_children(children: ndarray, rows: ndarray, letters: ndarray, targets: ndarray) -> None:
    """Record dense rows' transitions in `children`. The edges must be sorted by row and letter."""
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
    """Interpolate one level in place: back-off weight * suffix's probability + discounted count.

    The level's states must start as copies of their suffixes. Any symbol seen after a context was
    also seen after its suffix. So a dense state's suffix is dense, and a sparse state's suffix is
    either dense or already has an arc for each of that state's edges.
    """
    rows, in_row = records[dense, ROW], dense[level.state]
    cells = records[level.state[in_row], ROW], level.symbol[in_row]

    state, symbol = level.state[~in_row], level.symbol[~in_row]
    # A sparse state's edge reuses the inherited arc for its symbol, or takes the first free arc.
    arc = np.diff(state, prepend=-1) == 0
    arc = np.where(patterns[state, 0] == symbol, 0, arc | (patterns[state, 1] == symbol))
    patterns[state, arc], records[state, TARGETS + arc] = symbol, targets[~in_row]

    # A dense state folds the back-off weight into its row; a sparse one keeps it in its pattern.
    for table, counts in enumerate(level.counts):
        discount = _discounts(counts)[np.minimum(counts, 3)]
        total = np.bincount(level.state, counts, len(records))
        discount_sum = np.bincount(level.state, discount, len(records))
        # A context seen only in the held-out fold backs off with weight 1, so nothing leaks.
        backoff = np.where(total > 0, discount_sum / total.clip(1), 1).astype(np.float32)[:, None]
        discounted = (counts - discount) / total.clip(1)[level.state]
        probs[table, rows] *= backoff[dense]
        probs[table][cells] += discounted[in_row]
        weights = patterns[:, WEIGHTS + table * (1 + ARCS) :][:, : 1 + ARCS]
        weights *= np.where(dense[:, None], 1, backoff)
        weights[state, 1 + arc] += discounted[~in_row]


def _distinct_rows(rows: ndarray) -> tuple[ndarray, ndarray]:
    """Return the unique float32 rows and the inverse index. Sorts 64-bit row hashes, for speed."""
    keys = rows.view(np.int32) @ SALTS[: rows.shape[1]]
    order, inverse = keys.argsort(), np.empty(len(rows), np.int32)
    keys = keys[order]
    is_new = np.append(True, keys[1:] != keys[:-1])
    inverse[order] = is_new.cumsum() - 1
    return rows[order[is_new]], inverse


def _discounts(counts: ndarray) -> ndarray:
    """Return Chen and Goodman's discounts for n-grams seen 0, 1, 2, and 3 or more times."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)[1:5].clip(1)  # counts of counts 1 to 4
    ranks = np.arange(1, 4)
    estimate = ranks - (ranks + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:3]
    return np.append(0, estimate.clip(*DISCOUNT_RANGE))
