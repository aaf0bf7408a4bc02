"""Whether a letter that is given a chance of 70% is in the word 70% of the time."""

from typing import Any

import numpy as np
import torch

from hangman.game import Games
from hangman.policies.bayes import Bayes
from hangman.referee import Results

GAMES = 1000
BINS = 10


def calibration(
    policy: Bayes, results: Results, lives: int, device: torch.device
) -> dict[str, Any]:
    """Over every unguessed letter of every board, in an even sample of the games played."""
    rows = np.linspace(0, len(results.words) - 1, min(GAMES, len(results.words))).astype(int)
    secrets = torch.from_numpy(results.alphabet.encode([results.words[row] for row in rows]))
    moves = torch.from_numpy(results.letters[rows]).long()
    games = Games.deal(secrets, len(results.alphabet), lives)
    said, happened = [], []
    while len(playing := (~games.over()).nonzero()[:, 0]):
        games, moves = games.take(playing), moves[playing]
        present = (games.secrets[..., None] == torch.arange(len(results.alphabet))).any(1)
        said.append(policy.chances(games.board.to(device)).cpu()[~games.board.guessed])
        happened.append(present[~games.board.guessed])
        games, moves = games.step(moves[:, 0]), moves[:, 1:]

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
    return {"games": len(rows), "expected_error": error, "bins": bins}
