"""One training run: its words, its folder, and its trainer."""

import logging
import threading
import warnings
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lightning.pytorch.utilities.exceptions import SIGTERMException

from hangman.config.compose import SAVED, to_yaml
from hangman.config.train import TrainConfig
from hangman.devices.gpu import gpus_hidden
from hangman.storage.files import PARTIAL, claim_folder, expand, write_atomically
from hangman.storage.shipped import MODELS
from hangman.training import slurm
from hangman.training.budget import Spent
from hangman.training.hardware import hardware
from hangman.training.learner import Learner
from hangman.training.loggers import Dashboard, Table
from hangman.training.resume import fresh_start, resumed_start
from hangman.training.trainer import build_trainer
from hangman.wordfiles.reader import load_words

log = logging.getLogger(__name__)

RUNS = "checkpoints"  # where dated folders go


@dataclass(frozen=True)
class Ending:
    """How a run ended."""

    folder: Path | None  # None on a rank that does not write
    spent: Spent
    best: dict[str, Any]  # the record of the best model
    signal: int = 0  # what stopped the run early
    requeued: bool = False


def train(config: TrainConfig, command: Sequence[str] = ()) -> Ending:
    """`command` holds the arguments as typed, by which a requeued SLURM job knows its run."""
    _quieten_libraries()
    devices = hardware(config.trainer, resumed=config.resume is not None)
    config = replace(config, trainer=replace(config.trainer, precision=devices["precision"]))
    with gpus_hidden() if devices["accelerator"] == "cpu" else nullcontext():
        return _train_on(devices, config, command)


def _train_on(devices: dict[str, Any], config: TrainConfig, command: Sequence[str]) -> Ending:
    data = config.data
    words = load_words(data.path, data.encoding, data.column, data.weights)
    words.require_parts("train", "validation")
    folder = expand(config.resume) if config.resume else slurm.own_folder(config.out, RUNS, command)
    start = resumed_start(config, folder, words) if folder else fresh_start(config)

    # A trial refuses bad keys before a folder is claimed, and tells this process its rank.
    learner, nowhere = Learner(config, words, start.model), Path(RUNS, PARTIAL)
    learner.configure_optimizers()
    writes = build_trainer(config, devices, nowhere, start)[0].is_global_zero
    if folder and start.spent.progress(config.trainer, start.step) >= 1:
        return Ending(folder if writes else None, start.spent, start.best)
    folder = folder or (claim_folder(config.out, RUNS) if writes else nowhere)

    trainer, controls = build_trainer(config, devices, folder, start)
    with controls.failures.explained(), controls.interrupts.listening(), suppress(SIGTERMException):
        if writes:
            _record(config, folder)
            slurm.mark(folder, command)
            if isinstance(trainer.logger, Dashboard | Table):
                trainer.logger.open()  # before Lightning does
            log.info("Training on %s words in %s", f"{len(learner.known):,}", folder)
        trainer.fit(learner, ckpt_path=start.checkpoint, weights_only=True)

    signal = controls.interrupts.stopped_by(trainer)
    requeued = writes and signal in slurm.requeue_signals() and slurm.requeue(folder, command)
    spent, best = controls.budget.spent, controls.best.record
    return Ending(folder if writes else None, spent, best, signal, requeued)


def _record(config: TrainConfig, folder: Path) -> None:
    for leftover in folder.glob(f".*{PARTIAL}"):
        leftover.unlink()
    # Absolute paths, so that the run resumes from any working folder.
    data = replace(config.data, path=_absolute(config.data.path))
    init = config.init if config.init in MODELS else _absolute(config.init)
    write_atomically(folder / SAVED, to_yaml(replace(config, data=data, init=init)))


def _absolute(path: str | None) -> str | None:
    return path and str(expand(path).absolute())


def _quieten_libraries() -> None:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    # A profiler's report, and a callback's reason for stopping, are what their user asked for.
    for name in ("lightning.pytorch.profilers", "lightning.pytorch.callbacks"):
        logging.getLogger(name).setLevel(logging.INFO)
    # Lightning's advice is about data loaders and epochs, and a run has neither.
    warnings.filterwarnings("ignore", module="lightning")
    # TensorBoard's thread prints a failed write, and then raises it here too.
    usual = threading.excepthook
    threading.excepthook = lambda e: None if issubclass(e.exc_type, OSError) else usual(e)
