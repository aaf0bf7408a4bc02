"""Playing a policy against a list of secrets. Validation, evaluation and rating all come here."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from hangman.game import Games, Policy, rollout
from hangman.ngram.search import CPU
from hangman.words.alphabet import Alphabet

GAMES_AT_ONCE = 8192


@dataclass(frozen=True)
class Results:
    words: Sequence[str]
    alphabet: Alphabet
    won: np.ndarray  # [N] bool
    misses: np.ndarray  # [N]
    letters: np.ndarray  # [N, A] each game's guesses in order, then negative numbers
    seconds: float

    def guesses(self, game: int) -> str:
        return self.alphabet.decode(self.letters[game].tolist())

    def lengths(self) -> np.ndarray:
        return np.fromiter(map(len, self.words), int, len(self.words))

    def accuracy(self) -> float:
        """The share of guesses that hit."""
        return max(0.0, float(1 - self.misses.sum() / max(1, (self.letters >= 0).sum())))


def play(
    policy: Policy,
    words: Sequence[str],
    alphabet: Alphabet,
    lives: int,
    device: torch.device = CPU,
    advance: Callable[[int], None] = lambda games: None,
) -> Results:
    won, misses = np.zeros(len(words), bool), np.zeros(len(words), np.int16)
    letters = np.zeros((len(words), len(alphabet)), np.int16)
    started = time.perf_counter()
    # Words of one length share their early boards, and need no padding.
    order = np.fromiter(map(len, words), np.int16, len(words)).argsort(stable=True)
    for start in range(0, len(words), GAMES_AT_ONCE):
        rows = order[start : start + GAMES_AT_ONCE]
        secrets = torch.from_numpy(alphabet.encode([words[row] for row in rows.tolist()]))
        outcome = rollout(policy, Games.deal(secrets.to(device), len(alphabet), lives))
        won[rows], misses[rows], letters[rows] = (f.cpu().numpy() for f in vars(outcome).values())
        advance(len(rows))
    return Results(words, alphabet, won, misses, letters, time.perf_counter() - started)
