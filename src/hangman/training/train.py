"""One training run, from its keys to its last line."""

import difflib
import errno
import inspect
import logging
import math
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from omegaconf import DictConfig

from hangman.models.plugins import instantiate, targets
from hangman.runtime.compose import job_arguments, key_of
from hangman.runtime.console import plain_errors, print_out, shell_command
from hangman.runtime.devices import is_out_of_memory
from hangman.runtime.errors import HangmanError
from hangman.runtime.files import PARTIAL, claim_folder, expand, lock_folder
from hangman.training import cluster
from hangman.training.callbacks import (
    AtomicCheckpoints,
    BestModel,
    Budget,
    Interrupts,
    LastCheckpoint,
    QuickerThreadCount,
    StopOnDivergence,
)
from hangman.training.config import AUTO, TrainConfig, seconds
from hangman.training.data import HangmanData
from hangman.training.distilling import time_on_cpu
from hangman.training.hardware import describe, hardware, process_count
from hangman.training.loggers import BudgetBar, Dashboard, Report, Table, build_logger
from hangman.training.module import HangmanModule
from hangman.training.optimizer import NoWaitScaler
from hangman.training.resume import best_record, record_run, starting_point, train_config
from hangman.training.sweep import sweepable

log = logging.getLogger(__name__)

RUNS = "checkpoints"  # where dated folders go
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NETWORK_FAULT = re.compile("gloo|socket|network address|clients joined", re.IGNORECASE)
# Lightning's advice that cannot apply: the run's folder is shared on purpose, its one epoch is
# endless, and each rank's metrics are already those of all.
NEEDLESS_ADVICE = (
    "Checkpoint directory .* exists and is not empty",
    "Experiment logs directory .* exists and is not empty",
    "You're resuming from a checkpoint that ended before the epoch ended",
    "It is recommended to use `self.log.*sync_dist=True",
    "GPU available but not used",
    "The `srun` command is available",
    ".*LeafSpec.* is deprecated",
    "The AccumulateGrad node.s stream does not match",  # Lightning builds DDP on a side stream
)


@plain_errors()
@sweepable
def train(keys: DictConfig) -> float:
    """Returns the best `val/loss`, for a sweeper that searches."""
    arguments = job_arguments()
    config = train_config(keys, arguments)
    if not config.resume and (requeued := cluster.requeued_run_folder(config.out, RUNS, arguments)):
        config.resume = str(requeued)
    with ExitStack() as locks:
        return _run(config, arguments, locks)


def _run(config: TrainConfig, arguments: list[str], locks: ExitStack) -> float:
    if (writes := cluster.writes()) and config.resume:
        locks.enter_context(lock_folder(Path(config.resume)))
    devices = hardware(config)
    config.trainer.precision = devices["precision"]
    config.size_batches(devices["accelerator"])
    _set_up_logs(writes)
    log.info("Training on %s, on %s.", describe(devices), _list_name(config))

    start = starting_point(config, other_list="data.path" in map(key_of, arguments))
    batches = process_count(devices) * config.trainer.extra.get("accumulate_grad_batches", 1)
    data = HangmanData(config, start.words, start.teacher)
    module = HangmanModule(config, data, start.model, batches)
    module.configure_optimizers()  # refuses bad keys before anything is written

    budget = Budget(config, len(data.known) if module.speller else None, batches)
    budget.load_state_dict(start.spent)
    finished = budget.share_spent(start.step) >= 1
    if start.teacher and devices["accelerator"] == "cpu" and writes and not finished:
        log.info("%s", time_on_cpu(config, start.teacher, start.words, start.step))
    with _run_folder(config, writes) as folder:
        best = BestModel(folder.absolute(), budget, best_record(config, start, finished))
        interrupts = Interrupts(budget)
        callbacks = _callbacks(config, devices, folder.absolute(), budget, best, interrupts)
        logger = build_logger(config.logger, folder.absolute(), start.step)
        trainer = _trainer(config, devices, folder.absolute(), callbacks, logger)

    if writes and not config.resume:
        locks.enter_context(lock_folder(folder))
    if not finished:
        others = [f"resume={folder}", f"trust_code={config.trust_code}"] if writes else arguments
        with _explained(config, folder, trainer), cluster.ranks_started_with(others):
            if writes:
                record_run(config, folder, data.words)
                cluster.mark(folder, arguments)
                if isinstance(logger, Dashboard | Table):
                    logger.open()
            log.info("Learning from %s words, into the folder %s", f"{len(data.known):,}", folder)
            with interrupts.listening():
                trainer.fit(module, data, ckpt_path=start.checkpoint, weights_only=True)

    if writes and interrupts.signal:
        _say_how_to_resume(config, folder, interrupts.signal, arguments)
        sys.exit(128 + interrupts.signal)
    if writes:
        _say_what_follows(config, folder, budget, best.record)
        if devices["accelerator"] == "cuda" and module.speller:
            distil = ["experiment=distil", f"data.teacher={folder}", *_needs(config)]
            print_out(
                f"To distil it into a BiLSTM that plays alone:\n  {shell_command('train', *distil)}"
            )
    return best.record.get("validation_loss", math.inf)


def _list_name(config: TrainConfig) -> str:
    is_named = config.distils() and config.data.teacher != AUTO
    return config.data.path or (
        f"the list of {config.data.teacher}" if is_named else "the English list"
    )


@contextmanager
def _run_folder(config: TrainConfig, writes: bool) -> Iterator[Path]:
    """Claims a new run's folder, and leaves none behind if the block refuses a key."""
    if config.resume or not writes:
        yield Path(config.resume or f"{RUNS}/{PARTIAL}")
        return
    place = expand(config.out or RUNS)
    made = [each for each in (place, *place.parents) if not each.exists()]
    folder = claim_folder(config.out, RUNS)
    try:
        yield folder
    except HangmanError:
        for each in made if config.out else [folder, *made]:
            each.rmdir()
        raise


def _callbacks(
    config: TrainConfig,
    devices: dict[str, Any],
    folder: Path,
    budget: Budget,
    best: BestModel,
    interrupts: Interrupts,
) -> list[Callback]:
    keys = config.trainer
    users = [instantiate(callback) for callback in config.callbacks.values() if callback]
    if odd := [callback for callback in users if not isinstance(callback, Callback)]:
        raise HangmanError(f"{type(odd[0]).__name__} is not a Lightning callback.")
    # The budget comes after those that may stop the run, and before those that read it.
    callbacks = [*users, budget, interrupts, StopOnDivergence(keys.log_every_n_steps)]
    callbacks += [best, Report(config, best)]
    # A step budget promises the same weights each time, and thread counts round differently.
    if devices["accelerator"] == "cpu" and not keys.max_steps:
        callbacks.append(QuickerThreadCount())
    if keys.extra.get("enable_checkpointing", True):
        callbacks.append(LastCheckpoint(folder, budget, seconds("save_every", keys.save_every)))
    if keys.enable_progress_bar and not any(isinstance(each, ProgressBar) for each in users):
        callbacks.append(BudgetBar(budget))
    return callbacks


def _trainer(
    config: TrainConfig,
    devices: dict[str, Any],
    folder: Path,
    callbacks: list[Callback],
    logger: Logger | None,
) -> Trainer:
    keys, extra = config.trainer, instantiate(config.trainer.extra)
    known = inspect.signature(Trainer).parameters.keys() - {"callbacks", "logger"}
    if unknown := extra.keys() - known:
        near = difflib.get_close_matches(min(unknown), known, 1)
        advice = f"Did you mean trainer.{near[0]}?" if near else "See --help."
        raise HangmanError(f"There is no config key 'trainer.{min(unknown)}'. {advice}")
    plugins = extra.pop("plugins", None) or []
    plugins = [AtomicCheckpoints(), *(plugins if isinstance(plugins, list) else [plugins])]
    if devices["precision"] == "16-mixed":
        plugins.append(MixedPrecision("16-mixed", "cuda", NoWaitScaler()))
        devices = devices | {"precision": None}
    arguments = devices | {
        "callbacks": callbacks,
        "logger": logger or False,
        "plugins": plugins,
        "default_root_dir": folder,  # under SLURM, Lightning loads any hpc_ckpt that it finds there
        "max_steps": keys.max_steps or -1,
        "max_epochs": -1,
        "val_check_interval": 1,  # the budget picks among them
        "check_val_every_n_epoch": None,  # there is one epoch, so callbacks act at validations
        "num_sanity_val_steps": 0,
        "use_distributed_sampler": False,
        "gradient_clip_val": keys.gradient_clip_val,
        "log_every_n_steps": keys.log_every_n_steps,
        "enable_progress_bar": any(isinstance(each, ProgressBar) for each in callbacks),
        "enable_model_summary": False,
    }
    try:
        return Trainer(**arguments | extra)
    except (MisconfigurationException, TypeError, ValueError, RuntimeError) as error:
        raise HangmanError(f"Lightning refuses the trainer's keys: {error}") from None


def _set_up_logs(writes: bool) -> None:
    if not writes:
        logging.getLogger("hangman").setLevel(logging.WARNING)
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    # A profiler's report, and a callback's reason for stopping, are what their user asked for.
    for name in ("lightning.pytorch.profilers", "lightning.pytorch.callbacks"):
        logging.getLogger(name).setLevel(logging.INFO)
    for advice in NEEDLESS_ADVICE:
        warnings.filterwarnings("ignore", advice)


@contextmanager
def _explained(config: TrainConfig, folder: Path, trainer: Trainer) -> Iterator[None]:
    """Turns the failures that a user can mend into errors that say how."""
    try:
        yield
    except OSError as error:
        # A logger writes to the folder by itself. Any other fault may be that of a user's callback.
        is_inside = isinstance(error.filename, str) and Path(error.filename).is_relative_to(
            folder.absolute()
        )
        if error.errno not in DISK_FULL and not (is_inside and isinstance(error, PermissionError)):
            raise
        raise HangmanError(f"Cannot write to {folder}: {error.strerror}.") from None
    except (RuntimeError, MemoryError, MisconfigurationException) as error:
        first_line = str(error).strip().partition("\n")[0].rstrip(".")
        if is_out_of_memory(error):
            raise HangmanError(
                f"The device ran out of memory. For smaller batches, lower simulator.games (now "
                f"{config.simulator.games}), speller.words (now {config.speller.words}), "
                "simulator.beam or validation.games; for smaller tables, simulator.bank, "
                "search.order or simulator.folds; or use trainer.accelerator=cpu. "
                f"The run goes on with resume={folder} and the changed keys."
            ) from None
        if trainer.world_size > 1 and NETWORK_FAULT.search(str(error)) and "NCCL" not in str(error):
            raise HangmanError(
                f"The run's processes cannot reach each other ({first_line}). If one has ended, go "
                f"on with resume={folder}. If they never met, set GLOO_SOCKET_IFNAME to a network "
                "interface: on one machine lo, or lo0 on macOS."
            ) from None
        # The second is EarlyStopping's answer to a misspelt monitor.
        if isinstance(error, MisconfigurationException) or "conditioned on metric" in first_line:
            raise HangmanError(f"Lightning refuses the run: {error}") from None
        raise


def _say_how_to_resume(
    config: TrainConfig, folder: Path, signal: int, arguments: list[str]
) -> None:
    if signal in cluster.requeue_signals() and cluster.requeue(folder, arguments):
        return print_out("Stopped, saved and requeued. The job will resume by itself.")
    trust = ["trust_code=true"] if any(targets(config.tree())) else []
    return print_out(
        f"Stopped and saved. Resume with:\n  {shell_command('train', f'resume={folder}', *trust)}"
    )


def _say_what_follows(
    config: TrainConfig, folder: Path, budget: Budget, best: dict[str, Any]
) -> None:
    if budget.progress >= 1 and not config.trainer.max_steps and budget.share_spent(0) < 1:
        print_out("The run ended before its time: see speller.epochs in --help.")
    if best.get("steps") == 0:
        print_out(
            "Training did not lower the validation loss, so the model keeps its starting weights."
        )
    if (win_rate := best.get("validation_win_rate")) is None:
        print_out("The model was not validated. Evaluate it with:")
    else:
        print_out(f"The best model won {win_rate:.1%} of its validation games. Evaluate it with:")
    print_out(f"  {shell_command('evaluate', f'ckpt={folder}', *_needs(config))}")
    if any(folder.rglob("events.*")):
        print_out("For the dashboards, run this and open http://localhost:6006/")
        print_out(f"  {shell_command('tensorboard', '--logdir', str(folder))}")


def _needs(config: TrainConfig) -> list[str]:
    """The keys that another command needs to open the run's model with its list."""
    trust = ["trust_code=true"] if not config.model.is_built_in() else []
    return trust + (config.data.arguments() if config.store_words is False else [])
