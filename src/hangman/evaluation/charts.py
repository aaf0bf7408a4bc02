"""The report's charts. Every line has its own marker and dash, so none needs colour."""

import io
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hangman.evaluation.report import Report

COLOURS = ("#0072B2", "#D55E00", "#222222", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = "osD^vPX*<>"
DASHES = ("-", "--", "-.", ":")
LONGEST_LABEL = 34
FEWEST_GAMES = 10  # a length with fewer has an interval too wide to be worth its ink
STYLE: dict[Any, Any] = {
    "font.size": 11,
    "text.parse_math": False,  # a $ in a guesser's name is text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e3e3e3",
    "legend.frameon": False,
}


def draw(report: Report) -> dict[str, bytes]:
    """Each chart as a PNG, by name."""
    charts: dict[str, Callable[[Axes, Report], None]] = {
        "win_rate": _win_rate,
        "by_length": _by_length,
        "misses": _misses,
    }
    if any("calibration" in summary for summary in report["guessers"].values()):
        charts["calibration"] = _calibration
    images = {}
    with matplotlib.rc_context(STYLE):
        for name, chart in charts.items():
            height = 1.3 + 0.42 * len(report["guessers"]) if name == "win_rate" else 4.2
            figure, image = Figure(figsize=(8, height), layout="constrained"), io.BytesIO()
            chart(figure.subplots(), report)
            figure.savefig(image, format="png", dpi=150)
            images[name] = image.getvalue()
    return images


def _win_rate(axes: Axes, report: Report) -> None:
    ranked = sorted(report["guessers"].items(), key=lambda item: item[1]["win_rate"])
    summaries, rows = [summary for _, summary in ranked], range(len(ranked))
    rates = [summary["win_rate"] for summary in summaries]
    axes.barh(rows, rates, 0.6, xerr=_reach(summaries), color="#8ab8d8", capsize=3)
    for row, summary in enumerate(summaries):
        axes.text(summary["interval"][1] + 0.012, row, f"{summary['win_rate']:.1%}", va="center")
    axes.set_yticks(rows, [_label(name) for name, _ in ranked])
    axes.set(xlim=(0, 1.1), xticks=np.linspace(0, 1, 6), xlabel="Games won, with 95% interval")
    axes.set_title(f"Win rate on {_subject(report)}")
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.grid(axis="x")


def _by_length(axes: Axes, report: Report) -> None:
    for summary, style in _series(report):
        tallies = summary["by_length"]
        tallies = {n: t for n, t in tallies.items() if t["games"] >= FEWEST_GAMES} or tallies
        rates = [tally["win_rate"] for tally in tallies.values()]
        axes.errorbar(
            list(map(int, tallies)), rates, _reach(list(tallies.values())), elinewidth=0.8, **style
        )
    axes.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    _finish(axes, "Win rate by word length", "Letters in the word", "Games won, with 95% interval")


def _misses(axes: Axes, report: Report) -> None:
    for summary, style in _series(report):
        axes.plot(summary["won_within_misses"], **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _finish(axes, "Games won within each number of misses", "Misses, at most", "Games won")


def _calibration(axes: Axes, report: Report) -> None:
    axes.plot([0, 1], [0, 1], color="#999999", linewidth=1, label=_label("perfect"))
    for summary, style in _series(report):
        if "calibration" in summary:
            bins = summary["calibration"]["bins"]
            axes.plot([each["said"] for each in bins], [each["seen"] for each in bins], **style)
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    _finish(axes, "Calibration", "Chance given to a letter", "Share that were in the word")


def _series(report: Report) -> Iterator[tuple[Report, dict[str, Any]]]:
    looks = zip(cycle(COLOURS), cycle(MARKERS), cycle(DASHES))
    for (name, summary), (colour, marker, dash) in zip(
        report["guessers"].items(), looks, strict=False
    ):
        style = {"color": colour, "marker": marker, "linestyle": dash, "markersize": 5}
        yield summary, style | {"label": _label(name)}


def _finish(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set(title=title, xlabel=across, ylabel=up, ylim=(-0.02, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.grid()
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=3)


def _reach(tallies: list[Report]) -> np.ndarray:
    return np.abs([np.subtract(tally["interval"], tally["win_rate"]) for tally in tallies]).T


def _subject(report: Report) -> str:
    games = next(iter(report["guessers"].values()))["games"]
    return f"{games:,} {report['secrets']} words, {report['lives']} lives"


def _label(name: str) -> str:
    short = name if len(name) <= LONGEST_LABEL else "…" + name[1 - LONGEST_LABEL :]
    return f" {short}"  # a legend would hide a name that starts with _
