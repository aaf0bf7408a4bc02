"""One guesser's entry in the report, and how the entries are ranked and labelled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import count
from os.path import commonprefix
from typing import Any, Literal

import numpy as np

from hangman.evaluation.measures import (
    MEAN_MISSES,
    WIN_RATE,
    Measure,
    Tally,
    Turn,
    accuracy_by_turn,
    hits,
    tally_of,
)
from hangman.game import Results
from hangman.words.alphabet import is_letter

Report = dict[str, Any]  # report.json, or a part of it
# A module or a function is given to `evaluate`. An entrant plays from a process of its own.
Kind = Literal["built_in", "module", "function", "entrant"]

FEATURED = 7  # lines that one chart can tell apart
LEADERS = 3  # entrants that are featured however many built-in guessers play
RARE_TURN = 0.05  # a turn that a smaller share of the games reach is too noisy to show
FILE_NAME_BYTES = 200
MOODLE_ENDING = re.compile(r"_assignsubmission_[a-z]+_?")


class Summary(Tally, total=False):
    """`guessers.NAME` of report.json."""

    kind: Kind
    accuracy: float
    by_length: dict[str, Tally]
    by_turn: list[Turn]
    won_within_misses: list[float]
    seconds: float
    unspellable: int
    device: str
    used_clues: bool
    # Of search and neural alone.
    settings: dict[str, Any]
    network_alone: bool
    calibration: Report
    # Of an entrant alone, which is a user's own guesser.
    limits: dict[str, float]
    forfeits: dict[str, int]  # games, by cause
    forfeit_misses: int
    first_error: str | None
    errors: list[Report]
    log: str
    likely_leak: bool
    isolation: str
    trimmed_files: list[str]
    names_trimmed_file: bool
    training_set_removed: int
    passed_over: list[str]
    failed_statements: list[str]
    not_played: list[str]
    processes: int
    # Known once everyone has played.
    label: str
    about: str
    rank: int
    class_rank: int | None
    feedback: str


def measure_of(report: Report) -> Measure:
    return WIN_RATE if report["measure"] == WIN_RATE.key else MEAN_MISSES


def summary_of(results: Results, lives: int, kind: Kind) -> Summary:
    """The figures that follow from the games alone."""
    won, misses = results.won, results.misses
    lengths = np.array([sum(map(is_letter, word)) for word in results.words])
    by_misses = np.bincount(misses[won], minlength=min(lives, len(results.alphabet)))
    return {
        "kind": kind,
        **tally_of(won, misses, lives),
        "accuracy": float(hits(results).sum() / max(1, (results.letters >= 0).sum())),
        "by_length": {
            str(n): tally_of(won[lengths == n], misses[lengths == n], lives)
            for n in np.unique(lengths)
        },
        "by_turn": accuracy_by_turn(results),
        "won_within_misses": (by_misses.cumsum() / len(won)).tolist(),
        "seconds": results.seconds,
        "unspellable": sum(bool(results.alphabet.lacks(word)) for word in results.words),
        "device": "cpu",
        "used_clues": False,
    }


def common_turns(summary: Summary) -> list[Turn]:
    return [turn for turn in summary["by_turn"] if turn["games"] >= RARE_TURN * summary["games"]]


def is_entrant(summary: Summary) -> bool:
    return summary["kind"] == "entrant"


def forfeited(summary: Summary) -> int:
    return sum(summary.get("forfeits", {}).values())


def rank(summaries: Mapping[str, Tally], measure: str) -> dict[str, int]:
    """By `measure`, and then by the other one. Guessers that are equal in both share a rank."""

    def score(tally: Tally) -> tuple[float, float]:
        losses, misses = -tally["wins"], tally["mean_misses"]
        return (losses, misses) if measure == WIN_RATE.key else (misses, losses)

    ordered = sorted(map(score, summaries.values()))
    return {name: ordered.index(score(tally)) + 1 for name, tally in summaries.items()}


def best_first(report: Report) -> dict[str, Summary]:
    return dict(sorted(report["guessers"].items(), key=lambda item: item[1]["rank"]))


def has_class(report: Report) -> bool:
    """If so, the rank that counts is the class rank."""
    return sum(bool(summary["class_rank"]) for summary in report["guessers"].values()) > 1


def featured(report: Report) -> list[str]:
    """The baseline, the best entrants, the built-in guessers, and the next best if room is left."""
    ranked = best_first(report)
    entrants = [name for name, summary in ranked.items() if is_entrant(summary)]
    built_in = [name for name in ranked if name not in entrants]
    wanted = [report["baseline"], *entrants[:LEADERS], *built_in, *entrants]
    return [name for name in ranked if name in list(dict.fromkeys(wanted))[:FEATURED]]


def labels(report: Report) -> dict[str, str]:
    return {name: summary["label"] for name, summary in report["guessers"].items()}


def shortened(paths: Collection[str]) -> dict[str, str]:
    """Each path less what they all share: "submissions/ada/main.py:guess" is "ada"."""
    if len(paths) < 2:
        return {}
    parts = [_cut(MOODLE_ENDING.sub("", path), "/:") for path in paths]
    # The folder names the student, unless it takes the file to tell them apart.
    for depth in range(1, max(map(len, parts)) + 1):
        heads = ["".join(each[:depth]) for each in parts]
        if len(set(heads)) == len(heads):
            break
    short = _without_shared([_cut(head, "/:_") for head in heads])
    if not all(any(map(str.isalpha, name)) for name in short):  # "team_7" says more than "7"
        short = _without_shared([_cut(head, "/:") for head in heads])
    return dict(zip(paths, short, strict=True))


def _cut(path: str, marks: str) -> list[str]:
    """Before each of `marks` and before the file's suffix, and so never inside a word."""
    return re.split(rf"(?=[{marks}]|\.(?:py|ipynb)(?::|$))", path)


def _without_shared(names: list[list[str]]) -> list[str]:
    start = len(commonprefix([name[:-1] for name in names]))
    end = len(commonprefix([name[:start:-1] for name in names]))
    return ["".join(name[start : len(name) - end]).strip("/:_") for name in names]


def distinct(wanted: dict[str, str]) -> dict[str, str]:
    """The label wanted for each name, or the name itself where that would be empty or shared."""
    uses = Counter(wanted.values())
    return {name: label if label and uses[label] == 1 else name for name, label in wanted.items()}


def feedback_files(labelled: dict[str, str]) -> dict[str, str]:
    """The path of each student's page. No two are equal, even where a disk ignores case."""
    files: dict[str, str] = {}
    for name, label in labelled.items():
        # Not \w, which leaves out the marks that many scripts write their vowels with.
        kept = "".join(
            c if unicodedata.category(c)[0] in "LMN" or c in "-\u200c\u200d" else " "
            for c in unicodedata.normalize("NFC", label)
        )
        stem = "_".join(kept.split()).encode()[:FILE_NAME_BYTES].decode(errors="ignore")
        taken = {file.casefold() for file in files.values()}
        choices = (f"feedback/{stem or 'student'}{f'_{n}' * (n > 1)}.html" for n in count(1))
        files[name] = next(file for file in choices if file.casefold() not in taken)
    return files
