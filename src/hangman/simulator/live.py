"""Dealing a pool of live games on the list's own words. Each batch is those games a turn later."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from hangman.game import CPU, Board, Games, to_indices
from hangman.models.network import complete, device_of
from hangman.simulator.batch import Batch
from hangman.simulator.options import VARIED_LIVES, SimulatorConfig
from hangman.simulator.teacher import ListTeacher
from hangman.words.alphabet import HIDDEN, PAD, Alphabet
from hangman.words.wordlist import WordList

WARM_UP = 25  # turns after which the games are at every stage, not all at their opening

Player = Callable[[Tensor, Tensor, Tensor], Any]  # a network, or a function that is called as one


@dataclass(frozen=True)
class Pool:
    """The live games."""

    games: Games
    words: Tensor  # [B] each secret's place in the list
    greed: Tensor  # [B] a guess is drawn in proportion to its chance to this power

    def take(self, rows: Tensor) -> "Pool":
        return Pool(self.games.take(rows), self.words[rows], self.greed[rows])

    def put(self, rows: Tensor, other: "Pool") -> "Pool":
        words, greed = (
            self.words.index_copy(0, rows, other.words),
            self.greed.index_copy(0, rows, other.greed),
        )
        return Pool(self.games.put(rows, other.games), words, greed)


class LiveDealer:
    """A game that ends is replaced. The guesses are those of `policy`, or else plausible ones."""

    pool: Pool

    def __init__(
        self,
        words: WordList,
        alphabet: Alphabet,
        config: SimulatorConfig,
        seed: int,
        policy: Player | None,
        teacher: ListTeacher | None,
    ) -> None:
        assert config.games
        self.config, self.size, self.letters = config, config.games, len(alphabet)
        self.seed, self.policy, self.teacher = seed, policy, teacher
        self._codes = torch.from_numpy(alphabet.encode(words.words))
        self._folds = torch.from_numpy(words.folds(config.folds))
        self._odds = config.odds((self._codes != PAD).sum(1).numpy()).cumsum()
        self._plausible = PlausiblePlay(self._codes, self.letters)
        self.restart()

    def batch(self) -> Batch:
        """The games as they stand."""
        games, folds = self.pool.games.trimmed(), self._folds[self.pool.words]
        return Batch.of(games, folds, self.teacher(games.board, folds) if self.teacher else None)

    def advance(self, logits: Tensor | None = None) -> None:
        """Play every game on, by the `logits` [B, A] of a hit, and replace any that end."""
        board, logits = self.pool.games.board, self._policy_logits() if logits is None else logits
        scores = self._plausible(board) if logits is None else logsigmoid(logits.float().cpu())
        pool = self._play_on(self._guess(self.pool, scores), scores)
        ended = pool.games.over().nonzero()[:, 0]
        self.pool = pool.put(ended, self._deal(len(ended)))

    def reseed(self, *stream: int) -> None:
        """Reseed the generator from `(seed, *stream)`."""
        self._random = np.random.default_rng([self.seed, len(stream), *stream])

    def restart(self, *stream: int) -> None:
        """Deal new games from that stream."""
        self.reseed(*stream)
        self.pool = self._deal(self.size)
        for _ in range(WARM_UP):
            self.advance()

    def state(self) -> list[Tensor]:
        """The live games, with no word spelt out: a checkpoint may be passed on."""
        board = self.pool.games.board
        return [self.pool.words, board.guessed, board.lives, self.pool.greed]

    def restore(self, state: list[Tensor]) -> None:
        """If the batch's size has changed since, the present games stay."""
        words, guessed, lives, greed = state
        if len(words) != self.size:
            return
        secrets = self._codes[words]
        shown = guessed.gather(1, secrets.long().clamp(min=0)) | (secrets == PAD)
        board = Board(secrets.where(shown, HIDDEN), guessed, lives)
        self.pool = Pool(Games(secrets, board), words, greed)

    @torch.no_grad()
    def _policy_logits(self) -> Tensor | None:
        if self.policy is None:
            return None
        device = device_of(self.policy) if isinstance(self.policy, torch.nn.Module) else CPU
        board = self.pool.games.trimmed().board
        inputs = to_indices(board.slots, self.letters), board.guessed, board.lives
        output = self.policy(*(field.to(device, copy=True) for field in inputs))
        return complete(output, *inputs[:2])[1]

    def _uniform(self, *size: int) -> Tensor:
        return torch.from_numpy(self._random.random(size, np.float32))

    def _guess(self, pool: Pool, log_probs: Tensor) -> Pool:
        scores = log_probs.detach().nan_to_num().clamp(min=-50) * pool.greed[:, None]
        noise = torch.from_numpy(self._random.gumbel(size=scores.shape))  # so that argmax samples
        return Pool(pool.games.step(pool.games.board.best(scores + noise)), pool.words, pool.greed)

    def _play_on(self, pool: Pool, log_probs: Tensor) -> Pool:
        """Play up to `turns - 1` extra guesses, each with probability 0.5."""
        for _ in range(self.config.turns - 1):
            rows = (~pool.games.over() & (self._uniform(len(log_probs)) < 0.5)).nonzero()[:, 0]
            pool = pool.put(rows, self._guess(pool.take(rows), log_probs[rows]))
        return pool

    def _deal(self, count: int) -> Pool:
        draws = self._random.random(count) * self._odds[-1]
        word = torch.from_numpy(self._odds.searchsorted(draws))
        kind, lives, greed = self._uniform(3, count)
        varied = kind < self.config.varied
        lives = (1 + lives * VARIED_LIVES).long().where(varied, self.config.lives)
        games = Games.deal(self._codes[word], self.letters, lives)
        fresh = Pool(games, word, self.config.greed * greed.square().where(varied, 1))
        if self.config.turns == 1:
            return fresh
        # Or else a fifth of each batch would be the same few opening boards.
        played = self._play_on(fresh, self._plausible(games.board))
        ended = played.games.over().nonzero()[:, 0]
        return played.put(ended, fresh.take(ended))


class PlausiblePlay:
    """The log chance of each letter's hit, from the letters on either side of each blank."""

    def __init__(self, codes: Tensor, letters: int) -> None:
        indices = to_indices(pad(codes, (1, 1), value=PAD), letters)
        size = letters + 2
        pairs = (indices[:, :-1] * size + indices[:, 1:]).flatten().bincount(minlength=size**2)
        pairs = pairs.view(size, size) + 0.1
        self.usual = pairs[:, :letters].sum(0)
        # By the neighbour's index. A blank neighbour says nothing.
        self.after, self.before = pairs[:, :letters].clone(), pairs[:letters].T.clone()
        self.after[letters] = self.before[letters] = self.usual

    def __call__(self, board: Board) -> Tensor:
        indices = to_indices(pad(board.slots, (1, 1), value=PAD), len(self.usual))
        row, slot = board.hidden().nonzero().T
        odds = self.after[indices[row, slot]] * self.before[indices[row, slot + 2]] / self.usual
        odds = odds * ~board.guessed[row]
        log_misses = (-0.999 * odds / odds.sum(1, keepdim=True)).log1p()
        return (-torch.zeros(board.guessed.shape).index_add(0, row, log_misses).expm1()).log()
