"""Distributed training: collective operations between ranks, and requeueing under SLURM.

Lightning's own requeueing is not used, because it saves in the middle of a step and resumes from
any checkpoint that it finds.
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

OWNER_FILE = "slurm_job.txt"  # in a run's folder; names the SLURM job and the command that own it
REQUEUED = " requeued"  # appended to that file's text when the job requeues itself


Value = TypeVar("Value")


def writes() -> bool:
    """Return whether this process is rank 0, which writes the run's files.

    This reads the launcher's environment variables, so it works before the process group exists.
    """
    names = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") in ("", "0") for name in names)


@contextmanager
def ranks_started_with(arguments: Sequence[str]) -> Iterator[None]:
    """Put `arguments` in `sys.argv` for the block: Lightning launches the other ranks from it.

    On exit, remove the new environment variables and the process group, so that the next job of a
    sweep starts clean.
    """
    before, environment = sys.argv, os.environ.copy()
    sys.argv = [before[0], *([] if Path(before[0]).name == "train.py" else ["train"]), *arguments]
    try:
        yield
    finally:
        sys.argv = before
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        if distributed.is_initialized():
            _cpu_group.cache_clear()
            distributed.destroy_process_group()


def gather(value: Value) -> list[Value]:
    """Return every rank's `value`, in rank order (an all-gather)."""
    if not distributed.is_initialized():
        return [value]
    values = [value] * distributed.get_world_size()
    distributed.all_gather_object(values, value, group=_cpu_group())
    return values


def shard(values: list[Value]) -> list[Value]:
    """Return this rank's contiguous slice of `values`.

    Lightning's distributed sampler would repeat some values to make the shards equal in size.
    """
    if not distributed.is_initialized():
        return values
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    return values[len(values) * rank // ranks : len(values) * (rank + 1) // ranks]


def all_reduce_max(*numbers: float) -> list[float]:
    """Return the maximum of each number over all ranks."""
    if not distributed.is_initialized():
        return list(numbers)
    shared = torch.tensor(numbers, dtype=torch.float64)
    distributed.all_reduce(shared, distributed.ReduceOp.MAX, group=_cpu_group())
    return shared.tolist()


@cache
def _cpu_group() -> Any:
    """Return a Gloo process group, whose collectives run on the CPU and never wait for a GPU."""
    return distributed.new_group(backend="gloo")


def job() -> str | None:
    """Return the SLURM job's id in the form that scontrol takes, or None outside SLURM."""
    if array := os.environ.get("SLURM_ARRAY_JOB_ID"):
        return f"{array}_{os.environ.get('SLURM_ARRAY_TASK_ID')}"
    return os.environ.get("SLURM_JOB_ID")


def requeue_signals() -> list[int]:
    """Return the signals that ask a SLURM job to save and requeue. Outside SLURM there are none."""
    return [signal.SIGUSR1] if job() and hasattr(signal, "SIGUSR1") else []


def require_tasks(devices: int, nodes: int) -> None:
    """Raise an error unless SLURM has started one task for each device.

    Under SLURM, Lightning launches no ranks itself and trusts the number of tasks.
    """
    if TorchElasticEnvironment.detect() or not SLURMEnvironment.detect():
        return
    if (tasks := os.environ["SLURM_NTASKS"]) != str(devices * nodes):
        raise HangmanError(
            f"SLURM_NTASKS={tasks}, but trainer.devices={devices} and trainer.num_nodes={nodes} "
            f"need {devices * nodes}. Ask SLURM for --nodes={nodes} --ntasks-per-node={devices}."
        )
    if devices * nodes > 1 and "SLURM_STEP_ID" not in os.environ:
        raise HangmanError("Under sbatch, start several ranks with srun: srun python train.py …")


def requeued_run_folder(out: str | None, parent: str, command: Sequence[str]) -> Path | None:
    """Return the run folder that this command used before its SLURM job was requeued, or None."""
    if job() is None:
        return None
    owners = {_owner_id(command) + REQUEUED}
    if os.environ.get("SLURM_RESTART_COUNT", "0") != "0":  # preempted, perhaps with no signal
        owners.add(_owner_id(command))
    # `out` may contain a timestamp, which differs after a requeue, so match any digits.
    pattern = f"{parent}/*" if out is None else re.sub(r"\d+", "*", glob.escape(str(expand(out))))
    for marker in sorted(glob.glob(f"{pattern}/{OWNER_FILE}")):  # noqa: PTH207 (absolute pattern)
        with suppress(OSError, ValueError):
            if Path(marker).read_text("utf-8") in owners:
                return Path(marker).parent
    return None


def mark(folder: Path, command: Sequence[str], state: str = "") -> None:
    """Record in `folder` which SLURM job and command own it, for `requeued_run_folder` to find."""
    if job() is not None:
        write_atomically(folder / OWNER_FILE, _owner_id(command) + state)


def requeue(folder: Path, command: Sequence[str]) -> bool:
    """Ask SLURM to requeue this job, and return whether it did."""
    mark(folder, command, REQUEUED)
    try:
        return subprocess.call(["scontrol", "requeue", str(job())]) == 0
    except OSError:
        return False


def _owner_id(command: Sequence[str]) -> str:
    # Include the command's hash, because one job may train several runs in sequence.
    return f"{job()} {hashlib.sha256(ascii(list(command)).encode()).hexdigest()[:16]}"
