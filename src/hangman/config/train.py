"""The type and range of train's keys. The defaults, and the reasons for them, are in configs/."""

import re
from dataclasses import dataclass, field, fields
from typing import Any

from hangman import limits
from hangman.config.shared import MANY, SEEDS, Data
from hangman.errors import HangmanError, require_choice, require_range
from hangman.networks.board import Shape
from hangman.networks.outside import TARGET
from hangman.networks.speller import SpellerShape
from hangman.search.settings import Settings

PRECISIONS = ("32", "32-true", "16", "16-mixed", "bf16", "bf16-mixed")
UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def seconds(name: str, duration: str) -> float:
    """Read 600, 10m, 1h30m, 10:00, 00:10:00, or Lightning's 00:00:10:00."""
    text, number = duration.lower().replace(" ", ""), r"\d+(?:\.\d+)?"
    unit = rf"({number})(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)"
    total = 0.0
    if re.fullmatch(rf"(\d+:){{0,3}}{number}", text):
        parts = zip(reversed(text.split(":")), reversed(UNITS.values()), strict=False)
        total = sum(float(amount) * size for amount, size in parts)
    elif re.fullmatch(f"({unit})+", text):
        total = sum(float(amount) * UNITS[word[0]] for amount, word in re.findall(unit, text))
    if not total:
        raise HangmanError(f"{name} must be a time such as 600, 10m or 00:10:00, not {duration}.")
    return total


@dataclass
class TrainData(Data):
    teacher: bool | None = None


@dataclass
class SpellerConfig(SpellerShape):
    enabled: bool
    words: int

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("speller.words", self.words, 1, 2**17)

    def shape(self) -> SpellerShape:
        return SpellerShape(**{key.name: getattr(self, key.name) for key in fields(SpellerShape)})


@dataclass
class SimulatorConfig:
    games: int
    lives: int
    greed: float
    varied: float
    beam: int
    folds: int
    turns: int
    short: float

    def __post_init__(self) -> None:
        require_range("simulator.games", self.games, 1, 2**17)
        require_range("simulator.lives", self.lives, 1, limits.LIVES)
        require_range("simulator.greed", self.greed, 0, 100)
        require_range("simulator.varied", self.varied, 0, 1)
        require_range("simulator.beam", self.beam, 1, limits.BEAM)
        require_range("simulator.turns", self.turns, 1, 64)
        require_range("simulator.short", self.short, 0, 1)
        require_range("simulator.folds", self.folds, 2, 64)


@dataclass
class LossConfig:
    slots: float
    letters: float
    speller: float
    extra: dict[str, Any] = field(default_factory=dict)  # `_target_`, and the class's other keys

    def __post_init__(self) -> None:
        if self.extra.get(TARGET) is None and (unknown := self.extra.keys() - {TARGET}):
            raise HangmanError(
                f"There is no config key 'loss.{min(unknown)}' without loss.{TARGET}."
            )
        require_range("loss.slots", self.slots, 0, MANY)
        require_range("loss.letters", self.letters, 0, MANY)
        require_range("loss.speller", self.speller, 0, MANY)
        if not self.slots + self.letters:
            raise HangmanError("loss.slots and loss.letters cannot both be 0.")


@dataclass
class OptimizerConfig:
    kind: str
    lr: float
    weight_decay: float
    warmup_steps: int
    decay_share: float
    extra: dict[str, Any] = field(default_factory=dict)  # `_target_`, and the class's other keys

    def __post_init__(self) -> None:
        require_choice("optimizer.kind", self.kind, ("muon", "adamw"))
        require_range("optimizer.lr", self.lr, 0, 1e30)
        require_range("optimizer.weight_decay", self.weight_decay, 0, 10)
        require_range("optimizer.warmup_steps", self.warmup_steps, 0, MANY)
        require_range("optimizer.decay_share", self.decay_share, 0.001, 1)


@dataclass
class ValidationConfig:
    games: int | None
    checks: int

    def __post_init__(self) -> None:
        require_range("validation.games", self.games, 1, MANY)
        require_range("validation.checks", self.checks, 1, 10_000)


@dataclass
class TrainerConfig:
    accelerator: str
    devices: Any  # a count, a list of GPUs, or auto
    num_nodes: int
    precision: str | None
    max_time: str | None
    max_steps: int | None
    gradient_clip_val: float
    log_every_n_steps: int
    save_every: str
    enable_progress_bar: bool
    extra: dict[str, Any] = field(default_factory=dict)  # any other argument of Lightning's Trainer

    def __post_init__(self) -> None:
        require_choice("trainer.accelerator", self.accelerator, ("auto", "cpu", "gpu", "cuda"))
        require_choice("trainer.precision", self.precision or "32", PRECISIONS)
        require_range("trainer.num_nodes", self.num_nodes, 1, 4096)
        require_range("trainer.max_steps", self.max_steps, 1, MANY)
        require_range("trainer.gradient_clip_val", self.gradient_clip_val, 0, MANY)
        require_range("trainer.log_every_n_steps", self.log_every_n_steps, 1, MANY)
        seconds("trainer.save_every", self.save_every)
        if self.max_seconds() is None and self.max_steps is None:
            raise HangmanError("A run needs trainer.max_time or trainer.max_steps.")

    def max_seconds(self) -> float | None:
        return None if self.max_time is None else seconds("trainer.max_time", self.max_time)


@dataclass
class TrainConfig:
    seed: int
    out: str | None
    resume: str | None
    init: str | None
    trust_code: bool
    store_words: bool
    data: TrainData
    model: Shape
    speller: SpellerConfig
    simulator: SimulatorConfig
    search: dict[str, Any]  # changes to Settings
    loss: LossConfig
    optimizer: OptimizerConfig
    validation: ValidationConfig
    trainer: TrainerConfig
    logger: dict[str, Any]  # a built-in `kind` or a `_target_`, with its keys
    callbacks: dict[str, Any]  # by name, each a `_target_` with its keys

    def __post_init__(self) -> None:
        require_range("seed", self.seed, *SEEDS)
        Settings().changed(**self.search)
        if self.logger.get(TARGET) is None:
            require_choice("logger.kind", self.logger.get("kind", ""), ("tensorboard", "csv"))
        for name, callback in self.callbacks.items():
            if callback is not None and not (isinstance(callback, dict) and callback.get(TARGET)):
                raise HangmanError(f"callbacks.{name} needs a class: +callbacks.{name}.{TARGET}=")

    def has_teacher(self) -> bool:
        """A table of windows would learn the secrets by heart, so by default it gets a teacher."""
        return bool(self.model.windows if self.data.teacher is None else self.data.teacher)
