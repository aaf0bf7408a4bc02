"""The method, from a board to a guess. docs/how-it-works.md follows one board through it.

1. Search: a beam search from each end of the word finds the likeliest unlisted spellings.
2. Board network: a BiLSTM reads the board and the search, and corrects the letters' chances.
3. Speller: late in a game, a second LSTM judges which of those spellings look like words.
4. Listed words: Bayes' rule weighs the listed words that fit against all of the above.
5. Lookahead: of the likeliest few letters, the one that wins most games is the guess.

Each stage hands the next a `Belief`: weighted spellings, and from them each letter's chance.
A board's answer depends on that board alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor, nn

from hangman.game import CPU, GAMES_AT_ONCE, Board
from hangman.models.evidence import Evidence
from hangman.models.modelfile import ModelFile
from hangman.models.network import config_of, device_of, is_built_in, probabilities
from hangman.models.speller import Speller
from hangman.ngram.beam import Search, with_letter_frequency
from hangman.ngram.belief import Belief, ScoreMemory, Shortlist, Source, in_chunks, mix
from hangman.ngram.listed import bayes_rule, restrict_to_favourite
from hangman.ngram.lookahead import win_probs
from hangman.ngram.tables import Ngrams, SearchConfig, Tables
from hangman.runtime.errors import HangmanError
from hangman.tuning import TUNING

USERS_CHUNK = 1024  # boards, for a network whose use of memory is unknown


@dataclass(frozen=True)
class Engine:
    """Guesses letters for boards of one word. A part that is None is left out of the method."""

    settings: SearchConfig
    search: Search | None = None
    network: nn.Module | None = None
    network_share: float = 1  # of the letters' chances; the rest is the search's
    speller: Speller | None = None
    ngrams: Ngrams | None = None  # the letter models that the speller reads
    listed: Source | None = None
    listed_prior: float = 0  # the chance that the secret is a listed word
    memory: ScoreMemory | None = None  # only in the copy that a loop of play asks for

    def stages(self, board: Board) -> Iterator[tuple[str, Belief]]:
        """The belief as each stage leaves it. A stage that does not act hands on the same one."""
        directions, belief = [], Belief.blank(board, 1)
        if self.search:
            directions = self.search(board, self.settings.beam)
            belief = mix(directions).merged()
            belief = with_letter_frequency(belief, board, self.search.frequencies)
        yield "search", belief

        if self.network is not None:
            evidence = Evidence.of(directions) if config_of(self.network).evidence else None
            slots, letters = probabilities(self.network, board, evidence)
            belief = belief.moved_toward(slots, letters, self.network_share)
        yield "network", belief

        if self.speller and self.ngrams:
            late = Shortlist.of(board, belief, self.settings.least_weight)
            score = partial(self.speller.log_probs, self.ngrams)
            scores = late.scores(partial(self.memory.scores, score) if self.memory else score)
            # The letters move by the part of the correction that the network has not made.
            already_made = TUNING.overlap * self.network_share if self.network is not None else 0
            belief = late.reweigh(belief, self.speller.blend(scores), 1 - already_made)
        yield "speller", belief

        if self.listed:
            belief = bayes_rule(self.listed(board), belief, self.listed_prior)
        yield "listed", belief

    def believe(self, board: Board) -> Belief:
        """The belief after the last stage."""
        *_, (_, belief) = self.stages(board)
        return belief

    def options(self, board: Board, belief: Belief) -> tuple[Tensor, Tensor]:
        """The K likeliest letters, and whether each is worth weighing, both as [B, K]."""
        if self.expects_listed:
            board = restrict_to_favourite(board, belief)
        unguessed = belief.letters.masked_fill(board.guessed, -1)
        count = max(1, self.settings.lookahead)
        probs, letters = (f[:, :count] for f in unguessed.sort(descending=True, stable=True))
        weighed = probs >= 0
        weighed[:, 1:] &= probs[:, :1] < TUNING.sure
        return letters, weighed

    def choose(self, board: Board, belief: Belief) -> Tensor:
        """[B]: the option that does best in the lookahead."""
        letters, weighed = self.options(board, belief)
        if letters.shape[1] == 1:
            return letters[:, 0]
        # The beam misses some secrets, so a hit and a telling answer count beside the wins.
        information = TUNING.information * belief.information(board).gather(1, letters)
        bonuses = TUNING.hit_bonus * (belief.letters.gather(1, letters) + information)
        wins = win_probs(board, belief, letters.where(weighed, -1), bonuses, best_only=True)
        full_marks = belief.weights.sum(1) + TUNING.hit_bonus * (1 + information.amax(1))
        scores = ((wins + bonuses) / full_marks[:, None]).where(weighed, -1)
        return letters.gather(1, scores.argmax(1, keepdim=True))[:, 0]

    def __call__(self, board: Board) -> Tensor:
        """[B]: a guess for each board of a batch of any size."""
        if self.network_decides:  # it needs no spellings; only a hint shows them
            return board.best(self.probs(board))

        def guess(chunk: Board) -> Tensor:
            return self.choose(chunk, self.believe(chunk))

        guesses = in_chunks(guess, board, self.settings.beam)
        if self.memory:
            self.memory.end_turn()
        return guesses

    def with_memory(self) -> "Engine":
        """A copy for one batch of games, which scores each spelling only once."""
        return replace(self, memory=ScoreMemory())

    def probs(self, board: Board) -> Tensor:
        """[B, A]: each letter's chance of being in the word."""
        if (network := self.network) is None or not self.network_decides:
            return in_chunks(lambda chunk: self.believe(chunk).letters, board, self.settings.beam)

        def alone(chunk: Board) -> Tensor:
            return probabilities(network, chunk)[1]

        if is_built_in(network) and device_of(network).type == "cpu":
            return in_chunks(alone, board, self.settings.beam)
        # One chunk at a time. A GPU takes large ones, and a user's network ones of a modest size.
        size, (distinct, rows) = (
            GAMES_AT_ONCE["cuda"] if is_built_in(network) else USERS_CHUNK,
            board.distinct(),
        )
        return torch.cat(list(map(alone, distinct.chunks(size))))[rows]

    @property
    def games_device(self) -> torch.device:
        """A network that decides alone keeps its games on its GPU. The search runs on the CPU."""
        device = device_of(self.network) if self.network is not None else CPU
        return device if self.network_decides and device.type == "cuda" else CPU

    @property
    def expects_listed(self) -> bool:
        return self.listed_prior > 0.5

    @property
    def network_decides(self) -> bool:
        return self.network is not None and not (config_of(self.network).evidence or self.listed)


def build_engine(
    tables: Tables | None,
    settings: SearchConfig,
    model: ModelFile | None = None,
    *,
    unseen: bool,
    listed: Source | None = None,
    device: torch.device | None = None,
) -> Engine:
    """The guesser `neural`, or `search` if there is no model.

    `unseen` says that the secrets are not in the list, and `listed` takes the place of its words.
    Only a `plain` network can do without `tables`. The networks move to any `device`.
    """
    network, speller = (model.network, model.speller) if model else (None, None)
    network_share = float(speller.board_share) if speller else 1.0
    network = network if settings.network and network_share else None
    speller = speller if settings.speller else None
    for each in network, speller:
        if each is not None and device:
            each.to(device)
    if not tables and network is None:
        raise HangmanError("Without its network, this model needs a word list to play.")
    search = tables.search(settings.order) if tables else None
    is_plain = network is not None and not config_of(network).evidence
    if tables is None or (is_plain and unseen and not listed):
        return Engine(replace(settings, lookahead=0), search, network)
    return Engine(
        settings,
        search,
        network,
        network_share,
        speller,
        tables.ngrams(speller.config.orders) if speller else None,
        listed or tables.lexicon(settings.beam),
        TUNING.prior(unseen),
    )
