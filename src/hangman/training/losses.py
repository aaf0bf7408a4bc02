"""The networks' losses. docs/researchers.md shows how to bring your own."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from hangman.config.train import LossConfig
from hangman.errors import HangmanError
from hangman.networks.heads import Prediction
from hangman.networks.outside import TARGET, instantiate
from hangman.training.targets import Target
from hangman.words.alphabet import PAD


class BoardLoss(nn.Module):
    """The board network's loss under the key "loss", and its terms under their own names."""

    def __init__(self, config: LossConfig) -> None:
        super().__init__()
        self.config, self.name = config, config.extra.get(TARGET)
        self.own = instantiate(config.extra) if self.name else None
        if self.name and not callable(self.own):
            raise HangmanError(f"The loss {self.name} must be callable, as a torch.nn.Module is.")

    def forward(self, prediction: Prediction, target: Target) -> dict[str, Tensor]:
        if self.own is not None:
            return self._checked(self.own(prediction, target))
        slots = -(target.slots * prediction.slots).sum() / target.slots.sum()
        letters = binary_cross_entropy_with_logits(
            prediction.letters.float(), target.letters, target.unguessed.float(), reduction="sum"
        ) / len(target.letters)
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


def spelling_loss(log_chances: Tensor, words: Tensor) -> Tensor:
    """The speller's nats for each letter or end of `words` [N, L], from its [N, 2, 1 + K]."""
    return -log_chances[..., 0].mean(1).sum() / int((words != PAD).sum() + len(words))
