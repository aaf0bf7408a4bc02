"""What `data.teacher=MODEL` adds to a run: finding that model, and timing it on a CPU."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from hangman.game import CPU
from hangman.models.config import build_network
from hangman.models.modelfile import ModelFile, ancestry, load_model
from hangman.runtime import shipped
from hangman.runtime.console import shell_command
from hangman.runtime.errors import HangmanError
from hangman.simulator.bank import USUAL_BANK
from hangman.simulator.inventor import Inventor, require_teacher
from hangman.simulator.stream import Simulator
from hangman.training.config import AUTO, TrainConfig
from hangman.words.wordlist import WordList

TRIAL_WORDS, TRIAL_BOARDS = 4096, 128  # that are timed for the estimate
UNITS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


@dataclass(frozen=True)
class Teacher:
    name: str
    model: ModelFile
    facts: dict[str, Any]  # for the student's header

    @classmethod
    def load(cls, name: str, trust_code: bool) -> "Teacher":
        model = load_model(name, trust_code)
        return cls(name, model, ancestry(name, model))

    def is_recorded_as(self, facts: dict[str, Any]) -> bool:
        """A shipped model is known by its name, since a release may replace it."""
        key = "name" if {self.name, facts["name"]} <= shipped.MODELS.keys() else "sha256"
        return self.facts[key] == facts[key]


def named_teacher(config: TrainConfig) -> Teacher | None:
    name = config.data.teacher
    return Teacher.load(name, config.trust_code) if config.distils() and name != AUTO else None


def teacher_of(config: TrainConfig, words: WordList, named: Teacher | None) -> Teacher:
    """The teacher that was named, or else the list's shipped model."""
    if not named and words.digest not in shipped.MODEL_OF_LIST:
        command = shell_command("train", *config.data.arguments(), "out=teacher")
        raise HangmanError(
            "No shipped model has learnt this list, so there is no teacher to distil. Train one, "
            f"and then add data.teacher=teacher:\n  {command}"
        )
    teacher = named or Teacher.load(shipped.MODEL_OF_LIST[words.digest], trust_code=False)
    require_teacher(teacher.model, teacher.name, words.alphabet)
    return teacher


def time_on_cpu(config: TrainConfig, teacher: Teacher, words: WordList, steps_done: int) -> str:
    """How long the run would take, by timing a little of each of its two jobs."""
    simulator = Simulator(words, TRIAL_BOARDS, short=config.simulator.short)
    inventor = Inventor(teacher.model, simulator.words, words.alphabet, CPU)
    bank = config.simulator.bank or USUAL_BANK["cpu"]
    draws = min(TRIAL_WORDS, bank)
    inventing = bank / draws * _seconds(partial(inventor.invent, draws, 0, torch.Generator()))

    batch = simulator.dealer.batch()
    with torch.random.fork_rng(devices=[]):
        network = build_network(
            simulator.alphabet, replace(config.model, evidence=False, windows=0)
        )
        step = _seconds(lambda: batch.loss(network(*batch[:3])).backward())
    step *= (config.simulator.games or 0) / TRIAL_BOARDS
    step *= config.trainer.extra.get("accumulate_grad_batches", 1)
    training = min(
        step * ((config.trainer.max_steps or math.inf) - steps_done),
        config.trainer.max_seconds() or math.inf,
    )
    return (
        f"On this CPU, inventing would take about {_duration(inventing)}, and training about "
        f"{_duration(training)}, for {math.ceil(training / step):,} steps. Distilling is meant for "
        "a GPU; experiment=release_plain is the best recipe for a CPU."
    )


def _seconds(work: Callable[[], object]) -> float:
    work()  # the first call loads and allocates
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _duration(seconds: float) -> str:
    unit = next((unit for unit, size in UNITS.items() if seconds >= 2 * size), "seconds")
    return f"{max(2, round(seconds / UNITS[unit])):,} {unit}"
