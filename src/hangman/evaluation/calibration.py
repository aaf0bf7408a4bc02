"""Checks whether a letter that is given a chance of 70% is in the word 70% of the time."""

from typing import Any

import numpy as np
import torch

from hangman.engine import Engine
from hangman.game import Games, Results

GAMES = 1000
BINS = 10


def calibration(
    engine: Engine, results: Results, rows: list[int], lives: int, clues: torch.Tensor | None
) -> dict[str, Any]:
    """Over every unguessed letter of every board, in an even sample of the games in `rows`."""
    alphabet = results.alphabet
    sample = np.array(rows)[np.linspace(0, len(rows) - 1, min(GAMES, len(rows))).astype(int)]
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
    places = (chances * BINS).astype(int).clip(0, BINS - 1)
    bins = [
        {
            "letters": int(inside.sum()),
            "said": chances[inside].mean(),
            "seen": truths[inside].mean(),
        }
        for inside in (places == place for place in np.unique(places))
    ]
    error = sum(each["letters"] * abs(each["said"] - each["seen"]) for each in bins) / len(chances)
    return {"games": len(sample), "expected_error": error, "bins": bins}
