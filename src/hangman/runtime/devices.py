"""The one place that decides whether a GPU is used.

Torch counts a GPU whose driver is too old, and reports one as available even if its build no longer
supports that GPU. The only reliable test is to run a kernel.
"""

import re
import warnings

import numpy as np
import torch
from torch import distributed

from hangman.runtime.errors import HangmanError, HangmanWarning

NO_GPU = "torch finds no GPU"
OTHER_BUILD = (
    "Install the build of torch for this card and driver, from "
    "https://pytorch.org/get-started/locally/, or update the driver"
)
# Only torch's own GPU allocator raises OutOfMemoryError. Other libraries raise these messages.
OUT_OF_MEMORY = re.compile("out of memory|_ALLOC_FAILED|can't allocate memory")


def choose_device(asked: str = "auto", key: str | None = None, index: int = 0) -> torch.device:
    """Return the device for `asked`: auto, cpu, gpu or cuda. `key` names the setting in messages.

    If GPU `index` does not work, auto falls back to the CPU with a warning, and gpu or cuda raises.
    """
    if asked == "cpu":
        return torch.device("cpu")
    fault = gpu_fault(index)
    if fault is None:
        return torch.device("cuda")
    if asked != "auto":
        raise HangmanError(f"{key}={asked}, but {fault}. {key}=cpu runs without one.")
    if fault != NO_GPU:
        silence = f" {key}=cpu hides this warning." if key else ""
        warnings.warn(f"Using the CPU, because {fault}.{silence}", HangmanWarning, stacklevel=2)
    return torch.device("cpu")


def usable_device(device: torch.device | str | int) -> torch.device:
    """Parse a torch device or "auto", and check that the device works."""
    if device == "auto":
        return choose_device()
    try:
        chosen = torch.device(f"cuda:{device}" if type(device) is int else device)
    except (RuntimeError, TypeError):
        chosen = torch.device("meta")
    if chosen.type not in ("cpu", "cuda"):
        raise HangmanError(f"device must be cpu, cuda, cuda:N or auto, not {device!r:.40}.")
    if chosen.type == "cuda":
        choose_device("cuda", "device", chosen.index or 0)
    return chosen


def rank() -> int:
    """Return this process's rank in distributed training, or 0 outside it."""
    return (
        distributed.get_rank() if distributed.is_available() and distributed.is_initialized() else 0
    )


def seeded_generator(device: torch.device, *stream: int) -> torch.Generator:
    """Return a generator on `device` seeded from `stream`, independent of torch's global one."""
    seed = np.random.SeedSequence([len(stream), *stream]).generate_state(1, np.uint64)[0]
    # A torch build without CUDA has only fake GPU devices, and no generator for them.
    return torch.Generator(device if torch.backends.cuda.is_built() else "cpu").manual_seed(
        int(seed)
    )


def gpu_fault(index: int = 0) -> str | None:
    """Return why GPU `index` cannot be used and how to fix that, or None if it runs a kernel."""
    # Torch names the real cause in a warning, and then raises something vaguer.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            if not (torch.cuda.device_count() or torch.cuda.is_available()):
                return NO_GPU
            torch.ones(2, device=f"cuda:{index}").sum().item()
        except Exception as error:  # its type differs with the build and the fault
            cause = first_sentence(caught[0].message if caught else error)
            busy = is_out_of_memory(error) or "busy" in str(error)
            cure = "Free it, or choose another with CUDA_VISIBLE_DEVICES" if busy else OTHER_BUILD
            return f"torch {torch.__version__} cannot use this machine's GPU ({cause}). {cure}"
    return None


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether `error` means that the GPU or the host ran out of memory."""
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return isinstance(error, RuntimeError) and bool(OUT_OF_MEMORY.search(str(error)))


def first_sentence(message: object) -> str:
    line = str(message).strip().partition("\n")[0]
    return line.partition(". ")[0].rstrip(".") or type(message).__name__
