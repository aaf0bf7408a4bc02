"""The metrics of one guesser's games, which form its entry in report.json."""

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
RARE_TURN = 0.05  # A turn that fewer than this share of games reach is too noisy to show.


@dataclass(frozen=True)
class Measure:
    """A metric and its formatting. A report ranks and compares all guessers by one of them."""

    key: str  # the metric's name in the config and in a summary
    interval_key: str
    title: str
    style: str  # the format spec of a value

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
    """Return the metrics computed from the games, merged with the player's own `facts`.

    Its `kind` is built_in; module or function, as given to `evaluate`; or entrant, for a file.
    """
    won, misses = results.won, results.misses
    lengths = np.array([sum(map(is_letter, word)) for word in results.words])
    by_misses = np.bincount(misses[won], minlength=min(lives, len(results.alphabet)))
    return {
        **_scores(won, misses, lives),
        "accuracy": results.accuracy(),
        "by_length": {
            str(n): _scores(won[lengths == n], misses[lengths == n], lives)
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


def _scores(won: np.ndarray, misses: np.ndarray, lives: int) -> Summary:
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
    """Return each turn's hit rate, over the games that reached that turn."""
    guesses, hit = (results.letters >= 0).sum(0).tolist(), results.hits().sum(0).tolist()
    return [
        {"turn": turn + 1, "games": games, "accuracy": hit[turn] / games}
        for turn, games in enumerate(guesses)
        if games
    ]


def calibration(
    engine: Engine, results: Results, lives: int, context: torch.Tensor | None
) -> dict[str, Any] | None:
    """Return the reliability bins and expected calibration error of the letter probabilities.

    It counts every unguessed letter of every board, in an evenly spaced sample of the single-word
    secrets. A bin's `said` is its mean predicted probability, and `seen` its observed hit rate.
    """
    if not (rows := [row for row, word in enumerate(results.words) if is_word(word)]):
        return None
    alphabet, size = results.alphabet, min(CALIBRATION_GAMES, len(rows))
    sample = np.array(rows)[np.linspace(0, len(rows) - 1, size).astype(int)]
    secrets = torch.from_numpy(alphabet.encode([results.words[row] for row in sample]))
    games = Games.deal(secrets, len(alphabet), lives, None if context is None else context[sample])
    letters = torch.arange(len(alphabet))
    guesses = torch.from_numpy(results.letters[sample]).long()
    predicted, observed = [], []
    # Replay the recorded guesses to rebuild the boards, instead of choosing each guess again.
    while len(playing := (~games.over()).nonzero()[:, 0]):
        games, guesses = games.take(playing), guesses[playing]
        unguessed = ~games.board.guessed
        predicted.append(engine.probs(games.board)[unguessed])
        observed.append((games.secrets[..., None] == letters).any(1)[unguessed])
        games, guesses = games.step(guesses[:, 0]), guesses[:, 1:]

    probs, labels = torch.cat(predicted).double().numpy(), torch.cat(observed).numpy()
    bin_of = (probs * CALIBRATION_BINS).astype(int).clip(0, CALIBRATION_BINS - 1)
    bins = [
        {"letters": int(in_bin.sum()), "said": probs[in_bin].mean(), "seen": labels[in_bin].mean()}
        for in_bin in (bin_of == index for index in np.unique(bin_of))
    ]
    error = sum(each["letters"] * abs(each["said"] - each["seen"]) for each in bins) / len(probs)
    return {"games": size, "expected_error": error, "bins": bins}
