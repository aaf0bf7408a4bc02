"""Intervals, and the paired test of two guessers on the same words."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest, norm

SIGNIFICANCE = 0.05


def wilson(wins: int, games: int) -> list[float]:
    interval = binomtest(wins, games).proportion_ci(1 - SIGNIFICANCE, method="wilson")
    return [float(interval.low), float(interval.high)]


@dataclass(frozen=True)
class Comparison:
    guesser: str
    against: str
    only_guesser_won: int
    only_other_won: int
    difference: float  # in win rate
    interval: list[float]
    p_value: float  # McNemar's exact test

    @classmethod
    def of(cls, guesser: str, won: np.ndarray, against: str, other: np.ndarray) -> "Comparison":
        gained, lost = int((won & ~other).sum()), int((~won & other).sum())
        p_value = float(binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
        # Agresti and Min's interval: half a game more in each cell keeps small samples honest.
        games = len(won) + 2
        centre = (gained - lost) / games
        error = math.sqrt(gained + lost + 1 - games * centre**2) / games
        reach = float(norm.ppf(1 - SIGNIFICANCE / 2)) * error
        interval = [max(-1.0, centre - reach), min(1.0, centre + reach)]
        return cls(guesser, against, gained, lost, (gained - lost) / len(won), interval, p_value)

    @property
    def real(self) -> bool:
        return self.p_value < SIGNIFICANCE

    def verdict(self) -> str:
        low, high = (f"{100 * end:+.1f}" for end in self.interval)
        p_value = "p < 0.0001" if self.p_value < 1e-4 else f"p = {self.p_value:.2g}"
        figures = f"{100 * self.difference:+.1f} points (95% interval {low} to {high}, {p_value})"
        if not self.real:
            return f"{self.guesser} against {self.against}: {figures}, which could be chance."
        verb = "beat" if self.difference > 0 else "lost to"
        return f"{self.guesser} {verb} {self.against}: {figures}. The difference is real."
