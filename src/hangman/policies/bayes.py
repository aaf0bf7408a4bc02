"""`search` and `neural`: form a belief about the secret, then play the letter likeliest to win."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from hangman import limits
from hangman.errors import require_range
from hangman.game import Board
from hangman.network import Evidence, Layout, Network
from hangman.ngram.belief import Belief, mix, presence
from hangman.ngram.lexicon import Lexicon
from hangman.ngram.lookahead import win_chances
from hangman.ngram.search import Search

# The prior chance that the secret is listed. The beam finds only part of the unlisted mass, so
# these lie below the true chances. Zero would lose nearly every listed secret.
LISTED_PRIOR = 0.15
UNSEEN_PRIOR = 0.01

SURE = 0.97  # a letter this likely is played without looking ahead
HIT_BONUS = 0.1  # what a hit is worth beside the beam's wins, for the secrets that it missed
SPELLINGS_AT_ONCE = 2**17  # bounds the memory of one chunk of boards
BOARDS_AT_ONCE = 2048


@dataclass(frozen=True)
class Settings:
    order: int = 7  # of the letter models
    beam: int = 256  # spellings kept in each direction
    lookahead: int = 5  # letters whose games are played out; 0 plays the likeliest

    def __post_init__(self) -> None:
        require_range("search.order", self.order, 2, 12)
        require_range("search.beam", self.beam, 1, limits.BEAM)
        require_range("search.lookahead", self.lookahead, 0, limits.ALPHABET_LETTERS)


QUICK = Settings(beam=48, lookahead=0)


@dataclass(frozen=True)
class Bayes:
    search: Search
    lexicon: Lexicon
    settings: Settings
    unseen: bool
    network: Network | None = None

    def __call__(self, board: Board) -> Tensor:
        distinct, rows = board.distinct()
        return torch.cat([self._guess(chunk) for chunk in self.chunks(distinct)])[rows]

    def chunks(self, board: Board) -> list[Board]:
        return list(board.chunks(min(BOARDS_AT_ONCE, SPELLINGS_AT_ONCE // self.settings.beam)))

    def chances(self, board: Board) -> Tensor:
        """[B, A]: each letter's chance of being in the word."""
        distinct, rows = board.distinct()
        parts = self.chunks(distinct)
        return torch.cat([self._alone(p) if self.alone else self.believe(p).letters for p in parts])[
            rows
        ]

    @property
    def alone(self) -> bool:
        """Whether the network plays with no help from the word list."""
        return self.unseen and self.network is not None and not self.network.shape.evidence

    def believe(self, board: Board) -> Belief:
        directions = self.search(board, self.settings.beam)
        unlisted = mix(directions, [0.5, 0.5])
        if self.network is not None:
            evidence = Evidence.of(directions) if self.network.shape.evidence else None
            slots, letters = _predict(self.network, board, evidence)
            weights = _agree(unlisted, letters, board) if self.settings.lookahead else None
            unlisted = replace(unlisted, slots=slots, letters=letters)
            if weights is not None:
                unlisted = replace(unlisted, weights=weights)
            if self.alone:
                return unlisted
        prior = UNSEEN_PRIOR if self.unseen else LISTED_PRIOR
        belief = mix([self.lexicon(board, self.settings.beam), unlisted], [prior, 1 - prior])
        return belief

    def choose(self, board: Board, belief: Belief) -> Tensor:
        chances = belief.letters.masked_fill(board.guessed, -1)
        guess = board.best(belief.letters + 1e-6 * self.search.commonness)
        if self.settings.lookahead < 2 or self.alone:
            return guess
        top, options = chances.topk(min(self.settings.lookahead, chances.shape[1]))
        doubtful = (top[:, :1] < SURE) & (top[:, :1] > 0)
        wins = win_chances(board, belief.spellings, belief.weights * doubtful, options)
        scores = (wins + HIT_BONUS * top).masked_fill(top < 0, -1)
        return options.gather(1, scores.argmax(1, keepdim=True))[:, 0].where(doubtful[:, 0], guess)

    def _guess(self, board: Board) -> Tensor:
        if self.alone:
            return board.best(self._alone(board))
        return self.choose(board, self.believe(board))

    def _alone(self, board: Board) -> Tensor:
        assert self.network is not None
        return _predict(self.network, board, None)[1]


AGREE_STEPS, AGREE_RATE = 0, 0.5


def _agree(belief: Belief, chances: Tensor, board: Board) -> Tensor:
    weights = belief.weights
    if not AGREE_STEPS:
        return weights
    held = presence(belief.spellings, board.hidden(), chances.shape[1]).float()
    target = chances.logit(0.02)
    for _ in range(AGREE_STEPS):
        gap = (target - (weights[:, None] @ held)[:, 0].logit(0.02)) * ~board.guessed
        weights = weights * (AGREE_RATE * held @ gap[..., None])[..., 0].exp()
        weights = weights / weights.sum(1, keepdim=True).clamp(min=1e-30)
    return weights


@torch.no_grad()
def _predict(network: Network, board: Board, evidence: Evidence | None) -> tuple[Tensor, Tensor]:
    """The network's chances for each slot [B, L, A] and each letter [B, A]."""
    layout = Layout(board.lengths(), board.slots.device)
    with torch.autocast("cuda", enabled=board.slots.is_cuda):
        prediction = network(board, layout, evidence)
    shown = board.shown().float()
    slots = shown.index_put((layout.board, layout.slot), prediction.slots.exp())
    letters = prediction.letters.float().sigmoid().where(~board.guessed, shown.amax(1))
    return slots.where(board.hidden()[..., None], shown), letters
