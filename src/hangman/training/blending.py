"""Fitting the blend: how far play trusts each network, by words that neither has learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from hangman.game import Games
from hangman.networks.speller import Speller
from hangman.search.belief import Belief, presence
from hangman.search.settings import Settings
from hangman.search.shortlist import Shortlist
from hangman.spelling.prefixes import Ngrams
from hangman.training.ranks import gather
from hangman.tuning import TUNING
from hangman.words.alphabet import PAD

# A fit counts for half with this many words. So a tiny list plays as the search does.
HALF_TRUST_WORDS = 100
RIDGE = 1.0  # the scores nearly repeat each other, which leaves their differences loose
NEWTON_STEPS = 30


@dataclass(frozen=True)
class Trial:
    """How the search and the networks did on one batch of boards."""

    # For the R shortlists that held their secret:
    scores: Tensor  # [R, C, F] of each spelling
    filled: Tensor  # [R, C] the places that hold one
    answers: Tensor  # [R] the secret's place
    # For the board network's change to the letters' chances:
    gain: float  # its product with the search's error
    size: float  # its square

    @classmethod
    def of(
        cls, games: Games, search: Belief, letters: Tensor, speller: Speller, ngrams: Ngrams
    ) -> "Trial":
        """`letters` [B, A] are the board network's chances."""
        guessed = games.board.guessed
        truth = presence(games.secrets[:, None], games.secrets != PAD, guessed.shape[1])[:, 0]
        change, error = (letters - search.letters) * ~guessed, truth.float() - search.letters

        late = Shortlist.of(games.board, search, Settings.least_weight, TUNING)
        is_secret = (late.padded == games.secrets[late.rows, None]).all(2) & late.filled()
        found, scores = is_secret.any(1), late.scores(partial(speller.log_chances, ngrams))
        choices = scores[found], late.filled()[found], is_secret[found].byte().argmax(1)
        return cls(*choices, float((change * error).sum()), float(change.square().sum()))


def fit_blend(speller: Speller, own_trials: Sequence[Trial], words: int) -> None:
    """Set `speller.mix` and `speller.board_share` by every rank's trials on `words` words."""
    trials = [trial for rank in gather(own_trials) for trial in rank]
    trust = words / (words + HALF_TRUST_WORDS)
    # The share with the least squared error in the letters' chances.
    share = sum(t.gain for t in trials) / max(sum(t.size for t in trials), 1e-9)
    speller.board_share.fill_(trust * min(1, max(0, share)))
    speller.mix.zero_()
    if trials:
        choices = zip(*((t.scores, t.filled, t.answers) for t in trials), strict=True)
        speller.mix.copy_(trust * choice_weights(*map(torch.cat, choices)))


def choice_weights(scores: Tensor, filled: Tensor, answers: Tensor) -> Tensor:
    """Conditional logit: the `mix` under which a softmax over C candidates best picks `answers`.

    `scores` is [R, C, F], and a candidate's logit is its first score plus `scores @ mix`.
    """
    scores = scores.double()
    start = scores[..., 0].masked_fill(~filled, -torch.inf)
    chosen = scores[torch.arange(len(scores)), answers]
    mix = scores.new_zeros(scores.shape[2])
    for _ in range(NEWTON_STEPS):
        chances = (start + scores @ mix).softmax(1)[..., None]
        mean = (chances * scores).sum(1)
        gradient = (mean - chosen).sum(0) + RIDGE * mix
        spread = ((scores - mean[:, None]) * chances.sqrt()).flatten(0, 1)
        step = torch.linalg.solve(spread.T @ spread + RIDGE * torch.eye(len(mix)), gradient)
        mix -= step / (1 + step.norm())  # damped: a full step can overshoot far from the optimum
    return mix.float()
