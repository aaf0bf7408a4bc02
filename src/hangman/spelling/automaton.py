"""A letter model as a compact automaton, and how a kernel walks it.

A state is a context seen in the list, and symbol A stands for the end of the word. Nine contexts
in ten were followed by one or two symbols. Such a state borrows the dense row of a shorter
context, scaled by its back-off weight, and adds two arcs of its own. Every state's record has the
same size, so a walk has no branches.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hangman.devices.compiled import jit_no_alloc, prefetch

START = 1  # the state before a word's first letter; state 0 is the empty context
ARCS = 2  # an unused one has the symbol A + 1
# A record's columns. The arcs' symbols share one, as 16 bits each. From WEIGHTS on, each table
# has the bits of its back-off weight and of its arcs' chances.
ROW, SYMBOLS, TARGETS, WEIGHTS = 0, 1, 2, 2 + ARCS


class Automaton(NamedTuple):
    """Each table but the last leaves one fold of the words out."""

    records: ndarray  # [states, WEIGHTS + tables * (1 + ARCS)] int32
    chances: ndarray  # [tables, rows, A + 1] float32
    transitions: ndarray  # [rows, A + 1] int32


def arc_symbols(records: ndarray) -> ndarray:
    """A view of them, as [states, ARCS]."""
    return records.view(np.int16)[:, ARCS * SYMBOLS : ARCS * TARGETS]


@jit_no_alloc
def symbol_of(model: Automaton, state: int, arc: int) -> int:
    return (model.records[np.uint32(state), SYMBOLS] >> (16 * arc)) & 0xFFFF


@jit_no_alloc
def weight_of(model: Automaton, table: int, state: int, place: int) -> np.float32:
    """The state's back-off weight at place 0, and then its arcs' chances."""
    bits = model.records[np.uint32(state), np.uint32(WEIGHTS + table * (1 + ARCS) + place)]
    return np.int32(bits).view(np.float32)


@jit_no_alloc
def chance_of(model: Automaton, table: int, state: int, symbol: int) -> np.float32:
    row = np.uint32(model.records[np.uint32(state), ROW])
    chance = weight_of(model, table, state, 0) * model.chances[table, row, np.uint32(symbol)]
    for arc in range(ARCS):
        own = symbol_of(model, state, arc) == symbol
        chance += weight_of(model, table, state, 1 + arc) * np.float32(own)
    return chance


@jit_no_alloc
def next_state(model: Automaton, state: int, symbol: int) -> int:
    """The longest known context after `symbol`."""
    at = np.uint32(state)
    target = model.transitions[np.uint32(model.records[at, ROW]), np.uint32(symbol)]
    for arc in range(ARCS):
        own = symbol_of(model, state, arc) == symbol
        target += (model.records[at, TARGETS + arc] - target) * own
    return target


@jit_no_alloc
def request_record(model: Automaton, state: int) -> None:
    size = model.records.strides[0]
    prefetch(np.int64(model.records.ctypes.data) + state * size)
    prefetch(np.int64(model.records.ctypes.data) + state * size + size - 1)


@jit_no_alloc
def request_row(model: Automaton, table: int, state: int, symbol: int) -> None:
    """Ask the CPU for the cells of `symbol` in the state's rows, ahead of their use."""
    cell = model.records[np.uint32(state), ROW] * model.transitions.strides[0] + 4 * symbol
    prefetch(np.int64(model.chances.ctypes.data) + table * model.chances.strides[0] + cell)
    prefetch(np.int64(model.transitions.ctypes.data) + cell)
