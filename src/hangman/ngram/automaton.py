"""A letter model as a compact automaton, and how a kernel walks it.

A state is a context seen in the list, and symbol A stands for the end of the word. A context that
was followed by many symbols has a dense row of chances. Nine in ten were followed by one or two.
Such a state borrows the row of a shorter context, scaled by its back-off weight, and adds two arcs
of its own. States with the same symbols and weights share them, as a pattern.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hangman.runtime.compiled import count_ones, jit_no_alloc, prefetch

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
    chances: ndarray  # [tables, rows, A + 1] float32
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
def chance_of(model: Automaton, table: int, state: int, symbol: int) -> np.float32:
    records, patterns, chances, _ = model
    at, weights = np.uint32(state), WEIGHTS + table * (1 + ARCS)
    row, pattern = np.uint32(records[at, ROW]), np.uint32(records[at, PATTERN])
    chance = patterns[pattern, weights] * chances[table, row, np.uint32(symbol)]
    for arc in range(ARCS):
        own = patterns[pattern, arc] == np.float32(symbol)
        chance += patterns[pattern, weights + 1 + arc] * np.float32(own)
    return chance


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
    records, patterns, chances, children = model
    row, pattern = records[np.uint32(state), ROW], records[np.uint32(state), PATTERN]
    cell = table * chances.strides[0] + row * chances.strides[1] + 4 * symbol
    prefetch(np.int64(chances.ctypes.data) + cell)
    prefetch(np.int64(children.ctypes.data) + row * children.strides[0])
    symbols = np.int64(patterns.ctypes.data) + pattern * patterns.strides[0]
    prefetch(symbols)
    prefetch(symbols + 4 * (WEIGHTS + table * (1 + ARCS) + ARCS))
