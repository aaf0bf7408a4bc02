"""A pool of live games that yields partly revealed words, played by the network in training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from hangman.config.train import SimulatorConfig
from hangman.game import Board, Games
from hangman.networks.features import MOST_LIVES
from hangman.networks.heads import NEVER
from hangman.networks.layout import Layout
from hangman.search.belief import Belief
from hangman.search.unlisted import Search
from hangman.words.alphabet import PAD, Alphabet
from hangman.words.wordlist import WordList


@dataclass(frozen=True)
class Pool:
    """The live games, which are one batch."""

    games: Games
    folds: Tensor  # [B] each secret's fold
    greed: Tensor  # [B] a guess is drawn in proportion to its chance to this power

    def fields(self) -> list[Tensor]:
        return [self.games.secrets, *self.games.board.fields(), self.folds, self.greed]

    @classmethod
    def of(cls, fields: list[Tensor]) -> "Pool":
        secrets, slots, guessed, lives, folds, greed = fields
        return cls(Games(secrets, Board(slots, guessed, lives)), folds, greed)

    def after_guess(self, scores: Tensor) -> "Pool":
        """Each game draws a new letter by the softmax of its `scores` [B, A]."""
        cdf = (scores + self.games.board.guessed * NEVER).softmax(1).cumsum(1)
        draw = torch.rand_like(self.greed)[:, None] * 0.9999  # the cdf may end just below 1
        return replace(self, games=self.games.step(torch.searchsorted(cdf, draw, right=True)[:, 0]))

    def where(self, rows: Tensor, other: "Pool") -> "Pool":
        """Its own games in the `rows` [B] that are true, and those of `other` in the rest."""
        pairs = zip(self.fields(), other.fields(), strict=True)
        return Pool.of([a.where(rows[:, None] if a.ndim == 2 else rows, b) for a, b in pairs])


class Simulator:
    """Deals training words, and plays them on by the network's own guesses.

    Each row keeps one word length, in the list's proportions, so no shape ever changes.
    """

    def __init__(
        self,
        words: WordList,
        alphabet: Alphabet,
        config: SimulatorConfig,
        device: torch.device,
        invented: Sequence[str] = (),
    ) -> None:
        self.config, self.letters = config, len(alphabet)
        quantiles = ((np.arange(config.games) + 0.5) * len(words) / config.games).astype(int)
        rows = np.sort(list(map(len, words.words)))[quantiles]
        words = WordList.of([*words.words, *invented]) if invented else words
        codes = alphabet.encode(words.words)
        order = (codes != PAD).sum(1).argsort(stable=True)
        lengths = (codes[order] != PAD).sum(1)
        first, past = (lengths.searchsorted(rows, side) for side in ("left", "right"))
        arrays = codes[order, : rows.max()], words.folds(config.folds)[order], first, past - first
        self.codes, self.folds, self.first, self.choices = (
            torch.from_numpy(array).to(device) for array in arrays
        )
        self.layout = Layout(torch.from_numpy(rows), device)
        self.pool = self._deal(self.first, self.choices)

    def search(self, search: Search) -> list[Belief]:
        """What the search finds without each secret's fold: as if the secret were not listed."""
        return search(self.pool.games.board, self.config.beam, self.pool.folds)

    def advance(self, logits: Tensor) -> None:
        """Play every game on, by guesses drawn from `logits` [B, A], and replace those that end."""
        scores = logsigmoid(logits).clamp(min=-50) * self.pool.greed[:, None]
        pool = self.pool.after_guess(scores)
        for _ in range(self.config.turns - 1):
            waits = pool.games.over() | (torch.rand_like(pool.greed) < 0.5)
            pool = pool.where(waits, pool.after_guess(scores))
        over = pool.games.over()
        if over.is_cpu:
            rows = over.nonzero()[:, 0]
            fresh = self._deal(self.first[rows], self.choices[rows])
            pairs = zip(pool.fields(), fresh.fields(), strict=True)
            self.pool = Pool.of([old.index_copy(0, rows, new) for old, new in pairs])
        else:  # Asking which rows ended would wait for the GPU. Dealing to all of them does not.
            self.pool = self._deal(self.first, self.choices).where(over, pool)

    def _deal(self, first: Tensor, choices: Tensor) -> Pool:
        config = self.config
        word = first + torch.randint_like(first, 2**40) % choices
        kind, lives, greed = torch.rand(3, len(word), device=word.device)
        varied = kind < config.varied
        lives = (1 + lives * MOST_LIVES).long().where(varied, config.lives)
        games = Games.deal(self.codes.index_select(0, word), self.letters, lives)
        greed = config.greed * greed.square().where(varied, 1)
        return Pool(games, self.folds.index_select(0, word), greed)


class Epochs:
    """Whole words for the speller, each once in an epoch. A batch follows from its number."""

    def __init__(self, words: WordList, alphabet: Alphabet, folds: int, seed: int) -> None:
        self.codes = torch.from_numpy(alphabet.encode(words.words))
        self.folds = torch.from_numpy(words.folds(folds))
        self.order = lru_cache(2)(
            lambda epoch: np.random.default_rng([seed, epoch]).permutation(len(words))
        )

    def batch(self, number: int, size: int) -> tuple[Tensor, Tensor]:
        """The words [N, L], and their folds."""
        size = min(size, len(self.codes))
        epoch, start = divmod(number * size, len(self.codes))
        rows = self.order(epoch)[start : start + size]
        if len(rows) < size:
            rows = np.append(rows, self.order(epoch + 1)[: size - len(rows)])
        chosen = torch.from_numpy(rows)
        return self.codes[chosen], self.folds[chosen]
