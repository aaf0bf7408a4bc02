"""Validation, on words that training never sees: the loss on fixed boards, and whole games."""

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

MEASURE = "letters' log loss"  # of val/loss, in a model's record. Earlier ones have another.
BANDS = {"01-05": (1, 5), "06-07": (6, 7), "08-09": (8, 9), "10-up": (10, np.inf)}
BOARD_STRIDE = 2  # the loss and the blend read every second board: a game's boards are much alike
BOARDS_AT_ONCE = 1024
LEAST_PROBABILITY = 1e-6  # so that one letter that was ruled out does not decide the loss
TURNS_SHOWN = 12  # few games reach a later one
# Shrinkage: a blend fitted on n words is scaled by n / (n + 100), to guard a tiny list.
SHRINKAGE_WORDS = 100
RIDGE = 1.0  # the scores nearly repeat each other, which leaves their differences loose
NEWTON_STEPS = 30


@dataclass(frozen=True)
class Scores:
    results: Results
    metrics: dict[str, float]  # under their logged names


class Validation:
    """Plays at the simulator's beam and without lookahead, which is several times quicker.

    It also fits the speller's blend. The words form two halves, and each half is scored with the
    blend of the other, so that no word is scored by a blend that was fitted on it.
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
        # The loss is on the n-gram's games, which no key of a run changes. The blend is fitted on
        # the search's, which are more like the model's own.
        self.loss_boards = [self._boards_met(ngram, half, USUAL_LIVES) for half in self.halves]
        lives, spells = config.simulator.lives, config.speller.enabled and config.model.evidence
        self.blend_boards = [self._boards_met(search, half * spells, lives) for half in self.halves]
        baselines: dict[str, Policy] = {"ngram": ngram, "search": search}
        self.baselines = {
            f"baseline/{name}": _joined(self._play(policy, self.words)).won.mean()
            for name, policy in baselines.items()
        }

    def __call__(self, model: ModelFile) -> Scores:
        trials = [self._trials(model, batches) for batches in self.blend_boards]
        played, losses = [], []
        for own, other in ((0, 1), (1, 0)):
            if model.speller:
                fit_blend(model.speller, trials[other], len(self.halves[other]))
            engine, whole = (
                build_engine(self.tables, each, model, unseen=True)
                for each in (self.settings, model.settings)
            )
            played += self._play(engine, self.halves[own])
            losses += [log_loss(whole.probs(games.board), games) for games in self.loss_boards[own]]
        nats, letters = np.sum([(0, 0), *(pair for rank in gather(losses) for pair in rank)], 0)
        metrics: dict[str, Any] = {"val/loss": nats / max(letters, 1)}
        if model.speller:
            fit_blend(model.speller, trials[0] + trials[1], len(self.words))
            metrics |= self._nats(model.speller)
        results = _joined(played)
        metrics |= _game_metrics(results) | self.baselines
        return Scores(results, {name: float(value) for name, value in metrics.items()})

    def fit_blend(self, model: ModelFile) -> None:
        """That alone, for a model that is saved between validations."""
        if model.speller:
            trials = self._trials(model, self.blend_boards[0] + self.blend_boards[1])
            fit_blend(model.speller, trials, len(self.words))

    def _trials(self, model: ModelFile, batches: list[Games]) -> list["Trial"]:
        trials = []
        for games in batches:
            assert model.speller
            directions = self.tables.search(self.settings.order)(games.board, self.settings.beam)
            _, letters = probabilities(model.network, games.board, Evidence.of(directions))
            ngrams = self.tables.ngrams(model.speller.config.orders)
            trials.append(Trial.of(games, mix(directions).merged(), letters, model.speller, ngrams))
        return trials

    def _nats(self, speller: Speller) -> dict[str, Tensor]:
        """For a word, over both directions: the speller's, and those of its best n-gram model."""
        spelt = [word for word in self.words if not self.alphabet.lacks(word)]
        words = torch.from_numpy(self.alphabet.encode(spelt or self.alphabet.letters.split()))
        logs = speller.log_probs(self.tables.ngrams(speller.config.orders), words)
        logs = logs.unflatten(1, (2, -1))
        nats = -logs.mean((0, 1))
        return {
            "val/speller": spelling_loss(logs, words),
            "val/speller_nats": nats[0],
            "baseline/ngram_nats": nats[1:].min(),
        }

    def _boards_met(self, player: Policy, words: list[str], lives: int) -> list[Games]:
        """Boards of a fixed player's games, so that every validation's loss is on the same ones."""
        if not (own := shard([word for word in words if not self.alphabet.lacks(word)])):
            return []
        turns: list[Games] = []
        secrets = torch.from_numpy(self.alphabet.encode(own))
        games = Games.deal(secrets, len(self.alphabet), lives)
        rollout(player, games, turns.append)
        columns = zip(*((turn.secrets, *turn.board.fields()) for turn in turns), strict=True)
        fields = (torch.cat(column)[::BOARD_STRIDE].contiguous() for column in columns)
        batches = zip(*(field.split(BOARDS_AT_ONCE) for field in fields), strict=True)
        return [Games(secrets, Board(*board)) for secrets, *board in batches]

    def _play(self, policy: Policy, words: list[str]) -> list[Results]:
        """Each rank plays its own stretch of the words, so every word counts once."""
        return gather(play(policy, shard(words), self.alphabet, self.config.simulator.lives))


def log_loss(probs: Tensor, games: Games) -> tuple[float, int]:
    """The total nats of `probs` [B, A] on the unguessed letters, and how many those are."""
    unguessed = ~games.board.guessed
    truth = presence(games.secrets[:, None], games.secrets != PAD, unguessed.shape[1])[:, 0]
    said = probs.where(truth, 1 - probs)[unguessed].clamp(min=LEAST_PROBABILITY)
    return -float(said.double().log().sum()), len(said)


def _joined(parts: list[Results]) -> Results:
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

        late = Shortlist.of(games.board, search, SearchConfig.least_weight)
        is_secret = (late.padded == games.secrets[late.rows, None]).all(2) & late.filled()
        found, scores = is_secret.any(1), late.scores(partial(speller.log_probs, ngrams))
        choices = scores[found], late.filled()[found], is_secret[found].byte().argmax(1)
        return cls(*choices, float((change * error).sum()), float(change.square().sum()))


def fit_blend(speller: Speller, own_trials: Sequence[Trial], words: int) -> None:
    """Set `speller.mix` and `speller.board_share` by every rank's trials on `words` words."""
    trials = [trial for rank in gather(own_trials) for trial in rank]
    trust = words / (words + SHRINKAGE_WORDS)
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
        probs = (start + scores @ mix).softmax(1)[..., None]
        mean = (probs * scores).sum(1)
        gradient = (mean - chosen).sum(0) + RIDGE * mix
        spread = ((scores - mean[:, None]) * probs.sqrt()).flatten(0, 1)
        step = torch.linalg.solve(spread.T @ spread + RIDGE * torch.eye(len(mix)), gradient)
        mix -= step / (1 + step.norm())  # damped: a full step can overshoot far from the optimum
    return mix.float()
