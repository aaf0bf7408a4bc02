"""Writes the files of an evaluation: report.json, two tables, the charts and the pages."""

import base64
import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from hangman.api.board_text import replay
from hangman.evaluation.charts import draw, featured
from hangman.evaluation.measures import common_turns, forfeited, hits, is_entrant
from hangman.evaluation.report import Report, best_first, has_class, measure_of, settings_text
from hangman.evaluation.testset import TestSet
from hangman.game import Results
from hangman.runtime.files import write_atomically

RANKING = "rank,guesser,games,wins,win_rate,low,high,mean_misses,forfeits,class_rank,likely_leak"
GAMES = "guesser,word,won,misses,guesses"
HARDEST = 10  # words in the report
WORST = 5  # games on a student's page
RECORDED = ("data", "models", "config", "versions", "threads")


def write_outputs(
    folder: Path, report: Report, test_set: TestSet, results: dict[str, Results]
) -> None:
    write_atomically(folder / "report.json", json.dumps(report, indent=2) + "\n")
    write_atomically(folder / "ranking.csv", _table(RANKING, _ranking(report)))
    write_atomically(folder / "games.csv", _table(GAMES, _games(test_set, results)))
    charts, pages = draw(report), Pages(report, test_set, results)
    for name, image in charts.items():
        write_atomically(folder / f"{name}.png", image)
    for name, summary in report["guessers"].items():
        if summary["class_rank"]:
            (folder / summary["feedback"]).parent.mkdir(exist_ok=True)
            write_atomically(folder / summary["feedback"], pages.feedback(name))
    write_atomically(folder / "report.html", pages.overview(charts, written_logs(report, folder)))


def written_logs(report: Report, folder: Path) -> set[str]:
    """The logs that hold something."""
    logs = (summary["log"] for summary in report["guessers"].values() if "log" in summary)
    return {log for log in logs if (folder / log).is_file() and (folder / log).stat().st_size}


def _table(headings: str, rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(headings.split(","))
    writer.writerows(rows)
    return text.getvalue().encode(errors="replace")


def _cell(text: str) -> str:
    """So that a spreadsheet does not take it for a formula."""
    return f"'{text}" if text[0] in "=+-@" else text


def _ranking(report: Report) -> Iterator[list[object]]:
    for name, summary in best_first(report).items():
        counts = summary["games"], summary["wins"]
        figures = summary["win_rate"], *summary["interval"], summary["mean_misses"]
        last = forfeited(summary), summary["class_rank"], int(summary.get("likely_leak", False))
        yield [summary["rank"], _cell(name), *counts, *figures, *last]


def _games(test_set: TestSet, results: dict[str, Results]) -> Iterator[list[object]]:
    for name, played in results.items():
        for game, word in enumerate(test_set.secrets.words):
            won, misses = int(played.won[game]), played.misses[game]
            yield [_cell(name), _cell(word), won, misses, played.guesses(game)]


class Pages:
    """Fills in the templates of report.html and of each student's page under feedback/."""

    def __init__(self, report: Report, test_set: TestSet, results: dict[str, Results]) -> None:
        self.report, self.test_set, self.results = report, test_set, results
        self.hits = {name: hits(played).sum(1) for name, played in results.items()}
        # A forfeit costs misses for which no letter was played.
        self.forfeits = {
            name: (played.letters >= 0).sum(1) < played.misses + self.hits[name]
            for name, played in results.items()
        }
        loader = jinja2.PackageLoader("hangman.evaluation")
        self.templates = jinja2.Environment(
            loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
        )
        self.templates.tests["entrant"] = is_entrant
        self.templates.globals.update(
            measure=measure_of(report), forfeited=forfeited, settings_text=settings_text
        )

    def overview(self, charts: dict[str, bytes], logs: set[str]) -> bytes:
        """report.html. It links to `logs` alone."""
        return self._render(
            "report.html",
            report=self.report,
            ranked=best_first(self.report),
            has_class=has_class(self.report),
            logs=logs,
            charts={name: base64.b64encode(image).decode() for name, image in charts.items()},
            hardest=self._hardest(),
            record=dict(_leaves({key: self.report[key] for key in RECORDED})),
        )

    def feedback(self, student: str) -> bytes:
        """The template is handed nothing of any other student, so it cannot name one."""
        report = self.report
        shown = {
            name: summary
            for name, summary in best_first(report).items()
            if name == student or summary["class_rank"] is None
        }
        verdicts = [
            comparison["verdict"]
            for comparison in report["comparisons"]
            if comparison["guesser"] == student and comparison["against"] in shown
        ]
        return self._render(
            "feedback.html",
            student=student,
            ranked=shown,
            verdicts=verdicts,
            subject=report["subject"],
            turns={
                shown[name]["label"]: common_turns(shown[name])
                for name in (student, report["baseline"])
                if name in shown
            },
            worst=self._worst(student),
        )

    def _render(self, template: str, **values: Any) -> bytes:
        return self.templates.get_template(template).render(values).encode(errors="replace")

    def _hardest(self) -> list[Report]:
        """The words with the most misses, and then those with the fewest hits."""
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

    def _worst(self, student: str) -> list[Report]:
        """Its games with the most misses: lost ones if there are any, and at most two forfeits."""
        played, forfeits = self.results[student], self.forfeits[student]
        if (played.letters < 0).all():  # it never got as far as a guess
            return []
        games = np.argsort(-played.misses, stable=True)
        others = games[~forfeits[games] & (played.misses[games] > 0)]
        worst = [*games[forfeits[games]][:2], *others][:WORST]
        return [self._replayed(student, game) for game in worst]

    def _replayed(self, name: str, game: int) -> Report:
        played, word = self.results[name], self.test_set.secrets.words[game]
        lost = "forfeited" if self.forfeits[name][game] else "lost"
        return {
            "guesser": self.report["guessers"][name]["label"],
            "word": word,
            "result": "won" if played.won[game] else lost,
            "moves": replay(word, played.guesses(game), self.test_set.folding),
        }


def _leaves(tree: Report, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _mean_of_finished(counts: list[np.ndarray], forfeits: np.ndarray) -> np.ndarray:
    """Each word's mean over the guessers, where a forfeit counts as its guesser's usual game.

    To leave it out would make a word look hard whenever the best guesser crashed on it.
    """
    finished = np.where(forfeits, 0, counts)
    usual = finished.sum(1) / np.maximum(1, (~forfeits).sum(1))
    return np.where(forfeits, usual[:, None], finished).sum(0) / max(1, (~forfeits).any(1).sum())
