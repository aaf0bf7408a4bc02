"""The training losses of the board network and the speller, and the inputs of a custom loss.

Shapes: T is the total number of slots in the B boards, without padding.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from hangman.models.layers import Layout
from hangman.models.network import Logits
from hangman.models.plugins import TARGET, instantiate
from hangman.runtime.errors import HangmanError
from hangman.simulator.batch import Batch, cross_entropies
from hangman.training.config import LossConfig
from hangman.words.alphabet import PAD


@dataclass(frozen=True)
class Prediction:
    """The board network's output: the first argument of a custom loss (`loss._target_`)."""

    slots: Tensor  # [T, A] each letter's log probability; meaningful only at blanks
    letters: Tensor  # [B, A] the logit that each unguessed letter is in the word

    @classmethod
    def of(cls, logits: Logits, layout: Layout) -> "Prediction":
        return cls(layout.flatten(logits[0]), logits[1])


@dataclass(frozen=True)
class Target:
    """The training targets: the second argument of a custom loss (`loss._target_`)."""

    slots: Tensor  # [T, A] each blank's letter distribution; zeros at revealed slots
    letters: Tensor  # [B, A] each unguessed letter's probability of being in the word
    unguessed: Tensor  # [B, A] bool mask of the letters that have not been guessed
    lives: Tensor  # [B] the lives left

    @classmethod
    def of(cls, batch: Batch, layout: Layout) -> "Target":
        return cls(
            layout.flatten(batch.slot_probs), batch.letter_probs, ~batch.guessed, batch.lives
        )


class BoardLoss(nn.Module):
    """The board network's loss.

    By default it is a weighted sum of the blanks' cross-entropy and the letters' binary
    cross-entropy. `loss._target_` replaces it with a custom callable of `(Prediction, Target)`.
    """

    def __init__(self, config: LossConfig) -> None:
        super().__init__()
        self.config, self.name = config, config.extra.get(TARGET)
        self.own = instantiate(config.extra) if self.name else None
        if self.name and not callable(self.own):
            raise HangmanError(f"The loss {self.name} must be callable, as a torch.nn.Module is.")

    def forward(self, logits: Logits, batch: Batch, layout: Layout) -> dict[str, Tensor]:
        """Return the total under the key "loss", and each term under its own name for logging.

        `logits` must come from `models.network.complete`. `layout` flattens the slots from [B, L,
        A] to [T, A] for a custom loss.
        """
        if self.own is not None:
            return self._checked(self.own(Prediction.of(logits, layout), Target.of(batch, layout)))
        slots, letters = cross_entropies(logits, (batch.slot_probs, batch.letter_probs))
        loss = self.config.slots * slots + self.config.letters * letters
        return {"loss": loss, "slots": slots, "letters": letters}

    def _checked(self, output: Any) -> dict[str, Tensor]:
        """Return a custom loss's output as a dict of scalar tensors, or raise an error."""
        terms = dict(output) if isinstance(output, Mapping) else {"loss": output}
        if "loss" in terms and all(isinstance(t, Tensor) and t.ndim == 0 for t in terms.values()):
            return terms
        raise HangmanError(
            f"The loss {self.name} must return one number as a tensor, "
            "or a dict of such tensors with the key 'loss'."
        )


def spelling_loss(log_probs: Tensor, words: Tensor) -> Tensor:
    """Return the speller's cross-entropy in nats per symbol, averaged over both directions.

    The symbols are the letters of `words` [N, L], and each word's end. `log_probs` [N, 2, 1 + K] is
    the speller's output: each word's log probability in each direction, under the speller and then
    under each of its K n-gram models.
    """
    return -log_probs[..., 0].mean(1).sum() / int((words != PAD).sum() + len(words))
