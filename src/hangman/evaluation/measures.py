"""The two ways to score a guesser. One report ranks, compares and judges by one of them."""

from dataclasses import dataclass
from typing import Any

Report = dict[str, Any]  # report.json, or a part of it


@dataclass(frozen=True)
class Measure:
    key: str  # in the config, and in a guesser's summary
    interval_key: str
    title: str
    style: str  # of a figure

    def score(self, summary: Report) -> str:
        return format(summary[self.key], self.style)

    def interval(self, summary: Report) -> str:
        return " to ".join(format(limit, self.style) for limit in summary[self.interval_key])

    @property
    def other(self) -> "Measure":
        return MEAN_MISSES if self == WIN_RATE else WIN_RATE


WIN_RATE = Measure("win_rate", "interval", "Win rate", ".1%")
MEAN_MISSES = Measure("mean_misses", "misses_interval", "Mean misses", ".2f")


def measure_of(report: Report) -> Measure:
    return WIN_RATE if report["measure"] == WIN_RATE.key else MEAN_MISSES
