"""Runs of several processes: what the ranks tell each other, and SLURM's requeued jobs.

Lightning's own requeueing saves in the middle of a step, and takes any checkpoint that it finds.
"""

import glob
import hashlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import torch
from lightning.pytorch.plugins.environments import SLURMEnvironment, TorchElasticEnvironment
from torch import distributed

from hangman.runtime.errors import HangmanError
from hangman.runtime.files import expand, write_atomically

OWNER = "slurm_job.txt"  # in a run's folder: the job and the command that it belongs to
REQUEUED = " requeued"


Value = TypeVar("Value")


def writes() -> bool:
    """Whether this process will be rank 0. Its launcher says so, before the ranks have met."""
    names = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") in ("", "0") for name in names)


@contextmanager
def ranks_started_with(arguments: Sequence[str]) -> Iterator[None]:
    """Lightning starts the other ranks from `sys.argv`. A sweep's next job starts afresh."""
    typed, environment = sys.argv, os.environ.copy()
    sys.argv = [typed[0], *([] if Path(typed[0]).name == "train.py" else ["train"]), *arguments]
    try:
        yield
    finally:
        sys.argv = typed
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        if distributed.is_initialized():
            _hosts.cache_clear()
            distributed.destroy_process_group()


def gather(value: Value) -> list[Value]:
    """Every rank's value, in rank order."""
    if not distributed.is_initialized():
        return [value]
    values = [value] * distributed.get_world_size()
    distributed.all_gather_object(values, value, group=_hosts())
    return values


def shard(values: list[Value]) -> list[Value]:
    """This rank's stretch of `values`. Lightning's sampler would repeat some, to even them out."""
    if not distributed.is_initialized():
        return values
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    return values[len(values) * rank // ranks : len(values) * (rank + 1) // ranks]


def all_reduce_max(*numbers: float) -> list[float]:
    """Each number's maximum over the ranks."""
    if not distributed.is_initialized():
        return list(numbers)
    shared = torch.tensor(numbers, dtype=torch.float64)
    distributed.all_reduce(shared, distributed.ReduceOp.MAX, group=_hosts())
    return shared.tolist()


@cache
def _hosts() -> Any:
    """A channel between the CPUs, so that talking never waits for a GPU."""
    return distributed.new_group(backend="gloo")


def job() -> str | None:
    """The job's id, as scontrol takes it."""
    if array := os.environ.get("SLURM_ARRAY_JOB_ID"):
        return f"{array}_{os.environ.get('SLURM_ARRAY_TASK_ID')}"
    return os.environ.get("SLURM_JOB_ID")


def requeue_signals() -> list[int]:
    return [signal.SIGUSR1] if job() and hasattr(signal, "SIGUSR1") else []


def require_tasks(devices: int, nodes: int) -> None:
    """Lightning starts no ranks of its own under SLURM, and trusts the number of tasks."""
    if TorchElasticEnvironment.detect() or not SLURMEnvironment.detect():
        return
    if (tasks := os.environ["SLURM_NTASKS"]) != str(devices * nodes):
        raise HangmanError(
            f"SLURM_NTASKS={tasks}, but trainer.devices={devices} and trainer.num_nodes={nodes} "
            f"need {devices * nodes}. Ask SLURM for --nodes={nodes} --ntasks-per-node={devices}."
        )
    if devices * nodes > 1 and "SLURM_STEP_ID" not in os.environ:
        raise HangmanError("Under sbatch, start several ranks with srun: srun python train.py …")


def own_folder(out: str | None, parent: str, command: Sequence[str]) -> Path | None:
    """The folder in which this command began, if its job has been requeued since."""
    if job() is None:
        return None
    owners = {_owner(command) + REQUEUED}
    if os.environ.get("SLURM_RESTART_COUNT", "0") != "0":  # preempted, perhaps with no warning
        owners.add(_owner(command))
    # A name that holds the time has other digits by now.
    name = f"{parent}/*" if out is None else re.sub(r"\d+", "*", glob.escape(str(expand(out))))
    for marker in sorted(glob.glob(f"{name}/{OWNER}")):  # noqa: PTH207 (Path's takes no root)
        with suppress(OSError, ValueError):
            if Path(marker).read_text("utf-8") in owners:
                return Path(marker).parent
    return None


def mark(folder: Path, command: Sequence[str], state: str = "") -> None:
    if job() is not None:
        write_atomically(folder / OWNER, _owner(command) + state)


def requeue(folder: Path, command: Sequence[str]) -> bool:
    mark(folder, command, REQUEUED)
    try:
        return subprocess.call(["scontrol", "requeue", str(job())]) == 0
    except OSError:
        return False


def _owner(command: Sequence[str]) -> str:
    # One job may train several runs, one after another.
    return f"{job()} {hashlib.sha256(ascii(list(command)).encode()).hexdigest()[:16]}"
