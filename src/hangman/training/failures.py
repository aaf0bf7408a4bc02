"""Turns the failures that a user can mend into errors that say how."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from hangman.config.train import TrainConfig
from hangman.devices.gpu import is_out_of_memory
from hangman.errors import HangmanError

NETWORK_FAULT = re.compile("gloo|socket|network address|clients joined", re.IGNORECASE)


class Failures(Callback):
    """It follows the step through its hooks, since torch's errors do not say where they arose."""

    def __init__(self, config: TrainConfig, folder: Path) -> None:
        self.config, self.folder = config, folder
        self.several_ranks = False
        self.has_stepped = False  # since this process started
        self.in_optimizer = False

    def on_before_optimizer_step(self, *_: Any) -> None:
        self.in_optimizer = True

    def on_train_batch_end(self, *_: Any) -> None:
        self.in_optimizer, self.has_stepped = False, True

    def on_exception(self, trainer: Trainer, *_: Any) -> None:
        self.several_ranks = trainer.world_size > 1

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except HangmanError:
            raise
        except Exception as error:
            if message := self._explanation(error):
                raise HangmanError(message) from None
            raise

    def _explanation(self, error: Exception) -> str | None:
        resume = f"The run goes on with resume={self.folder} and the changed keys."
        if is_out_of_memory(error):
            games, words = self.config.simulator.games, self.config.speller.words
            return (
                f"The device ran out of memory. Lower simulator.games (now {games}), speller.words "
                f"(now {words}), simulator.beam, simulator.folds or validation.games, or use "
                f"trainer.accelerator=cpu. {resume}"
            )
        if self.in_optimizer and self.config.optimizer.extra:
            return f"{_refused_optimizer(self.config, error)} {resume}"
        if self.several_ranks and NETWORK_FAULT.search(str(error)):
            if self.has_stepped:
                return f"Another process of the run has ended. Go on with resume={self.folder}."
            return (
                f"The run's processes cannot reach each other ({_first_line(error)}). Set "
                "GLOO_SOCKET_IFNAME to a network interface: on one machine lo, or lo0 on macOS."
            )
        if isinstance(error, OSError):
            return f"Cannot write to {self.folder}: {error.strerror}."
        # The second is EarlyStopping's answer to a misspelt monitor.
        if isinstance(error, MisconfigurationException) or "conditioned on metric" in str(error):
            return f"Lightning refuses the run: {error}"
        return None


def _refused_optimizer(config: TrainConfig, error: Exception) -> str:
    keys = [f"optimizer.{key}={value}" for key, value in config.optimizer.extra.items()]
    if "gradient clipping" in str(error):
        keys.append(f"trainer.gradient_clip_val={config.trainer.gradient_clip_val}")
    return (
        f"The optimizer refuses its keys here ({_first_line(error)}). Change {' or '.join(keys)}."
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
