"""A belief about the secrets behind a batch of boards, and Bayes' rule for mixing several."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from hangman.game import Board

NO_MASS = -1e4  # the log mass of a source that found nothing: finite, so that no NaN follows


@dataclass(frozen=True)
class Belief:
    spellings: Tensor  # [B, W, L] int16: candidate secrets
    weights: Tensor  # [B, W] their chances; zero marks an empty place
    slots: Tensor  # [B, L, A] each slot's letter distribution
    letters: Tensor  # [B, A] each letter's chance of being in the word
    log_mass: Tensor  # [B] the chance that this source gives to the board

    @classmethod
    def blank(cls, board: Board, width: int) -> "Belief":
        """Nothing found yet: for a kernel to fill."""
        (boards, length), letters = board.slots.shape, board.guessed.shape[1]
        return cls(
            torch.zeros(boards, width, length, dtype=torch.int16),
            torch.zeros(boards, width, dtype=torch.float32),
            torch.zeros(boards, length, letters, dtype=torch.float32),
            torch.zeros(boards, letters, dtype=torch.float32),
            torch.full((boards,), NO_MASS, dtype=torch.float32),
        )

    def entropy(self) -> Tensor:
        return torch.special.entr(self.weights).sum(1)


def presence(spellings: Tensor, inside: Tensor, letters: int) -> Tensor:
    """[B, W, A]: whether each spelling has each letter in a slot that `inside` [B, L] marks."""
    index = spellings.long().masked_fill(~inside[:, None], letters)
    found = spellings.new_zeros((*spellings.shape[:2], letters + 1), dtype=torch.bool)
    return found.scatter_(2, index, True)[..., :letters]


def mix(beliefs: Sequence[Belief], priors: Sequence[float]) -> Belief:
    """The belief of one who knows that the secret comes from one of these sources."""
    joint = torch.stack([b.log_mass + math.log(p) for b, p in zip(beliefs, priors, strict=True)])
    shares = list(zip(joint.softmax(0)[..., None], beliefs, strict=True))
    return Belief(
        torch.cat([belief.spellings for belief in beliefs], 1),
        torch.cat([share * belief.weights for share, belief in shares], 1),
        torch.stack([share[..., None] * belief.slots for share, belief in shares]).sum(0),
        torch.stack([share * belief.letters for share, belief in shares]).sum(0),
        joint.logsumexp(0),
    )
