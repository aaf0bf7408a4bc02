"""Training on fewer threads while other programs keep cores busy."""

import time
from statistics import median
from typing import Any

import torch
from lightning import Callback

TRIAL_BATCHES = 8
BATCHES_BETWEEN_TRIALS = 100


class QuickerThreadCount(Callback):
    """Now and then times batches on all of torch's threads and on half, and keeps the quicker.

    An operation ends when its slowest thread does, so a thread on a busy core holds up the rest.
    """

    def __init__(self) -> None:
        self.most = torch.get_num_threads()
        self.batches = 0
        self.seconds: dict[int, list[float]] = {}  # the last trial's batches, by thread count

    def on_train_start(self, *_: Any) -> None:
        self.most = torch.get_num_threads()  # Lightning has by now shared the cores among the ranks

    def on_train_batch_start(self, *_: Any) -> None:
        place = self.batches % BATCHES_BETWEEN_TRIALS
        if place == 0:
            self.seconds = {self.most: [], (self.most + 1) // 2: []}
        if place < TRIAL_BATCHES:
            # In pairs, since every other batch may end with an optimizer step.
            self.tried = min(self.seconds) if place % 4 < 2 else self.most
            torch.set_num_threads(self.tried)
        elif place == TRIAL_BATCHES:
            torch.set_num_threads(min(self.seconds, key=lambda n: median(self.seconds[n])))
        self.began = time.monotonic()

    def on_train_batch_end(self, *_: Any) -> None:
        if self.batches % BATCHES_BETWEEN_TRIALS < TRIAL_BATCHES:
            self.seconds[self.tried].append(time.monotonic() - self.began)
        self.batches += 1

    def on_train_end(self, *_: Any) -> None:
        torch.set_num_threads(self.most)

    def on_exception(self, *_: Any) -> None:
        torch.set_num_threads(self.most)
