"""Distillation (`data.teacher=MODEL`): loading the teacher, and estimating a CPU run's time."""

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
from hangman.simulator.bank import DEFAULT_BANK_SIZE
from hangman.simulator.inventor import Inventor, require_teacher
from hangman.simulator.stream import Simulator
from hangman.training.config import AUTO, TrainConfig
from hangman.words.wordlist import WordList

TRIAL_WORDS, TRIAL_BOARDS = 4096, 128  # the sample sizes that `time_on_cpu` times
UNITS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


@dataclass(frozen=True)
class Teacher:
    """The model to distil, with the name or path that it was loaded from."""

    name: str
    model: ModelFile
    facts: dict[str, Any]  # the teacher's name, hashes and ancestry, for the student's model file

    @classmethod
    def load(cls, name: str, trust_code: bool) -> "Teacher":
        model = load_model(name, trust_code)
        return cls(name, model, ancestry(name, model))

    def is_recorded_as(self, facts: dict[str, Any]) -> bool:
        """Return whether `facts`, from a saved run, describe this teacher.

        Files are compared by hash. Shipped models are compared by name, since a new release may
        replace their weights.
        """
        key = "name" if {self.name, facts["name"]} <= shipped.MODELS.keys() else "sha256"
        return self.facts[key] == facts[key]


def named_teacher(config: TrainConfig) -> Teacher | None:
    """Load the model that `data.teacher` names. Return None if it names none, or is `auto`."""
    name = config.data.teacher
    return Teacher.load(name, config.trust_code) if config.distils() and name != AUTO else None


def teacher_of(config: TrainConfig, words: WordList, named: Teacher | None) -> Teacher:
    """Return `named`, or else the shipped model trained on `words`, after checking it can teach."""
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
    """Return a message that estimates how long distillation would take on this CPU.

    It times a small sample of both phases, generating the word bank and training, and extrapolates.
    """
    simulator = Simulator(words, TRIAL_BOARDS, short=config.simulator.short)
    inventor = Inventor(teacher.model, simulator.words, words.alphabet, CPU)
    bank = config.simulator.bank or DEFAULT_BANK_SIZE["cpu"]
    draws = min(TRIAL_WORDS, bank)
    inventing = bank / draws * _time_call(partial(inventor.invent, draws, 0, torch.Generator()))

    batch = simulator.dealer.batch()
    with torch.random.fork_rng(devices=[]):
        network = build_network(
            simulator.alphabet, replace(config.model, evidence=False, windows=0)
        )
        step = _time_call(lambda: batch.loss(network(*batch[:3])).backward())
    step *= (config.simulator.games or 0) / TRIAL_BOARDS
    step *= config.trainer.extra.get("accumulate_grad_batches", 1)
    training = min(
        step * ((config.trainer.max_steps or math.inf) - steps_done),
        config.trainer.max_seconds() or math.inf,
    )
    return (
        f"On this CPU, inventing would take about {_format_duration(inventing)}, and training "
        f"about {_format_duration(training)}, for {math.ceil(training / step):,} steps. "
        "Distilling is meant for a GPU; experiment=release_plain is the best recipe for a CPU."
    )


def _time_call(work: Callable[[], object]) -> float:
    work()  # warm up: the first call loads code and allocates memory
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _format_duration(seconds: float) -> str:
    unit = next((unit for unit, size in UNITS.items() if seconds >= 2 * size), "seconds")
    return f"{max(2, round(seconds / UNITS[unit])):,} {unit}"
