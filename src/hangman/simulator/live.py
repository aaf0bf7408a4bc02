"""Batches from a pool of live games on listed words. Each batch is those games a turn later."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from hangman.game import CPU, Board, Games, to_indices
from hangman.models.network import as_logits, device_of
from hangman.simulator.batch import Batch
from hangman.simulator.options import VARIED_LIVES, SimulatorConfig
from hangman.simulator.teacher import ListTeacher
from hangman.words.alphabet import HIDDEN, PAD, Alphabet
from hangman.words.wordlist import WordList

WARM_UP_TURNS = 25  # These are played first, so that the first batch has games at every stage.

PolicyFn = Callable[[Tensor, Tensor, Tensor], Any]  # maps (slots, guessed, lives) to logits


@dataclass(frozen=True)
class Pool:
    """The B games in progress, with each one's word and sampling exponent."""

    games: Games
    words: Tensor  # [B] each secret's index in the word list
    greed: Tensor  # [B] inverse temperature: guesses are sampled in proportion to p ** greed

    def take(self, rows: Tensor) -> "Pool":
        return Pool(self.games.take(rows), self.words[rows], self.greed[rows])

    def put(self, rows: Tensor, other: "Pool") -> "Pool":
        words, greed = (
            self.words.index_copy(0, rows, other.words),
            self.greed.index_copy(0, rows, other.greed),
        )
        return Pool(self.games.put(rows, other.games), words, greed)


class LiveDealer:
    """A source of batches that steps a pool of games, and replaces each game that ends.

    Guesses are sampled from the logits given to `advance`, else `policy`, else a bigram model.
    """

    pool: Pool

    def __init__(
        self,
        words: WordList,
        alphabet: Alphabet,
        config: SimulatorConfig,
        seed: int,
        policy: PolicyFn | None,
        teacher: ListTeacher | None,
    ) -> None:
        assert config.games
        self.config, self.size, self.letters = config, config.games, len(alphabet)
        self.seed, self.policy, self.teacher = seed, policy, teacher
        self._codes = torch.from_numpy(alphabet.encode(words.words))
        self._folds = torch.from_numpy(words.folds(config.folds))
        self._cum_weights = config.length_weights((self._codes != PAD).sum(1).numpy()).cumsum()
        self._bigram = BigramPolicy(self._codes, self.letters)
        self.restart()

    def batch(self) -> Batch:
        """Return the pool's current boards with their targets."""
        games, folds = self.pool.games.trimmed(), self._folds[self.pool.words]
        return Batch.of(games, folds, self.teacher(games.board, folds) if self.teacher else None)

    def advance(self, logits: Tensor | None = None) -> None:
        """Sample each game's guess from the letter `logits` [B, A], and replace finished games."""
        board, logits = self.pool.games.board, self._policy_logits() if logits is None else logits
        scores = self._bigram(board) if logits is None else logsigmoid(logits.float().cpu())
        pool = self._extra_guesses(self._guess(self.pool, scores), scores)
        ended = pool.games.over().nonzero()[:, 0]
        self.pool = pool.put(ended, self._deal(len(ended)))

    def reseed(self, *stream: int) -> None:
        """Reseed the generator from `(seed, *stream)`."""
        self._random = np.random.default_rng([self.seed, len(stream), *stream])

    def restart(self, *stream: int) -> None:
        """Reseed from `stream`, start new games, and play the warm-up turns."""
        self.reseed(*stream)
        self.pool = self._deal(self.size)
        for _ in range(WARM_UP_TURNS):
            self.advance()

    def state(self) -> list[Tensor]:
        """Return the pool, with word indices for secrets, so a shared checkpoint leaks no word."""
        board = self.pool.games.board
        return [self.pool.words, board.guessed, board.lives, self.pool.greed]

    def restore(self, state: list[Tensor]) -> None:
        """Restore the pool from `state()`. If the batch size has changed, keep the current pool."""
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
        return as_logits(output, *inputs[:2])[1]

    def _uniform(self, *size: int) -> Tensor:
        return torch.from_numpy(self._random.random(size, np.float32))

    def _guess(self, pool: Pool, log_probs: Tensor) -> Pool:
        scores = log_probs.detach().nan_to_num().clamp(min=-50) * pool.greed[:, None]
        noise = torch.from_numpy(self._random.gumbel(size=scores.shape))  # Gumbel-max sampling
        return Pool(pool.games.step(pool.games.board.best(scores + noise)), pool.words, pool.greed)

    def _extra_guesses(self, pool: Pool, log_probs: Tensor) -> Pool:
        """Play up to `turns - 1` extra guesses, each with probability 0.5."""
        for _ in range(self.config.turns - 1):
            rows = (~pool.games.over() & (self._uniform(len(log_probs)) < 0.5)).nonzero()[:, 0]
            pool = pool.put(rows, self._guess(pool.take(rows), log_probs[rows]))
        return pool

    def _deal(self, count: int) -> Pool:
        """Start `count` games on random words. Varied games get random lives and less greed."""
        draws = self._random.random(count) * self._cum_weights[-1]
        word = torch.from_numpy(self._cum_weights.searchsorted(draws))
        coin, lives, greed = self._uniform(3, count)
        varied = coin < self.config.varied
        lives = (1 + lives * VARIED_LIVES).long().where(varied, self.config.lives)
        games = Games.deal(self._codes[word], self.letters, lives)
        fresh = Pool(games, word, self.config.greed * greed.square().where(varied, 1))
        if self.config.turns == 1:
            return fresh
        # Give new games extra guesses too, or a fifth of each batch would be the same few openings.
        played = self._extra_guesses(fresh, self._bigram(games.board))
        ended = played.games.over().nonzero()[:, 0]
        return played.put(ended, fresh.take(ended))


class BigramPolicy:
    """A cheap policy that predicts each blank from bigram counts with its two neighbours."""

    def __init__(self, codes: Tensor, letters: int) -> None:
        indices = to_indices(pad(codes, (1, 1), value=PAD), letters)
        size = letters + 2
        pairs = (indices[:, :-1] * size + indices[:, 1:]).flatten().bincount(minlength=size**2)
        pairs = pairs.view(size, size) + 0.1
        self.unigram = pairs[:, :letters].sum(0)
        # Rows are indexed by the neighbour. A blank neighbour falls back to the unigram counts.
        self.after, self.before = pairs[:, :letters].clone(), pairs[:letters].T.clone()
        self.after[letters] = self.before[letters] = self.unigram

    def __call__(self, board: Board) -> Tensor:
        """Return each letter's log probability of a hit [B, A], by noisy-OR over the blanks."""
        indices = to_indices(pad(board.slots, (1, 1), value=PAD), len(self.unigram))
        row, slot = board.hidden().nonzero().T
        scores = self.after[indices[row, slot]] * self.before[indices[row, slot + 2]] / self.unigram
        scores = scores * ~board.guessed[row]
        log_misses = (-0.999 * scores / scores.sum(1, keepdim=True)).log1p()
        return (-torch.zeros(board.guessed.shape).index_add(0, row, log_misses).expm1()).log()
