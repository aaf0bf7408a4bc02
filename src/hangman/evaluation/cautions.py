"""The report's warnings: whatever should make a reader doubt one of its figures."""

from collections.abc import Iterator

from hangman.evaluation.contest import Contest
from hangman.evaluation.lineup import Lineup
from hangman.evaluation.summary import WIN_RATE, Report, forfeited
from hangman.grading.match import NOT_HANDED_IN


def warnings_of(report: Report, lineup: Lineup, contest: Contest) -> Iterator[str]:
    yield from _left_out(lineup, contest)
    yield from _about_the_words(report)
    for name, model in report["models"].items():
        yield from _about_a_model(name, model, report, contest)
    for name, summary in report["guessers"].items():
        yield from _about_a_guesser(name, summary)
    yield from _about_the_sample(report)


def _left_out(lineup: Lineup, contest: Contest) -> Iterator[str]:
    """What the user may think was played."""
    if phrases := len(contest.test.phrases):
        yield f"{phrases:,} phrases of the test file were not played. secrets=people plays them."
    for name, parts in lineup.lacking.items():
        skipped = " or ".join(f"neural-{part}" for part in parts)
        yield f"{name} has no such part to do without, so it was not played as {skipped}."
    if lineup.submissions and not lineup.has_list:
        yield "There is no word list, so training_set was empty. Give one with data.path=."


def _about_the_words(report: Report) -> Iterator[str]:
    data = report["data"]
    shared, count = data["test_words_in_list"], data["test_words"]
    if report["secrets"] == "listed":
        yield "The secrets were left in the list: these are not win rates on unseen words."
        if report["config"]["data"]["test"] and shared < count:
            yield f"{count - shared:,} test words are not in the list."
    elif shared and report["secrets"] == "people":
        yield (
            f"{shared:,} of the file's {count:,} secrets are words that the guessers know: "
            "these are not win rates on unseen words."
        )
    elif shared:
        yield f"{shared:,} test words were in the training list, and were taken out of it."


def _about_a_model(name: str, model: Report, report: Report, contest: Contest) -> Iterator[str]:
    """Whether it has seen the secrets: it should not have, except on the train split."""
    trained, count = model["test_words_trained_on"], report["data"]["test_words"]
    if contest.config.data.split == "train":
        if trained is None:
            yield f"{name} may not have been trained on these words: its list is not at hand."
        elif trained < count:
            yield f"{name} was trained on only {trained:,} of the split's {count:,} words."
        return
    if report["secrets"] != "people":  # where nothing is claimed to be unseen
        if trained is None:
            yield f"{name} may have been trained on test words: its list is not at hand."
        elif trained:
            yield f"{name} was trained on {trained:,} of the test words."
    if model["origin"]:
        yield _about_an_origin(name, model["origin"], model["list_sha256"])


def _about_an_origin(name: str, origin: Report | None, digest: str) -> str:
    ancestors, digests = [], set()
    while origin:
        ancestors.append(str(origin["name"]))
        digests.add(origin["words_sha256"])
        origin = origin.get("origin")
    tuned = f"{name} was fine-tuned from {', and that from '.join(ancestors)}"
    if digests == {digest}:
        return f"{tuned}, on the same word list."
    return f"{tuned}, so it has seen another word list, which may hold test words."


def _about_a_guesser(name: str, summary: Report) -> Iterator[str]:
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
        warning = "The sample is too small to tell {guesser} from {against}.".format(**unsure[0])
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
