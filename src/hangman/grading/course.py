"""Adapts an evaluation's entrants to the `Player` interface, and adds their report section."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hangman.evaluation.lineup import Lineup
from hangman.evaluation.player import Player, RunContext
from hangman.evaluation.report import Report, Section, best_first, leader, rank
from hangman.evaluation.testset import TestSet
from hangman.game import Results
from hangman.grading.isolation import Secrets
from hangman.grading.labels import feedback_files, short_labels
from hangman.grading.match import Match, Terms, play_all
from hangman.grading.names import Submission, find_submissions, is_entrant
from hangman.grading.notices import entrants_warnings, isolation_sentence, notices

MAX_UNGROUPED = 4  # more entrants than this count as a class, as do any found by a glob


@dataclass(frozen=True)
class Rules:
    """The keys of evaluate.yaml that apply only to entrants."""

    isolate: bool
    timeout: float
    load_timeout: float
    workers: int | None


@dataclass(frozen=True, kw_only=True)
class Entrant(Player):
    submission: Submission
    course: "Course"

    def play(self, test_set: TestSet, context: RunContext) -> Results | None:
        assert context.folder  # for the logs
        if not (match := self.course.matches(test_set, context).get(self.name)):
            return None
        manner = "many games at once" if self.submission.batched else "one game at a time"
        about = f"A user's function, which played {manner}. {isolation_sentence(match.facts)}"
        facts = {
            "kind": "entrant",
            "about": "A student's folder that lacks the file." if self.absent else about.strip(),
            "limits": {"timeout": match.terms.timeout, "load_timeout": match.terms.load_timeout},
            "log": match.log.relative_to(context.folder).as_posix(),
        }
        results = match.results()
        return replace(results, facts=results.facts | facts)


class Course(Section):
    """The entrants that `guessers=` names, which play concurrently, and their report section."""

    def __init__(self, typed: Sequence[str], rules: Rules) -> None:
        found = find_submissions([name for name in typed if is_entrant(name)])
        self.rules = rules
        self._matches: dict[str, Match] | None = None
        self.submissions = {each.name: each for matched in found.values() for each in matched}
        labels: dict[str, str] = {}
        for by_pattern in (True, False):  # shorten the class's paths and the teacher's separately
            paths = [n for n, each in self.submissions.items() if each.by_pattern == by_pattern]
            labels |= short_labels([path for path in paths if by_pattern or "/" in path])

        def entrant(each: Submission) -> Player:
            return Entrant(
                name=each.name,
                label=labels.get(each.name, ""),
                in_group=each.by_pattern or len(self.submissions) > MAX_UNGROUPED,
                absent=bool(each.missing),
                is_outside=True,
                submission=each,
                course=self,
            )

        self.players = {name: list(map(entrant, matched)) for name, matched in found.items()}

    def matches(self, test_set: TestSet, context: RunContext) -> dict[str, Match]:
        """Return the completed matches. The first call plays every entrant, and is cached."""
        assert context.folder
        if self._matches is None:
            config, known, rules = test_set.config, test_set.known, self.rules
            lists = test_set.secrets, test_set.test, known, test_set.words
            terms = Terms(
                *(test_set.spelt, test_set.answers, known.words, config.lives, config.seed),
                *(rules.timeout, rules.load_timeout),
                Secrets.of(config, *lists) if rules.isolate else None,
            )
            entrants = list(self.submissions.values())
            self._matches = play_all(entrants, terms, rules.workers, context.folder, context.bar)
        return self._matches

    def students(self, lineup: Lineup) -> list[str]:
        """Return the entrants' names, except a teacher's solution named in full as `baseline=`."""
        teachers = lineup.baseline if lineup.config.baseline else None
        return [n for n, each in self.submissions.items() if each.by_pattern or n != teachers]

    def amend(self, report: Report, lineup: Lineup) -> None:
        """Add each student's class rank, feedback path and notices, and the class's verdict."""
        guessers = report["guessers"]
        students = {name: guessers[name] for name in self.students(lineup) if name in guessers}
        pages = feedback_files({name: each["label"] for name, each in students.items()})
        for name, place in rank(students, report["measure"]).items():
            students[name] |= {"class_rank": place, "feedback": pages[name]}
            students[name]["notices"] = notices(students[name])
        in_class = {name for name in students if lineup[name].in_group}
        if len(in_class) > 1 and any(each["by_turn"] for each in guessers.values()):
            report["verdict"] = _class_verdict(report, in_class)

    def warnings(self, report: Report, lineup: Lineup) -> Iterator[str]:
        if self.submissions and not lineup.has_list:
            yield "There is no word list, so training_set was empty. Give one with data.path=."
        yield from entrants_warnings(report["guessers"])

    def write(
        self, folder: Path, report: Report, test_set: TestSet, results: dict[str, Results]
    ) -> None:
        if self.submissions:
            from hangman.grading.feedback import write_feedback  # matplotlib is slow to import

            write_feedback(folder, report, test_set, results)


def _class_verdict(report: Report, in_class: set[str]) -> list[str]:
    students = {name: each for name, each in best_first(report).items() if name in in_class}
    honest = [name for name, each in students.items() if not each.get("likely_leak")]
    leaks = len(students) - len(honest) if honest else 0
    aside = f", {leaks} likely leak{'s' * (leaks > 1)} aside" * bool(leaks)
    did = f"did best in the class of {len(students)}{aside}"
    verdict = [leader(report, honest or list(students), did)]
    sign = 1 if report["measure"] == "win_rate" else -1  # fewer misses are better
    outcomes = Counter(
        ("did better" if sign * each["difference"] > 0 else "did worse")
        if each["real"]
        else "cannot be told from it"
        for each in report["comparisons"]
        if each["guesser"] in students and each["against"] == report["baseline"]
    )
    if idle := sum(not each["by_turn"] for each in students.values()):
        outcomes["made no guess"] = idle
    if outcomes and (baseline := report["guessers"].get(report["baseline"])):
        counts = ", ".join(f"{number} {outcome}" for outcome, number in sorted(outcomes.items()))
        verdict.append(f"Against {baseline['label']}: {counts}.")
    return verdict
