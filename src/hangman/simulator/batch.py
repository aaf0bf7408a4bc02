"""A training batch of partly revealed words, with its targets and the default loss."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from hangman.game import Board, Games, from_indices, to_indices
from hangman.models.network import Logits, as_logits

IGNORED = -100  # the default `ignore_index` of torch's cross_entropy
LETTERS_WEIGHT = 0.25  # Weights the letter term of `Batch.loss`, like train.py's loss.letters.

Probs = tuple[Tensor, Tensor]  # slot distributions [B, L, A], and hit probabilities [B, A]


class Batch(NamedTuple):
    """A training batch of B boards, padded to L slots, over an alphabet of A letters.

    Letters are coded 0 to A - 1, a blank is A, and padding is A + 1. The two `probs` fields are
    a teacher's soft targets or, with no teacher, the secret's own letters as zeros and ones.

    Attributes:
        slots: [B, L] the board as a player sees it. With the next two, a network's input.
        guessed: [B, A] bool mask of the letters guessed so far, both hits and misses.
        lives: [B] the lives left.
        targets: [B, L] the true letter of each blank, and -100 elsewhere.
        secrets: [B, L] the whole words.
        folds: [B] each secret's cross-validation fold, so that n-gram tables can hold it out.
        slot_probs: [B, L, A] each blank's target distribution, and zeros elsewhere.
        letter_probs: [B, A] each unguessed letter's probability of a hit, and zeros elsewhere.

    Example:
        >>> batch = next(iter(Simulator(batch_size=8)))
        >>> batch.loss(torch.zeros(8, 26, requires_grad=True)).backward()
    """

    slots: Tensor
    guessed: Tensor
    lives: Tensor
    targets: Tensor
    secrets: Tensor
    folds: Tensor
    slot_probs: Tensor
    letter_probs: Tensor

    @classmethod
    def of(cls, games: Games, folds: Tensor, probs: Probs | None = None) -> "Batch":
        """Encode `games`. The targets are a teacher's `probs`, or else the secrets' letters."""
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
        """Return the batch on `device`. A copy to a GPU is non-blocking."""
        to_gpu = torch.device(device).type != "cpu"
        return Batch(*(field.to(device, non_blocking=to_gpu) for field in self))

    def loss(self, output: Any) -> Tensor:
        """Compute train.py's default loss for a network's output on this batch.

        Args:
            output: Slot logits [B, L, A], letter logits [B, A], or both as a tuple. Slot logits
                alone are pooled into letter logits as in play, so the guesses are always trained.

        Returns:
            A scalar: the mean cross-entropy per blank, plus 0.25 times the letters' binary
            cross-entropy, which is summed over the alphabet and averaged over the boards.
        """
        logits = as_logits(output, self.slots, self.guessed)
        slots, letters = cross_entropies(logits, (self.slot_probs, self.letter_probs))
        return slots + LETTERS_WEIGHT * letters

    def board(self) -> Board:
        """Return the inputs as a `Board`, which gives blanks and padding negative codes."""
        return Board(from_indices(self.slots, self.guessed.shape[1]), self.guessed, self.lives)


def cross_entropies(logits: Logits, probs: Probs) -> tuple[Tensor, Tensor]:
    """Return the mean cross-entropy per blank, and the letters' binary cross-entropy per board.

    `logits` come from `as_logits`, which normalises the slots and masks out guessed letters.
    """
    slots = -(probs[0] * logits[0]).sum() / probs[0].sum()
    letters = binary_cross_entropy_with_logits(logits[1], probs[1], reduction="sum")
    return slots, letters / len(probs[1])
