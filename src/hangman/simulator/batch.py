"""A batch of partly revealed words, with what a network should say about them."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from hangman.game import Board, Games, from_indices, to_indices
from hangman.models.network import Logits, complete

IGNORED = -100  # the target that cross_entropy passes over
LETTERS_WEIGHT = 0.25  # in `Batch.loss`, as train.py's default loss.letters

Probs = tuple[Tensor, Tensor]  # of each slot's letter [B, L, A], and of each letter's hit [B, A]


class Batch(NamedTuple):
    """Of A letters, a letter's code is from 0 to A - 1, a blank's is A, and padding's A + 1."""

    slots: Tensor  # [B, L] what a player sees
    guessed: Tensor  # [B, A] bool: hits and misses
    lives: Tensor  # [B]
    targets: Tensor  # [B, L] each blank's letter, and IGNORED elsewhere
    secrets: Tensor  # [B, L]
    folds: Tensor  # [B] each secret's fold, by which tables can leave it out
    slot_probs: Tensor  # [B, L, A] each blank's letter distribution, and zeros elsewhere
    letter_probs: Tensor  # [B, A] each unguessed letter's probability of a hit, and zeros elsewhere

    @classmethod
    def of(cls, games: Games, folds: Tensor, probs: Probs | None = None) -> "Batch":
        """`probs` are a teacher's. Without them, the secrets' own letters are the targets."""
        board, letters = games.board, games.board.guessed.shape[1]
        hidden, secrets = board.hidden(), games.secrets.long()
        if probs is None:
            slot_probs = torch.zeros(*secrets.shape, letters, device=secrets.device)
            slot_probs.scatter_(2, secrets.clamp(min=0)[..., None], hidden[..., None].float())
            letter_probs = slot_probs.amax(1)
        else:
            slot_probs = probs[0].float() * hidden[..., None]
            letter_probs = probs[1].float().clamp(0, 1) * ~board.guessed
        return cls(
            to_indices(board.slots, letters),
            board.guessed.clone(),
            board.lives.clone(),
            secrets.masked_fill(~hidden, IGNORED),
            to_indices(secrets, letters),
            folds,
            slot_probs,
            letter_probs,
        )

    def to(self, device: torch.device | str) -> "Batch":
        """On that device. A copy to a GPU does not wait for it."""
        to_gpu = torch.device(device).type != "cpu"
        return Batch(*(field.to(device, non_blocking=to_gpu) for field in self))

    def loss(self, output: Any) -> Tensor:
        """train.py's default loss, for what a network returns: slots' logits, letters', or both.

        It trains the letters' probabilities that are played, however the network gives them.
        """
        logits = complete(output, self.slots, self.guessed)
        slots, letters = cross_entropies(logits, (self.slot_probs, self.letter_probs))
        return slots + LETTERS_WEIGHT * letters

    def board(self) -> Board:
        return Board(from_indices(self.slots, self.guessed.shape[1]), self.guessed, self.lives)


def cross_entropies(logits: Logits, probs: Probs) -> tuple[Tensor, Tensor]:
    """The mean over the blanks of their letter's, and over the boards of all their letters'.

    `logits` are as `complete` gives them, so a guessed letter adds nothing.
    """
    slots = -(probs[0] * logits[0]).sum() / probs[0].sum()
    letters = binary_cross_entropy_with_logits(logits[1], probs[1], reduction="sum")
    return slots, letters / len(probs[1])
