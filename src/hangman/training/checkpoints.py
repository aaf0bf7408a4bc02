"""The two files that a run keeps: the best model, and the state to resume from.

Lightning's ModelCheckpoint updates `last.ckpt` only with the best model, and may rename it.
"""

import io
import math
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from hangman.networks.modelfile import BEST, LAST
from hangman.storage.files import write_atomically
from hangman.training.budget import Budget

# Optimizer keys that choose how a step is computed, and so must suit the device.
IMPLEMENTATION_KEYS = ("foreach", "fused", "capturable", "differentiable")


class AtomicCheckpoints(TorchCheckpointIO):
    """Writes a checkpoint whole or not at all.

    Lightning's own moves it across file systems, and hides a PermissionError.
    """

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()  # torch.save would turn a full disk into an obscure error
        torch.save(checkpoint, content)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(Path(path), content.getvalue())


class OptimizerImplementation(Callback):
    """Lets a resumed run change IMPLEMENTATION_KEYS, which the saved state would overwrite."""

    def on_load_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        present = module.configure_optimizers().defaults
        for group in checkpoint["optimizer_states"][0]["param_groups"]:
            group.update({key: present[key] for key in IMPLEMENTATION_KEYS if key in present})


class BestModel(Callback):
    """Keeps the model with the lowest `val/loss`. The win rate is too noisy to choose by."""

    def __init__(self, folder: Path, budget: Budget, record: dict[str, Any]) -> None:
        self.path, self.budget = folder / BEST, budget
        self.record = record  # of the model in the folder, which may be ahead of `last.ckpt`

    def on_validation_end(self, trainer: Trainer, learner: Any) -> None:
        loss = learner.scores.metrics["val/loss"]
        if not trainer.sanity_checking and loss <= self.record.get("validation_loss", math.inf):
            self._save(trainer, learner)

    def on_train_end(self, trainer: Trainer, learner: Any) -> None:
        if self.budget.progress >= 1 and "validation_win_rate" not in self.record:
            self._save(trainer, learner)  # validation is turned off

    def _save(self, trainer: Trainer, learner: Any) -> None:
        spent = self.budget.spent
        model = learner.model(boards=spent.boards, seconds=round(spent.seconds))
        if trainer.is_global_zero:
            write_atomically(self.path, model.to_bytes())
        self.record = model.record


class LastCheckpoint(Checkpoint):
    """Saves after the first step, after each validation, every so often, and at the end."""

    def __init__(self, folder: Path, budget: Budget, every_seconds: float) -> None:
        self.path, self.budget, self.every_seconds = folder / LAST, budget, every_seconds
        # In the budget's seconds, which every rank shares. None until the step after a save, so
        # that a slow disk does not make the next save due at once.
        self.due_at: float | None = -math.inf

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step:
            self.due_at = None

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        budget = self.budget
        if not budget.stepped:
            return
        if self.due_at is None:
            self.due_at = budget.spent.seconds + self.every_seconds
        # Not just before a validation, which a resumed run would then skip.
        if budget.spent.seconds >= self.due_at and not (budget.validating or trainer.should_stop):
            self._save(trainer)

    def on_validation_end(self, *_: Any) -> None:
        self.due_at = -math.inf  # a step later: Lightning miscounts the steps of one saved here

    def on_train_end(self, trainer: Trainer, *_: Any) -> None:
        self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)
        self.due_at = None
