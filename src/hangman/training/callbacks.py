"""The callbacks of every run: its budget, its two files, and the ways in which it may end early."""

import io
import logging
import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import median
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, Timer
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities.exceptions import SIGTERMException

from hangman.models.modelfile import BEST, LAST
from hangman.runtime.errors import HangmanError
from hangman.runtime.files import write_atomically
from hangman.training.cluster import all_reduce_max, requeue_signals
from hangman.training.config import TrainConfig
from hangman.training.optimizer import learning_rate
from hangman.training.validation import MEASURE

log = logging.getLogger(__name__)

LEAST_STEPS = 1000  # that `speller.epochs` leaves a run: the BiLSTM needs them on any list
# The gradient scaler drops a gradient that is not finite, so the weights alone do not tell.
MOST_BAD_BATCHES = 5  # in a row
LEAST_SCALE = 2.0**-14  # 30 more halvings than doublings: no step is being taken
TRIAL_BATCHES = 8
BATCHES_BETWEEN_TRIALS = 100


class Budget(Timer):
    """Sets each step's learning rate, asks for the validations, and ends the run.

    The timer's own `duration` would stop a run wherever its schedule stood, and its
    `val_check_interval` in seconds would part the ranks, since each reads its own clock.
    """

    def __init__(self, config: TrainConfig, words: int | None, batches_a_step: int) -> None:
        """`words` is the size of the speller's list, and `batches_a_step` counts every rank's."""
        super().__init__()
        self.config, self.boards, self.seconds, self.progress = config, 0, 0.0, 0.0
        self.max_steps: float = config.trainer.max_steps or math.inf
        if words and config.speller.epochs and not config.trainer.max_steps:
            steps = config.speller.epochs * words / ((config.speller.words or 1) * batches_a_step)
            self.max_steps = max(LEAST_STEPS, math.ceil(steps))
        self.validates = config.trainer.extra.get("limit_val_batches") != 0
        self.stepped = False  # whether this batch ended with an optimizer step
        self.validating = False  # whether a validation follows this batch

    def share_spent(self, step: int) -> float:
        by_time = self.seconds / (self.config.trainer.max_seconds() or math.inf)
        return min(1, max(step / self.max_steps, by_time))

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.seconds, "boards": self.boards}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.seconds, self.boards = state_dict["seconds"], state_dict["boards"]
        super().load_state_dict({"time_elapsed": {"train": self.seconds}})

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        super().on_train_start(trainer, module)
        self.progress = self.share_spent(trainer.global_step)
        self.logged = (self.seconds, self.boards)
        self.val_batches = trainer.limit_val_batches
        self._allow_validation(trainer, False)

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        self.step = trainer.global_step
        self.rate = learning_rate(self.config.optimizer, self.step, self.progress)
        for group in trainer.optimizers[0].param_groups:
            group["lr"] = self.rate

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self.boards += (self.config.simulator.games or 0) * trainer.world_size
        self.stepped, before = trainer.global_step > self.step, self.progress
        if self.stepped:
            (self.seconds,) = all_reduce_max(
                self.time_elapsed()
            )  # every rank must take the same turns
            self.progress = self.share_spent(trainer.global_step)
            self._log(trainer, trainer.lightning_module)
        trainer.should_stop |= self.progress >= 1
        checks = self.config.validation.checks
        self.validating = trainer.should_stop or int(self.progress * checks) > int(before * checks)
        self._allow_validation(trainer, self.validating)

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        module.log("step", float(trainer.global_step))

    def _allow_validation(self, trainer: Trainer, now: bool) -> None:
        """The trainer offers one after every batch, unless its user has set an interval."""
        if "val_check_interval" not in self.config.trainer.extra:
            trainer.limit_val_batches = self.val_batches if now else 0

    def _log(self, trainer: Trainer, module: LightningModule) -> None:
        then, boards = self.logged
        if trainer.global_step % self.config.trainer.log_every_n_steps == 0:
            self.logged = (self.seconds, self.boards)
        figures = {
            "step": trainer.global_step,  # the loggers' axis, which would otherwise start at 0
            "train/learning_rate": self.rate,
            "train/boards_per_second": (self.boards - boards) / max(self.seconds - then, 1e-9),
        }
        # As tensors on the CPU: Lightning would copy plain numbers to the GPU, and wait for it.
        module.log_dict({name: torch.tensor(float(value)) for name, value in figures.items()})


class BestModel(Callback):
    """Keeps the model with the lowest `val/loss`. The win rate is too noisy to choose by."""

    def __init__(self, folder: Path, budget: Budget, record: dict[str, Any]) -> None:
        self.path, self.budget = folder / BEST, budget
        self.record = record  # of the model in the folder, which may be ahead of `last.ckpt`

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        """Fine-tuning may only do harm, so the weights that it starts from are a candidate."""
        if module.origin and not trainer.global_step and self.budget.validates:
            module.validate()
            log.info("The starting weights have the loss %.4f.", module.scores.metrics["val/loss"])
            self._save(trainer, module)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        is_comparable = self.record.get("validation_measure") == MEASURE
        lowest = self.record["validation_loss"] if is_comparable else math.inf
        if not trainer.sanity_checking and module.scores.metrics["val/loss"] <= lowest:
            self._save(trainer, module)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        module.is_ending = True  # so that the last save refits the blend
        if self.budget.progress >= 1 and "validation_win_rate" not in self.record:
            module.refit_blend()
            self._save(trainer, module)  # validation is turned off

    def _save(self, trainer: Trainer, module: Any) -> None:
        model = module.model_file(boards=self.budget.boards, seconds=round(self.budget.seconds, 3))
        if trainer.is_global_zero:
            write_atomically(self.path, model.to_bytes(bool(module.config.store_words)))
        self.record = model.record


class LastCheckpoint(ModelCheckpoint):
    """Lightning's timed checkpoint, at the moments from which a run resumes exactly."""

    def __init__(self, folder: Path, budget: Budget, every_seconds: float) -> None:
        every = timedelta(seconds=every_seconds)
        super().__init__(
            folder, Path(LAST).stem, train_time_interval=every, enable_version_counter=False
        )
        self.path, self.budget = folder / LAST, budget

    def on_train_batch_end(self, trainer: Trainer, *arguments: Any) -> None:
        # Not within a step, nor just before a validation, which a resumed run would skip.
        if self.budget.stepped and not self.budget.validating:
            if trainer.global_step == 1:  # so that a best model never stands alone
                trainer.save_checkpoint(self.path, weights_only=False)
            super().on_train_batch_end(trainer, *arguments)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)

    def state_dict(self) -> dict[str, Any]:
        return {}  # Lightning's holds the folder's path, and a run may move or be passed on


class AtomicCheckpoints(TorchCheckpointIO):
    """Writes a checkpoint whole or not at all.

    Lightning's own moves it across file systems, and hides a PermissionError.
    """

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()  # torch.save would turn a full disk into an obscure error
        torch.save(checkpoint, content)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(Path(path), content.getvalue())


class Interrupts(Callback):
    """Ctrl-C, SIGTERM and SLURM's warning stop every rank at the end of the same step.

    Lightning's own handlers save nothing, or save in the middle of a step.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.heard = 0  # by this rank
        self.signal = 0  # what stopped the run early
        self.preparing = True  # inventing a bank may take hours, and leaves nothing to save

    @contextmanager
    def listening(self) -> Iterator[None]:
        handlers = self._listen()
        try:
            yield
        except SIGTERMException:
            self.signal = self.heard
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def on_train_start(self, *_: Any) -> None:
        self.preparing = False
        self._listen()  # again, because Lightning has put its own handler in front

    def on_exception(self, trainer: Trainer, *_: Any) -> None:
        if self.preparing and self.heard and trainer.strategy.launcher:
            trainer.strategy.launcher.kill(self.heard)  # the ranks that this one has started

    def on_train_batch_start(self, *_: Any) -> None:
        if self.signal:  # `trainer.min_steps` outranks `should_stop`
            raise SIGTERMException

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if self.budget.stepped and self.budget.progress < 1:
            self.signal = int(all_reduce_max(self.heard)[0])
            trainer.should_stop |= bool(self.signal)

    def _listen(self) -> dict[int, Any]:
        numbers = signal.SIGINT, signal.SIGTERM, *requeue_signals()
        return {number: signal.signal(number, self._hear) for number in numbers}

    def _hear(self, number: int, _: Any) -> None:
        is_first, self.heard = not self.heard, number
        if self.preparing and is_first:
            raise SIGTERMException


class StopOnDivergence(Callback):
    """Ends a run whose loss is not finite. It looks now and then: that waits for a GPU."""

    def __init__(self, every_n_steps: int) -> None:
        self.every_n_steps = every_n_steps
        self.bad_batches = torch.zeros(())

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, *_: Any
    ) -> None:
        self.bad_batches = (self.bad_batches + 1) * ~outputs["loss"].isfinite()
        if trainer.global_step % self.every_n_steps == 0:
            self._check(trainer, module)

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._check(trainer, module)

    def on_save_checkpoint(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        self._check(trainer, module)

    def _check(self, trainer: Trainer, module: LightningModule) -> None:
        norms = torch.stack([weights.detach().square().sum() for weights in module.parameters()])
        scaler = getattr(trainer.precision_plugin, "scaler", None)
        diverged = (
            not norms.isfinite().all()
            or self.bad_batches >= MOST_BAD_BATCHES
            or (scaler is not None and scaler.get_scale() < LEAST_SCALE)
        )
        if all_reduce_max(float(diverged))[0]:
            raise HangmanError(
                f"The loss stopped being finite by step {trainer.global_step:,}. "
                "The last good files are kept. Try a lower optimizer.lr."
            )


class QuickerThreadCount(Callback):
    """Now and then times batches on all of torch's threads and on half, and keeps the quicker.

    An operation ends when its slowest thread does, so a thread on a busy core holds up the rest.
    """

    def __init__(self) -> None:
        self.most = torch.get_num_threads()
        self.batches = 0
        self.seconds: dict[int, list[float]] = {}  # the last trial's batches, by thread count

    def on_train_start(self, *_: Any) -> None:
        self.most = torch.get_num_threads()  # Lightning has by now shared the cores among the ranks

    def on_train_batch_start(self, *_: Any) -> None:
        place = self.batches % BATCHES_BETWEEN_TRIALS
        if place == 0:
            self.seconds = {self.most: [], (self.most + 1) // 2: []}
        if place < TRIAL_BATCHES:
            # In pairs, since every other batch may end with an optimizer step.
            self.tried = min(self.seconds) if place % 4 < 2 else self.most
            torch.set_num_threads(self.tried)
        elif place == TRIAL_BATCHES:
            torch.set_num_threads(min(self.seconds, key=lambda n: median(self.seconds[n])))
        self.began = time.monotonic()

    def on_train_batch_end(self, *_: Any) -> None:
        if self.batches % BATCHES_BETWEEN_TRIALS < TRIAL_BATCHES:
            self.seconds[self.tried].append(time.monotonic() - self.began)
        self.batches += 1

    def on_train_end(self, *_: Any) -> None:
        torch.set_num_threads(self.most)

    def on_exception(self, *_: Any) -> None:
        torch.set_num_threads(self.most)
