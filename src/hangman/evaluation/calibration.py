"""Whether a letter that is given a chance of 70% is in the word 70% of the time."""

from typing import Any

import numpy as np
import torch

from hangman.engine import Engine
from hangman.evaluation.entrants import Entrant
from hangman.game import Games, rollout

GAMES = 1000
BINS = 10


def calibration(entrant: Entrant, engine: Engine, words: list[str], lives: int) -> dict[str, Any]:
    """Over every unguessed letter of every board, in an even sample of the games played."""
    alphabet, device = entrant.alphabet, entrant.device
    rows = np.linspace(0, len(words) - 1, min(GAMES, len(words))).astype(int)
    secrets = torch.from_numpy(alphabet.encode([words[row] for row in rows]))
    letters = torch.arange(len(alphabet), device=device)
    said, happened = [], []

    def watch(games: Games) -> None:
        unguessed = ~games.board.guessed
        said.append(engine.chances(games.board)[unguessed].cpu())
        happened.append((games.secrets[..., None] == letters).any(1)[unguessed].cpu())

    rollout(entrant.policy, Games.deal(secrets.to(device), len(letters), lives), watch)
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
