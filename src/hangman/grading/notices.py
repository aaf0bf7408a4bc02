"""Turns each `Match.facts` into the report's sentences and warnings about how an entrant ran."""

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
LIST_NOTICES = {
    "passed_over": (
        "its own games were skipped",
        "statements that play games while it loads were passed over, and nothing was sent ({}).",
    ),
    "sweeps": (
        "its setting is in doubt",
        "a loop tries settings in games ({}), and was ended in its first turn. So its first "
        "setting may have been graded, and not the best.",
    ),
    "doubted_instance": (
        "its instance is in doubt",
        "the recorded games do not single out one of its instances, so {} was graded. To choose "
        "another, put its name after the file's and a colon.",
    ),
    "failed_statements": ("statements failed", "statements failed while it loaded: {}."),
    "not_played": ("another file was not played", "other files were not played: {}."),
}
MOST_LISTED = 3  # items in one warning; the student's page lists every failed statement


def isolation_sentence(summary: Mapping[str, Any]) -> str:
    level, files = ISOLATION.get(summary.get("isolation") or ""), summary.get("trimmed_files")
    return f"It {level}." * bool(level) + (f" Its {_trimmed(files)}" if files else "")


def isolation_lines(summaries: Mapping[str, Mapping[str, Any]]) -> list[str]:
    levels = dict.fromkeys(each.get("isolation") for each in summaries.values())
    return [f"Each guesser of yours {ISOLATION[kind]}." for kind in levels if kind]


def entrants_warnings(summaries: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """Return each distinct notice once, prefixed with the entrants that it applies to."""
    names = defaultdict(list)
    for name, summary in summaries.items():
        for notice in notices(summary).values():
            names[notice].append(name)
    return (f"{', '.join(entrants)}: {notice}" for notice, entrants in names.items())


def notices(summary: Mapping[str, Any]) -> dict[str, str]:
    """Return what may have affected an entrant's grade, as {short label: full sentence}."""
    messages = {}
    if summary.get("names_trimmed_file"):  # warn only if the entrant's code names a trimmed file
        messages["its list was trimmed"] = f"its {_trimmed(summary['trimmed_files'])}"
    if removed := summary.get("training_set_removed"):
        messages["its training_set was trimmed"] = (
            f"its own training_set kept {summary['training_set_kept']:,} words, after the secrets "
            f"were taken out: {removed:,} of them."
        )
    for key, (brief, sentence) in LIST_NOTICES.items():
        if items := summary.get(key):
            more = [f"and {len(items) - MOST_LISTED} more"] * (len(items) > MOST_LISTED)
            messages[brief] = sentence.format("; ".join(items[:MOST_LISTED] + more))
    return messages


def _trimmed(files: list[str]) -> str:
    return (
        f"copy of {', '.join(files)} had the secrets taken out, and kept only words that our "
        "guessers know."
    )
