"""The report's warnings: whatever should make a reader doubt one of its figures."""

from collections.abc import Iterator

from hangman.evaluation.entrants.match import NOT_HANDED_IN
from hangman.evaluation.entrants.notices import entrants_warnings
from hangman.evaluation.measures import WIN_RATE
from hangman.evaluation.players import Players
from hangman.evaluation.summary import Report, Summary, forfeited, is_entrant, labels
from hangman.evaluation.testset import TestSet


def warnings_of(report: Report, players: Players, test_set: TestSet) -> Iterator[str]:
    if unfinished := report["unfinished"]:
        yield f"The evaluation was stopped, so these have no grade: {', '.join(unfinished)}."
    for name, parts in players.lacking.items():
        skipped = " or ".join(f"neural-{part}" for part in parts)
        yield f"{name} has no such part to do without, so it was not played as {skipped}."
    if players.submissions and not players.has_list:
        yield "There is no word list, so training_set was empty. Give one with data.path=."
    yield from test_set.warnings()
    for name, model in players.model_of_each().items():
        yield from test_set.warnings_about(name, model)
    for name, summary in report["guessers"].items():
        # An entrant's name is its path, by which its file is found.
        yield from _about_a_guesser(name if is_entrant(summary) else summary["label"], summary)
    yield from entrants_warnings(report["guessers"])
    yield from _about_the_sample(report)


def _about_a_guesser(name: str, summary: Summary) -> Iterator[str]:
    if summary.get("likely_leak"):
        yield (
            f"{name} is a likely leak: it did far better than search, which knew the same words. "
            "It may have seen the secrets, or an outside dictionary that holds them."
        )
    if count := summary["unspellable"]:
        yield f"{name} lost {count:,} of its games to letters outside its alphabet."
    forfeits = summary.get("forfeits", {})
    if NOT_HANDED_IN in forfeits:
        yield f"{summary['first_error']}, and forfeits every game."
    elif forfeits:
        causes = [f"{count:,} of its games because it {cause}" for cause, count in forfeits.items()]
        yield f"{name} lost {', and '.join(causes)}. Its first error: {summary['first_error']}"


def _about_the_sample(report: Report) -> Iterator[str]:
    comparisons = report["comparisons"]
    if not (unsure := [each for each in comparisons if not each["real"]]):
        return
    if len(unsure) == 1:
        first, second = (labels(report)[unsure[0][key]] for key in ("guesser", "against"))
        warning = f"The sample is too small to tell {first} from {second}."
    else:
        warning = (
            f"The sample is too small to tell {len(unsure)} of the {len(comparisons)} pairs apart."
        )
    all_finished = all(
        each["wins"] + forfeited(each) + each["unspellable"] >= each["games"]
        for each in report["guessers"].values()
    )
    if all_finished and report["measure"] == WIN_RATE.key:
        warning += " No game ran out of lives, so measure=mean_misses would tell more."
    yield warning
