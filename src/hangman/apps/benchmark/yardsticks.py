"""How a figure is taken, and what it stands beside: the same jobs as plain Python on strings."""

import random
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hangman.ngram.baselines import WINDOW
from hangman.runtime.limits import USUAL_LIVES
from hangman.words.alphabet import HIDDEN, PAD

REPEATS = 3
PATIENCE = 15  # seconds, after which a slow figure is not taken again


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    against: str
    ratio: float

    @classmethod
    def of(cls, what: str, value: float, unit: str, other: float, other_name: str) -> "Row":
        shown = [f"{v:,.0f}" if v >= 100 else f"{v:.3g}" for v in (value, other)]
        return cls(what, f"{shown[0]} {unit}", f"{shown[1]}, {other_name}", value / other)


def per_second(count: int, work: Callable[[], object]) -> float:
    """By the quickest of a few tries: whatever else the machine does can only slow one."""
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < PATIENCE:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return count / min(times)


@contextmanager
def threads(count: int) -> Iterator[None]:
    usual = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def peak_bytes() -> int:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    if sys.platform == "linux":  # where getrusage would start from the parent's peak
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    import resource  # which Windows lacks

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


class StringNgram:
    def __init__(self, words: Sequence[str]) -> None:
        windows = Counter(w[i : i + WINDOW] for w in words for i in range(len(w) - WINDOW + 1))
        counts: dict[str, dict[str, int]] = defaultdict(dict)
        for size in range(1, WINDOW):
            for blanks in combinations(range(WINDOW), size):
                mask = "".join("_" if i in blanks else f"{{{i}}}" for i in range(WINDOW))
                for window, repeats in windows.items():
                    hidden = [window[i] for i in blanks]
                    tally, letter = counts[mask.format(*window)], max(hidden, key=hidden.count)
                    tally[letter] = tally.get(letter, 0) + repeats
        self.ranked = {masked: _ranked(tally) for masked, tally in counts.items()}

        overall = Counter("".join(words))
        self.by_length = {}
        for length in set(map(len, words)):
            own = Counter("".join(word for word in words if len(word) == length))
            self.by_length[length] = sorted(overall, key=lambda c: (-own[c], -overall[c], c))

    def __call__(self, board: str, guessed: set[str]) -> str:
        votes: dict[str, float] = {}
        for start in range(len(board) - WINDOW + 1):
            for letter, share in self.ranked.get(board[start : start + WINDOW], ()):
                if letter not in guessed:
                    votes[letter] = votes.get(letter, 0) + share
                    break
        if votes:
            return max(sorted(votes), key=votes.__getitem__)
        length = len(board)
        if length not in self.by_length:
            length = min(self.by_length, key=lambda listed: (abs(listed - len(board)), listed))
        return next(letter for letter in self.by_length[length] if letter not in guessed)

    def wins(self, secret: str) -> bool:
        board, lives = "_" * len(secret), USUAL_LIVES
        guessed: set[str] = set()
        while lives and "_" in board and len(guessed) < len(next(iter(self.by_length.values()))):
            letter = self(board, guessed)
            guessed.add(letter)
            if letter in secret:
                board = "".join([c if c in guessed else "_" for c in secret])
            else:
                lives -= 1
        return "_" not in board


def string_batches(
    words: Sequence[str], letters: str, chances: Sequence[float], size: int
) -> Iterator[list[Tensor]]:
    """The slots, guessed letters, lives and secrets of `size` boards at a time."""
    code = {letter: place for place, letter in enumerate(letters)} | {"_": HIDDEN, " ": PAD}
    boards = _string_boards(words, letters, chances)
    while True:
        batch = list(islice(boards, size))
        width = max(len(board) for board, *_ in batch)
        fields = (
            [[code[c] for c in board.ljust(width)] for board, *_ in batch],
            [[c in guessed for c in letters] for _, guessed, *_ in batch],
            [lives for *_, lives, _ in batch],
            [[code[c] for c in secret.ljust(width)] for *_, secret in batch],
        )
        yield [torch.from_numpy(np.array(field)) for field in fields]


def _string_boards(
    words: Sequence[str], letters: str, chances: Sequence[float]
) -> Iterator[tuple[str, str, int, str]]:
    draw = random.Random(0)
    while True:
        secret, lives, guessed = draw.choice(words), USUAL_LIVES, ""
        board, weights = "_" * len(secret), list(chances)
        while lives and "_" in board:
            yield board, guessed, lives, secret
            (place,) = draw.choices(range(len(letters)), weights)
            weights[place] = 0
            guessed += letters[place]
            lives -= letters[place] not in secret
            board = "".join([c if c in guessed else "_" for c in secret])


def _ranked(tally: dict[str, int]) -> list[tuple[str, float]]:
    total = sum(tally.values())
    return [
        (letter, tally[letter] / total) for letter in sorted(tally, key=lambda c: (-tally[c], c))
    ]
