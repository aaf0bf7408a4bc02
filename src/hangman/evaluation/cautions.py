"""The report's warnings: whatever should make a reader doubt one of its figures."""

from collections.abc import Iterator

from hangman.config.evaluate import EvaluateConfig
from hangman.evaluation.contest import Contest
from hangman.evaluation.ranking import Report
from hangman.grading.names import passed_over

PAIRS_NAMED = 3


def left_out(config: EvaluateConfig, contest: Contest) -> Iterator[str]:
    """Guessers and secrets that the user may think were played."""
    for name in config.guessers:
        yield from passed_over(name)
    if phrases := len(contest.test.phrases):
        yield f"{phrases:,} phrases of the test file were not played. secrets=people plays them."


def warnings_of(report: Report) -> Iterator[str]:
    yield from _about_the_words(report)
    for name, model in report["models"].items():
        if origin := model["origin"]:
            yield _about_an_origin(name, origin, model["list_sha256"])
    for name, summary in report["guessers"].items():
        yield from _about_a_guesser(name, summary)
    if unsure := [c for c in report["comparisons"] if not c["real"]]:
        pairs = [f"{c['guesser']} from {c['against']}" for c in unsure[:PAIRS_NAMED]]
        more = f", among {len(unsure)} such pairs" if len(unsure) > PAIRS_NAMED else ""
        yield f"The sample is too small to tell {', or '.join(pairs)}{more}."


def _about_the_words(report: Report) -> Iterator[str]:
    data = report["data"]
    shared, listed = data["test_words_in_list"], report["secrets"] == "listed"
    if report["secrets"] == "people":
        if shared:
            yield (
                f"{shared:,} of the file's {data['test_words']:,} secrets are words that the "
                "guessers know: these are not win rates on unseen words."
            )
        return
    if listed:
        yield "The secrets were left in the list: these are not win rates on unseen words."
        if report["config"]["data"]["test"] and shared < data["test_words"]:
            yield f"{data['test_words'] - shared:,} test words are not in the list."
    elif shared:
        yield f"{shared:,} test words were in the training list, and were taken out of it."
    for name, model in report["models"].items():
        trained = model["test_words_trained_on"]
        if trained is None:
            yield f"{name} may have been trained on test words: its list is not at hand."
        elif trained or (shared and not listed):
            yield f"{name} was trained on {trained:,} of the test words."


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
    if forfeits := summary.get("forfeits"):
        causes = [f"{count:,} of its games because it {cause}" for cause, count in forfeits.items()]
        yield f"{name} lost {', and '.join(causes)}. Its first error: {summary['first_error']}"
