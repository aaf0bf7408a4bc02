"""Ctrl-C, SIGTERM and SLURM's warning finish the step, so that the run saves and can resume.

Lightning's own handlers save nothing, or save in the middle of a step.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lightning import Callback, Trainer

from hangman.training import slurm
from hangman.training.budget import Budget, stop
from hangman.training.ranks import largest


class Interrupts(Callback):
    """Notes a signal, and stops every rank at the end of the same step."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.heard = 0  # by this rank
        self.signal = 0  # what stopped the run early

    @contextmanager
    def listening(self) -> Iterator[None]:
        handlers = self._listen()
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def on_train_start(self, *_: Any) -> None:
        self._listen()  # again, because Lightning has put its own handler in front

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if self.budget.stepped and self.budget.progress < 1:
            self.signal = int(largest(self.heard)[0])
        if self.signal:
            stop(trainer)
            if not self.budget.validating:
                trainer.limit_val_batches = 0  # Lightning would validate before it stops

    def stopped_by(self, trainer: Trainer) -> int:
        """The signal that ended the run, or 0. Before the first step, Lightning acts on it."""
        return self.signal or (self.heard if trainer.received_sigterm else 0)

    def _listen(self) -> dict[int, Any]:
        return {
            number: signal.signal(number, lambda heard, _: setattr(self, "heard", heard))
            for number in (signal.SIGINT, signal.SIGTERM, *slurm.requeue_signals())
        }
