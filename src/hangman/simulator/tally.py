"""Boards with their exact targets among a bank of words, found by playing the whole bank at once.

Words that show the same board get the same guess, so they form a tree. Only the branches of a few
tracked secrets are followed. A board's target is the tally of the words that still share it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from hangman.game import Games
from hangman.words.keys import salts_on

TALLIED = 384  # words of a board that are counted; more would change its target little
UNSEEN = 1e-4  # added to each letter's probability, so that a careless player may try any


class Tallied(NamedTuple):
    """Boards of one length."""

    secrets: Tensor  # [B, L] a tracked secret that shows the board
    slots: Tensor
    guessed: Tensor
    lives: Tensor
    rows: Tensor  # [B] that secret's row in the bank
    slot_probs: Tensor  # [B, L, A] float16
    letter_probs: Tensor  # [B, A] float16
    games: Tensor  # [B] how many tracked secrets show the board


class Tree:
    """The bank's words of one length, ready to be played."""

    def __init__(self, words: Tensor, letters: int, random: torch.Generator) -> None:
        self.letters, self.random = letters, random
        # Twice the letter, plus one if it stands earlier too: a hit counts once in a word.
        self.codes = words.short() * 2
        for slot in range(1, words.shape[1]):
            self.codes[:, slot] += (words[:, :slot] == words[:, slot, None]).any(1)

    def play(self, tracked: int, lives: int, greed: float) -> Iterator[Tallied]:
        """Each turn's distinct boards. A guess is drawn by its probability to the power `greed`."""
        codes, device = self.codes, self.codes.device
        rows = torch.randint(len(codes), (tracked,), generator=self.random, device=device)
        games = Games.deal(codes[rows] >> 1, self.letters, lives)
        # The number of the board that each game shows, and that each word of the bank shows.
        game_board, word_board = torch.zeros_like(rows), rows.new_zeros(len(codes))
        counts = rows.new_full((1,), tracked)
        while True:
            numbers = torch.arange(len(rows), device=device)
            first = torch.full_like(counts, len(rows)).scatter_reduce_(
                0, game_board, numbers, "amin"
            )
            shown = games.take(first)
            slot_probs, letter_probs = self._tally(codes, word_board, len(counts))
            probs = slot_probs.half(), letter_probs.half()
            yield Tallied(shown.secrets, *shown.board.fields(), rows[first], *probs, counts)  # type: ignore[call-arg]

            noise = torch.empty_like(letter_probs).exponential_(generator=self.random)
            guess = shown.board.best(greed * (letter_probs + UNSEEN).log() - noise.log())
            games = games.step(guess[game_board])
            going = (~games.over()).nonzero()[:, 0]
            if not len(going):
                return
            games, rows = games.take(going), rows[going]
            children = _child(games.secrets, game_board[going], guess)
            children, game_board, counts = children.unique(return_inverse=True, return_counts=True)
            child = _child(codes >> 1, word_board, guess)
            word_board = torch.searchsorted(children, child).clamp_(max=len(children) - 1)
            followed = (children[word_board] == child).nonzero()[:, 0]
            codes, word_board = codes[followed], word_board[followed]

    def _tally(self, codes: Tensor, word_board: Tensor, boards: int) -> tuple[Tensor, Tensor]:
        """Each slot's letter distribution [B, L, A], and the share of words with each letter."""
        (count, length), device = codes.shape, codes.device
        draws = torch.rand(count, generator=self.random, device=device)
        counted = (draws * word_board.bincount()[word_board] < TALLIED).nonzero()[:, 0]
        slots = word_board[counted, None] * length + torch.arange(length, device=device)
        cells = slots.mul_(2 * self.letters).add_(codes[counted]).flatten()
        counts = draws.new_zeros(boards * length * self.letters * 2)
        counts.index_add_(0, cells, draws.new_ones(1).expand(len(cells)))
        counts = counts.view(boards, length, self.letters, 2)
        counts /= counts[:, :1].sum((2, 3), keepdim=True)
        return counts.sum(3), counts[..., 0].sum(1)


def _child(words: Tensor, board: Tensor, guess: Tensor) -> Tensor:
    """A hash of each word's board, and of the slots in which that board's guess stands."""
    found = words == guess.short()[board, None]
    return (found * salts_on(words.device)[: words.shape[1]]).sum(1) + board
