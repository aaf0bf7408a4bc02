"""Writes the files of an evaluation: report.json, two tables, the charts and the pages."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hangman.evaluation.charts import draw
from hangman.evaluation.contest import Contest
from hangman.evaluation.measures import Report
from hangman.evaluation.pages import Pages
from hangman.evaluation.ranking import best_first, forfeited
from hangman.game import Results
from hangman.storage.files import atomic_write, write_atomically

RANKING = "rank,guesser,games,wins,win_rate,low,high,mean_misses,forfeits,class_rank"
GAMES = "guesser,word,won,misses,guesses"


def write_outputs(
    folder: Path, report: Report, contest: Contest, results: dict[str, Results]
) -> None:
    write_atomically(folder / "report.json", json.dumps(report, indent=2) + "\n")
    _write_table(folder / "ranking.csv", RANKING, _ranking(report))
    _write_table(folder / "games.csv", GAMES, _games(contest, results))
    charts, pages = draw(report), Pages(report, contest, results)
    for name, image in charts.items():
        write_atomically(folder / f"{name}.png", image)
    for name, summary in report["guessers"].items():
        if "feedback" in summary:
            (folder / summary["feedback"]).parent.mkdir(exist_ok=True)
            write_atomically(folder / summary["feedback"], pages.feedback(name))
    write_atomically(folder / "report.html", pages.overview(charts, written_logs(report, folder)))


def written_logs(report: Report, folder: Path) -> set[str]:
    """The logs that hold something."""
    logs = (summary["log"] for summary in report["guessers"].values() if "log" in summary)
    return {log for log in logs if (folder / log).is_file() and (folder / log).stat().st_size}


def _write_table(path: Path, headings: str, rows: Iterable[Sequence[object]]) -> None:
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(headings.split(","))
        writer.writerows(rows)
        text.detach()


def _cell(text: str) -> str:
    """So that a spreadsheet does not take it for a formula."""
    return f"'{text}" if text[0] in "=+-@" else text


def _ranking(report: Report) -> Iterator[list[object]]:
    for name, summary in best_first(report).items():
        counts = summary["games"], summary["wins"]
        figures = summary["win_rate"], *summary["interval"], summary["mean_misses"]
        last = forfeited(summary), summary["class_rank"]
        yield [summary["rank"], _cell(name), *counts, *figures, *last]


def _games(contest: Contest, results: dict[str, Results]) -> Iterator[list[object]]:
    for name, played in results.items():
        for game, word in enumerate(contest.secrets.words):
            won, misses = int(played.won[game]), played.misses[game]
            yield [_cell(name), _cell(word), won, misses, played.guesses(game)]
