"""What the networks should predict, and their losses."""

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
    slots: Tensor  # [T, A] the log probability of each letter, for hidden slots
    letters: Tensor  # [B, A] the logit of each unguessed letter's being in the word

    @classmethod
    def of(cls, logits: Logits, layout: Layout) -> "Prediction":
        return cls(layout.flatten(logits[0]), logits[1])


@dataclass(frozen=True)
class Target:
    slots: Tensor  # [T, A] each blank's letter distribution; zeros where the slot is shown
    letters: Tensor  # [B, A] each unguessed letter's probability of being in the word
    unguessed: Tensor  # [B, A] bool: the letters that are still to be predicted
    lives: Tensor  # [B]

    @classmethod
    def of(cls, batch: Batch, layout: Layout) -> "Target":
        return cls(
            layout.flatten(batch.slot_probs), batch.letter_probs, ~batch.guessed, batch.lives
        )


class BoardLoss(nn.Module):
    """The board network's loss under the key "loss", and its terms under their own names."""

    def __init__(self, config: LossConfig) -> None:
        super().__init__()
        self.config, self.name = config, config.extra.get(TARGET)
        self.own = instantiate(config.extra) if self.name else None
        if self.name and not callable(self.own):
            raise HangmanError(f"The loss {self.name} must be callable, as a torch.nn.Module is.")

    def forward(self, logits: Logits, batch: Batch, layout: Layout) -> dict[str, Tensor]:
        """`logits` are as `complete` gives them. A user's loss gets the slots in one flat row."""
        if self.own is not None:
            return self._checked(self.own(Prediction.of(logits, layout), Target.of(batch, layout)))
        slots, letters = cross_entropies(logits, (batch.slot_probs, batch.letter_probs))
        loss = self.config.slots * slots + self.config.letters * letters
        return {"loss": loss, "slots": slots, "letters": letters}

    def _checked(self, answer: Any) -> dict[str, Tensor]:
        terms = dict(answer) if isinstance(answer, Mapping) else {"loss": answer}
        if "loss" in terms and all(isinstance(t, Tensor) and t.ndim == 0 for t in terms.values()):
            return terms
        raise HangmanError(
            f"The loss {self.name} must return one number as a tensor, "
            "or a dict of such tensors with the key 'loss'."
        )


def spelling_loss(log_probs: Tensor, words: Tensor) -> Tensor:
    """The speller's nats for each letter or end of `words` [N, L], from its [N, 2, 1 + K]."""
    return -log_probs[..., 0].mean(1).sum() / int((words != PAD).sum() + len(words))
