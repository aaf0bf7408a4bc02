"""Reading what a run wrote, and starting one."""

import multiprocessing
import sys

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hangman.models.modelfile import LAST, load_model

# A forked process skips seconds of imports. CUDA does not survive a fork.
PROCESSES = multiprocessing.get_context(
    "fork" if sys.platform == "linux" and not torch.cuda.is_available() else "spawn"
)


def scalars(folder, tag, line="neural"):
    return {e.step: e.value for e in EventAccumulator(str(folder / line)).Reload().Scalars(tag)}


def weights(folder):
    return torch.cat([p.flatten() for p in load_model(folder / LAST).network.parameters()])
