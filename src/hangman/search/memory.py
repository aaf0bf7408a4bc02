"""The speller's scores, kept while one batch of games is played."""

from collections.abc import Callable

import torch
from torch import Tensor

from hangman.words.keys import keys_of


class ScoreMemory:
    """A score depends on its spelling alone, and a game's shortlist changes little in a turn.

    A turn reads only what earlier turns left, so the timing of its threads changes no result.
    """

    def __init__(self) -> None:
        self._known: dict[int, list[float]] = {}
        self._new: list[tuple[int, list[float]]] = []

    def scores(self, score: Callable[[Tensor], Tensor], spellings: Tensor) -> Tensor:
        """`score(spellings)`, which is asked only about those that no earlier turn has met."""
        keys = keys_of(spellings).tolist()
        rows = [self._known.get(key) for key in keys]
        if unknown := [place for place, row in enumerate(rows) if row is None]:
            for place, row in zip(unknown, score(spellings[unknown]).tolist(), strict=True):
                rows[place] = row
                self._new.append((keys[place], row))
        return torch.tensor(rows) if rows else score(spellings)

    def end_turn(self) -> None:
        # Sorted, since two threads may have rounded one spelling's scores differently.
        self._known.update(sorted(self._new))
        self._new = []
