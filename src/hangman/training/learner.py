"""The Lightning module: one step of learning from the live games, and one validation."""

import logging
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor

from hangman.config.train import TrainConfig
from hangman.networks.board import Network
from hangman.networks.features import Evidence
from hangman.networks.layout import Layout
from hangman.networks.modelfile import CHECKPOINT_KEY, Model
from hangman.networks.speller import Speller
from hangman.networks.transfer import transfer
from hangman.networks.windows import TABLE
from hangman.search.settings import Settings
from hangman.search.tables import Tables
from hangman.simulator import Batch, Simulator
from hangman.training import format1
from hangman.training.epochs import Epochs
from hangman.training.losses import BoardLoss, spelling_loss
from hangman.training.optimizer import AdamW, build_optimizer
from hangman.training.ranks import gather
from hangman.training.targets import Target, Teacher
from hangman.training.validation import Scores, Validation
from hangman.words.wordlist import WordList

log = logging.getLogger(__name__)


class Learner(LightningModule):
    """Trains the board network on the simulator's games, and the speller on whole words."""

    def __init__(self, config: TrainConfig, words: WordList, start: Model | None = None) -> None:
        """`start` is the model to go on from: that of `init=`, or a resumed run's own."""
        super().__init__()
        self.config, self.words, self.alphabet = config, words, words.alphabet
        self.known = words.part("train").spelt_with(self.alphabet)  # all that it may learn from
        self.settings = Settings().changed(**config.search)
        self.origin = start.origin if start else None
        self.scores: Scores | None = None  # of the present weights, if they have been validated
        torch.manual_seed(config.seed)
        self.network = Network(len(self.alphabet), config.model)
        spells = config.speller.enabled and config.model.evidence
        self.speller = Speller(len(self.alphabet), config.speller.shape()) if spells else None
        self.loss = BoardLoss(config.loss)
        if start:
            for old, new in ((start.network, self.network), (start.speller, self.speller)):
                if old and new:
                    transfer(old, start.alphabet.letters, new, self.alphabet.letters)

    def setup(self, stage: str) -> None:
        self.prepare(self.trainer.strategy.root_device)

    def prepare(self, device: torch.device) -> None:
        """Build the tables, and deal the first games."""
        config, known, alphabet = self.config, self.known, self.alphabet
        self.teacher = Teacher(known, alphabet) if config.has_teacher() else None
        self.searches = bool(self.network.shape.evidence or self.teacher)
        self.tables = Tables(known, alphabet, config.simulator.folds if self.searches else 0)
        self.search = self.tables.search(self.settings.order)
        if self.speller:
            self.ngrams = self.tables.ngrams(self.speller.shape.orders)
            self.epochs = Epochs(known, alphabet, self.tables.folds, config.seed)
        keys = config.simulator
        self.simulator = Simulator(
            self.words,
            keys.games,
            keys.lives,
            config.seed,
            greed=keys.greed,
            varied=keys.varied,
            turns=keys.turns,
            short=keys.short,
            folds=keys.folds,
        )
        self.simulator.restart(self.global_rank)

    def on_fit_start(self) -> None:
        self.validation = Validation(self.config, self.words, self.tables, self.settings)

    def train_dataloader(self) -> Iterator[int]:
        return count()  # the simulator makes the batches

    def val_dataloader(self) -> range:
        return range(1)  # one step plays all the games

    def training_step(self, batch: int, batch_idx: int) -> Tensor:
        self.scores = None
        batches = self.trainer.accumulate_grad_batches
        self._reseed(self.global_step + 1, batch_idx % batches)
        losses = self.board_losses(self.simulator.batch())
        if self.speller:
            number = (self.global_step * batches + batch_idx % batches) * self.trainer.world_size
            losses["speller"] = self.speller_loss(self.speller, number + self.global_rank)
            losses["loss"] = losses["loss"] + self.config.loss.speller * losses["speller"]
        self.log_dict({f"train/{name}": loss for name, loss in losses.items()})
        return losses["loss"]

    def board_losses(self, batch: Batch) -> dict[str, Tensor]:
        """One forward pass gives both the loss on the live games, and each game's next guess."""
        games = batch.games().to(self.device)
        layout, beam = Layout(games.board.lengths(), self.device), self.config.simulator.beam
        with torch.autocast(self.device.type, enabled=False):
            directions = (
                self.search(games.board, beam, batch.folds.to(self.device)) if self.searches else []
            )
            evidence = Evidence.of(directions) if self.network.shape.evidence else None
            if self.teacher:
                target = self.teacher(games.board, directions, layout)
            else:
                target = Target.of_secrets(games, layout)
        prediction = self.network(games.board, layout, evidence)
        self.simulator.advance(prediction.letters.detach().float())
        return self.loss(prediction, target)

    def speller_loss(self, speller: Speller, batch: int) -> Tensor:
        words, folds = self.epochs.batch(batch, self.config.speller.words)
        return spelling_loss(speller(self.ngrams.read(words, folds, self.device)), words)

    def validation_step(self, batch: int, batch_idx: int) -> None:
        with torch.autocast(self.device.type, enabled=False):
            self.scores = self.validation(self.model(), self.loss, self.device)
        for name, value in self.scores.metrics.items():
            self.log(name, value, prog_bar=name in ("val/loss", "val/win_rate"), batch_size=1)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        optimizer = build_optimizer(self, self.config.optimizer)
        if windows := self.network.features.windows:
            # A batch reads a fiftieth of the table. Only our optimizers take that as it comes.
            alone = self.device.type == "cpu" and not torch.distributed.is_initialized()
            windows.table.sparse = alone and isinstance(optimizer, AdamW)
        return optimizer

    def configure_gradient_clipping(
        self,
        optimizer: torch.optim.Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        """All but the table of windows, whose steps Adagrad bounds."""
        weights = [each for name, each in self.named_parameters() if not name.endswith(TABLE)]
        if gradient_clip_val and gradient_clip_algorithm == "value":
            torch.nn.utils.clip_grad_value_(weights, gradient_clip_val)
        elif gradient_clip_val:
            torch.nn.utils.clip_grad_norm_(weights, gradient_clip_val)

    def model(self, **record: Any) -> Model:
        """The present weights, with what is known of their training."""
        record |= {"steps": self.global_step, "precision": self.config.trainer.precision}
        if self.scores:
            record["validation_loss"] = self.scores.metrics["val/loss"]
            record["validation_win_rate"] = self.scores.metrics["val/win_rate"]
        words, digest = self.words if self.config.store_words else None, self.words.digest
        return Model(
            self.network,
            self.alphabet,
            self.settings,
            digest,
            words,
            record,
            self.origin,
            self.speller,
        )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["pools"] = gather([field.cpu() for field in self.simulator.pool.fields()])
        checkpoint["folds"] = self.config.simulator.folds
        content = bytearray(self.model().to_bytes())
        checkpoint[CHECKPOINT_KEY] = torch.frombuffer(content, dtype=torch.uint8)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        format1.upgrade(checkpoint, [name for name, _ in self.named_parameters()])
        # A rank that the saved run did not have keeps its fresh games, as do all after a change
        # of simulator.games or simulator.folds.
        config = self.config.simulator
        if checkpoint.get("folds", config.folds) != config.folds:
            return
        for fields in checkpoint["pools"][self.global_rank : self.global_rank + 1]:
            if len(fields[0]) == config.games:
                self.simulator.restore(fields)

    def _reseed(self, step: int, batch: int = 0) -> None:
        """Seed torch from the seed, rank, step and batch: ranks differ, and a resume is exact."""
        entropy = np.random.SeedSequence([self.config.seed, self.global_rank, step, batch])
        self.simulator.reseed(self.global_rank, step, batch)
        torch.manual_seed(int(entropy.generate_state(1, np.uint64)[0]))
