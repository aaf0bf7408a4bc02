"""Lightning's Trainer, with our callbacks and the user's."""

import difflib
import inspect
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from hangman.config.train import TrainConfig, seconds
from hangman.errors import HangmanError
from hangman.networks.outside import instantiate
from hangman.training.budget import Budget
from hangman.training.checkpoints import (
    AtomicCheckpoints,
    BestModel,
    LastCheckpoint,
    OptimizerImplementation,
)
from hangman.training.divergence import StopOnDivergence
from hangman.training.failures import Failures
from hangman.training.interrupts import Interrupts
from hangman.training.loggers import build_logger
from hangman.training.reporting import BudgetBar, Report
from hangman.training.resume import Start
from hangman.training.threads import QuickerThreadCount


class Controls:
    """The callbacks that the run itself reads, to learn how it ended."""

    def __init__(self, config: TrainConfig, folder: Path, start: Start) -> None:
        self.budget = Budget(config)
        self.interrupts = Interrupts(self.budget)
        self.best = BestModel(folder.absolute(), self.budget, start.best)
        self.failures = Failures(config, folder)


def build_trainer(
    config: TrainConfig, devices: dict[str, Any], folder: Path, start: Start
) -> tuple[Trainer, Controls]:
    """Building them writes nothing."""
    controls = Controls(config, folder, start)
    keys, folder = config.trainer, folder.absolute()
    extra = instantiate(keys.extra)
    _require_arguments(extra)
    users = _users_callbacks(config, extra.pop("callbacks", None))
    callbacks = [
        controls.budget,  # first, because the others read it
        controls.interrupts,
        StopOnDivergence(keys.log_every_n_steps),
        controls.best,
        Report(config, controls.best),
        OptimizerImplementation(),
        controls.failures,
        *users,
    ]
    # A step budget promises the same weights each time, and thread counts round differently.
    if devices["accelerator"] == "cpu" and not keys.max_steps:
        callbacks.append(QuickerThreadCount())
    bare = bool(extra.get("barebones"))  # Lightning then refuses whatever costs time
    shows_progress = keys.enable_progress_bar and not bare
    if extra.get("enable_checkpointing", not bare):
        every = seconds("trainer.save_every", keys.save_every)
        callbacks.append(LastCheckpoint(folder, controls.budget, every))
    if shows_progress and not any(isinstance(each, ProgressBar) for each in users):
        callbacks.append(BudgetBar(controls.budget))

    arguments = devices | {
        "callbacks": callbacks,
        "logger": not bare and build_logger(config.logger, folder, start.step),
        "plugins": [AtomicCheckpoints(), *_listed(extra.pop("plugins", None))],
        "default_root_dir": folder,  # under SLURM, Lightning loads any hpc_ckpt that it finds there
        "max_steps": keys.max_steps or -1,
        "max_epochs": -1,
        "check_val_every_n_epoch": None,  # there is one epoch, so callbacks act at validations
        "num_sanity_val_steps": 0,
        "gradient_clip_val": keys.gradient_clip_val,
        "log_every_n_steps": 0 if bare else keys.log_every_n_steps,
        "enable_progress_bar": shows_progress,
        "enable_model_summary": False,
    }
    try:
        return Trainer(**arguments | extra), controls
    except (MisconfigurationException, TypeError, ValueError, RuntimeError) as error:
        raise HangmanError(f"Lightning refuses the trainer's keys: {error}") from None


def _users_callbacks(config: TrainConfig, from_trainer_key: Any) -> list[Callback]:
    callbacks = [instantiate(callback) for callback in config.callbacks.values() if callback]
    callbacks += _listed(from_trainer_key)
    if odd := [callback for callback in callbacks if not isinstance(callback, Callback)]:
        raise HangmanError(f"{type(odd[0]).__name__} is not a Lightning callback.")
    return callbacks


def _require_arguments(extra: dict[str, Any]) -> None:
    known = inspect.signature(Trainer).parameters
    if unknown := extra.keys() - known.keys():
        near = difflib.get_close_matches(min(unknown), known, 1)
        advice = f"Did you mean trainer.{near[0]}?" if near else "Lightning's Trainer has none."
        raise HangmanError(f"There is no config key 'trainer.{min(unknown)}'. {advice}")
    if type(batches := extra.get("accumulate_grad_batches", 1)) is not int or batches < 1:
        raise HangmanError(f"trainer.accumulate_grad_batches must be 1 or more, not {batches}.")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
