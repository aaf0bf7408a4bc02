"""A GPU beside the CPU: do they agree, and which is quicker?"""

from collections.abc import Iterator
from copy import deepcopy

import torch

from hangman.benchmark.learning import LARGE_POOL, short_run, step_row, training_speed
from hangman.benchmark.playing import speed
from hangman.benchmark.timing import Row
from hangman.engine import Engine, build_engine
from hangman.errors import HangmanError
from hangman.game import CPU, Board, Games, rollout
from hangman.limits import USUAL_LIVES
from hangman.networks.modelfile import Model
from hangman.search.tables import Tables
from hangman.words.wordlist import WordList

GAMES = 500
# Half precision, and ties at the edge of the beam, part the two a little.
LEAST_AGREEMENT = 0.97
MOST_DRIFT = 0.005


def check(on_cpu: Engine, on_device: Engine, games: Games, device: torch.device) -> str:
    """Follow the CPU's games, and ask the device about every board of them."""
    same, drifts = [], []

    def guess(board: Board) -> torch.Tensor:
        guesses = on_cpu(board)
        same.append(on_device(board) == guesses)
        drifts.append((on_device.chances(board) - on_cpu.chances(board)).abs())
        return guesses

    rollout(guess, games)
    agreement, drift = torch.cat(same).float().mean(), torch.cat(drifts).mean()
    finding = (
        f"{device.type} and the CPU chose the same letter on {agreement:.1%} of boards, "
        f"and their chances differ by {drift:.4f} on average."
    )
    if not (agreement >= LEAST_AGREEMENT and drift <= MOST_DRIFT):
        raise HangmanError(f"The devices disagree: {finding}")
    return finding


def compare_play(
    known: WordList, secrets: list[str], model: Model, device: torch.device
) -> tuple[Row, str]:
    tables = Tables(known, model.alphabet)
    on_cpu, on_device = (
        build_engine(tables, model.settings, deepcopy(model), unseen=True, device=where)
        for where in (CPU, device)
    )
    codes = torch.from_numpy(model.alphabet.encode(secrets[:GAMES]))
    finding = check(on_cpu, on_device, Games.deal(codes, len(model.alphabet), USUAL_LIVES), device)
    here, there = (speed(policy, secrets, model.alphabet)[0] for policy in (on_cpu, on_device))
    return Row.of(f"neural on {device.type}", there, "games/s", here, "CPU"), finding


def training_rows(words: WordList, path: str | None, steps: int) -> Iterator[Row]:
    on_gpu = ["trainer.accelerator=gpu", f"simulator.games={LARGE_POOL}"]
    yield step_row(
        short_run(path, steps, "model=plain", *on_gpu), words, steps, torch.device("cuda")
    )
    for name in ("bilstm", "plain"):
        there, here = (
            training_speed(short_run(path, steps, f"model={name}", *where))
            for where in (on_gpu, ["trainer.accelerator=cpu"])
        )
        yield Row.of(f"{name} training on cuda", there, "boards/s", here, "CPU")
