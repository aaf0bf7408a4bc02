"""Choosing the devices and the precision, and refusing those that are not there."""

import os
import warnings
from typing import Any

import torch
from lightning.pytorch.strategies import DDPStrategy
from torch import distributed

from hangman.runtime.devices import choose_device
from hangman.runtime.errors import HangmanError, HangmanWarning
from hangman.training.cluster import require_tasks
from hangman.training.config import TrainConfig, TrainerConfig


def hardware(run: TrainConfig) -> dict[str, Any]:
    """The arguments of Lightning's Trainer that say where it runs."""
    config = run.trainer
    on_gpu = _has_gpu(config)
    devices = _devices(config, on_gpu)
    if config.num_nodes > 1 and not {"MASTER_ADDR", "SLURM_NTASKS"} & os.environ.keys():
        raise HangmanError("trainer.num_nodes above 1 needs a launcher, such as torchrun or srun.")
    count = len(devices) if isinstance(devices, list) else devices
    require_tasks(count, config.num_nodes)
    # The run goes on where it has moved to another machine, or where its GPU has failed.
    lenient = bool(run.resume) or (config.accelerator == "auto" and torch.cuda.device_count() > 0)
    precision = _precision(config.precision, on_gpu, lenient)
    if precision == "16-mixed" and run.optimizer.extra.get("fused"):
        raise HangmanError(
            "optimizer.fused=true does not go with 16-mixed: one overflow would spoil the weights. "
            "Set it to false, or use trainer.precision=32-true."
        )
    return {
        "accelerator": "cuda" if on_gpu else "cpu",
        "devices": devices,
        "num_nodes": config.num_nodes,
        "strategy": _ddp(on_gpu) if count * config.num_nodes > 1 else "auto",
        "precision": precision,
    }


def process_count(devices: dict[str, Any]) -> int:
    chosen = devices["devices"]
    return (len(chosen) if isinstance(chosen, list) else chosen) * devices["num_nodes"]


def describe(devices: dict[str, Any]) -> str:
    """Such as "the CPU in 32-true precision"."""
    chosen, name = devices["devices"], "the CPU"
    if devices["accelerator"] == "cuda":
        name = f"cuda ({torch.cuda.get_device_name(chosen[0] if isinstance(chosen, list) else 0)})"
    count = process_count(devices)
    ranks = f" with {count} processes" if count > 1 else ""
    return f"{name}{ranks} in {devices['precision']} precision"


def _has_gpu(config: TrainerConfig) -> bool:
    asked, gpus, devices = config.accelerator, torch.cuda.device_count(), config.devices
    count = (
        len(devices) if isinstance(devices, list) else gpus if devices in ("auto", -1) else devices
    )
    if asked == "auto" and gpus and (count != 1 or config.num_nodes > 1):
        asked = "gpu"  # a rank that fell back to the CPU would leave the others waiting for it
    return choose_device(asked, "trainer.accelerator", _own_gpu(config)).type != "cpu"


def _own_gpu(config: TrainerConfig) -> int:
    """The GPU that this process would train on. Trying another would hold memory there."""
    gpus = range(torch.cuda.device_count()) if config.accelerator != "cpu" else range(0)
    chosen = [n for n in config.devices if n in gpus] if isinstance(config.devices, list) else gpus
    rank = int(os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID") or 0)
    return chosen[rank] if rank < len(chosen) else 0


def _devices(config: TrainerConfig, on_gpu: bool) -> int | list[int]:
    devices, gpus = config.devices, torch.cuda.device_count()
    available, kind = (gpus, "GPUs") if on_gpu else (os.cpu_count() or 1, "CPU cores")
    if devices in ("auto", -1):
        return gpus if on_gpu else 1
    if isinstance(devices, list):
        if devices and all(n in range(gpus) for n in devices) and config.accelerator != "cpu":
            return devices if on_gpu else len(devices)
    elif type(devices) is int and 1 <= devices <= available:
        return devices
    raise HangmanError(f"trainer.devices={devices}, but there are {available} {kind}.")


def _ddp(on_gpu: bool) -> DDPStrategy:
    if not (distributed.is_available() and distributed.is_gloo_available()):
        raise HangmanError("This build of torch cannot join processes. Use trainer.devices=1.")
    has_nccl = on_gpu and distributed.is_nccl_available()  # Windows has none
    return DDPStrategy(process_group_backend="nccl" if has_nccl else "gloo")


def _precision(asked: str | None, on_gpu: bool, lenient: bool) -> str:
    usual = "16-mixed" if on_gpu else "32-true"
    if asked is None:
        return usual
    if asked.startswith("32"):
        return "32-true"
    if on_gpu and asked.startswith("16"):
        return usual
    if on_gpu:
        reason = "has no loss scaling, and under autocast cuDNN runs an LSTM in fp16"
    elif asked.startswith("16"):
        reason = "needs a GPU"
    elif _cpu_has_bf16():
        return "bf16-mixed"
    else:
        reason = "needs a CPU with AVX-512"
    if not (on_gpu or lenient):
        raise HangmanError(f"trainer.precision={asked} {reason}.")
    message = f"trainer.precision={asked} {reason}. This run uses {usual}."
    warnings.warn(message, HangmanWarning, stacklevel=2)
    return usual


def _cpu_has_bf16() -> bool:
    """Without it, the LSTM crashes in the first step. Torch has no public way to ask."""
    try:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    except (AttributeError, RuntimeError):  # a build without oneDNN, as for Apple silicon
        return False
