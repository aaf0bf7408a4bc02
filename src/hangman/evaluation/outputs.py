"""Writes the files of an evaluation: report.json, two tables, the charts and the pages."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from hangman.evaluation.charts import draw, featured
from hangman.evaluation.measures import forfeited, is_entrant
from hangman.evaluation.report import Report, best_first, has_class, measure_of, settings_text
from hangman.evaluation.testset import TestSet
from hangman.game import Results
from hangman.runtime.files import write_atomically
from hangman.runtime.records import csv_table, flatten
from hangman.words.textgame import replay

RANKING = "rank,guesser,games,wins,win_rate,low,high,mean_misses,forfeits,class_rank,likely_leak"
GAMES = "guesser,word,won,misses,guesses"
HARDEST = 10  # the number of hardest words that the report replays
RECORDED = ("data", "models", "config", "versions", "threads")


def write_outputs(
    folder: Path, report: Report, test_set: TestSet, results: dict[str, Results]
) -> None:
    write_atomically(folder / "report.json", json.dumps(report, indent=2) + "\n")
    write_atomically(folder / "ranking.csv", csv_table(RANKING.split(","), _ranking(report)))
    write_atomically(folder / "games.csv", csv_table(GAMES.split(","), _games(test_set, results)))
    charts, pages = draw(report), Pages(report, test_set, results)
    for name, image in charts.items():
        write_atomically(folder / f"{name}.png", image)
    write_atomically(folder / "report.html", pages.overview(charts, written_logs(report, folder)))


def written_logs(report: Report, folder: Path) -> set[str]:
    """Return the guessers' log files that exist and are not empty."""
    logs = (summary["log"] for summary in report["guessers"].values() if "log" in summary)
    return {log for log in logs if (folder / log).is_file() and (folder / log).stat().st_size}


def _ranking(report: Report) -> Iterator[list[object]]:
    for name, summary in best_first(report).items():
        counts = summary["games"], summary["wins"]
        figures = summary["win_rate"], *summary["interval"], summary["mean_misses"]
        last = forfeited(summary), summary["class_rank"], int(summary.get("likely_leak", False))
        yield [summary["rank"], name, *counts, *figures, *last]


def _games(test_set: TestSet, results: dict[str, Results]) -> Iterator[list[object]]:
    for name, played in results.items():
        for game, word in enumerate(test_set.secrets.words):
            won, misses = int(played.won[game]), played.misses[game]
            yield [name, word, won, misses, played.guesses(game)]


class Pages:
    """A renderer of the report's HTML pages from Jinja templates."""

    PACKAGES: tuple[str, ...] = ("hangman.evaluation",)  # the packages searched for templates

    def __init__(self, report: Report, test_set: TestSet, results: dict[str, Results]) -> None:
        self.report, self.test_set, self.results = report, test_set, results
        self.hits = {name: played.hits().sum(1) for name, played in results.items()}
        # Detect forfeits: they are charged misses for which no letter was guessed.
        self.forfeits = {
            name: (played.letters >= 0).sum(1) < played.misses + self.hits[name]
            for name, played in results.items()
        }
        loader = jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in self.PACKAGES])
        self.templates = jinja2.Environment(
            loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
        )
        self.templates.tests["entrant"] = is_entrant
        self.templates.globals.update(
            measure=measure_of(report), forfeited=forfeited, settings_text=settings_text
        )

    def overview(self, charts: dict[str, bytes], logs: set[str]) -> bytes:
        """Render report.html, linking only to the log files in `logs`."""
        ranked, is_class = best_first(self.report), has_class(self.report)
        # For a class, replace the warnings about each student's file with one line per student.
        students = {name: each for name, each in ranked.items() if is_class and each["class_rank"]}
        errors = (each["first_error"] for each in students.values() if each["first_error"])
        prefixes = (*students, *errors)
        return self._render(
            "report.html",
            report=self.report,
            ranked=ranked,
            has_class=is_class,
            general=[each for each in self.report["warnings"] if not each.startswith(prefixes)],
            noted=[s for s in students.values() if s["likely_leak"] or s["errors"] or s["notices"]],
            logs=logs,
            charts={name: base64.b64encode(image).decode() for name, image in charts.items()},
            hardest=self._hardest(),
            record=flatten({key: self.report[key] for key in RECORDED}),
        )

    def _render(self, template: str, **values: Any) -> bytes:
        return self.templates.get_template(template).render(values).encode(errors="replace")

    def _hardest(self) -> list[Report]:
        """Return the words with the most mean misses, breaking ties by the fewest hits."""
        forfeits = np.array(list(self.forfeits.values()))
        misses = _mean_of_finished([played.misses for played in self.results.values()], forfeits)
        found = _mean_of_finished(list(self.hits.values()), forfeits)
        games = np.lexsort((found, -misses))
        named = featured(self.report)
        return [
            {
                "word": self.test_set.secrets.words[game],
                "misses": misses[game],
                "hits": found[game],
                "games": [self._replayed(n, game) for n in named if not self.forfeits[n][game]],
            }
            for game in games[~forfeits[:, games].all(0)][:HARDEST]
        ]

    def _replayed(self, name: str, game: int) -> Report:
        played, word = self.results[name], self.test_set.secrets.words[game]
        lost = "forfeited" if self.forfeits[name][game] else "lost"
        return {
            "guesser": self.report["guessers"][name]["label"],
            "word": word,
            "result": "won" if played.won[game] else lost,
            "moves": replay(word, played.guesses(game), self.test_set.folding),
        }


def _mean_of_finished(counts: list[np.ndarray], forfeits: np.ndarray) -> np.ndarray:
    """Return each word's mean over the guessers, imputing a forfeit with that guesser's mean.

    Dropping the forfeit would make a word look hard whenever the best guesser crashed on it.
    """
    finished = np.where(forfeits, 0, counts)
    means = finished.sum(1) / np.maximum(1, (~forfeits).sum(1))
    return np.where(forfeits, means[:, None], finished).sum(0) / max(1, (~forfeits).any(1).sum())
