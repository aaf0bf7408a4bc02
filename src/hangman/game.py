"""The rules of Hangman on batches of games, and the loop that plays them to the end."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from hangman.words.alphabet import GAP, HIDDEN, PAD, Alphabet
from hangman.words.keys import keys_of

CPU = torch.device("cpu")
GAMES_AT_ONCE = {"cpu": 8192, "cuda": 32_768}


@dataclass(frozen=True)
class Board:
    """What a player may see of a batch of games."""

    slots: Tensor  # [B, L] int16: a letter, HIDDEN, GAP or PAD
    guessed: Tensor  # [B, A] bool
    lives: Tensor  # [B] int64
    clues: Tensor | None = None  # [B, embedding size] float32; zeros for a board with no clue

    def __len__(self) -> int:
        return self.slots.shape[0]

    def fields(self) -> list[Tensor]:
        return [each for each in vars(self).values() if each is not None]

    def take(self, rows: Tensor) -> "Board":
        return Board(*(each.index_select(0, rows) for each in self.fields()))

    def to(self, device: torch.device) -> "Board":
        return Board(*(each.to(device) for each in self.fields()))

    def lengths(self) -> Tensor:
        return (self.slots != PAD).sum(1)

    def shown(self) -> Tensor:
        """Return the revealed letter in each slot, one-hot, as [B, L, A]."""
        return self.slots[..., None] == _letters(self)

    def hidden(self) -> Tensor:
        return self.slots == HIDDEN

    def allowed(self) -> Tensor:
        """Return the mask [B, L, A] of the letters that each slot could hold."""
        # A hit reveals every occurrence, so a hidden slot holds no guessed letter.
        return self.shown() | (self.hidden()[..., None] & ~self.guessed[:, None])

    def best(self, scores: Tensor) -> Tensor:
        """Return each board's unguessed letter with the highest score, the first on a tie."""
        return scores.masked_fill(self.guessed, -torch.inf).argmax(1)

    def distinct(self) -> tuple["Board", Tensor]:
        """Return the unique boards, shortest first, and each board's index [B] among them."""
        hashes = keys_of(torch.cat([self.slots, self.guessed, self.lives[:, None]], 1))
        if self.clues is not None:
            hashes ^= keys_of(self.clues.view(torch.int32))
        # Sorting 54-bit hashes is many times quicker than sorting rows.
        keys = (self.lengths() << 54) | (hashes & (2**54 - 1))
        unique, rows = keys.unique(return_inverse=True)
        order = torch.arange(len(self), device=rows.device)
        return self.take(torch.empty_like(unique).scatter_(0, rows, order)), rows

    def chunks(self, size: int) -> Iterator["Board"]:
        """Yield consecutive batches of `size` boards, each trimmed to its longest board."""
        for slots, *rest in zip(*(f.split(size) for f in self.fields()), strict=True):
            longest = int((slots != PAD).any(0).sum())
            yield Board(slots[:, :longest].contiguous(), *rest)


class Policy(Protocol):
    def __call__(self, board: Board) -> Tensor:
        """Return one letter for each board, as [B] int64.

        A policy may also define `with_score_cache()`, which returns a copy for one batch of games
        that caches work between turns and makes the same guesses. A policy that runs faster with
        its games on a GPU names that device in the attribute `games_device`.
        """


@dataclass(frozen=True)
class Games:
    """A batch of games, secrets included. A policy never receives one."""

    secrets: Tensor  # [B, L] int16: a letter, FOREIGN, GAP or PAD
    board: Board

    @classmethod
    def deal(
        cls, secrets: Tensor, letters: int, lives: Tensor | int, clues: Tensor | None = None
    ) -> "Games":
        """Start a game on each of `secrets` [B, L], over an alphabet of `letters` letters."""
        # GAP and APOSTROPHE, the codes at or below GAP, are shown from the start.
        slots = secrets.masked_fill((secrets != PAD) & (secrets > GAP), HIDDEN)
        guessed = secrets.new_zeros((len(secrets), letters), dtype=torch.bool)
        lives = guessed.new_zeros(len(secrets)).long() + lives
        return cls(secrets, Board(slots, guessed, lives, clues))

    def take(self, rows: Tensor) -> "Games":
        return Games(self.secrets.index_select(0, rows), self.board.take(rows))

    def to(self, device: torch.device) -> "Games":
        return Games(self.secrets.to(device), self.board.to(device))

    def put(self, rows: Tensor, others: "Games") -> "Games":
        """Return a copy in which `others` replace the games at `rows`."""
        pairs = zip(*([each.secrets, *each.board.fields()] for each in (self, others)), strict=True)
        secrets, *board = (old.index_copy(0, rows, new) for old, new in pairs)
        return Games(secrets, Board(*board))

    def trimmed(self) -> "Games":
        """Return a copy without the columns that are padding in every game."""
        longest = int(self.board.lengths().max())
        board = replace(self.board, slots=self.board.slots[:, :longest].contiguous())
        return Games(self.secrets[:, :longest], board)

    def won(self) -> Tensor:
        return ~_any(self.board.hidden())

    def over(self) -> Tensor:
        """Return [B]: whether each game is won, out of lives or out of letters to guess."""
        return self.won() | (self.board.lives <= 0) | ~_any(~self.board.guessed)

    def step(self, guess: Tensor) -> "Games":
        """Play `guess` [B] in games that are not over. A guess that reveals nothing is a miss."""
        board, letter = self.board, guess[:, None]
        found = (self.secrets == letter.short()) & board.hidden()
        # Reveal by arithmetic, because torch.where is several times slower on a CPU.
        slots = board.slots + found * (self.secrets - HIDDEN)
        guessed = board.guessed | (_letters(board) == letter.short())
        lives = board.lives - (~_any(found)).long()
        return Games(self.secrets, Board(slots, guessed, lives, board.clues))


def to_indices(codes: Tensor, letters: int) -> Tensor:
    """Map slot codes to embedding indices: a letter keeps its code, HIDDEN is A and PAD A + 1."""
    return torch.where(codes < 0, letters - 1 - codes.long(), codes.long())


def from_indices(indices: Tensor, letters: int) -> Tensor:
    """Invert `to_indices`."""
    return torch.where(indices < letters, indices, letters - 1 - indices).short()


def _letters(board: Board) -> Tensor:
    return torch.arange(board.guessed.shape[1], device=board.slots.device, dtype=torch.int16)


def _any(mask: Tensor) -> Tensor:
    """Return `mask.any(1)`, computed as a uint8 maximum, which the CPU vectorises."""
    return mask.view(torch.uint8).amax(1).view(torch.bool)


@dataclass(frozen=True)
class Outcome:
    """What `rollout` records of a batch of games."""

    won: Tensor  # [B] bool
    misses: Tensor  # [B]
    guesses: Tensor  # [B, A] int16: the guessed letters in order, then PAD


def rollout(
    policy: Policy, games: Games, watch: Callable[[Games], None] = lambda games: None
) -> Outcome:
    """Play every game to its end. `watch` is called with the unfinished games before each turn."""
    policy = policy.with_score_cache() if hasattr(policy, "with_score_cache") else policy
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
        watch(games)
        guess = policy(games.board)
        games = games.step(guess)
        guesses[:, turn].index_copy_(0, rows, guess.short())
        won.index_copy_(0, rows, games.won())
        lives.index_copy_(0, rows, games.board.lives)
    return Outcome(won, start.lives - lives, guesses)


@dataclass(frozen=True)
class Results:
    """The outcome of one player's games on N secret words."""

    words: Sequence[str]
    alphabet: Alphabet
    won: np.ndarray  # [N] bool
    misses: np.ndarray  # [N]
    letters: np.ndarray  # [N, A] each game's guesses in order, then negative numbers
    seconds: float
    facts: dict[str, Any] = field(default_factory=dict)  # metadata that the player reports

    def guesses(self, game: int) -> str:
        return self.alphabet.decode(self.letters[game].tolist())

    def lengths(self) -> np.ndarray:
        return np.fromiter(map(len, self.words), int, len(self.words))

    def hits(self) -> np.ndarray:
        """Return [N, A]: whether the guess at each turn of each game was in the secret."""
        found = np.zeros(self.letters.shape, bool)
        for slot in self.alphabet.encode(self.words).T:
            found |= self.letters == slot[:, None]
        return found & (self.letters >= 0)

    def accuracy(self) -> float:
        """Return the fraction of all guesses that hit."""
        return float(self.hits().sum() / max(1, (self.letters >= 0).sum()))


def play(
    policy: Policy,
    words: Sequence[str],
    alphabet: Alphabet,
    lives: int,
    advance: Callable[[int], None] = lambda games: None,
    clues: Tensor | None = None,
) -> Results:
    """Play `policy` against each of `words`. Validation, evaluation and rating all use this loop.

    `advance` is called with the number of games in each finished batch. `clues` has one embedding
    for each secret, as in `Board.clues`.
    """
    won, misses = np.zeros(len(words), bool), np.zeros(len(words), np.int16)
    letters = np.zeros((len(words), len(alphabet)), np.int16)
    started = time.perf_counter()
    # Sort by length: words of one length share their early boards, and need no padding.
    order = np.fromiter(map(len, words), np.int16, len(words)).argsort(stable=True)
    device = getattr(policy, "games_device", CPU)
    for start in range(0, len(words), at_once := GAMES_AT_ONCE[device.type]):
        rows = order[start : start + at_once]
        secrets = torch.from_numpy(alphabet.encode([words[row] for row in rows.tolist()]))
        games = Games.deal(secrets, len(alphabet), lives, None if clues is None else clues[rows])
        outcome = rollout(policy, games.to(device))
        won[rows], misses[rows], letters[rows] = (f.cpu().numpy() for f in vars(outcome).values())
        advance(len(rows))
    return Results(words, alphabet, won, misses, letters, time.perf_counter() - started)
