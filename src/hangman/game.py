"""The rules of Hangman, on batches of games. This is their only copy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from hangman.words.alphabet import GAP, HIDDEN, PAD

RESIGN = -1  # a guess that gives the game up


@dataclass(frozen=True)
class Board:
    """What a player may see of a batch of games."""

    slots: Tensor  # [B, L] int16: a letter, HIDDEN, GAP or PAD
    guessed: Tensor  # [B, A] bool
    lives: Tensor  # [B] int64

    def __len__(self) -> int:
        return self.slots.shape[0]

    def take(self, rows: Tensor) -> "Board":
        return Board(*(field.index_select(0, rows) for field in vars(self).values()))

    def to(self, device: torch.device) -> "Board":
        return Board(*(field.to(device) for field in vars(self).values()))

    def lengths(self) -> Tensor:
        return (self.slots != PAD).sum(1)

    def shown(self) -> Tensor:
        """The letter in each slot, one-hot, as [B, L, A]."""
        return self.slots[..., None] == _letters(self)

    def hidden(self) -> Tensor:
        return self.slots == HIDDEN

    def allowed(self) -> Tensor:
        """The letters that each slot could hold, as [B, L, A]."""
        # A hit reveals every occurrence, so a hidden slot holds no guessed letter.
        return self.shown() | (self.hidden()[..., None] & ~self.guessed[:, None])

    def best(self, scores: Tensor) -> Tensor:
        """Each board's unguessed letter with the highest score, the first on a tie."""
        return scores.masked_fill(self.guessed, -torch.inf).argmax(1)

    def distinct(self) -> tuple["Board", Tensor]:
        """Each different board once, shortest first, and every board's row among those."""
        fields = torch.cat([self.slots - PAD, self.guessed, self.lives[:, None]], 1)
        salt = torch.empty(fields.shape[1], dtype=torch.int64)
        salt = salt.random_(generator=torch.Generator().manual_seed(0)).to(fields.device)
        # Sorting 54-bit hashes is many times quicker than sorting rows.
        keys = (self.lengths() << 54) | ((fields * salt).sum(1) & (2**54 - 1))
        kinds, rows = keys.unique(return_inverse=True)
        order = torch.arange(len(self), device=rows.device)
        return self.take(torch.empty_like(kinds).scatter_(0, rows, order)), rows

    def chunks(self, size: int) -> Iterator["Board"]:
        """Consecutive batches, each without the padding that it does not need."""
        for slots, guessed, lives in zip(
            *(f.split(size) for f in vars(self).values()), strict=True
        ):
            width = int((slots != PAD).any(0).sum())
            yield Board(slots[:, :width].contiguous(), guessed, lives)


class Policy(Protocol):
    def __call__(self, board: Board) -> Tensor:
        """One letter for each board, as [B] int64."""


@dataclass(frozen=True)
class Games:
    """A batch of games, secrets included. A policy never receives one."""

    secrets: Tensor  # [B, L] int16: a letter, FOREIGN, GAP or PAD
    board: Board

    @classmethod
    def deal(cls, secrets: Tensor, letters: int, lives: Tensor | int) -> "Games":
        slots = secrets.masked_fill((secrets != PAD) & (secrets != GAP), HIDDEN)
        guessed = secrets.new_zeros((len(secrets), letters), dtype=torch.bool)
        return cls(secrets, Board(slots, guessed, guessed.new_zeros(len(secrets)).long() + lives))

    def take(self, rows: Tensor) -> "Games":
        return Games(self.secrets.index_select(0, rows), self.board.take(rows))

    def won(self) -> Tensor:
        return ~_any(self.board.hidden())

    def over(self) -> Tensor:
        return self.won() | (self.board.lives <= 0) | ~_any(~self.board.guessed)

    def step(self, guess: Tensor) -> "Games":
        """Play one letter in every game, none of them over. A guess that reveals nothing misses."""
        board, letter = self.board, guess[:, None]
        found = (self.secrets == letter.short()) & board.hidden()
        # Arithmetic, because torch.where is several times slower on a CPU.
        slots = board.slots + found * (self.secrets - HIDDEN)
        guessed = board.guessed | (_letters(board) == letter.short())
        lives = (board.lives - (~_any(found)).long()) * (guess != RESIGN)
        return Games(self.secrets, Board(slots, guessed, lives))


def _letters(board: Board) -> Tensor:
    return torch.arange(board.guessed.shape[1], device=board.slots.device, dtype=torch.int16)


def _any(mask: Tensor) -> Tensor:
    """`mask.any(1)`, by way of a reduction that the CPU vectorises."""
    return mask.view(torch.uint8).amax(1).view(torch.bool)


@dataclass(frozen=True)
class Outcome:
    won: Tensor  # [B] bool
    misses: Tensor  # [B]
    guesses: Tensor  # [B, A] int16: the letters in order, then negative numbers


def rollout(policy: Policy, games: Games) -> Outcome:
    """Play every game to its end."""
    start = games.board
    won, lives = games.won(), start.lives.clone()
    guesses = torch.full_like(start.guessed, PAD, dtype=torch.int16)
    rows = torch.arange(len(start), device=lives.device)
    for turn in range(guesses.shape[1]):
        playing = (~games.over()).nonzero()[:, 0]
        if not len(playing):
            break
        if len(playing) < len(rows):
            games, rows = games.take(playing), rows[playing]
        guess = policy(games.board)
        games = games.step(guess)
        guesses[:, turn].index_copy_(0, rows, guess.short())
        won.index_copy_(0, rows, games.won())
        lives.index_copy_(0, rows, games.board.lives)
    return Outcome(won, start.lives - lives, guesses)
