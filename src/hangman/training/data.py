"""The data module: the list and its split, the tables, the simulator and the speller's words."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor

from hangman.game import CPU
from hangman.ngram.tables import SearchConfig, Tables
from hangman.runtime.devices import rank
from hangman.simulator.batch import Batch
from hangman.simulator.stream import Simulator
from hangman.simulator.teacher import ListTeacher
from hangman.training.cluster import gather
from hangman.training.config import TrainConfig
from hangman.training.distilling import Teacher
from hangman.words.alphabet import Alphabet
from hangman.words.wordlist import WordList


class HangmanData(LightningDataModule):
    def __init__(
        self, config: TrainConfig, words: WordList, teacher: Teacher | None = None
    ) -> None:
        super().__init__()
        words.require_parts("train", "validation")
        self.config, self.words, self.alphabet, self.teacher = (
            config,
            words,
            words.alphabet,
            teacher,
        )
        self.known = words.part("train").spelt_with(self.alphabet)  # all that may be learnt from
        self.validation_words = words.part("validation").sample(config.validation.games, 0).words
        searches = config.model.evidence or config.list_teaches()
        self.tables = Tables(self.known, self.alphabet, config.simulator.folds if searches else 0)

    def setup(self, stage: str) -> None:
        """A bank is dealt on the run's device. Live games stay on the CPU, with the search."""
        config, keys = self.config, asdict(self.config.simulator)
        if self.teacher:
            device = self.trainer.strategy.root_device if self.trainer else CPU
            keys |= {"teacher": self.teacher.model, "device": device}
        elif config.list_teaches():
            order = SearchConfig().changed(**config.search).order
            keys["teacher"] = ListTeacher(self.tables, order, config.simulator.beam)
        self.simulator = Simulator(self.words, keys.pop("games"), seed=config.seed, **keys)
        self.epochs = Epochs(self.known, self.alphabet, config.simulator.folds, config.seed)

    def train_dataloader(self) -> "Endless":
        return Endless(self.simulator)

    def val_dataloader(self) -> range:
        return range(1)  # one step plays all the games

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch  # the step first reads its lengths and searches, which it does on the CPU

    def state_dict(self) -> dict[str, Any]:
        return {"games": gather(self.simulator.dealer.state())}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for state in state_dict["games"][rank() : rank() + 1]:  # a new rank has none
            self.simulator.resume(state)


class Endless:
    """The simulator with a length, or Lightning would fetch a batch before the last is played."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.simulator)

    def __len__(self) -> int:
        return sys.maxsize


class Epochs:
    """Whole words for the speller, each once in an epoch. A batch follows from its number."""

    def __init__(self, words: WordList, alphabet: Alphabet, folds: int, seed: int) -> None:
        self.codes = torch.from_numpy(alphabet.encode(words.words))
        self.folds = torch.from_numpy(words.folds(folds))
        self.order = lru_cache(2)(
            lambda epoch: np.random.default_rng([seed, epoch]).permutation(len(words))
        )

    def batch(self, number: int, size: int) -> tuple[Tensor, Tensor]:
        """The words [N, L], and their folds."""
        size = min(size, len(self.codes))
        epoch, start = divmod(number * size, len(self.codes))
        rows = self.order(epoch)[start : start + size]
        if len(rows) < size:
            rows = np.append(rows, self.order(epoch + 1)[: size - len(rows)])
        chosen = torch.from_numpy(rows)
        return self.codes[chosen], self.folds[chosen]
