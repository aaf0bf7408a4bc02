"""`search` and `neural`: form a belief about the secret, then play the letter likeliest to win."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from hangman import limits
from hangman.errors import require_range
from hangman.game import Board
from hangman.network import Evidence, Layout, Network
from hangman.ngram.belief import NO_MASS, Belief, mix
from hangman.ngram.compiled import two_at_once
from hangman.ngram.lexicon import Lexicon
from hangman.ngram.lookahead import win_chances
from hangman.ngram.search import CPU, Search
from hangman.words.alphabet import Alphabet
from hangman.words.wordlist import WordList

# The prior chance that the secret is listed. The beam finds only part of the unlisted mass, so
# these lie below the true chances. Zero would lose nearly every listed secret.
LISTED_PRIOR = 0.1
UNSEEN_PRIOR = 0.01

SURE = 0.97  # a letter this likely is played without looking ahead
HIT_BONUS = 0.1  # what a hit is worth beside the beam's wins, for the secrets that it missed
FREQUENCY_SHARE = 1e-4
SPELLINGS_AT_ONCE = 2**17  # bounds the memory of one chunk of boards
BOARDS_AT_ONCE = 2048
CPU_CHUNKS = 4  # of a batch, so that two threads end at about the same time
SMALLEST_CHUNK = 32


@dataclass(frozen=True)
class Settings:
    order: int = 7  # of the letter models
    beam: int = 256  # spellings kept in each direction
    lookahead: int = 5  # letters whose games are played out; 0 plays the likeliest

    def __post_init__(self) -> None:
        require_range("search.order", self.order, 2, 12)
        require_range("search.beam", self.beam, 1, limits.BEAM)
        require_range("search.lookahead", self.lookahead, 0, limits.ALPHABET_LETTERS)

    def changed(self, **changes: int | None) -> "Settings":
        return replace(self, **{key: value for key, value in changes.items() if value is not None})


QUICK = Settings(beam=48, lookahead=0)


@dataclass(frozen=True)
class Bayes:
    search: Search
    lexicon: Lexicon
    settings: Settings
    unseen: bool
    network: Network | None = None

    @classmethod
    def of(
        cls,
        words: WordList,
        alphabet: Alphabet,
        settings: Settings,
        unseen: bool,
        network: Network | None = None,
        device: torch.device = CPU,
    ) -> "Bayes":
        search = Search(words, alphabet, settings.order, device=device)
        network = network and network.to(device)
        return cls(search, Lexicon(words, alphabet, device), settings, unseen, network)

    def __call__(self, board: Board) -> Tensor:
        return self._in_chunks(self._guess, board)

    def chances(self, board: Board) -> Tensor:
        """[B, A]: each letter's chance of being in the word."""
        return self._in_chunks(lambda chunk: self.believe(chunk).letters, board)

    @property
    def alone(self) -> bool:
        """Whether the network picks its letters with no help from the word list."""
        return self.unseen and self.network is not None and not self.network.shape.evidence

    def believe(self, board: Board) -> Belief:
        directions = self.search(board, self.settings.beam)
        listed = self.lexicon(board, self.settings.beam)
        unlisted = mix(directions, [0.5, 0.5])
        if self.network is None:
            unlisted = _with_frequencies(unlisted, board, self.search.commonness)
        else:
            evidence = Evidence.of(directions) if self.network.shape.evidence else None
            slots, letters = _predict(self.network, board, evidence)
            unlisted = replace(unlisted, slots=slots, letters=letters)
        if self.alone:
            return unlisted
        # Some mass for the unlisted side always, so that it answers when nothing at all fits.
        unlisted = replace(unlisted, log_mass=unlisted.log_mass.clamp(min=NO_MASS / 2))
        prior = UNSEEN_PRIOR if self.unseen else LISTED_PRIOR
        return mix([listed, unlisted], [prior, 1 - prior])

    def candidates(self, belief: Belief) -> Tensor:
        """[B, W]: the spellings' weights, less invented ones if a listed word is expected."""
        listed = torch.arange(belief.weights.shape[1]) < self.settings.beam  # they are mixed first
        expected = belief.weights[:, listed].any(1, keepdim=True) & (not self.unseen)
        return belief.weights * (listed | ~expected)

    def choose(self, board: Board, belief: Belief) -> Tensor:
        chances = belief.letters.masked_fill(board.guessed, -1)
        likeliest = chances.argmax(1)
        if self.settings.lookahead < 2 or self.alone:
            return likeliest
        top, options = chances.topk(min(self.settings.lookahead, chances.shape[1]))
        doubtful = top[:, 0] < SURE
        wins = win_chances(board, belief.spellings, belief.weights * doubtful[:, None], options)
        scores = (wins + HIT_BONUS * top).masked_fill(top < 0, -1)
        return options.gather(1, scores.argmax(1, keepdim=True))[:, 0].where(doubtful, likeliest)

    def _guess(self, board: Board) -> Tensor:
        if self.network is not None and self.alone:
            return board.best(_predict(self.network, board, None)[1])
        return self.choose(board, self.believe(board))

    def _in_chunks(self, answer: Callable[[Board], Tensor], board: Board) -> Tensor:
        distinct, rows = board.distinct()
        size = min(BOARDS_AT_ONCE, SPELLINGS_AT_ONCE // self.settings.beam)
        if not board.slots.is_cpu:
            return torch.cat([answer(chunk) for chunk in distinct.chunks(size)])[rows]
        size = min(size, max(SMALLEST_CHUNK, math.ceil(len(distinct) / CPU_CHUNKS)))
        return torch.cat(two_at_once(answer, list(distinct.chunks(size))))[rows]


def _with_frequencies(belief: Belief, board: Board, commonness: Tensor) -> Belief:
    """Letter frequency orders the letters that no spelling has, and all if none was found."""
    each = commonness * ~board.guessed
    each = each / each.sum(1, keepdim=True)
    hidden, shown = board.hidden(), board.shown().float()
    share = torch.where(belief.log_mass > NO_MASS, FREQUENCY_SHARE, 1.0)[:, None]
    letters = (1 - (1 - each) ** hidden.sum(1, keepdim=True)).maximum(shown.amax(1))
    slots = each[:, None] * hidden[..., None] + shown
    return replace(
        belief,
        letters=belief.letters.lerp(letters, share),
        slots=belief.slots.lerp(slots, share[..., None]),
    )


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
