"""What is measured of one guesser's games: its entry in report.json."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from hangman.engine import Engine
from hangman.evaluation.statistics import t_test, wilson
from hangman.game import Games, Results
from hangman.words.alphabet import is_letter, is_word

Summary = dict[str, Any]  # `guessers.NAME` of report.json, whose keys docs/evaluating.md lists

CALIBRATION_GAMES = 1000
CALIBRATION_BINS = 10
RARE_TURN = 0.05  # a turn that a smaller share of the games reach is too noisy to show


@dataclass(frozen=True)
class Measure:
    """A way to score. One report ranks, compares and judges by one of them."""

    key: str  # in the config, and in a summary
    interval_key: str
    title: str
    style: str  # of a figure

    def score(self, tally: Summary) -> str:
        return format(tally[self.key], self.style)

    def interval(self, tally: Summary) -> str:
        return " to ".join(format(limit, self.style) for limit in tally[self.interval_key])

    @property
    def other(self) -> "Measure":
        return MEAN_MISSES if self == WIN_RATE else WIN_RATE


WIN_RATE = Measure("win_rate", "interval", "Win rate", ".1%")
MEAN_MISSES = Measure("mean_misses", "misses_interval", "Mean misses", ".2f")


def summary_of(results: Results, lives: int) -> Summary:
    """The figures that follow from the games, and the player's own facts.

    Its `kind` is built_in; module or function, as given to `evaluate`; or entrant, for a file.
    """
    won, misses = results.won, results.misses
    lengths = np.array([sum(map(is_letter, word)) for word in results.words])
    by_misses = np.bincount(misses[won], minlength=min(lives, len(results.alphabet)))
    return {
        **_tally(won, misses, lives),
        "accuracy": results.accuracy(),
        "by_length": {
            str(n): _tally(won[lengths == n], misses[lengths == n], lives)
            for n in np.unique(lengths)
        },
        "by_turn": accuracy_by_turn(results),
        "won_within_misses": (by_misses.cumsum() / len(won)).tolist(),
        "seconds": results.seconds,
        "unspellable": sum(bool(results.alphabet.lacks(word)) for word in results.words),
        "device": "cpu",
        "used_clues": False,
        "class_rank": None,
        **results.facts,
    }


def common_turns(summary: Summary) -> list[dict[str, Any]]:
    return [turn for turn in summary["by_turn"] if turn["games"] >= RARE_TURN * summary["games"]]


def is_entrant(summary: Summary) -> bool:
    return summary["kind"] == "entrant"


def forfeited(summary: Summary) -> int:
    return sum(summary.get("forfeits", {}).values())


def _tally(won: np.ndarray, misses: np.ndarray, lives: int) -> Summary:
    games, wins = len(won), int(won.sum())
    return {
        "games": games,
        "wins": wins,
        "win_rate": wins / games,
        "interval": wilson(wins, games),
        "mean_misses": float(misses.mean()),
        "misses_interval": t_test(misses, 0, lives)[0],
    }


def accuracy_by_turn(results: Results) -> list[dict[str, Any]]:
    """The share of each turn's guesses that hit, among the games that reached it."""
    guesses, hit = (results.letters >= 0).sum(0).tolist(), results.hits().sum(0).tolist()
    return [
        {"turn": turn + 1, "games": games, "accuracy": hit[turn] / games}
        for turn, games in enumerate(guesses)
        if games
    ]


def calibration(
    engine: Engine, results: Results, lives: int, context: torch.Tensor | None
) -> dict[str, Any] | None:
    """Whether a letter that is given a chance of 70% is in the word 70% of the time.

    It counts every unguessed letter of every board, in an even sample of the single words.
    """
    if not (rows := [row for row, word in enumerate(results.words) if is_word(word)]):
        return None
    alphabet, size = results.alphabet, min(CALIBRATION_GAMES, len(rows))
    sample = np.array(rows)[np.linspace(0, len(rows) - 1, size).astype(int)]
    secrets = torch.from_numpy(alphabet.encode([results.words[row] for row in sample]))
    games = Games.deal(secrets, len(alphabet), lives, None if context is None else context[sample])
    letters = torch.arange(len(alphabet))
    guesses = torch.from_numpy(results.letters[sample]).long()
    said, happened = [], []
    # The recorded guesses bring the boards back, so that no guess is worked out twice.
    while len(playing := (~games.over()).nonzero()[:, 0]):
        games, guesses = games.take(playing), guesses[playing]
        unguessed = ~games.board.guessed
        said.append(engine.probs(games.board)[unguessed])
        happened.append((games.secrets[..., None] == letters).any(1)[unguessed])
        games, guesses = games.step(guesses[:, 0]), guesses[:, 1:]

    probs, truths = torch.cat(said).double().numpy(), torch.cat(happened).numpy()
    places = (probs * CALIBRATION_BINS).astype(int).clip(0, CALIBRATION_BINS - 1)
    bins = [
        {"letters": int(its.sum()), "said": probs[its].mean(), "seen": truths[its].mean()}
        for its in (places == place for place in np.unique(places))
    ]
    error = sum(each["letters"] * abs(each["said"] - each["seen"]) for each in bins) / len(probs)
    return {"games": size, "expected_error": error, "bins": bins}
