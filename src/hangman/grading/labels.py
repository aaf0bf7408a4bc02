"""Derives students' short names from their file paths, and names their feedback pages."""

import re
import unicodedata
from collections.abc import Collection
from itertools import count, takewhile

from hangman.grading.names import MOODLE

FILE_NAME_BYTES = 200


def short_labels(paths: Collection[str]) -> dict[str, str]:
    """Strip what all the paths share, so that "submissions/ada/main.py:guess" becomes "ada"."""
    if len(paths) < 2:
        return {}
    parts = [_cut(MOODLE.sub("", path), "/:") for path in paths]
    # Use the shortest prefix that is unique: usually the folder, or else the file name too.
    for depth in range(1, max(map(len, parts)) + 1):
        heads = ["".join(each[:depth]) for each in parts]
        if len(set(heads)) == len(heads):
            break
    short = _without_shared([_cut(head, "/:_") for head in heads])
    if not all(any(map(str.isalpha, name)) for name in short):  # "team_7" says more than "7"
        short = _without_shared([_cut(head, "/:") for head in heads])
    return dict(zip(paths, short, strict=True))


def _cut(path: str, marks: str) -> list[str]:
    """Split `path` before each of `marks` and before the file suffix, never inside a word."""
    return re.split(rf"(?=[{marks}]|\.(?:py|ipynb)(?::|$))", path)


def _without_shared(names: list[list[str]]) -> list[str]:
    def shared(lists: list[list[str]]) -> int:
        return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*lists, strict=False))))

    start = shared([name[:-1] for name in names])
    end = shared([name[:start:-1] for name in names])
    return ["".join(name[start : len(name) - end]).strip("/:_") for name in names]


def feedback_files(labelled: dict[str, str]) -> dict[str, str]:
    """Return the path of each student's page, unique even on a case-insensitive file system."""
    files: dict[str, str] = {}
    for name, label in labelled.items():
        # Not \w, which excludes the combining marks that many scripts use for vowels.
        kept = "".join(
            c if unicodedata.category(c)[0] in "LMN" or c in "-\u200c\u200d" else " "
            for c in unicodedata.normalize("NFC", label)
        )
        stem = "_".join(kept.split()).encode()[:FILE_NAME_BYTES].decode(errors="ignore")
        taken = {file.casefold() for file in files.values()}
        choices = (f"feedback/{stem or 'student'}{f'_{n}' * (n > 1)}.html" for n in count(1))
        files[name] = next(file for file in choices if file.casefold() not in taken)
    return files
