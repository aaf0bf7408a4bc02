"""How games are dealt and played, for both of the simulator's dealers."""

from dataclasses import dataclass

import numpy as np

from hangman.runtime import limits
from hangman.runtime.errors import require_range

VARIED_LIVES = 10  # a varied game has from one life to this many
SHORT = 7  # words of up to this many letters make most of the losses


@dataclass
class SimulatorConfig:
    """The `simulator.*` keys, which configs/train.yaml explains."""

    games: int | None  # None until a run knows its device
    lives: int
    greed: float
    varied: float
    beam: int
    folds: int
    turns: int
    short: float
    bank: int | None

    def __post_init__(self) -> None:
        require_range("simulator.games (batch_size)", self.games, 1, 2**17)
        require_range("simulator.lives", self.lives, 1, limits.LIVES)
        require_range("simulator.greed", self.greed, 0, 100)
        require_range("simulator.varied", self.varied, 0, 1)
        require_range("simulator.beam", self.beam, 1, limits.BEAM)
        require_range("simulator.turns", self.turns, 1, 64)
        require_range("simulator.short", self.short, 0, 1)
        require_range("simulator.folds", self.folds, 2, 64)
        require_range("simulator.bank", self.bank, 1, limits.MANY)

    def odds(self, lengths: np.ndarray) -> np.ndarray:
        """How likely a word of each of these lengths is to be dealt, beside a short one."""
        return np.exp(-self.short * (lengths - SHORT).clip(0))
