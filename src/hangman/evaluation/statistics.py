"""95% confidence intervals, and paired tests of two guessers on the same words.

A comparison's interval is the inversion of its own test, so it excludes zero exactly when p < 0.05.
"""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import betainc, betaincinv
from scipy.stats import binomtest
from scipy.stats import t as student

SIGNIFICANCE = 0.05
TAIL = SIGNIFICANCE / 2
# Averaging over these evenly spaced quantiles approximates an integral over a distribution.
QUANTILES = (np.arange(500) + 0.5) / 500


def wilson(wins: int, games: int) -> list[float]:
    interval = binomtest(wins, games).proportion_ci(1 - SIGNIFICANCE, method="wilson")
    return [float(interval.low), float(interval.high)]


def t_test(values: np.ndarray, low: float, high: float) -> tuple[list[float], float]:
    """Return the mean's t interval, clipped to [low, high], and the p-value for a mean of zero."""
    games, mean = len(values), float(values.mean())
    if games < 2:
        return [float(low), float(high)], 1.0
    # Floor the variance as if one game differed by one miss, so equal values imply no certainty.
    std_error = math.sqrt(max(values.var(ddof=1), 1 / games) / games)
    margin = float(student.isf(TAIL, games - 1)) * std_error
    p_value = float(2 * student.sf(abs(mean) / std_error, games - 1))
    return [max(float(low), mean - margin), min(float(high), mean + margin)], p_value


def mcnemar_test(gained: int, lost: int, games: int) -> tuple[list[float], float]:
    """Return the interval of a difference in win rates, and McNemar's exact p-value.

    `gained` games were won by the first guesser alone, and `lost` by the second. The interval is
    that of Fay and Lumbard (Statistics in Medicine 40, 2021), which was made to match this test.
    """
    p_value = float(binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
    return [_lower_limit(gained, lost, games), -_lower_limit(lost, gained, games)], p_value


def _lower_limit(gained: int, lost: int, games: int) -> float:
    """Return the interval's lower limit: the 2.5% quantile of `differing * (2 * share - 1)`.

    `differing` is the fraction of games that exactly one guesser wins, and `share` is the first
    guesser's fraction of those. Each follows its Clopper-Pearson beta distribution.
    """
    discordant, concordant = gained + lost, games - gained - lost
    if not gained:
        return -float(betaincinv(discordant + 1, concordant, 1 - TAIL)) if concordant else -1.0
    # Be conservative: use the lower beta of `differing` for a significant lead, else the upper.
    if betainc(gained, lost + 1, 0.5) < TAIL:
        differing = betaincinv(discordant, concordant + 1, QUANTILES)
    else:
        differing = betaincinv(discordant + 1, concordant, QUANTILES) if concordant else np.ones(1)

    def excess(difference: float) -> float:
        share = np.clip((1 + difference / differing) / 2, 0, 1)
        return float(betainc(gained, lost + 1, share).mean()) - TAIL

    return float(brentq(excess, -1, 1))


@dataclass(frozen=True)
class Comparison:
    """A paired test of `guesser` against another guesser on the same words."""

    guesser: str
    against: str
    measure: str  # win_rate or mean_misses
    words_better: int  # the number of words on which `guesser` did better, by `measure`
    words_worse: int
    difference: float
    interval: list[float]
    p_value: float

    @classmethod
    def of(
        cls, guesser: str, against: str, gaps: np.ndarray, measure: str, lives: int
    ) -> "Comparison":
        """Run the test. `gaps` [N] is the guesser's wins or misses per word, minus the other's."""
        more, fewer, mean = int((gaps > 0).sum()), int((gaps < 0).sum()), float(gaps.mean())
        if measure == "win_rate":
            test = mcnemar_test(more, fewer, len(gaps))
            return cls(guesser, against, measure, more, fewer, mean, *test)
        return cls(guesser, against, measure, fewer, more, mean, *t_test(gaps, -lives, lives))

    @property
    def real(self) -> bool:
        return self.p_value < SIGNIFICANCE

    @property
    def better(self) -> bool:
        return (self.difference > 0) == (self.measure == "win_rate")

    def verdict(self, labels: Mapping[str, str]) -> str:
        verb = ("beat" if self.better else "lost to") if self.real else "against"
        return self.sentence(f"{labels[self.guesser]} {verb} {labels[self.against]}")

    def sentence(self, subject: str) -> str:
        by_wins = self.measure == "win_rate"
        scale, places, unit = (100, 1, "points") if by_wins else (1, 2, "misses a game")
        size = f"{scale * self.difference:+z.{places}f}"
        low, high = (_limit_text(scale * limit, places) for limit in self.interval)
        figures = f"{size} {unit} (95% interval {low} to {high}, {_p_text(self.p_value)})"
        ending = ". The difference is real." if self.real else ", which could be chance."
        return f"{subject}: {figures}{ending}"

    def record(self, verdict: str) -> dict[str, Any]:
        return asdict(self) | {"real": self.real, "verdict": verdict}


def _limit_text(limit: float, places: int) -> str:
    """Format an interval's limit, adding decimals where rounding would make it zero."""
    places = next(n for n in count(places) if round(limit, n) or not limit)
    return f"{limit:+.{places}f}"


def _p_text(p_value: float) -> str:
    """Format a p-value, adding digits where rounding would hide which side of 0.05 it is on."""
    if p_value < 1e-4:
        return "p < 0.0001"
    texts = (f"{p_value:.{digits}g}" for digits in range(2, 18))
    return f"p = {next((text for text in texts if float(text) != SIGNIFICANCE), SIGNIFICANCE)}"
