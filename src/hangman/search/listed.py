"""How the listed words enter a belief: against the unlisted spellings, and in the guess."""

import math
from dataclasses import dataclass, replace

import torch

from hangman.game import Board
from hangman.search.belief import NO_MASS, Belief, Source, mix, presence
from hangman.tuning import Tuning


def bayes_rule(listed: Belief, unlisted: Belief, prior: float, tuning: Tuning) -> Belief:
    """The belief about a secret that is a listed word with the chance `prior`."""
    log_mass = unlisted.log_mass
    if prior > 0.5:
        most = listed.log_mass + _log_odds(prior) - _log_odds(tuning.least_listed_share)
        log_mass = log_mass.minimum(most).where(listed.log_mass > NO_MASS / 2, log_mass)
    # The unlisted side always keeps some mass, so that it answers when nothing at all fits.
    unlisted = replace(unlisted, log_mass=log_mass.clamp(min=NO_MASS / 2))
    return mix([listed, unlisted], [prior, 1 - prior]).merged()


@dataclass(frozen=True)
class WeightedUnion:
    """Two lists as one. The secret comes from the first with the chance `first_share`."""

    first: Source
    second: Source
    first_share: float

    def __call__(self, board: Board) -> Belief:
        first, second = self.first(board), self.second(board)
        both = mix([first, second], [self.first_share, 1 - self.first_share])
        return both.merged().likeliest(first.weights.shape[1])


def restrict_to_favourite(board: Board, belief: Belief, tuning: Tuning) -> Board:
    """Allow only the favourite word's letters, so that a hint's guess fits its top word."""
    weights = belief.listed_weights()
    most, place = weights.max(1)
    leads = most > tuning.favourite_share * weights.sum(1)
    favourite = torch.take_along_dim(belief.spellings, place[:, None, None], 1)
    own = presence(favourite, board.hidden(), board.guessed.shape[1])[:, 0]
    return replace(board, guessed=board.guessed | (~own & leads[:, None]))


def _log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance))
