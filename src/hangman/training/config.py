"""The schema of the training config: each key's type and valid range.

The defaults, and the reasons for them, are in configs/.
"""

import re
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from hangman.models.config import NetworkConfig
from hangman.models.plugins import TARGET
from hangman.models.speller import SpellerConfig
from hangman.ngram.tables import SearchConfig
from hangman.runtime.compose import typed
from hangman.runtime.errors import HangmanError, require_choice, require_range
from hangman.runtime.limits import MANY, SEEDS
from hangman.simulator.options import SimulatorConfig
from hangman.words.wordlist import Data

AUTO = "auto"  # data.teacher=auto selects the shipped model that was trained on the word list
BOOLEANS = dict.fromkeys(["true", "yes", "on", "1"], True) | dict.fromkeys(
    ["false", "no", "off", "0"], False
)
# The defaults of (simulator.games, speller.words), by device. On a GPU, kernel launches dominate
# the step time, so a larger batch is nearly free.
DEFAULT_BATCH_SIZES = {"cpu": (192, 256), "cuda": (512, 1024)}
PRECISIONS = ("32", "32-true", "16-mixed", "bf16-mixed")
UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
# Arguments of Lightning's Trainer that have no effect, because a run is a single endless epoch.
# Each maps to the advice in its error message.
IGNORED_TRAINER_KEYS = {
    **dict.fromkeys(
        ["max_epochs", "min_epochs", "limit_train_batches"],
        "Set trainer.max_steps or trainer.max_time.",
    ),
    **dict.fromkeys(
        ["overfit_batches", "reload_dataloaders_every_n_epochs", "use_distributed_sampler"],
        "The simulator deals new games for every batch and rank.",
    ),
    **dict.fromkeys(
        ["limit_test_batches", "limit_predict_batches"], "evaluate.py plays the test words."
    ),
    "check_val_every_n_epoch": "Set validation.checks.",
    "fast_dev_run": "Use experiment=smoke.",
}
# Keys that a saved config resets to these values: a run's folder may be moved, and it must not be
# able to set trust_code for itself.
UNSAVED: dict[str, Any] = {"out": None, "resume": None, "trust_code": False}


def seconds(name: str, duration: str) -> float:
    """Parse a duration such as 600, 10m, 1h30m, 00:10:00 or Lightning's 00:00:10:00 into seconds.

    `name` is the config key, for the error message.
    """
    number, total = r"\d+(?:\.\d+)?", 0.0
    if re.fullmatch(rf"(\d+:){{0,3}}{number}", duration):
        parts = zip(reversed(duration.split(":")), reversed(UNITS.values()), strict=False)
        total = sum(float(amount) * size for amount, size in parts)
    elif re.fullmatch(f"({number}[dhms])+", duration):
        total = sum(float(n) * UNITS[unit] for n, unit in re.findall(f"({number})(.)", duration))
    if not total:
        raise HangmanError(f"{name} must be a time such as 600, 10m or 00:10:00, not {duration}.")
    return total


@dataclass
class TrainData(Data):
    """The `data.*` keys: the word list, and the source of the training targets."""

    teacher: Any = None  # true, false, null, auto, or a model's name or path

    def __post_init__(self) -> None:
        if not isinstance(self.teacher, str | int | None):
            raise HangmanError(
                f"data.teacher must be true, false or one model, not {self.teacher}."
            )
        if self.teacher is not None:
            self.teacher = BOOLEANS.get(str(self.teacher).lower(), str(self.teacher))


@dataclass
class SpellerTraining(SpellerConfig):
    """The `speller.*` keys: the speller's architecture, and how it is trained."""

    enabled: bool
    words: int | None  # the batch size; None until the device is known
    epochs: float | None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("speller.epochs", self.epochs, 0.001, MANY)
        require_range("speller.words", self.words, 1, 2**17)

    def network(self) -> SpellerConfig:
        """Return only the architecture's keys, which the model file stores."""
        return SpellerConfig(**{key.name: getattr(self, key.name) for key in fields(SpellerConfig)})


@dataclass
class LossConfig:
    slots: float
    letters: float
    speller: float
    extra: dict[str, Any] = field(default_factory=dict)  # `_target_`, and its class's arguments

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
    lr: float
    weight_decay: float
    warmup_steps: int
    decay_share: float
    table_rate: float
    extra: dict[str, Any] = field(default_factory=dict)  # `_target_`, and its class's arguments

    def __post_init__(self) -> None:
        if not self.extra.get(TARGET):
            raise HangmanError(f"The optimizer needs a class: optimizer.{TARGET}=")
        require_range("optimizer.lr", self.lr, 0, 1e30)
        require_range("optimizer.weight_decay", self.weight_decay, 0, 10)
        require_range("optimizer.warmup_steps", self.warmup_steps, 0, MANY)
        require_range("optimizer.table_rate", self.table_rate, 0, MANY)
        require_range("optimizer.decay_share", self.decay_share, 0.001, 1)


@dataclass
class ValidationConfig:
    games: int | None
    checks: int

    def __post_init__(self) -> None:
        require_range("validation.games", self.games, 1, MANY)
        require_range("validation.checks", self.checks, 1, 10_000)


def ignored_trainer_keys(keys: dict[str, Any]) -> dict[str, str]:
    """Return the Trainer arguments in `keys` that would have no effect, each with advice."""
    ignored = {
        key: advice for key, advice in IGNORED_TRAINER_KEYS.items() if keys.get(key) is not None
    }
    if keys.get("limit_val_batches") not in (None, 0, 1):
        ignored["limit_val_batches"] = "Set validation.games; only 0 works, for no validation."
    if type(keys.get("val_check_interval", 1)) is not int:
        ignored["val_check_interval"] = "Give a whole number of batches, or set validation.checks."
    return ignored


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
        if type(batches := self.extra.get("accumulate_grad_batches", 1)) is not int or batches < 1:
            raise HangmanError(f"trainer.accumulate_grad_batches must be 1 or more, not {batches}.")
        for key, advice in ignored_trainer_keys(self.extra).items():
            raise HangmanError(
                f"trainer.{key} has no effect on a run's one endless epoch. {advice}"
            )
        seconds("trainer.save_every", self.save_every)
        if self.max_seconds() is None and self.max_steps is None:
            raise HangmanError("A run needs trainer.max_time or trainer.max_steps.")

    def max_seconds(self) -> float | None:
        return None if self.max_time is None else seconds("trainer.max_time", self.max_time)


# Config sections that accept user-defined keys. Their dataclasses collect those keys in `extra`.
OPEN_SECTIONS = {
    "model": NetworkConfig,
    "trainer": TrainerConfig,
    "optimizer": OptimizerConfig,
    "loss": LossConfig,
}


@dataclass
class TrainConfig:
    """The whole validated config of a training run. configs/train.yaml explains each key."""

    seed: int
    out: str | None
    resume: str | None
    init: str | None
    trust_code: bool
    store_words: bool | None
    data: TrainData
    model: NetworkConfig
    speller: SpellerTraining
    simulator: SimulatorConfig
    search: dict[str, Any]  # overrides of SearchConfig's defaults
    loss: LossConfig
    optimizer: OptimizerConfig
    validation: ValidationConfig
    trainer: TrainerConfig
    logger: dict[str, Any]  # a `_target_` with its arguments, or empty
    callbacks: dict[str, Any]  # by name, each a `_target_` with its arguments

    def __post_init__(self) -> None:
        require_range("seed", self.seed, *SEEDS)
        SearchConfig().changed(**self.search)
        if self.init is not None and self.resume is not None:
            raise HangmanError("init= starts a new run, and resume= continues one: give only one.")
        for name, callback in self.callbacks.items():
            if callback is not None and not (isinstance(callback, dict) and callback.get(TARGET)):
                raise HangmanError(f"callbacks.{name} needs a class: +callbacks.{name}.{TARGET}=")

    @classmethod
    def of(cls, values: dict[str, Any]) -> "TrainConfig":
        """Validate a nested dict laid out as the YAML is, moving user-defined keys to `extra`."""
        tree: dict[str, Any] = {"logger": {}, "callbacks": {}} | values
        for section, schema in OPEN_SECTIONS.items():
            if isinstance(keys := tree.get(section), dict):
                declared = {each.name for each in fields(schema)} - {"extra"}
                extra = {key: value for key, value in keys.items() if key not in declared}
                tree[section] = {key: keys[key] for key in declared & keys.keys()} | {
                    "extra": extra
                }
        return typed(cls, tree)

    def tree(self) -> dict[str, Any]:
        """Return the config as a nested dict laid out as the YAML is. This inverts `of`."""
        tree = asdict(self)
        for section in OPEN_SECTIONS:
            tree[section] |= tree[section].pop("extra")
        return tree

    def size_batches(self, device: str) -> None:
        """Set each batch size that is null to the default for `device`, "cpu" or "cuda"."""
        games, words = DEFAULT_BATCH_SIZES[device]
        self.simulator.games = self.simulator.games or games
        self.speller.words = self.speller.words or words

    def has_speller(self) -> bool:
        """Return whether the run trains a speller, which needs the search's spellings."""
        return self.speller.enabled and self.model.evidence

    def distils(self) -> bool:
        """Return whether the run distils a teacher model."""
        return isinstance(self.data.teacher, str)

    def list_teaches(self) -> bool:
        """Return whether the targets are probabilities from the word list and the search.

        That is the default for a network with a window embedding table, which would memorize the
        training words if the targets were the secrets' own letters.
        """
        return bool(self.model.windows) if self.data.teacher is None else self.data.teacher is True
