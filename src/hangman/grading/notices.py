"""What the report says of how the entrants ran. It reads the facts that each `Match` keeps."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

ISOLATION = {
    "landlock": "was isolated in a private copy of its folder by the kernel, with Landlock",
    "landlock_files": (
        "was isolated in a private copy of its folder. The kernel guarded the files, with "
        "Landlock, and Python's audit hooks the network, which another program would get past"
    ),
    "audit_hooks": (
        "was isolated in a private copy of its folder by Python's audit hooks alone, which "
        "another program or compiled code would get past"
    ),
    "none": "was not isolated (isolate=false), so it could read the secrets",
}
MOST_FAILURES = 3  # in one warning; the student's page has them all


def isolation_sentence(summary: Mapping[str, Any]) -> str:
    held, files = ISOLATION.get(summary.get("isolation") or ""), summary.get("trimmed_files")
    return f"It {held}." * bool(held) + (f" Its {_trimmed(files)}" if files else "")


def isolation_lines(summaries: Mapping[str, Mapping[str, Any]]) -> list[str]:
    held = dict.fromkeys(each.get("isolation") for each in summaries.values())
    return [f"Each guesser of yours {ISOLATION[kind]}." for kind in held if kind]


def entrants_warnings(summaries: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """What holds for several entrants is said once."""
    names = defaultdict(list)
    for name, summary in summaries.items():
        for notice in _notices(summary):
            names[notice].append(name)
    return (f"{', '.join(entrants)}: {notice}" for notice, entrants in names.items())


def _notices(summary: Mapping[str, Any]) -> Iterator[str]:
    if summary.get("names_trimmed_file"):  # merely to lie beside the list deserves no warning
        yield f"its {_trimmed(summary['trimmed_files'])}"
    if removed := summary.get("training_set_removed"):
        yield (
            "it builds its own training_set, from which the words that our guessers do not know "
            f"were taken out: {removed:,} of them."
        )
    if places := summary.get("passed_over"):
        yield (
            "statements that play games while it loads were passed over, and nothing was sent "
            f"({'; '.join(places)})."
        )
    if failures := summary.get("failed_statements"):
        more = [f"and {len(failures) - MOST_FAILURES} more"] * (len(failures) > MOST_FAILURES)
        yield f"it played although statements failed: {'; '.join(failures[:MOST_FAILURES] + more)}."
    if others := summary.get("not_played"):
        yield f"several files define the function. Not played: {', '.join(others)}."


def _trimmed(files: list[str]) -> str:
    return (
        f"copy of {', '.join(files)} had the secrets taken out, and kept only words that our "
        "guessers know."
    )
