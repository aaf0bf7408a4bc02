"""What the networks should predict, and their losses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from hangman.game import CPU, Board, Games
from hangman.models.bilstm import Prediction
from hangman.models.layers import Layout
from hangman.models.plugins import TARGET, instantiate
from hangman.ngram.belief import NO_MASS, Belief, mix
from hangman.ngram.listed import Lexicon
from hangman.runtime.errors import HangmanError
from hangman.training.config import LossConfig
from hangman.words.alphabet import PAD, Alphabet
from hangman.words.wordlist import WordList

SEARCH_WORDS = 4  # in the teacher's chances, the search counts as this many listed words


@dataclass(frozen=True)
class Target:
    slots: Tensor  # [T, A] each blank's letter distribution; zeros where the slot is shown
    letters: Tensor  # [B, A] each letter's chance of being in the word
    unguessed: Tensor  # [B, A] bool: the letters that are still to be predicted
    lives: Tensor  # [B]

    @classmethod
    def of(cls, slots: Tensor, letters: Tensor, board: Board, layout: Layout) -> "Target":
        blanks = layout.flatten(slots * board.hidden()[..., None])
        return cls(blanks, letters, ~board.guessed, board.lives)

    @classmethod
    def of_secrets(cls, games: Games, layout: Layout) -> "Target":
        letters = games.board.guessed.shape[1]
        slots = games.secrets[..., None] == torch.arange(letters, device=games.secrets.device)
        return cls.of(slots.float(), slots.any(1).float(), games.board, layout)


class Teacher:
    """The chances among all the training words that fit a board, moved toward the search's.

    They are exact while many words fit. When few do, they are mostly those of a search that has
    not seen the secret, so a network cannot learn the list by heart.
    """

    def __init__(self, words: WordList, alphabet: Alphabet) -> None:
        self.lexicon, self.words = Lexicon(WordList.of(words.words), alphabet, 1), len(words)

    def __call__(self, board: Board, directions: list[Belief], layout: Layout) -> Target:
        distinct, rows = board.to(CPU).distinct()  # the opening boards are few, and slow to count
        listed = self.lexicon(distinct).take(rows).to(board.slots.device)
        search = mix(directions)
        share = SEARCH_WORDS / (SEARCH_WORDS + self.words * listed.log_mass.exp())
        share = share * (search.log_mass > NO_MASS / 2)
        belief = listed.moved_toward(search.slots, search.letters, share)
        return Target.of(belief.slots, belief.letters.clamp(0, 1), board, layout)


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
