"""The Lightning data module: word splits, n-gram tables, the simulator and speller batches."""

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
    """A data module whose training batches come from the simulator.

    It also holds the training words (`known`), their n-gram `tables`, the validation words, and the
    speller's batches of whole words (`epochs`). `teacher` is the model to distil, if any.
    """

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
        self.known = words.part("train").spelt_with(self.alphabet)  # the only words trained on
        self.validation_words = words.part("validation").sample(config.validation.games, 0).words
        uses_search = config.model.evidence or config.list_teaches()
        self.tables = Tables(
            self.known, self.alphabet, config.simulator.folds if uses_search else 0
        )

    def setup(self, stage: str) -> None:
        """Build the simulator and the speller's batches.

        Distillation generates its batches on the training device. Live games stay on the CPU, where
        the search runs.
        """
        config, keys = self.config, asdict(self.config.simulator)
        if self.teacher:
            device = self.trainer.strategy.root_device if self.trainer else CPU
            keys |= {"teacher": self.teacher.model, "device": device}
        elif config.list_teaches():
            order = SearchConfig().changed(**config.search).order
            keys["teacher"] = ListTeacher(self.tables, order, config.simulator.beam)
        self.simulator = Simulator(self.words, keys.pop("games"), seed=config.seed, **keys)
        self.epochs = SpellerBatches(self.known, self.alphabet, config.simulator.folds, config.seed)

    def train_dataloader(self) -> "EndlessLoader":
        return EndlessLoader(self.simulator)

    def val_dataloader(self) -> range:
        return range(1)  # a single dummy batch: one validation step plays all the games

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        # The training step moves the batch itself, after it has read the word lengths and run the
        # search on the CPU.
        return batch

    def state_dict(self) -> dict[str, Any]:
        return {"games": gather(self.simulator.dealer.state())}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for state in state_dict["games"][rank() : rank() + 1]:  # empty for a newly added rank
            self.simulator.resume(state)


class EndlessLoader:
    """An iterable over the simulator that reports a huge length, to turn off prefetching.

    Lightning prefetches from an iterable with no length. It would then fetch the next batch before
    the network had made its guesses on the current one.
    """

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.simulator)

    def __len__(self) -> int:
        return sys.maxsize


class SpellerBatches:
    """Shuffled batches of whole words for the speller, with each word once per epoch.

    A batch depends only on the seed and its index, so resuming needs no saved state.
    """

    def __init__(self, words: WordList, alphabet: Alphabet, folds: int, seed: int) -> None:
        self.codes = torch.from_numpy(alphabet.encode(words.words))
        self.folds = torch.from_numpy(words.folds(folds))
        self.order = lru_cache(2)(
            lambda epoch: np.random.default_rng([seed, epoch]).permutation(len(words))
        )

    def batch(self, number: int, size: int) -> tuple[Tensor, Tensor]:
        """Return the encoded words [N, L] of batch `number`, and their folds [N]."""
        size = min(size, len(self.codes))
        epoch, start = divmod(number * size, len(self.codes))
        rows = self.order(epoch)[start : start + size]
        if len(rows) < size:
            rows = np.append(rows, self.order(epoch + 1)[: size - len(rows)])
        chosen = torch.from_numpy(rows)
        return self.codes[chosen], self.folds[chosen]
