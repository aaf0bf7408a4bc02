"""Validation on held-out words: the log loss on fixed boards, and the win rate in whole games.

Validation also fits the speller's blend: `mix`, the weights that combine a spelling's log
probabilities under the search, the speller and its n-gram models, and `board_share`, the board
network's weight in the letter probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hangman.engine import build_engine
from hangman.evaluation.measures import accuracy_by_turn
from hangman.game import Board, Games, Policy, Results, play, rollout
from hangman.models.evidence import Evidence
from hangman.models.modelfile import ModelFile
from hangman.models.network import probabilities
from hangman.models.speller import Speller
from hangman.ngram.baselines import Ngram
from hangman.ngram.belief import Belief, Shortlist, mix, presence
from hangman.ngram.tables import Ngrams, SearchConfig
from hangman.runtime.limits import USUAL_LIVES
from hangman.training.cluster import gather, shard
from hangman.training.config import TrainConfig
from hangman.training.data import HangmanData
from hangman.training.losses import spelling_loss
from hangman.words.alphabet import PAD

# Names the definition of val/loss in a model's metadata. Older models used another definition, so
# their losses are not comparable.
MEASURE = "letters' log loss"
# The ranges of word length for which a win rate is logged.
BANDS = {"01-05": (1, 5), "06-07": (6, 7), "08-09": (8, 9), "10-up": (10, np.inf)}
BOARD_STRIDE = 2  # the loss and the blend use every second board, as a game's boards correlate
BOARDS_AT_ONCE = 1024
MIN_PROBABILITY = 1e-6  # a floor, so that one confident mistake cannot dominate the log loss
TURNS_SHOWN = 12  # accuracy is logged for this many turns; few games last longer
# A blend fitted on n words is scaled by n / (n + 100), so that it cannot overfit a tiny list.
SHRINKAGE_WORDS = 100
RIDGE = 1.0  # the L2 penalty on `mix`, needed because its features are nearly collinear
NEWTON_STEPS = 30


@dataclass(frozen=True)
class Scores:
    """The outcome of one validation: the games played, and the metrics."""

    results: Results
    metrics: dict[str, float]  # keyed by logged name, such as val/loss


class Validation:
    """A callable that scores a model on the validation words, and fits the speller's blend.

    Games use the simulator's narrow beam and no lookahead, which is several times faster than
    normal play. The blend is cross-validated in two folds: each half of the words is scored with a
    blend fitted on the other half. The blend that the model keeps is then fitted on all of them.
    """

    def __init__(self, config: TrainConfig, data: HangmanData, settings: SearchConfig) -> None:
        tables = data.tables
        self.config, self.tables, self.alphabet = config, tables, data.alphabet
        self.settings = replace(settings, beam=config.simulator.beam, lookahead=0)
        self.words = data.validation_words
        self.halves = self.words[::2], self.words[1::2]
        ngram, search = (
            Ngram(tables.words, self.alphabet),
            build_engine(tables, self.settings, unseen=True),
        )
        # The loss uses boards from the n-gram baseline's games, which do not depend on the model
        # or its settings, so runs are comparable. The blend is fitted on boards from the search's
        # games, which are closer to those that the model meets.
        self.loss_boards = [self._collect_boards(ngram, half, USUAL_LIVES) for half in self.halves]
        lives, has_speller = config.simulator.lives, config.has_speller()
        self.blend_boards = [
            self._collect_boards(search, half if has_speller else [], lives) for half in self.halves
        ]
        baselines: dict[str, Policy] = {"ngram": ngram, "search": search}
        self.baselines = {
            f"baseline/{name}": _concatenate(self._play(policy, self.words)).won.mean()
            for name, policy in baselines.items()
        }

    def __call__(self, model: ModelFile) -> Scores:
        """Return the model's scores, and refit its speller's blend in place."""
        trials = [self._trials(model, batches) for batches in self.blend_boards]
        played, losses = [], []
        for held_out, fitted in ((0, 1), (1, 0)):
            if model.speller:
                fit_blend(model.speller, trials[fitted], len(self.halves[fitted]))
            engine, full_engine = (
                build_engine(self.tables, each, model, unseen=True)
                for each in (self.settings, model.settings)
            )
            played += self._play(engine, self.halves[held_out])
            losses += [
                log_loss(full_engine.probs(games.board), games)
                for games in self.loss_boards[held_out]
            ]
        nats, letters = np.sum([(0, 0), *(pair for rank in gather(losses) for pair in rank)], 0)
        metrics: dict[str, Any] = {"val/loss": nats / max(letters, 1)}
        if model.speller:
            fit_blend(model.speller, trials[0] + trials[1], len(self.words))
            metrics |= self._speller_metrics(model.speller)
        results = _concatenate(played)
        metrics |= _game_metrics(results) | self.baselines
        return Scores(results, {name: float(value) for name, value in metrics.items()})

    def fit_blend(self, model: ModelFile) -> None:
        """Fit only the blend, for a model that is saved between validations."""
        if model.speller:
            trials = self._trials(model, self.blend_boards[0] + self.blend_boards[1])
            fit_blend(model.speller, trials, len(self.words))

    def _trials(self, model: ModelFile, batches: list[Games]) -> list["BlendData"]:
        """Run the search and both networks on `batches`, to collect the data for `fit_blend`."""
        trials = []
        for games in batches:
            assert model.speller
            directions = self.tables.search(self.settings.order)(games.board, self.settings.beam)
            _, letters = probabilities(model.network, games.board, Evidence.of(directions))
            ngrams = self.tables.ngrams(model.speller.config.orders)
            trials.append(
                BlendData.of(games, mix(directions).merged(), letters, model.speller, ngrams)
            )
        return trials

    def _speller_metrics(self, speller: Speller) -> dict[str, Tensor]:
        """Return the held-out negative log likelihoods of the speller and its best n-gram model.

        All are in nats, averaged over both directions. `val/speller` is per symbol, and the other
        two are per word.
        """
        spelt = [word for word in self.words if not self.alphabet.lacks(word)]
        words = torch.from_numpy(self.alphabet.encode(spelt or self.alphabet.letters.split()))
        word_log_probs = speller.log_probs(self.tables.ngrams(speller.config.orders), words)
        word_log_probs = word_log_probs.unflatten(1, (2, -1))
        nats = -word_log_probs.mean((0, 1))
        return {
            "val/speller": spelling_loss(word_log_probs, words),
            "val/speller_nats": nats[0],
            "baseline/ngram_nats": nats[1:].min(),
        }

    def _collect_boards(self, player: Policy, words: list[str], lives: int) -> list[Games]:
        """Play this rank's shard of `words` with `player`, and return the boards in batches.

        The boards are collected once, so that every validation uses the same ones.
        """
        if not (local_words := shard([word for word in words if not self.alphabet.lacks(word)])):
            return []
        turns: list[Games] = []
        secrets = torch.from_numpy(self.alphabet.encode(local_words))
        games = Games.deal(secrets, len(self.alphabet), lives)
        rollout(player, games, turns.append)
        columns = zip(*((turn.secrets, *turn.board.fields()) for turn in turns), strict=True)
        fields = (torch.cat(column)[::BOARD_STRIDE].contiguous() for column in columns)
        batches = zip(*(field.split(BOARDS_AT_ONCE) for field in fields), strict=True)
        return [Games(secrets, Board(*board)) for secrets, *board in batches]

    def _play(self, policy: Policy, words: list[str]) -> list[Results]:
        """Play this rank's shard of `words`, and return every rank's results."""
        return gather(play(policy, shard(words), self.alphabet, self.config.simulator.lives))


def log_loss(probs: Tensor, games: Games) -> tuple[float, int]:
    """Return the summed log loss of `probs` [B, A] over the unguessed letters, and their count."""
    unguessed = ~games.board.guessed
    truth = presence(games.secrets[:, None], games.secrets != PAD, unguessed.shape[1])[:, 0]
    truth_probs = probs.where(truth, 1 - probs)[unguessed].clamp(min=MIN_PROBABILITY)
    return -float(truth_probs.double().log().sum()), len(truth_probs)


def _concatenate(parts: list[Results]) -> Results:
    won, misses, letters = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("won", "misses", "letters")
    )
    words = [word for part in parts for word in part.words]
    return replace(parts[0], words=words, won=won, misses=misses, letters=letters)


def _game_metrics(results: Results) -> dict[str, Any]:
    metrics = {
        "val/win_rate": results.won.mean(),
        "val/accuracy": results.accuracy(),
        "val/mean_misses": results.misses.mean(),
        "val/games": len(results.words),
    }
    for turn in accuracy_by_turn(results)[:TURNS_SHOWN]:
        metrics[f"accuracy_by_turn/{turn['turn']:02}"] = turn["accuracy"]
    lengths = results.lengths()
    for band, (low, high) in BANDS.items():
        if (inside := (low <= lengths) & (lengths <= high)).any():
            metrics[f"win_rate_by_length/{band}"] = results.won[inside].mean()
    return metrics


@dataclass(frozen=True)
class BlendData:
    """The data for fitting the blend, from one batch of boards."""

    # For fitting `mix`. R counts the boards whose shortlist of C candidate spellings contains the
    # secret, and F the features of a candidate.
    scores: Tensor  # [R, C, F] log probabilities under the search, the speller and its n-grams
    filled: Tensor  # [R, C] bool mask: true for a candidate, false for padding
    answers: Tensor  # [R] the secret's index among the candidates
    # For fitting `board_share` by least squares. The change is the board network's letter
    # probabilities minus the search's, and the error is the truth minus the search's.
    change_dot_error: float  # the sum of change * error
    change_squared: float  # the sum of change ** 2

    @classmethod
    def of(
        cls, games: Games, search: Belief, letters: Tensor, speller: Speller, ngrams: Ngrams
    ) -> "BlendData":
        """Build a trial. `letters` [B, A] holds the board network's letter probabilities."""
        guessed = games.board.guessed
        truth = presence(games.secrets[:, None], games.secrets != PAD, guessed.shape[1])[:, 0]
        change, error = (letters - search.letters) * ~guessed, truth.float() - search.letters

        shortlist = Shortlist.of(games.board, search, SearchConfig.least_weight)
        is_secret = (shortlist.padded == games.secrets[shortlist.rows, None]).all(
            2
        ) & shortlist.filled()
        found, scores = is_secret.any(1), shortlist.scores(partial(speller.log_probs, ngrams))
        choices = scores[found], shortlist.filled()[found], is_secret[found].byte().argmax(1)
        return cls(*choices, float((change * error).sum()), float(change.square().sum()))


def fit_blend(speller: Speller, local_trials: Sequence[BlendData], words: int) -> None:
    """Fit `speller.mix` and `speller.board_share` in place, on the trials of all ranks.

    `words` is the number of words behind the trials, which sets the shrinkage toward zero.
    """
    trials = [trial for rank in gather(local_trials) for trial in rank]
    shrinkage = words / (words + SHRINKAGE_WORDS)
    # Solve for the share that minimizes the squared error of the letter probabilities.
    share = sum(t.change_dot_error for t in trials) / max(
        sum(t.change_squared for t in trials), 1e-9
    )
    speller.board_share.fill_(shrinkage * min(1, max(0, share)))
    speller.mix.zero_()
    if trials:
        choices = zip(*((t.scores, t.filled, t.answers) for t in trials), strict=True)
        speller.mix.copy_(shrinkage * fit_conditional_logit(*map(torch.cat, choices)))


def fit_conditional_logit(scores: Tensor, filled: Tensor, answers: Tensor) -> Tensor:
    """Fit a conditional logit model by Newton's method with an L2 penalty, and return `mix` [F].

    `scores` [R, C, F] holds F features of C candidates for each of R choices, `filled` [R, C] masks
    out padding, and `answers` [R] indexes the correct candidates. A candidate's logit is its first
    feature plus `scores @ mix`, so a `mix` of zero keeps the search's ranking.
    """
    scores = scores.double()
    base_logits = scores[..., 0].masked_fill(~filled, -torch.inf)
    chosen = scores[torch.arange(len(scores)), answers]
    mix = scores.new_zeros(scores.shape[2])
    for _ in range(NEWTON_STEPS):
        probs = (base_logits + scores @ mix).softmax(1)[..., None]
        mean = (probs * scores).sum(1)
        gradient = (mean - chosen).sum(0) + RIDGE * mix
        deviations = ((scores - mean[:, None]) * probs.sqrt()).flatten(0, 1)
        step = torch.linalg.solve(deviations.T @ deviations + RIDGE * torch.eye(len(mix)), gradient)
        mix -= step / (1 + step.norm())  # damped: a full step can overshoot far from the optimum
    return mix.float()
