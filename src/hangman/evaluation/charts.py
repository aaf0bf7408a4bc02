"""The report's charts. Every named line has its own marker and dash, so none needs colour."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hangman.evaluation.measures import WIN_RATE, Summary, common_turns, is_entrant
from hangman.evaluation.report import Report, best_first, has_class, measure_of

COLOURS = ("#0072B2", "#D55E00", "#222222", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = "osD^vPX"
LEADERS = 3  # This many top entrants are featured, however many built-in guessers play.
DASHES = ("-", "--", "-.", ":")
BAR, BUILT_IN_BAR, GREY = "#8ab8d8", "#b9bfc7", "#c9cdd3"
WIDTH = 4.4  # inches: at this size a phone shows the text 12 pixels high
LABEL_WIDTH = 20  # characters to a line
TWO_COLUMN_LABEL = 16  # characters: a legend with a longer label has one column
LINE_HEIGHT = 0.2  # inches
MAX_WITH_INTERVALS = 3  # With more lines than this, their error bars would hide one another.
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
    """Return each chart as PNG bytes, by name."""
    labels = _labels(report)
    rows = math.ceil((len(featured(report)) + 1) / _legend_columns(report))
    wrapped = sum(labels[name].count("\n") for name in featured(report))
    legend = 0.25 * rows + LINE_HEIGHT * wrapped
    bar = 0.08 + LINE_HEIGHT * max(label.count("\n") + 1 for label in labels.values())
    charts = {  # each chart's drawing function, and its height in inches
        "win_rate": (_score_bars, 1.1 + bar * len(labels)),
        "by_length": (_by_length, 4.2 + legend),
        "by_turn": (_by_turn, 3.2 + legend),
        "misses": (_misses, 3 + legend),
    }
    if any("calibration" in summary for summary in report["guessers"].values()):
        charts["calibration"] = (_calibration, 3.4 + legend)
    images, fonts = {}, _fonts_for("".join(labels.values()))
    with matplotlib.rc_context(STYLE | {"font.family": fonts}), warnings.catch_warnings():
        # If no font covers a name's script, the label's rank still identifies it in the table.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        for name, (chart, height) in charts.items():
            figure, image = Figure(figsize=(WIDTH, height), layout="constrained"), io.BytesIO()
            chart(figure, report)
            figure.savefig(image, format="png", dpi=200)
            images[name] = image.getvalue()
    return images


def featured(report: Report) -> list[str]:
    """Return the guessers that get a coloured line, best first.

    The colours go to the baseline, the top entrants, the built-in guessers, then other entrants.
    """
    ranked = best_first(report)
    entrants = [name for name, summary in ranked.items() if is_entrant(summary)]
    built_in = [name for name in ranked if name not in entrants]
    wanted = [report["baseline"], *entrants[:LEADERS], *built_in, *entrants]
    return [name for name in ranked if name in list(dict.fromkeys(wanted))[: len(COLOURS)]]


def _fonts_for(text: str) -> list[str]:
    """Return the default font, plus installed fonts for any characters of `text` that it lacks."""
    fonts = ["DejaVu Sans"]
    lacking = set(map(ord, text)) - {ord("\n"), *get_font(findfont(fonts[0])).get_charmap()}
    # Skip the Last Resort font, which covers every character but draws each as a box.
    for font in (each for each in fontManager.ttflist if "Last" not in each.name):
        if lacking and (found := lacking.intersection(get_font(font.fname).get_charmap())):
            fonts.append(font.name)
            lacking -= found
    return fonts


def _score_bars(figure: Figure, report: Report) -> None:
    """Draw a bar for each guesser's score, by the report's measure."""
    measure, ranked, labels = measure_of(report), best_first(report), _labels(report)
    summaries, rows = list(ranked.values()), range(len(ranked))
    graded = any(map(is_entrant, summaries))
    colours = [BUILT_IN_BAR if graded and not is_entrant(each) else BAR for each in summaries]
    scores = np.array([each[measure.key] for each in summaries])
    low, high = np.transpose([each[measure.interval_key] for each in summaries])

    axes = figure.subplots()
    figure.suptitle(report["subject"], fontsize=12)
    error_bars = np.abs([scores - low, high - scores])
    bars = axes.barh(rows, scores, 0.65, xerr=error_bars, color=colours, capsize=2.5)
    axes.bar_label(bars, list(map(measure.score, summaries)), padding=4)
    axes.set_yticks(rows, [labels[name] for name in ranked])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    if measure == WIN_RATE:
        axes.set(xlim=(0, 1.35), xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    else:
        axes.set_xlim(0, 1.3 * max(*high, 1))
    figure.supxlabel(f"{measure.title}, with 95% interval", fontsize=11)


def _by_length(figure: Figure, report: Report) -> None:
    axes, counts = figure.subplots(2, sharex=True, height_ratios=[4, 1])
    measure = measure_of(report)
    for summary, style in _series(report):
        lengths, tallies = list(map(int, summary["by_length"])), list(summary["by_length"].values())
        axes.plot(lengths, [tally[measure.key] for tally in tallies], **style)
        if measure == WIN_RATE and len(report["guessers"]) <= MAX_WITH_INTERVALS:
            low, high = np.transpose([tally["interval"] for tally in tallies])
            axes.vlines(lengths, low, high, style["color"], linewidth=1, alpha=0.35)
    _finish(figure, report, f"{measure.title} by word length", measure.title, measure == WIN_RATE)
    # Plot each length's game count too, since the shortest and longest have very few games.
    counts.bar(lengths, [tally["games"] for tally in tallies], color=GREY)
    counts.set(xlabel="Letters in the secret", ylabel="Games")
    counts.yaxis.set_major_locator(MaxNLocator(2, integer=True))


def _by_turn(figure: Figure, report: Report) -> None:
    axes = figure.subplots(subplot_kw={"xlabel": "Turn"})
    for summary, style in _series(report):
        turns = common_turns(summary)
        axes.plot([each["turn"] for each in turns], [each["accuracy"] for each in turns], **style)
    _finish(figure, report, "Accuracy by turn", "Guesses that hit")


def _misses(figure: Figure, report: Report) -> None:
    axes = figure.subplots(subplot_kw={"xlabel": "Misses, at most"})
    for summary, style in _series(report):
        axes.plot(summary["won_within_misses"], **style)
    _finish(figure, report, "Games won within each number of misses", "Games won")


def _calibration(figure: Figure, report: Report) -> None:
    axes = figure.subplots(subplot_kw={"xlabel": "Chance given to a letter", "xlim": (-0.02, 1.02)})
    axes.plot([0, 1], [0, 1], color="#999999", linewidth=1, label="perfect")
    for summary, style in _series(report):
        if "calibration" in summary:
            bins = summary["calibration"]["bins"]
            axes.plot([each["said"] for each in bins], [each["seen"] for each in bins], **style)
    _finish(figure, report, "Calibration", "Share that were in the word")
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])


def _series(report: Report) -> Iterator[tuple[Summary, dict[str, Any]]]:
    """Yield each summary with its line style: coloured if featured, and otherwise grey."""
    named, labels = featured(report), _labels(report)
    for name, colour, marker, dash in zip(named, COLOURS, MARKERS, cycle(DASHES), strict=False):
        style = {"color": colour, "marker": marker, "linestyle": dash, "markersize": 4}
        yield report["guessers"][name], style | {"label": labels[name]}
    others = [name for name in report["guessers"] if name not in named]
    for name in others:
        label = labels[name] if len(others) == 1 else f"the other {len(others)}"
        style = {"color": GREY, "linewidth": 0.9, "zorder": 1.5}
        yield report["guessers"][name], style | {"label": label if name == others[0] else None}


def _finish(figure: Figure, report: Report, title: str, ylabel: str, percent: bool = True) -> None:
    axes = figure.axes[0]
    figure.suptitle(title, fontsize=12)
    axes.set_ylabel(ylabel)
    axes.grid()
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    if percent:
        axes.set_ylim(-0.02, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    # The legend goes below the lines, since a phone has no room beside them.
    columns = _legend_columns(report)
    figure.legend(loc="outside lower center", ncols=columns, columnspacing=1, handletextpad=0.4)


def _legend_columns(report: Report) -> int:
    labels = _labels(report)
    return 2 if max(len(labels[name]) for name in featured(report)) <= TWO_COLUMN_LABEL else 1


def _labels(report: Report) -> dict[str, str]:
    """Return each guesser's rank and full label, wrapped between words where possible."""
    labels, key = {}, "class_rank" if has_class(report) else "rank"
    for name, summary in report["guessers"].items():
        # Matplotlib hides legend labels that start with _, so an unranked one starts with a space.
        text = f"{summary[key]}." * bool(summary[key]) + f" {summary['label']}"
        text += " (leak?)" * summary.get("likely_leak", False)
        lines = re.findall(rf".{{1,{LABEL_WIDTH}}}(?:$|[ _/:-])|.{{{LABEL_WIDTH}}}", text)
        labels[name] = "\n".join(map(str.rstrip, lines))
    return labels
