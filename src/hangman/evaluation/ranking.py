"""Ranks the guessers, and shortens their names for charts, tables and files."""

import re
from itertools import count
from os.path import commonprefix
from unicodedata import normalize

from hangman.evaluation.measures import WIN_RATE, Report

FEATURED = 7  # lines that one chart can tell apart
LEADERS = 3  # of the users' guessers, featured however many of ours play
LONGEST_FILE_NAME = 50  # characters, of up to four bytes each


def rank(summaries: dict[str, Report], measure: str) -> dict[str, int]:
    """By `measure`, and then by the other one. Guessers that are equal in both share a rank."""

    def score(summary: Report) -> tuple[float, float]:
        losses, misses = -summary["wins"], summary["mean_misses"]
        return (losses, misses) if measure == WIN_RATE.key else (misses, losses)

    ordered = sorted(map(score, summaries.values()))
    return {name: ordered.index(score(summary)) + 1 for name, summary in summaries.items()}


def best_first(report: Report) -> dict[str, Report]:
    return dict(sorted(report["guessers"].items(), key=lambda item: item[1]["rank"]))


def is_users(summary: Report) -> bool:
    """Whether it is a user's own guesser, and not one of the package's."""
    return "forfeits" in summary


def forfeited(summary: Report) -> int:
    return sum(summary.get("forfeits", {}).values())


def featured(report: Report) -> list[str]:
    """The baseline, the users' best and ours, and then the next best while there is room."""
    ranked = best_first(report)
    users = [name for name, summary in ranked.items() if is_users(summary)]
    ours = [name for name in ranked if name not in users]
    chosen = list(dict.fromkeys([report["baseline"], *users[:LEADERS], *ours, *users]))[:FEATURED]
    return [name for name in ranked if name in chosen]


def short_names(report: Report) -> dict[str, str]:
    """Each name less what a class's paths share: "submissions/ada/main.py:guess" is "ada"."""
    whole = {name: name for name in report["guessers"]}
    paths = [name for name in whole if "/" in name and is_users(report["guessers"][name])]
    if len(paths) < 2:
        return whole
    start = commonprefix(paths).rfind("/") + 1
    ending = commonprefix([path[start:][::-1] for path in paths])[::-1]
    cut = len(ending) - min((ending + mark).index(mark) for mark in "/.:")
    trimmed = {path: path[start : len(path) - cut] for path in paths}
    folders = {path: text.partition("/")[0] for path, text in trimmed.items()}
    for short in (whole | folders, whole | trimmed):
        if all(short.values()) and len(set(short.values())) == len(whole):
            return short
    return whole


def feedback_files(report: Report) -> dict[str, str]:
    """The path of each student's page. No two are equal, even where a disk ignores case."""
    files: dict[str, str] = {}
    for name, short in short_names(report).items():
        if report["guessers"][name]["class_rank"]:
            stem = re.sub(r"[^\w-]+", "_", normalize("NFC", short))[-LONGEST_FILE_NAME:].strip("_")
            taken = {file.casefold() for file in files.values()}
            choices = (f"feedback/{stem or 'student'}{f'_{n}' * (n > 1)}.html" for n in count(1))
            files[name] = next(file for file in choices if file.casefold() not in taken)
    return files
