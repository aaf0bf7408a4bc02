"""The calibrated probability of winning after a guess, for hints. No guess depends on it.

The lookahead plays out only the spellings that the search kept, as if there were no others, so it
is far too optimistic early in a game. A small MLP reads features of the board and the belief. It
predicts how far to trust the playouts, and the win rate of the games that they do not cover.
data/fit_chances.py fits that MLP and checks its calibration.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from hangman.game import Board
from hangman.ngram.belief import Belief
from hangman.ngram.lookahead import win_probs
from hangman.words.alphabet import GAP

FITTED = Path(__file__).with_name("chances.json")

Layers = list[Tensor]  # the weights and the biases of the network's two layers


@dataclass(frozen=True)
class Prospects:
    """The inputs of the win probability, for K candidate guesses on each of B boards."""

    played_out: Tensor  # [B, K] the total weight of the kept spellings whose playouts are won
    hits: Tensor  # [B, K] each guess's probability of being in the word
    kept: Tensor  # [B, 1] the weight of all the kept spellings
    lives: Tensor  # [B, 1]
    unguessed: Tensor  # [B, 1] how many letters are left
    features: Tensor  # [B, F] the MLP's F input features

    @classmethod
    def of(cls, board: Board, belief: Belief, guesses: Tensor, expects_listed: bool) -> "Prospects":
        """Play out each of `guesses` [B, K], and compute the MLP's features."""
        # Pad with a zero so that `amax` works: a phrase's belief may hold no spellings.
        weights = torch.nn.functional.pad(belief.weights, (0, 1))
        kept, unguessed = weights.sum(1).clamp(max=1), (~board.guessed).sum(1)
        letters, blanks = belief.letters * ~board.guessed, board.hidden()
        slot_entropy = (torch.special.entr(belief.slots.clamp(min=0)).sum(2) * blanks).sum(1)
        features = (
            board.lives.log(),
            (board.lives / unguessed).clamp(max=1),
            blanks.sum(1).log(),
            board.lengths().log(),
            (board.slots == GAP).sum(1).log1p(),
            kept,
            (1.001 - kept).log(),
            belief.entropy().log1p(),
            slot_entropy.log1p(),
            weights.amax(1),
            letters.amax(1),
            (belief.weights * belief.listed).sum(1) / kept.clamp(min=1e-30),
            torch.full_like(kept, expects_listed),
        )
        return cls(
            win_probs(board, belief, guesses, torch.zeros(guesses.shape), best_only=False),
            letters.gather(1, guesses).clamp(max=1),
            kept[:, None].float(),
            board.lives[:, None],
            unguessed[:, None],
            torch.stack([feature.float() for feature in features], 1),
        )

    def probs(self, layers: Layers) -> Tensor:
        """Return the probability of winning after each guess, as [B, K].

        The MLP sees no guess, so guesses differ by their playouts, scaled by `trust`. On a last
        life they also differ by their probability of a hit.
        """
        inner, inner_bias, outer, outer_bias = layers
        hidden = (self.features @ inner + inner_bias).tanh()
        trust, otherwise = (hidden @ outer + outer_bias).sigmoid().split(1, dim=1)
        ceiling = self.hits.where(self.lives == 1, 1)  # on a last life, a win needs a hit
        probs = trust * self.played_out + (1 - trust * self.kept) * otherwise * ceiling
        # At least one unguessed letter is a hit, so a win is certain with a life for each of them.
        return probs.minimum(ceiling).where(self.lives < self.unguessed, 1)


@cache
def fitted() -> Layers:
    """Load the MLP's fitted weights from chances.json."""
    return [torch.tensor(layer, dtype=torch.float32) for layer in json.loads(FITTED.read_text())]
