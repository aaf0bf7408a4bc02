"""Boards a second: of the simulator, and of a whole training step."""

import tempfile
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import torch

from hangman.baselines.counting import letter_counts
from hangman.benchmark.strings import string_batches
from hangman.benchmark.timing import Row, per_second
from hangman.config.compose import train_config
from hangman.config.train import TrainConfig
from hangman.game import CPU
from hangman.training.learner import Learner
from hangman.training.run import train
from hangman.training.simulator import Simulator
from hangman.training.targets import Target
from hangman.words.wordlist import WordList

LARGE_POOL = 4096  # live games, as suits a GPU


def short_run(path: str | None, steps: int, *overrides: str) -> TrainConfig:
    quiet = ["validation.games=1", "validation.checks=1", "store_words=false"]
    quiet.append("trainer.enable_progress_bar=false")
    data = [f"data.path={path}"] if path else []
    return train_config([*quiet, *data, f"trainer.max_steps={steps}", *overrides])


def training_speed(config: TrainConfig) -> float:
    """Of a real run, with Lightning, the dashboard and the saving."""
    with tempfile.TemporaryDirectory() as folder:
        spent = train(replace(config, out=folder)).spent
    return spent.boards / spent.seconds


def rows(words: WordList, path: str | None, steps: int) -> Iterator[Row]:
    config = short_run(path, steps, "model=plain", "trainer.accelerator=cpu")
    learner, boards = Learner(config, words), steps * config.simulator.games
    for pool in (config.simulator.games, LARGE_POOL):
        yield _simulator_row(learner, pool, 1 + boards // pool)
    yield step_row(config, words, steps, CPU)


def step_row(config: TrainConfig, words: WordList, steps: int, device: torch.device) -> Row:
    """A `plain` run, beside the same network learning one fixed batch over and over."""
    learner = Learner(config, words).to(device)
    simulator = Simulator(learner.known, learner.alphabet, config.simulator, device)
    optimizer, games = learner.configure_optimizers(), simulator.pool.games
    target = Target.of_secrets(games, simulator.layout)

    def bare() -> None:
        for _ in range(steps):
            optimizer.zero_grad()
            with torch.autocast(device.type, enabled=device.type == "cuda"):
                prediction = learner.network(games.board, simulator.layout)
            loss = learner.loss(prediction, target)["loss"]
            loss.backward()
            torch.nn.utils.clip_grad_norm_(learner.parameters(), config.trainer.gradient_clip_val)
            optimizer.step()
        loss.item()  # waits for a GPU

    yardstick = per_second(steps * config.simulator.games, bare)
    what = f"plain training step on {device.type}"
    return Row.of(what, training_speed(config), "boards/s", yardstick, "bare network")


def _simulator_row(learner: Learner, pool: int, steps: int) -> Row:
    """Both simulators draw one guess a step, by letter frequency."""
    words, alphabet = learner.known, learner.alphabet
    config = replace(learner.config.simulator, games=pool, turns=1)
    counts = letter_counts(words, alphabet).sum(0) + 1
    chances = (counts / counts.sum()).float()
    logits = (chances ** (1 / config.greed)).logit().repeat(pool, 1)
    simulator = Simulator(words, alphabet, config, CPU)
    strings = string_batches(words.words, alphabet.letters, chances.tolist(), pool)

    def simulate() -> None:
        for _ in range(steps):
            simulator.advance(logits)

    by_tensors = per_second(steps * pool, simulate)
    by_strings = per_second(steps * pool, lambda: deque(islice(strings, steps), 0))
    return Row.of(f"simulator, {pool:,} games", by_tensors, "boards/s", by_strings, "string loop")
