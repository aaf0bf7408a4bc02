"""Computes boards and their exact posteriors over a bank of words, by playing the bank at once.

Words that show the same board get the same guess, so they form a tree. Only the branches of a few
tracked secrets are followed. A board's target is the letter distribution of the words that show it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from hangman.game import Games
from hangman.words.keys import salts_on

MAX_TALLIED = 384  # A board's words are subsampled to about this; more barely change its target.
SMOOTHING = 1e-4  # Added to each letter's probability, so that low greed can sample any letter.


class Tallied(NamedTuple):
    """Boards of one word length, with their targets."""

    secrets: Tensor  # [B, L] a tracked secret that shows the board
    slots: Tensor
    guessed: Tensor
    lives: Tensor
    rows: Tensor  # [B] that secret's row in the bank
    slot_probs: Tensor  # [B, L, A] float16
    letter_probs: Tensor  # [B, A] float16
    games: Tensor  # [B] how many tracked secrets show the board


class Tree:
    """The game tree of the bank's words of one length."""

    def __init__(self, words: Tensor, letters: int, random: torch.Generator) -> None:
        self.letters, self.random = letters, random
        # Encode a slot as 2 * letter, plus 1 if the letter occurs earlier in the word. The low bit
        # lets `_tally` count each letter once per word.
        self.codes = words.short() * 2
        for slot in range(1, words.shape[1]):
            self.codes[:, slot] += (words[:, :slot] == words[:, slot, None]).any(1)

    def play(self, tracked: int, lives: int, greed: float) -> Iterator[Tallied]:
        """Play `tracked` random secrets to the end, and yield each turn's distinct boards.

        Each board's guess is sampled in proportion to its probability to the power `greed`.
        """
        codes, device = self.codes, self.codes.device
        rows = torch.randint(len(codes), (tracked,), generator=self.random, device=device)
        games = Games.deal(codes[rows] >> 1, self.letters, lives)
        # For each tracked game and each word of the bank, the index of the board that it shows.
        game_board, word_board = torch.zeros_like(rows), rows.new_zeros(len(codes))
        counts = rows.new_full((1,), tracked)
        while True:
            indices = torch.arange(len(rows), device=device)
            first = torch.full_like(counts, len(rows)).scatter_reduce_(
                0, game_board, indices, "amin"
            )
            shown = games.take(first)
            slot_probs, letter_probs = self._tally(codes, word_board, len(counts))
            probs = slot_probs.half(), letter_probs.half()
            yield Tallied(shown.secrets, *shown.board.fields(), rows[first], *probs, counts)  # type: ignore[call-arg]

            noise = torch.empty_like(letter_probs).exponential_(generator=self.random)
            guess = shown.board.best(greed * (letter_probs + SMOOTHING).log() - noise.log())
            games = games.step(guess[game_board])
            active = (~games.over()).nonzero()[:, 0]
            if not len(active):
                return
            games, rows = games.take(active), rows[active]
            children = _child_key(games.secrets, game_board[active], guess)
            children, game_board, counts = children.unique(return_inverse=True, return_counts=True)
            # Move each bank word to its next board, and drop it if no tracked game is there.
            child = _child_key(codes >> 1, word_board, guess)
            word_board = torch.searchsorted(children, child).clamp_(max=len(children) - 1)
            followed = (children[word_board] == child).nonzero()[:, 0]
            codes, word_board = codes[followed], word_board[followed]

    def _tally(self, codes: Tensor, word_board: Tensor, boards: int) -> tuple[Tensor, Tensor]:
        """Return the slots' letter distributions [B, L, A] and the hit probabilities [B, A]."""
        (count, length), device = codes.shape, codes.device
        draws = torch.rand(count, generator=self.random, device=device)
        counted = (draws * word_board.bincount()[word_board] < MAX_TALLIED).nonzero()[:, 0]
        slots = word_board[counted, None] * length + torch.arange(length, device=device)
        cells = slots.mul_(2 * self.letters).add_(codes[counted]).flatten()
        counts = draws.new_zeros(boards * length * self.letters * 2)
        counts.index_add_(0, cells, draws.new_ones(1).expand(len(cells)))
        counts = counts.view(boards, length, self.letters, 2)
        counts /= counts[:, :1].sum((2, 3), keepdim=True)
        return counts.sum(3), counts[..., 0].sum(1)


def _child_key(words: Tensor, board: Tensor, guess: Tensor) -> Tensor:
    """Hash each word's next board, from its current board and the slots that the guess reveals."""
    found = words == guess.short()[board, None]
    return (found * salts_on(words.device)[: words.shape[1]]).sum(1) + board
