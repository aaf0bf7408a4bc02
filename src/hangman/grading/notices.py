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
LISTED = {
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
MOST_LISTED = 3  # in one warning; the student's page has every failed statement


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
        for notice in notices(summary).values():
            names[notice].append(name)
    return (f"{', '.join(entrants)}: {notice}" for notice, entrants in names.items())


def notices(summary: Mapping[str, Any]) -> dict[str, str]:
    """What may have changed an entrant's grade: each as a few words, and as a sentence."""
    said = {}
    if summary.get("names_trimmed_file"):  # merely to lie beside the list deserves no warning
        said["its list was trimmed"] = f"its {_trimmed(summary['trimmed_files'])}"
    if removed := summary.get("training_set_removed"):
        said["its training_set was trimmed"] = (
            f"its own training_set kept {summary['training_set_kept']:,} words, after the secrets "
            f"were taken out: {removed:,} of them."
        )
    for key, (brief, sentence) in LISTED.items():
        if items := summary.get(key):
            more = [f"and {len(items) - MOST_LISTED} more"] * (len(items) > MOST_LISTED)
            said[brief] = sentence.format("; ".join(items[:MOST_LISTED] + more))
    return said


def _trimmed(files: list[str]) -> str:
    return (
        f"copy of {', '.join(files)} had the secrets taken out, and kept only words that our "
        "guessers know."
    )
