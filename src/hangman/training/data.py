"""The data module: the list and its split, the tables, the simulator and the speller's words."""

import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor

from hangman.ngram.tables import Tables
from hangman.simulator import Batch, Simulator
from hangman.training.cluster import gather, rank
from hangman.training.config import TrainConfig
from hangman.training.losses import Teacher
from hangman.words.alphabet import Alphabet
from hangman.words.wordlist import WordList


class HangmanData(LightningDataModule):
    def __init__(self, config: TrainConfig, words: WordList) -> None:
        super().__init__()
        words.require_parts("train", "validation")
        self.config, self.words, self.alphabet = config, words, words.alphabet
        keys = config.simulator
        self.simulator = Simulator(
            words,
            keys.games,
            keys.lives,
            config.seed,
            greed=keys.greed,
            varied=keys.varied,
            turns=keys.turns,
            short=keys.short,
            folds=keys.folds,
        )
        self.known = self.simulator.words  # the train split: all that a network may learn from
        self.validation_words = words.part("validation").sample(config.validation.games, 0).words
        self.searches = config.model.evidence or config.has_teacher()
        self.tables = Tables(self.known, self.alphabet, keys.folds if self.searches else 0)

    def setup(self, stage: str) -> None:
        self.teacher = Teacher(self.known, self.alphabet) if self.config.has_teacher() else None
        self.epochs = Epochs(
            self.known, self.alphabet, self.config.simulator.folds, self.config.seed
        )
        self.simulator.restart(rank())

    def train_dataloader(self) -> "LiveGames":
        return LiveGames(self.simulator)

    def val_dataloader(self) -> range:
        return range(1)  # one step plays all the games

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch  # the step reads its lengths first, which on a GPU would mean a wait

    def state_dict(self) -> dict[str, Any]:
        return {"games": gather(self.simulator.state())}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        # A rank that the saved run lacked keeps fresh games, as all do if simulator.games changes.
        for state in state_dict["games"][rank() : rank() + 1]:
            if state and len(state[0]) == self.simulator.batch_size:
                self.simulator.restore(state)


class LiveGames:
    """The simulator's games as they stand. The training step plays them on, by its own logits."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator

    def __iter__(self) -> Iterator[Batch]:
        while True:
            yield self.simulator.batch()

    def __len__(self) -> int:
        return sys.maxsize  # without a length, Lightning fetches a batch before the last is played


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
