"""Lightning callbacks for the training budget, checkpoints, signals, divergence and CPU threads."""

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

# `speller.epochs` never ends a run before this step: the BiLSTM needs that many steps on any list.
MIN_STEPS = 1000
# The gradient scaler discards non-finite gradients, so a diverged run can keep finite weights.
# These two limits detect such a run.
MAX_BAD_BATCHES = 5  # consecutive batches with a non-finite loss
MIN_LOSS_SCALE = 2.0**-14  # 30 net halvings from the initial scale: nearly every step overflows
TRIAL_BATCHES = 8  # batches that `QuickerThreadCount` times in each trial
BATCHES_BETWEEN_TRIALS = 100


class Budget(Timer):
    """A callback that tracks how much of the step or time budget is spent, as `progress`.

    From the progress it sets each step's learning rate, schedules the validations, and ends the
    run. Lightning's own options do not suffice: the `duration` of `Timer` would stop the run before
    the learning rate had decayed, and a `val_check_interval` in seconds would put the ranks out of
    step, since each reads its own clock.
    """

    def __init__(self, config: TrainConfig, words: int | None, batches_per_step: int) -> None:
        """Set the step limit from `trainer.max_steps`, or else from `speller.epochs`.

        `words` is the size of the training set, or None if the run trains no speller.
        `batches_per_step` counts the batches in one optimizer step, over all ranks.
        """
        super().__init__()
        self.config, self.boards, self.seconds, self.progress = config, 0, 0.0, 0.0
        self.max_steps: float = config.trainer.max_steps or math.inf
        if words and config.speller.epochs and not config.trainer.max_steps:
            steps = config.speller.epochs * words / ((config.speller.words or 1) * batches_per_step)
            self.max_steps = max(MIN_STEPS, math.ceil(steps))
        self.validates = config.trainer.extra.get("limit_val_batches") != 0
        self.stepped = False  # whether this batch ended with an optimizer step
        self.validating = False  # whether a validation follows this batch

    def share_spent(self, step: int) -> float:
        """Return the spent fraction of the step budget or the time budget, whichever is larger."""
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
        self.last_logged = (self.seconds, self.boards)
        self.val_batches = trainer.limit_val_batches
        self._allow_validation(trainer, False)

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        self.step = trainer.global_step
        self.lr = learning_rate(self.config.optimizer, self.step, self.progress)
        for group in trainer.optimizers[0].param_groups:
            group["lr"] = self.lr

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self.boards += (self.config.simulator.games or 0) * trainer.world_size
        self.stepped, before = trainer.global_step > self.step, self.progress
        if self.stepped:
            # Use the slowest rank's clock, so that all ranks validate and stop at the same step.
            (self.seconds,) = all_reduce_max(self.time_elapsed())
            self.progress = self.share_spent(trainer.global_step)
            self._log(trainer, trainer.lightning_module)
        trainer.should_stop |= self.progress >= 1
        checks = self.config.validation.checks
        self.validating = trainer.should_stop or int(self.progress * checks) > int(before * checks)
        self._allow_validation(trainer, self.validating)

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        module.log("step", float(trainer.global_step))

    def _allow_validation(self, trainer: Trainer, allowed: bool) -> None:
        """Enable or skip the validation that the Trainer is set to run after every batch.

        If the user has set `val_check_interval`, that schedule applies unchanged.
        """
        if "val_check_interval" not in self.config.trainer.extra:
            trainer.limit_val_batches = self.val_batches if allowed else 0

    def _log(self, trainer: Trainer, module: LightningModule) -> None:
        """Log the learning rate, and the throughput since the last step that was logged."""
        seconds, boards = self.last_logged
        if trainer.global_step % self.config.trainer.log_every_n_steps == 0:
            self.last_logged = (self.seconds, self.boards)
        metrics = {
            "step": trainer.global_step,  # the loggers' x-axis; Lightning's own starts at 0
            "train/learning_rate": self.lr,
            "train/boards_per_second": (self.boards - boards) / max(self.seconds - seconds, 1e-9),
        }
        # Log CPU tensors: Lightning would copy plain numbers to the GPU, which synchronizes.
        module.log_dict({name: torch.tensor(float(value)) for name, value in metrics.items()})


class BestModel(Callback):
    """A callback that saves the model with the lowest `val/loss` as model.safetensors.

    The win rate is too noisy for model selection.
    """

    def __init__(self, folder: Path, budget: Budget, record: dict[str, Any]) -> None:
        self.path, self.budget = folder / BEST, budget
        self.record = record  # the saved model's metadata; it may be newer than `last.ckpt`

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        """Validate and save a fine-tuning run's initial weights, in case no step improves them."""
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
            self._save(trainer, module)  # with validation off, keep the final weights

    def _save(self, trainer: Trainer, module: Any) -> None:
        model = module.model_file(boards=self.budget.boards, seconds=round(self.budget.seconds, 3))
        if trainer.is_global_zero:
            write_atomically(self.path, model.to_bytes(bool(module.config.store_words)))
        self.record = model.record


class LastCheckpoint(ModelCheckpoint):
    """A callback that writes last.ckpt periodically, at points from which a resume is exact."""

    def __init__(self, folder: Path, budget: Budget, every_seconds: float) -> None:
        every = timedelta(seconds=every_seconds)
        super().__init__(
            folder, Path(LAST).stem, train_time_interval=every, enable_version_counter=False
        )
        self.path, self.budget = folder / LAST, budget

    def on_train_batch_end(self, trainer: Trainer, *arguments: Any) -> None:
        # Never save during gradient accumulation, or just before a validation: a resumed run
        # would skip that validation.
        if self.budget.stepped and not self.budget.validating:
            # Save at step 1, so that any run with a model can resume.
            if trainer.global_step == 1:
                trainer.save_checkpoint(self.path, weights_only=False)
            super().on_train_batch_end(trainer, *arguments)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)

    def state_dict(self) -> dict[str, Any]:
        return {}  # the parent's state holds absolute paths, and a run may be moved or shared


class AtomicCheckpoints(TorchCheckpointIO):
    """A checkpoint plugin that writes the file atomically.

    Lightning's default moves a temporary file across file systems, and swallows a PermissionError.
    """

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()  # torch.save to a file gives an obscure error on a full disk
        torch.save(checkpoint, content)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(Path(path), content.getvalue())


class Interrupts(Callback):
    """A callback that stops all ranks after the same step on SIGINT, SIGTERM or SLURM's SIGUSR1.

    Lightning's own handlers either save no checkpoint, or save one in the middle of a step.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.received = 0  # the last signal that this rank received, or 0
        self.signal = 0  # the signal that stopped the run, agreed among the ranks, or 0
        # Before the first step, a signal stops the run at once: generating a distillation bank
        # may take hours, and there is nothing to save yet.
        self.preparing = True

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Install the signal handlers for the block, and restore the previous ones after it."""
        handlers = self._install_handlers()
        try:
            yield
        except SIGTERMException:
            self.signal = self.received
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def on_train_start(self, *_: Any) -> None:
        self.preparing = False
        self._install_handlers()  # again, because Lightning has installed its own

    def on_exception(self, trainer: Trainer, *_: Any) -> None:
        if self.preparing and self.received and trainer.strategy.launcher:
            trainer.strategy.launcher.kill(self.received)  # forward the signal to the child ranks

    def on_train_batch_start(self, *_: Any) -> None:
        if self.signal:  # Lightning ignores `should_stop` until `trainer.min_steps` is reached
            raise SIGTERMException

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if self.budget.stepped and self.budget.progress < 1:
            self.signal = int(all_reduce_max(self.received)[0])
            trainer.should_stop |= bool(self.signal)

    def _install_handlers(self) -> dict[int, Any]:
        """Install this callback's signal handlers, and return the previous ones by signal."""
        numbers = signal.SIGINT, signal.SIGTERM, *requeue_signals()
        return {number: signal.signal(number, self._on_signal) for number in numbers}

    def _on_signal(self, number: int, _: Any) -> None:
        is_first, self.received = not self.received, number
        if self.preparing and is_first:
            raise SIGTERMException


class StopOnDivergence(Callback):
    """A callback that raises an error once training has diverged.

    That means non-finite weights, several non-finite losses in a row, or a collapsed loss scale. A
    check synchronizes with the GPU, so it runs only every `every_n_steps` steps, and before each
    validation and checkpoint.
    """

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
            or self.bad_batches >= MAX_BAD_BATCHES
            or (scaler is not None and scaler.get_scale() < MIN_LOSS_SCALE)
        )
        if all_reduce_max(float(diverged))[0]:
            raise HangmanError(
                f"The loss stopped being finite by step {trainer.global_step:,}. "
                "The last good files are kept. Try a lower optimizer.lr."
            )


class QuickerThreadCount(Callback):
    """A callback that periodically times batches on all threads and on half, and uses the faster.

    A parallel operation waits for its slowest thread, so one thread on a busy core delays the rest.
    """

    def __init__(self) -> None:
        self.max_threads = torch.get_num_threads()
        self.batches = 0
        self.seconds: dict[int, list[float]] = {}  # the last trial's batch times, by thread count

    def on_train_start(self, *_: Any) -> None:
        # Read the count again: Lightning has now divided the cores among the ranks.
        self.max_threads = torch.get_num_threads()

    def on_train_batch_start(self, *_: Any) -> None:
        position = self.batches % BATCHES_BETWEEN_TRIALS
        if position == 0:
            self.seconds = {self.max_threads: [], (self.max_threads + 1) // 2: []}
        if position < TRIAL_BATCHES:
            # Switch every two batches: with gradient accumulation, only every second batch may
            # include an optimizer step.
            self.trial_threads = min(self.seconds) if position % 4 < 2 else self.max_threads
            torch.set_num_threads(self.trial_threads)
        elif position == TRIAL_BATCHES:
            torch.set_num_threads(min(self.seconds, key=lambda n: median(self.seconds[n])))
        self.batch_start = time.monotonic()

    def on_train_batch_end(self, *_: Any) -> None:
        if self.batches % BATCHES_BETWEEN_TRIALS < TRIAL_BATCHES:
            self.seconds[self.trial_threads].append(time.monotonic() - self.batch_start)
        self.batches += 1

    def on_train_end(self, *_: Any) -> None:
        torch.set_num_threads(self.max_threads)

    def on_exception(self, *_: Any) -> None:
        torch.set_num_threads(self.max_threads)
