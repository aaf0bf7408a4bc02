"""The one place that decides whether a GPU is used.

Torch counts a card whose driver is too old, and calls a card available that its build has dropped.
Only running a kernel tells.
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
# Only torch's own GPU allocator raises OutOfMemoryError. The libraries under it say it in words.
OUT_OF_MEMORY = re.compile("out of memory|_ALLOC_FAILED|can't allocate memory")


def choose_device(asked: str = "auto", key: str | None = None, index: int = 0) -> torch.device:
    """The device for `asked`, which is auto, cpu, gpu or cuda. Messages call the setting `key`.

    If GPU number `index` does not work, auto gives the CPU with a warning, and gpu is refused.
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
    """A device as torch names it, or auto."""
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
    """This process's number among those that train together."""
    return (
        distributed.get_rank() if distributed.is_available() and distributed.is_initialized() else 0
    )


def seeded_generator(device: torch.device, *stream: int) -> torch.Generator:
    """Random numbers on `device` that follow from `stream`, and leave torch's own alone."""
    seed = np.random.SeedSequence([len(stream), *stream]).generate_state(1, np.uint64)[0]
    # A build without CUDA can only imitate a GPU, and has no generator for one.
    return torch.Generator(device if torch.backends.cuda.is_built() else "cpu").manual_seed(
        int(seed)
    )


def gpu_fault(index: int = 0) -> str | None:
    """Why the GPU cannot be used, and the cure. None if it runs a kernel."""
    # Torch names the real cause in a warning, and then raises something vaguer.
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            if not (torch.cuda.device_count() or torch.cuda.is_available()):
                return NO_GPU
            torch.ones(2, device=f"cuda:{index}").sum().item()
        except Exception as error:  # its type differs with the build and the fault
            cause = first_sentence(said[0].message if said else error)
            busy = is_out_of_memory(error) or "busy" in str(error)
            cure = "Free it, or choose another with CUDA_VISIBLE_DEVICES" if busy else OTHER_BUILD
            return f"torch {torch.__version__} cannot use this machine's GPU ({cause}). {cure}"
    return None


def is_out_of_memory(error: BaseException) -> bool:
    """Whether the GPU or the host has run out."""
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return isinstance(error, RuntimeError) and bool(OUT_OF_MEMORY.search(str(error)))


def first_sentence(message: object) -> str:
    line = str(message).strip().partition("\n")[0]
    return line.partition(". ")[0].rstrip(".") or type(message).__name__
