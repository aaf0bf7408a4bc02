"""Choosing the devices, the DDP strategy and the precision, and rejecting unavailable ones."""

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
    """Return the Trainer's accelerator, devices, num_nodes, strategy and precision arguments."""
    config = run.trainer
    on_gpu = _has_gpu(config)
    devices = _devices(config, on_gpu)
    if config.num_nodes > 1 and not {"MASTER_ADDR", "SLURM_NTASKS"} & os.environ.keys():
        raise HangmanError("trainer.num_nodes above 1 needs a launcher, such as torchrun or srun.")
    count = len(devices) if isinstance(devices, list) else devices
    require_tasks(count, config.num_nodes)
    # An unsupported precision is only a warning if the run is resumed, perhaps on another machine,
    # or if it has fallen back to the CPU from an unusable GPU.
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
    """Return the world size for `devices`, which is the result of `hardware`."""
    chosen = devices["devices"]
    return (len(chosen) if isinstance(chosen, list) else chosen) * devices["num_nodes"]


def describe(devices: dict[str, Any]) -> str:
    """Describe the result of `hardware` in words, such as "the CPU in 32-true precision"."""
    chosen, name = devices["devices"], "the CPU"
    if devices["accelerator"] == "cuda":
        name = f"cuda ({torch.cuda.get_device_name(chosen[0] if isinstance(chosen, list) else 0)})"
    count = process_count(devices)
    ranks = f" with {count} processes" if count > 1 else ""
    return f"{name}{ranks} in {devices['precision']} precision"


def _has_gpu(config: TrainerConfig) -> bool:
    """Return whether this process will train on a GPU."""
    requested, gpus, devices = config.accelerator, torch.cuda.device_count(), config.devices
    count = (
        len(devices) if isinstance(devices, list) else gpus if devices in ("auto", -1) else devices
    )
    if requested == "auto" and gpus and (count != 1 or config.num_nodes > 1):
        requested = "gpu"  # no fallback: a rank on the CPU would leave the other ranks waiting
    return choose_device(requested, "trainer.accelerator", _local_gpu_index(config)).type != "cpu"


def _local_gpu_index(config: TrainerConfig) -> int:
    """Return the index of this rank's GPU. Probing any other would allocate memory on it."""
    gpus = range(torch.cuda.device_count()) if config.accelerator != "cpu" else range(0)
    chosen = [n for n in config.devices if n in gpus] if isinstance(config.devices, list) else gpus
    rank = int(os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID") or 0)
    return chosen[rank] if rank < len(chosen) else 0


def _devices(config: TrainerConfig, on_gpu: bool) -> int | list[int]:
    """Validate `trainer.devices`, and return it as a count or a list of GPU indices."""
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
    has_nccl = on_gpu and distributed.is_nccl_available()  # Windows has no NCCL
    return DDPStrategy(process_group_backend="nccl" if has_nccl else "gloo")


def _precision(requested: str | None, on_gpu: bool, lenient: bool) -> str:
    """Return the precision to train in.

    An unsupported request falls back to the device's default with a warning, on a GPU or if
    `lenient`. Otherwise it is an error.
    """
    default = "16-mixed" if on_gpu else "32-true"
    if requested is None:
        return default
    if requested.startswith("32"):
        return "32-true"
    if on_gpu and requested.startswith("16"):
        return default
    if on_gpu:
        reason = "has no loss scaling, and under autocast cuDNN runs an LSTM in fp16"
    elif requested.startswith("16"):
        reason = "needs a GPU"
    elif _cpu_has_bf16():
        return "bf16-mixed"
    else:
        reason = "needs a CPU with AVX-512"
    if not (on_gpu or lenient):
        raise HangmanError(f"trainer.precision={requested} {reason}.")
    message = f"trainer.precision={requested} {reason}. This run uses {default}."
    warnings.warn(message, HangmanWarning, stacklevel=2)
    return default


def _cpu_has_bf16() -> bool:
    """Return whether oneDNN supports bfloat16 on this CPU.

    Without that support, a bf16 LSTM crashes in its first step. Torch has no public API for this.
    """
    try:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    except (AttributeError, RuntimeError):  # a build without oneDNN, as for Apple silicon
        return False
