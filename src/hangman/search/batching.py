"""Answering many boards: each different one once, in chunks, and on several threads."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from hangman.devices.compiled import map_on_two_threads
from hangman.game import Board

SPELLINGS_AT_ONCE = 2**17  # bounds the memory of one chunk of boards
BOARDS_AT_ONCE = 2048
CPU_CHUNKS = 4  # of a batch, so that two threads end at about the same time
SMALLEST_CHUNK = 32


def in_chunks(answer: Callable[[Board], Tensor], board: Board, beam: int) -> Tensor:
    """`answer(board)`, for a batch that may be too large to answer at once."""
    distinct, rows = board.distinct()
    size = min(BOARDS_AT_ONCE, SPELLINGS_AT_ONCE // beam)
    size = min(size, max(SMALLEST_CHUNK, math.ceil(len(distinct) / CPU_CHUNKS)))
    return torch.cat(map_on_two_threads(answer, list(distinct.chunks(size))))[rows]
