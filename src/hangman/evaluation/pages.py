"""Fills in the templates of report.html and of each student's page under feedback/."""

import base64
from functools import cached_property
from typing import Any

import jinja2
import numpy as np

from hangman.config.launch import flatten
from hangman.evaluation.about import secrets_text, settings_text
from hangman.evaluation.contest import Contest
from hangman.evaluation.measures import Report, measure_of
from hangman.evaluation.ranking import best_first, featured, forfeited, short_names
from hangman.game import Results
from hangman.play.notation import replay

HARDEST = 10  # words in the report
WORST = 5  # games on a student's page
RECORDED = ("data", "models", "config", "versions", "threads")


class Pages:
    def __init__(self, report: Report, contest: Contest, results: dict[str, Results]) -> None:
        self.report, self.contest, self.results = report, contest, results

    def overview(self, charts: dict[str, bytes], logs: set[str]) -> bytes:
        """report.html. It links to `logs` alone."""
        return self._render(
            "report.html",
            report=self.report,
            ranked=best_first(self.report),
            short=short_names(self.report),
            logs=logs,
            charts={name: base64.b64encode(image).decode() for name, image in charts.items()},
            hardest=self._hardest(),
            record=flatten({key: self.report[key] for key in RECORDED}),
        )

    def feedback(self, student: str) -> bytes:
        """The template is handed nothing of any other student, so it cannot name one."""
        report, own = self.report, self.report["guessers"][student]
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
            own=own,
            ranked=shown,
            short={name: name for name in shown} | {student: short_names(report)[student]},
            verdicts=verdicts,
            secrets=secrets_text(self.contest),
            lives=report["lives"],
            worst=self._worst(student),
        )

    @cached_property
    def _templates(self) -> jinja2.Environment:
        loader = jinja2.PackageLoader("hangman.evaluation")
        templates = jinja2.Environment(
            loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
        )
        templates.globals.update(
            measure=measure_of(self.report), forfeited=forfeited, settings_text=settings_text
        )
        return templates

    def _render(self, template: str, **values: Any) -> bytes:
        return self._templates.get_template(template).render(values).encode(errors="replace")

    def _hardest(self) -> Report:
        """The words that cost the most misses in all, and then those with the fewest hits."""
        misses = np.sum([played.misses for played in self.results.values()], 0)
        hits = np.sum([_hits(played) for played in self.results.values()], 0)
        games = np.lexsort((hits, -misses))[:HARDEST]
        entries = [
            {
                "word": self.contest.secrets.words[game],
                "misses": misses[game],
                "hits": hits[game],
                "games": [self._replayed(name, game) for name in featured(self.report)],
            }
            for game in games
        ]
        last = misses[games[-1]]
        return {"words": entries, "last_misses": last, "tied": int((misses == last).sum())}

    def _worst(self, student: str) -> list[Report]:
        """Its games with the most misses: lost ones if there are any, and at most two forfeits."""
        played = self.results[student]
        if (played.letters < 0).all():  # it never got as far as a guess
            return []
        worst_first = np.argsort(-played.misses, stable=True).tolist()
        forfeits = [game for game in worst_first if _was_forfeited(played, game)]
        others = [game for game in worst_first if not _was_forfeited(played, game)]
        games = [*forfeits[:2], *(game for game in others if played.misses[game])]
        return [self._replayed(student, game) for game in games[:WORST]]

    def _replayed(self, name: str, game: int) -> Report:
        played, word = self.results[name], self.contest.secrets.words[game]
        lost = "forfeited" if _was_forfeited(played, game) else "lost"
        return {
            "guesser": name,
            "word": word,
            "result": "won" if played.won[game] else lost,
            "moves": replay(word, played.guesses(game), self.contest.folding),
        }


def _hits(played: Results) -> list[int]:
    """Not the guesses less the misses: a forfeit costs misses for which no letter was played."""
    return [len(set(played.guesses(game)) & set(word)) for game, word in enumerate(played.words)]


def _was_forfeited(played: Results, game: int) -> bool:
    return len(set(played.guesses(game)) - set(played.words[game])) < played.misses[game]
