"""The simulator: a pool of live games, whose partly revealed words are the training batches."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad
from torch.utils.data import IterableDataset, get_worker_info

from hangman.game import Board, Games, from_indices, to_indices
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, require_choice, require_range
from hangman.words.alphabet import HIDDEN, PAD, Alphabet
from hangman.words.files.reader import load_words
from hangman.words.wordlist import SPLIT, Part, WordList

IGNORED = -100  # the target that cross_entropy passes over
VARIED_LIVES = 10  # a varied game has from one life to this many
SHORT = 7  # words of up to this many letters make most of the losses
WARM_UP = 24  # turns after which the games are at every stage, not all at their opening

# (slots, guessed, lives) to the logits [B, L, A] and [B, A], as a BiLSTM is called.
Player = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]


class Batch(NamedTuple):
    """Of A letters, a letter's code is from 0 to A - 1, a blank's is A, and padding's A + 1."""

    slots: Tensor  # [B, L] what a player sees
    guessed: Tensor  # [B, A] bool: hits and misses
    lives: Tensor  # [B]
    targets: Tensor  # [B, L] each blank's letter, and IGNORED elsewhere
    secrets: Tensor  # [B, L]
    folds: Tensor  # [B] each secret's fold, by which tables can leave it out

    @classmethod
    def of(cls, games: Games, folds: Tensor) -> "Batch":
        board, longest = games.board, int(games.board.lengths().max())
        slots, secrets = board.slots[:, :longest], games.secrets[:, :longest]
        letters = board.guessed.shape[1]
        targets = secrets.long().masked_fill(slots != HIDDEN, IGNORED)
        slots, secrets = to_indices(slots, letters), to_indices(secrets, letters)
        return cls(slots, board.guessed.clone(), board.lives.clone(), targets, secrets, folds)

    def games(self) -> Games:
        letters = self.guessed.shape[1]
        board = Board(from_indices(self.slots, letters), self.guessed, self.lives)
        return Games(from_indices(self.secrets, letters), board)


@dataclass(frozen=True)
class Pool:
    """The live games."""

    games: Games
    words: Tensor  # [B] each secret's place in the list
    greed: Tensor  # [B] a guess is drawn in proportion to its chance to this power

    def fields(self) -> list[Tensor]:
        return [self.games.secrets, *self.games.board.fields(), self.words, self.greed]

    @classmethod
    def of(cls, fields: Iterable[Tensor]) -> "Pool":
        secrets, slots, guessed, lives, words, greed = fields
        return cls(Games(secrets, Board(slots, guessed, lives)), words, greed)

    def take(self, rows: Tensor) -> "Pool":
        return Pool.of(field.index_select(0, rows) for field in self.fields())

    def put(self, rows: Tensor, other: "Pool") -> "Pool":
        pairs = zip(self.fields(), other.fields(), strict=True)
        return Pool.of(old.index_copy(0, rows, new) for old, new in pairs)


class Simulator(IterableDataset[Batch]):
    """An endless stream of batches. Each is the same `batch_size` games, a turn later.

    A game that ends is replaced. `words` is a file, the words themselves, or None for the English
    list; only its `split` is dealt. The guesses are those of `policy`, or else plausible ones.
    configs/train.yaml explains the other options, under `simulator`.
    """

    pool: Pool

    def __init__(
        self,
        words: str | os.PathLike[str] | Iterable[str] | WordList | None = None,
        batch_size: int = 256,
        lives: int = 6,
        seed: int = 0,
        policy: Player | None = None,
        *,
        split: Part = "train",
        greed: float = 8,
        varied: float = 0,
        turns: int = 1,
        short: float = 0,
        folds: int = 8,
    ) -> None:
        require_range("batch_size", batch_size, 1, 2**17)
        require_range("lives", lives, 1, limits.LIVES)
        require_range("seed", seed, *limits.SEEDS)
        require_choice("split", split, tuple(SPLIT))
        listed = load_words(words)
        listed.require_parts(split)
        self.alphabet: Alphabet = listed.alphabet
        self.words = listed.part(split).spelt_with(self.alphabet)
        self.batch_size, self.lives, self.seed, self.policy = batch_size, lives, seed, policy
        self.greed, self.varied, self.turns = greed, varied, turns
        if getattr(policy, "alphabet", self.alphabet) != self.alphabet:
            raise HangmanError(f"The policy's letters are not the list's: {self.alphabet.letters}.")

        self._codes = torch.from_numpy(self.alphabet.encode(self.words.words))
        self._folds = torch.from_numpy(self.words.folds(folds))
        lengths = (self._codes != PAD).sum(1).numpy()
        self._odds = np.exp(-short * (lengths - SHORT).clip(0)).cumsum()
        self._plausible = PlausiblePlay(self._codes, len(self.alphabet))
        # Shared, because a DataLoader's workers iterate over copies, which are then thrown away.
        self._passes = torch.zeros(limits.WORKERS, dtype=torch.long).share_memory_()
        self.restart()

    def __iter__(self) -> Iterator[Batch]:
        """Each process, each worker and each new pass deals other games."""
        worker = info.id if (info := get_worker_info()) else 0
        rank = torch.distributed.get_rank() if torch.distributed.is_initialized() else 0
        self._passes[worker] += 1
        self.restart(rank, worker, int(self._passes[worker]))
        while True:
            self.advance(self._policy_logits())
            yield self.batch()

    def batch(self) -> Batch:
        """The games as they stand."""
        return Batch.of(self.pool.games, self._folds[self.pool.words])

    def advance(self, logits: Tensor | None = None) -> None:
        """Play every game on, by the `logits` [B, A] of a hit, and replace any that end."""
        board = self.pool.games.board
        scores = self._plausible(board) if logits is None else logsigmoid(logits.float().cpu())
        pool = self._play_on(self._guess(self.pool, scores), scores)
        ended = pool.games.over().nonzero()[:, 0]
        self.pool = pool.put(ended, self._deal(len(ended)))

    def show(self, slots: Tensor) -> list[str]:
        """A batch's `slots` or `secrets` as text, such as `_a__e`."""
        symbols = [*self.alphabet.letters, "_", ""]
        return ["".join(symbols[code] for code in row) for row in torch.atleast_2d(slots).tolist()]

    def reseed(self, *stream: int) -> None:
        """Draw from here on from the random numbers that the seed and `stream` name."""
        self._random = np.random.default_rng([self.seed, len(stream), *stream])

    def restart(self, *stream: int) -> None:
        """Deal new games from that stream."""
        self.reseed(*stream)
        self.pool = self._deal(self.batch_size)
        for _ in range(WARM_UP):
            self.advance(self._policy_logits())

    def state(self) -> list[Tensor]:
        """The live games, with no word spelt out: a checkpoint may be passed on."""
        board = self.pool.games.board
        return [self.pool.words, board.guessed, board.lives, self.pool.greed]

    def restore(self, state: list[Tensor]) -> None:
        words, guessed, lives, greed = state
        secrets = self._codes[words]
        shown = guessed.gather(1, secrets.long().clamp(min=0)) | (secrets == PAD)
        board = Board(secrets.where(shown, HIDDEN), guessed, lives)
        self.pool = Pool(Games(secrets, board), words, greed)

    @torch.no_grad()
    def _policy_logits(self) -> Tensor | None:
        if self.policy is None:
            return None
        weights = self.policy.parameters() if isinstance(self.policy, torch.nn.Module) else iter(())
        device = next(weights, self._codes).device
        return self.policy(*(field.to(device) for field in self.batch()[:3]))[1]

    def _uniform(self, *size: int) -> Tensor:
        return torch.from_numpy(self._random.random(size, np.float32))

    def _guess(self, pool: Pool, log_chances: Tensor) -> Pool:
        scores = log_chances.detach().nan_to_num().clamp(min=-50) * pool.greed[:, None]
        noise = torch.from_numpy(self._random.gumbel(size=scores.shape))  # so that argmax samples
        return Pool(pool.games.step(pool.games.board.best(scores + noise)), pool.words, pool.greed)

    def _play_on(self, pool: Pool, log_chances: Tensor) -> Pool:
        """The further `turns`, each with even odds."""
        for _ in range(self.turns - 1):
            rows = (~pool.games.over() & (self._uniform(len(log_chances)) < 0.5)).nonzero()[:, 0]
            pool = pool.put(rows, self._guess(pool.take(rows), log_chances[rows]))
        return pool

    def _deal(self, count: int) -> Pool:
        draws = self._random.random(count) * self._odds[-1]
        word = torch.from_numpy(self._odds.searchsorted(draws))
        kind, lives, greed = self._uniform(3, count)
        varied = kind < self.varied
        lives = (1 + lives * VARIED_LIVES).long().where(varied, self.lives)
        games = Games.deal(self._codes[word], len(self.alphabet), lives)
        fresh = Pool(games, word, self.greed * greed.square().where(varied, 1))
        if self.turns == 1:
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
