"""The yardsticks: the n-gram and the simulator as plain Python on strings, on one core."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from hangman.limits import USUAL_LIVES
from hangman.policies.vote import WINDOW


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


def string_boards(
    words: Sequence[str], letters: str, chances: Sequence[float]
) -> Iterator[tuple[list[int], list[bool], list[int]]]:
    """Boards, guessed letters and secrets as a network reads them, with guesses drawn by chance."""
    code = {letter: place for place, letter in enumerate(letters)}
    draw = random.Random(0)
    while True:
        secret, lives = draw.choice(words), USUAL_LIVES
        board, target = "_" * len(secret), [code[c] for c in secret]
        guessed: set[str] = set()
        while lives and "_" in board:
            yield [code.get(c, -1) for c in board], [c in guessed for c in letters], target
            weights = [0 if c in guessed else p for c, p in zip(letters, chances, strict=True)]
            (letter,) = draw.choices(letters, weights)
            guessed.add(letter)
            lives -= letter not in secret
            board = "".join([c if c in guessed else "_" for c in secret])


def _ranked(tally: dict[str, int]) -> list[tuple[str, float]]:
    total = sum(tally.values())
    return [
        (letter, tally[letter] / total) for letter in sorted(tally, key=lambda c: (-tally[c], c))
    ]
