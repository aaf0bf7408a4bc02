"""The options for sampling and playing games, shared by `LiveDealer` and `BankDealer`."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, require_range, whole_number

VARIED_LIVES = 10  # A varied game starts with a random number of lives, from 1 to this.
SHORT = 7  # Words of up to this many letters account for most lost games.


@dataclass
class SimulatorConfig:
    """The `simulator.*` keys, which configs/train.yaml explains."""

    games: int | None  # the batch size; None until a run has chosen its device
    lives: int
    greed: float
    varied: float
    beam: int
    folds: int
    turns: int
    short: float
    bank: int | None

    def __post_init__(self) -> None:
        if self.games is not None:
            self.games = whole_number("simulator.games (batch_size)", self.games, 1, 2**17)
        if self.bank is not None:
            self.bank = whole_number("simulator.bank", self.bank, 1, limits.MANY)
        self.lives = whole_number("simulator.lives", self.lives, 1, limits.LIVES)
        self.beam = whole_number("simulator.beam", self.beam, 1, limits.BEAM)
        self.turns = whole_number("simulator.turns", self.turns, 1, 64)
        self.folds = whole_number("simulator.folds", self.folds, 2, 64)
        for name, most in ("greed", 100), ("varied", 1), ("short", 1):
            if not isinstance(value := getattr(self, name), Real):
                raise HangmanError(f"simulator.{name} must be a number, not {value!r:.40}.")
            require_range(f"simulator.{name}", float(value), 0, most)

    def length_weights(self, lengths: np.ndarray) -> np.ndarray:
        """Return the sampling weight of a word of each length, where a short word's is 1."""
        return np.exp(-self.short * (lengths - SHORT).clip(0))
