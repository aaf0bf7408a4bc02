"""Writes a feedback page for each student, under feedback/ in the report's folder."""

from pathlib import Path

import numpy as np

from hangman.evaluation.measures import common_turns
from hangman.evaluation.outputs import Pages
from hangman.evaluation.report import Report, best_first
from hangman.evaluation.testset import TestSet
from hangman.game import Results
from hangman.grading.notices import MOST_LISTED
from hangman.runtime.files import write_atomically

WORST_GAMES = 5  # games shown on a page


def write_feedback(
    folder: Path, report: Report, test_set: TestSet, results: dict[str, Results]
) -> None:
    pages = FeedbackPages(report, test_set, results)
    for name, summary in report["guessers"].items():
        if summary["class_rank"]:
            (folder / summary["feedback"]).parent.mkdir(exist_ok=True)
            write_atomically(folder / summary["feedback"], pages.feedback(name))


class FeedbackPages(Pages):
    PACKAGES = (*Pages.PACKAGES, "hangman.grading")

    def feedback(self, student: str) -> bytes:
        """Render a student's page. The template gets no other student's data, so none can leak."""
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
            most_listed=MOST_LISTED,  # a notice lists this many failures, and the page the rest
            worst=self._worst(student),
        )

    def _worst(self, student: str) -> list[Report]:
        """Return the student's games with the most misses, including at most two forfeits."""
        played, forfeits = self.results[student], self.forfeits[student]
        if (played.letters < 0).all():  # the entrant never made a guess
            return []
        games = np.argsort(-played.misses, stable=True)
        others = games[~forfeits[games] & (played.misses[games] > 0)]
        worst = [*games[forfeits[games]][:2], *others][:WORST_GAMES]
        return [self._replayed(student, game) for game in worst]
