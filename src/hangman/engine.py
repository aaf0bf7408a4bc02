"""The inference pipeline, from a board to a guess. docs/how-it-works.md has a worked example.

1. Search: an n-gram beam search from each end of the word finds the likeliest unlisted spellings.
2. Board network: a BiLSTM reads the board and the search, and corrects the letter probabilities.
3. Speller: late in a game, an LSTM language model rescores the likeliest spellings.
4. Listed words: Bayes' rule mixes in the words of the list that fit the board.
5. Lookahead: the likeliest few letters are played out, and the one that wins most is the guess.

Stages 1 to 4 each produce a `Belief`: a posterior over spellings, with its marginals for each slot
and letter. A board's guess does not depend on the other boards in its batch.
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
from hangman.ngram.belief import Belief, ScoreCache, Shortlist, Source, in_chunks, mix
from hangman.ngram.listed import bayes_rule, restrict_to_favourite
from hangman.ngram.lookahead import win_probs
from hangman.ngram.tables import Ngrams, SearchConfig, Tables
from hangman.runtime.errors import HangmanError
from hangman.tuning import TUNING

CUSTOM_CHUNK = 1024  # boards in one forward pass of a custom network, whose memory use is unknown


@dataclass(frozen=True)
class Engine:
    """A policy that guesses letters for single-word boards. It skips any stage that is None."""

    settings: SearchConfig
    search: Search | None = None
    network: nn.Module | None = None
    network_share: float = 1  # the network's weight in the marginals; the search has the rest
    speller: Speller | None = None
    ngrams: Ngrams | None = None  # the n-gram models whose predictions the speller reads
    listed: Source | None = None  # gives the posterior over the listed words
    listed_prior: float = 0  # the prior probability that the secret is a listed word
    memory: ScoreCache | None = None  # a cache of the speller's scores, set by `with_score_cache`

    def stages(self, board: Board) -> Iterator[tuple[str, Belief]]:
        """Yield each stage's name and belief. A skipped stage yields the previous belief."""
        directions, belief = [], Belief.blank(board, 1)
        if self.search:
            directions = self.search(board, self.settings.beam)
            belief = mix(directions).merged()
            belief = with_letter_frequency(belief, board, self.search.frequencies)
        yield "search", belief

        if self.network is not None:
            evidence = Evidence.of(directions) if config_of(self.network).evidence else None
            slots, letters = probabilities(self.network, board, evidence)
            belief = belief.interpolated(slots, letters, self.network_share)
        yield "network", belief

        if self.speller and self.ngrams:
            shortlist = Shortlist.of(board, belief, self.settings.least_weight)
            score = partial(self.speller.log_probs, self.ngrams)
            scores = shortlist.scores(partial(self.memory.scores, score) if self.memory else score)
            # Apply to the marginals only the part of the correction that the network has not made.
            already_made = TUNING.overlap * self.network_share if self.network is not None else 0
            belief = shortlist.reweigh(belief, self.speller.blend(scores), 1 - already_made)
        yield "speller", belief

        if self.listed:
            belief = bayes_rule(self.listed(board), belief, self.listed_prior)
        yield "listed", belief

    def believe(self, board: Board) -> Belief:
        """Return the belief after the last stage."""
        *_, (_, belief) = self.stages(board)
        return belief

    def options(self, board: Board, belief: Belief) -> tuple[Tensor, Tensor]:
        """Return the K likeliest letters and a mask of those to play out, both [B, K].

        K is the `lookahead` setting, or 1 if that is 0. A near-certain letter is the sole option.
        """
        if self.expects_listed:
            board = restrict_to_favourite(board, belief)
        unguessed = belief.letters.masked_fill(board.guessed, -1)
        count = max(1, self.settings.lookahead)
        probs, letters = (f[:, :count] for f in unguessed.sort(descending=True, stable=True))
        is_candidate = probs >= 0
        is_candidate[:, 1:] &= probs[:, :1] < TUNING.sure
        return letters, is_candidate

    def choose(self, board: Board, belief: Belief) -> Tensor:
        """Return the letter [B] with the best lookahead score: weight won plus a small bonus."""
        letters, is_candidate = self.options(board, belief)
        if letters.shape[1] == 1:
            return letters[:, 0]
        # The beam misses some secrets, so also reward hit probability and information gain.
        information = TUNING.information * belief.information(board).gather(1, letters)
        bonuses = TUNING.hit_bonus * (belief.letters.gather(1, letters) + information)
        wins = win_probs(board, belief, letters.where(is_candidate, -1), bonuses, best_only=True)
        max_score = belief.weights.sum(1) + TUNING.hit_bonus * (1 + information.amax(1))
        scores = ((wins + bonuses) / max_score[:, None]).where(is_candidate, -1)
        return letters.gather(1, scores.argmax(1, keepdim=True))[:, 0]

    def __call__(self, board: Board) -> Tensor:
        """Return a guess [B] for each board, splitting a large batch into chunks."""
        if self.network_decides:  # skip the search: only a hint needs its spellings
            return board.best(self.probs(board))

        def guess(chunk: Board) -> Tensor:
            return self.choose(chunk, self.believe(chunk))

        guesses = in_chunks(guess, board, self.settings.beam)
        if self.memory:
            self.memory.end_turn()
        return guesses

    def with_score_cache(self) -> "Engine":
        """Return a copy for one batch of games, which caches the speller's scores across turns."""
        return replace(self, memory=ScoreCache())

    def probs(self, board: Board) -> Tensor:
        """Return the probability [B, A] that each letter is in the word."""
        if (network := self.network) is None or not self.network_decides:
            return in_chunks(lambda chunk: self.believe(chunk).letters, board, self.settings.beam)

        def network_probs(chunk: Board) -> Tensor:
            return probabilities(network, chunk)[1]

        if is_built_in(network) and device_of(network).type == "cpu":
            return in_chunks(network_probs, board, self.settings.beam)
        # Run the chunks in sequence: large ones on a GPU, and smaller ones for a custom network.
        size, (distinct, rows) = (
            GAMES_AT_ONCE["cuda"] if is_built_in(network) else CUSTOM_CHUNK,
            board.distinct(),
        )
        return torch.cat(list(map(network_probs, distinct.chunks(size))))[rows]

    @property
    def games_device(self) -> torch.device:
        """Return the device for game state: the network's GPU if it plays alone, else the CPU."""
        device = device_of(self.network) if self.network is not None else CPU
        return device if self.network_decides and device.type == "cuda" else CPU

    @property
    def expects_listed(self) -> bool:
        """Return whether the prior favours a secret that is in the word list."""
        return self.listed_prior > 0.5

    @property
    def network_decides(self) -> bool:
        """Return whether the guess comes from the network alone, with no search or word list."""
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
    """Build the engine of the `neural` guesser, or of `search` if `model` is None.

    `unseen` says that the secrets are not in the word list. `listed` replaces the list's own words
    in stage 4. `tables` may be None only for a network that reads just the board, like `plain`.
    If `device` is given, the model's networks are moved to it in place.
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
