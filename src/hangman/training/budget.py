"""The budget of steps or time, which sets the learning rate, the validations and the end.

Lightning's own `max_time` would stop a run wherever its schedule stood.
"""

import math
import time
from dataclasses import asdict, dataclass
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from hangman.config.train import TrainConfig, TrainerConfig
from hangman.training.optimizer import learning_rate
from hangman.training.ranks import largest


@dataclass
class Spent:
    """What a run has used up. A checkpoint keeps it."""

    seconds: float = 0.0
    boards: int = 0
    validation_seconds: float = 0.0  # of the slowest so far: the budget saves that for the last

    def progress(self, budget: TrainerConfig, step: int) -> float:
        """The share of the budget that is gone, from 0 to 1."""
        by_steps = step / budget.max_steps if budget.max_steps else 0
        allowed = (budget.max_seconds() or math.inf) - self.validation_seconds
        return min(1, max(by_steps, self.seconds / allowed)) if allowed > 0 else 1


def stop(trainer: Trainer) -> None:
    """End the run after this step, whatever its `min_steps` and `min_epochs`."""
    # They outrank `should_stop`, and Lightning has no public way to clear them.
    trainer.fit_loop.epoch_loop.min_steps, trainer.fit_loop.min_epochs = None, 0
    trainer.should_stop = True


class Budget(Callback):
    """Sets each step's learning rate, asks for the validations, and ends the run."""

    def __init__(self, config: TrainConfig) -> None:
        self.config, self.spent = config, Spent()
        self.progress = 0.0
        self.stepped = False  # whether this batch ended with an optimizer step
        self.validating = False  # whether a validation follows this batch

    def state_dict(self) -> dict[str, Any]:
        return asdict(self.spent)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.spent = Spent(**state_dict)

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        self.progress = self.spent.progress(self.config.trainer, trainer.global_step)
        self.ticked = time.monotonic()
        self.logged = (self.spent.seconds, self.spent.boards)

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        self.step = trainer.global_step
        self.rate = learning_rate(self.config.optimizer, self.step, self.progress)
        for group in trainer.optimizers[0].param_groups:
            group["lr"] = self.rate

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        self.spent.boards += self.config.simulator.games * trainer.world_size
        self.stepped, before = trainer.global_step > self.step, self.progress
        if self.stepped:
            # Every rank must take the same turns, so they share the clock of the slowest.
            now = time.monotonic()
            (self.spent.seconds,) = largest(self.spent.seconds + now - self.ticked)
            self.ticked = now
            self.progress = self.spent.progress(self.config.trainer, trainer.global_step)
            self._log(trainer, module)
        self.validating = self._validation_due(before)
        if "val_check_interval" not in self.config.trainer.extra:
            trainer.val_check_batch = 1 if self.validating else math.inf
        if self.progress >= 1:
            stop(trainer)

    def on_validation_start(self, *_: Any) -> None:
        self.validation_began = time.monotonic()

    def on_validation_end(self, trainer: Trainer, *_: Any) -> None:
        if not trainer.sanity_checking:
            seconds = time.monotonic() - self.validation_began
            (self.spent.validation_seconds,) = largest(max(seconds, self.spent.validation_seconds))

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        module.log("step", float(trainer.global_step))

    def _validation_due(self, progress_before: float) -> bool:
        checks, spent = self.config.validation.checks, self.spent
        if int(self.progress * checks) == int(progress_before * checks):
            return False
        # On a slow machine, one before the end is skipped if it would leave no time for the last.
        seconds_left = (self.config.trainer.max_seconds() or math.inf) - spent.seconds
        return self.progress >= 1 or seconds_left > 2 * spent.validation_seconds

    def _log(self, trainer: Trainer, module: LightningModule) -> None:
        (then, boards), spent = self.logged, self.spent
        if trainer.global_step % self.config.trainer.log_every_n_steps == 0:
            self.logged = (spent.seconds, spent.boards)
        figures = {
            "step": trainer.global_step,  # the loggers' axis, which would otherwise start at 0
            "train/learning_rate": self.rate,
            "train/boards_per_second": (spent.boards - boards) / max(spent.seconds - then, 1e-9),
        }
        # As tensors on the CPU: Lightning would copy plain numbers to the GPU, and wait for it.
        module.log_dict({name: torch.tensor(float(value)) for name, value in figures.items()})
