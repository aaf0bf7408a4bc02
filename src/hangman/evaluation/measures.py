"""What is measured of one guesser's games."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np
import torch

from hangman.engine import Engine
from hangman.evaluation.statistics import t_test, wilson
from hangman.game import Games, Results

CALIBRATION_GAMES = 1000
CALIBRATION_BINS = 10


class Tally(TypedDict):
    games: int
    wins: int
    win_rate: float
    interval: list[float]
    mean_misses: float
    misses_interval: list[float]


class Turn(TypedDict):
    turn: int  # from 1
    games: int  # that made so many guesses
    accuracy: float


@dataclass(frozen=True)
class Measure:
    """A way to score. One report ranks, compares and judges by one of them."""

    key: Literal["win_rate", "mean_misses"]  # in the config, and in a tally
    interval_key: Literal["interval", "misses_interval"]
    title: str
    style: str  # of a figure

    def score(self, tally: Tally) -> str:
        return format(tally[self.key], self.style)

    def interval(self, tally: Tally) -> str:
        return " to ".join(format(limit, self.style) for limit in tally[self.interval_key])

    @property
    def other(self) -> "Measure":
        return MEAN_MISSES if self == WIN_RATE else WIN_RATE


WIN_RATE = Measure("win_rate", "interval", "Win rate", ".1%")
MEAN_MISSES = Measure("mean_misses", "misses_interval", "Mean misses", ".2f")


def tally_of(won: np.ndarray, misses: np.ndarray, lives: int) -> Tally:
    games, wins = len(won), int(won.sum())
    return {
        "games": games,
        "wins": wins,
        "win_rate": wins / games,
        "interval": wilson(wins, games),
        "mean_misses": float(misses.mean()),
        "misses_interval": t_test(misses, 0, lives)[0],
    }


def hits(results: Results) -> np.ndarray:
    """Whether each game's guess of each turn was in its word, as [B, A]."""
    slots = results.alphabet.encode(results.words).T
    found = np.zeros(results.letters.shape, bool)
    for slot in slots:
        found |= results.letters == slot[:, None]
    return found & (results.letters >= 0)


def accuracy_by_turn(results: Results) -> list[Turn]:
    """The share of each turn's guesses that hit, among the games that reached it."""
    guesses, hit = (results.letters >= 0).sum(0).tolist(), hits(results).sum(0).tolist()
    return [
        {"turn": turn + 1, "games": games, "accuracy": hit[turn] / games}
        for turn, games in enumerate(guesses)
        if games
    ]


def calibration(
    engine: Engine, results: Results, rows: list[int], lives: int, clues: torch.Tensor | None
) -> dict[str, Any]:
    """Whether a letter that is given a chance of 70% is in the word 70% of the time.

    It counts every unguessed letter of every board, in an even sample of the games in `rows`.
    """
    alphabet, size = results.alphabet, min(CALIBRATION_GAMES, len(rows))
    sample = np.array(rows)[np.linspace(0, len(rows) - 1, size).astype(int)]
    secrets = torch.from_numpy(alphabet.encode([results.words[row] for row in sample]))
    games = Games.deal(secrets, len(alphabet), lives, None if clues is None else clues[sample])
    letters = torch.arange(len(alphabet))
    guesses = torch.from_numpy(results.letters[sample]).long()
    said, happened = [], []
    # The recorded guesses bring the boards back, so that no guess is worked out twice.
    while len(playing := (~games.over()).nonzero()[:, 0]):
        games, guesses = games.take(playing), guesses[playing]
        unguessed = ~games.board.guessed
        said.append(engine.chances(games.board)[unguessed])
        happened.append((games.secrets[..., None] == letters).any(1)[unguessed])
        games, guesses = games.step(guesses[:, 0]), guesses[:, 1:]

    chances, truths = torch.cat(said).double().numpy(), torch.cat(happened).numpy()
    places = (chances * CALIBRATION_BINS).astype(int).clip(0, CALIBRATION_BINS - 1)
    bins = [
        {"letters": int(its.sum()), "said": chances[its].mean(), "seen": truths[its].mean()}
        for its in (places == place for place in np.unique(places))
    ]
    error = sum(each["letters"] * abs(each["said"] - each["seen"]) for each in bins) / len(chances)
    return {"games": size, "expected_error": error, "bins": bins}
