"""The LightningModule: the training step, validation, and what a checkpoint holds."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor

from hangman.game import CPU
from hangman.models.bilstm import WindowTable
from hangman.models.config import build_network
from hangman.models.evidence import Evidence
from hangman.models.layers import TABLE, Layout, transfer
from hangman.models.modelfile import CHECKPOINT_KEY, ModelFile
from hangman.models.network import Logits, as_logits, in_eval_mode
from hangman.models.speller import Speller
from hangman.ngram.tables import SearchConfig
from hangman.runtime.devices import first_sentence
from hangman.runtime.errors import HangmanError, HangmanWarning
from hangman.simulator.batch import Batch
from hangman.training.cluster import gather
from hangman.training.config import TrainConfig
from hangman.training.data import HangmanData
from hangman.training.losses import BoardLoss, spelling_loss
from hangman.training.optimizer import TABLE_KEYS, AdamW, build_optimizer
from hangman.training.quick_step import QuickStep, checked_quick_step
from hangman.training.resume import IMPLEMENTATION_KEYS, games_of_format_3, upgrade_format_1
from hangman.training.validation import MEASURE, Scores, Validation


class HangmanModule(LightningModule):
    """The module that trains the board network on simulated games, and the speller on words."""

    def __init__(
        self,
        config: TrainConfig,
        data: HangmanData,
        start: ModelFile | None = None,
        batches_per_step: int = 1,
    ) -> None:
        """Build the networks, and copy in the weights of `start` if it is given.

        `start` is the model that `init=` names, or a resumed run's own. `batches_per_step` counts
        the batches in one optimizer step, over all ranks.
        """
        super().__init__()
        self.config, self.data, alphabet = config, data, data.alphabet
        self.settings = SearchConfig().changed(**config.search)
        self.origin = start.origin if start else None
        self.scores: Scores | None = None  # None unless the current weights have been validated
        self.quick_step: QuickStep | None = None
        self.first_batch = True
        self.blend_step = -1  # the step at which the speller's blend was last fitted
        self.is_ending = False
        self.boards_per_step = (config.simulator.games or 0) * batches_per_step
        torch.manual_seed(config.seed)
        self.network = build_network(alphabet.letters, config.model)
        has_speller = config.has_speller()
        self.speller = Speller(len(alphabet), config.speller.network()) if has_speller else None
        self.loss = BoardLoss(config.loss)
        if start and config.model.extra and start.alphabet != alphabet:
            raise HangmanError("A network of your own can go on only with the same alphabet.")
        if start:
            for old, new in ((start.network, self.network), (start.speller, self.speller)):
                if old is not None and new is not None:
                    transfer(old, start.alphabet.letters, new, alphabet.letters)

    def forward(
        self, slots: Tensor, guessed: Tensor, lives: Tensor, evidence: Evidence | None = None
    ) -> Logits:
        """Return the slots' log probabilities [B, L, A] and the letters' logits [B, A]."""
        output = self.network(slots, guessed, lives, *filter(None, [evidence]))
        return as_logits(output, slots, guessed)

    def on_fit_start(self) -> None:
        self.validation = Validation(self.config, self.data, self.settings)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        self.scores = None
        if self.first_batch and batch.slots.is_cuda and not self.config.model.evidence:
            # Only distillation yields batches that are already on the GPU. They have a fixed
            # shape, as a CUDA graph requires.
            self._try_quick_step(batch)
        self.first_batch = False
        batches = self.trainer.accumulate_grad_batches
        self._reseed(self.global_step + 1, batch_idx % batches)
        losses = self.board_losses(batch)
        if self.speller:
            first_index = (
                self.global_step * batches + batch_idx % batches
            ) * self.trainer.world_size
            losses["speller"] = self.speller_loss(self.speller, first_index + self.global_rank)
            losses["loss"] = losses["loss"] + self.config.loss.speller * losses["speller"]
        self.log_dict({f"train/{name}": loss for name, loss in losses.items()})
        return losses["loss"]

    def board_losses(self, batch: Batch) -> dict[str, Tensor]:
        """Return the board network's losses on `batch`, and advance the simulator's games.

        One forward pass gives both the loss and the logits from which each game's next guess is
        sampled.
        """
        if self.quick_step:
            layout, logits = self.quick_step.layout, self.quick_step(self.network, batch)
        else:
            board, evidence = batch.board().to(CPU), None
            if self.config.model.evidence:
                # Search with tables that exclude each secret's fold, so the secret is unseen.
                search = self.data.tables.search(self.settings.order)
                with torch.autocast("cpu", enabled=False):
                    directions = search(board, self.config.simulator.beam, batch.folds.cpu())
                    evidence = Evidence.of(directions).to(self.device)
            layout, batch = Layout(board.lengths(), self.device), batch.to(self.device)
            with layout.in_use(batch.slots):
                logits = self(batch.slots, batch.guessed, batch.lives, evidence)
        self.data.simulator.advance(logits[1].detach())
        return self.loss(logits, batch, layout)

    def _try_quick_step(self, batch: Batch) -> None:
        """Capture the network in a CUDA graph. If that fails, warn and keep the eager step."""
        dtype = torch.half if self.config.trainer.precision == "16-mixed" else torch.float
        failure = None
        try:
            self.quick_step = checked_quick_step(self.network, batch, dtype)
        except Exception as error:  # Triton, its C compiler and CUDA raise unrelated types
            failure = first_sentence(error)
        failure = next(filter(None, gather(failure)), None)
        if failure and self.trainer.is_global_zero:
            message = f"Training without the CUDA graph, which is slower: {failure}."
            warnings.warn(message, HangmanWarning, stacklevel=1)
        elif not failure:
            logging.getLogger(__name__).info("The CUDA graph gives the plain step's gradients.")

    def speller_loss(self, speller: Speller, batch: int) -> Tensor:
        """Return the speller's loss on the batch of words with index `batch`."""
        words, folds = self.data.epochs.batch(batch, self.config.speller.words or 0)
        prefixes = self.data.tables.ngrams(speller.config.orders).read(words, folds, self.device)
        return spelling_loss(speller(prefixes), words)

    def validation_step(self, batch: int, batch_idx: int) -> None:
        self.validate()
        assert self.scores
        for name, value in self.scores.metrics.items():
            self.log(name, value, batch_size=1)

    def validate(self) -> None:
        """Validate the current weights into `self.scores`. This also refits the speller's blend."""
        with self._evaluating():
            self.scores = self.validation(self.model_file())
        self.blend_step = self.global_step

    def refit_blend(self) -> None:
        """Refit the speller's blend before a save, if a refit is due.

        The best blend changes slowly, so a refit is due only at the end of the run, or once the
        step count has doubled since the last fit.
        """
        is_due = self.is_ending or self.global_step >= 2 * self.blend_step
        if self.speller and is_due and self.global_step != self.blend_step:
            with self._evaluating():
                self.validation.fit_blend(self.model_file())
            self.blend_step = self.global_step

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Run the block in eval mode, without gradients or autocast."""
        with in_eval_mode(self), torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            yield

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return build_optimizer(self, self.config.optimizer, self.boards_per_step)

    def on_train_start(self) -> None:
        # A batch reads about 2% of the window table's rows, so use sparse gradients in a single
        # CPU process. Only this package's AdamW and Muon (a subclass) accept them.
        single_cpu_process = self.device.type == "cpu" and not torch.distributed.is_initialized()
        for table in filter(lambda part: isinstance(part, WindowTable), self.network.modules()):
            table.sparse = single_cpu_process and isinstance(self.trainer.optimizers[0], AdamW)  # type: ignore[assignment]

    def configure_gradient_clipping(
        self,
        optimizer: torch.optim.Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        """Clip all gradients except the window table's, whose updates Adagrad already bounds."""
        weights = [each for name, each in self.named_parameters() if not name.endswith(TABLE)]
        if gradient_clip_val and gradient_clip_algorithm == "value":
            torch.nn.utils.clip_grad_value_(weights, gradient_clip_val)
        elif gradient_clip_val:
            torch.nn.utils.clip_grad_norm_(weights, gradient_clip_val)

    def model_file(self, **record: Any) -> ModelFile:
        """Return the current networks as a `ModelFile`, with `record` in its training metadata."""
        record |= {"steps": self.global_step, "precision": self.config.trainer.precision}
        if self.data.teacher:
            record["teacher"] = self.data.teacher.facts
        if self.scores:
            record["validation_loss"] = self.scores.metrics["val/loss"]
            record["validation_measure"] = MEASURE
            record["validation_win_rate"] = self.scores.metrics["val/win_rate"]
        words, network = self.data.words, self.network
        return ModelFile(
            network,
            self.data.alphabet,
            self.settings,
            words.digest,
            words,
            record,
            self.origin,
            self.speller,
            self.config.model,
        )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Embed a whole model file in the checkpoint, so that last.ckpt also loads as a model."""
        self.refit_blend()
        content = bytearray(self.model_file().to_bytes(bool(self.config.store_words)))
        checkpoint[CHECKPOINT_KEY] = torch.frombuffer(content, dtype=torch.uint8)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Upgrade a checkpoint of an older format, and apply the current optimizer options."""
        upgrade_format_1(checkpoint, [name for name, _ in self.named_parameters()])
        if pools := checkpoint.get("pools"):
            games = [games_of_format_3(pool, self.data.simulator) for pool in pools]
            checkpoint[HangmanData.__qualname__] = {"games": games}
        # A resume may change these options, but loading the optimizer would restore the old values.
        current_groups = self.configure_optimizers().param_groups
        for group, current in zip(
            checkpoint["optimizer_states"][0]["param_groups"], current_groups, strict=True
        ):
            group.update(
                {k: current[k] for k in (*IMPLEMENTATION_KEYS, *TABLE_KEYS) if k in current}
            )

    def _reseed(self, step: int, batch: int = 0) -> None:
        """Reseed torch and the simulator from (seed, rank, step, batch).

        Each rank then draws different random numbers, and a resumed run draws the same ones as an
        uninterrupted run.
        """
        entropy = np.random.SeedSequence([self.config.seed, self.global_rank, step, batch])
        self.data.simulator.dealer.reseed(self.global_rank, step, batch)
        torch.manual_seed(int(entropy.generate_state(1, np.uint64)[0]))
