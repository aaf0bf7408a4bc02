"""The policy that people play against: for words, phrases, and boards after a wrong call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from hangman.game import Board
from hangman.phrases.search import PhraseSearch
from hangman.policies.batching import in_chunks
from hangman.policies.bayes import Bayes
from hangman.policies.choice import agreeing, choose
from hangman.search.belief import Belief
from hangman.search.candidates import Candidates, stacked
from hangman.search.mixture import Mixture
from hangman.words.alphabet import GAP

SAMPLES = 2  # times the beam: the spellings of a phrase that the lookahead plays out
PHRASE_COST = 4  # a phrase takes about as much memory as this many words


@dataclass(frozen=True)
class Phrases:
    words: Bayes  # for boards of one word
    unseen: bool
    prepare: Callable[[], PhraseSearch]  # called at the first phrase, as many users meet none

    @cached_property
    def search(self) -> PhraseSearch:
        return self.prepare()

    @property
    def beam(self) -> int:
        return self.words.settings.beam

    @property
    def listed_places(self) -> int:
        return self.beam if isinstance(self.words.believe, Mixture) else 0

    def __call__(self, board: Board) -> Tensor:
        guesses, phrases = torch.zeros_like(board.lives), is_phrase(board)
        for rows, guess in ((~phrases, self._words), (phrases, self._phrases)):
            if rows.any():
                guesses[rows] = guess(board.take(rows.nonzero()[:, 0]))
        return guesses

    def candidates(self, board: Board) -> list[Candidates]:
        """For boards that are all words, or all phrases."""
        if is_phrase(board).any():
            return [phrase.sampled(SAMPLES * self.beam) for phrase in self.search(board)]
        belief, lengths = self.words.believe(board), board.lengths().tolist()
        return [Candidates.of(belief, *each, self.listed_places) for each in enumerate(lengths)]

    def narrowed(self, board: Board, candidates: Sequence[Candidates]) -> tuple[Board, Belief]:
        """What `choose` needs: the board with the letters that are worth a guess, and a belief."""
        belief = stacked(candidates, board.slots.shape[1], board.guessed.shape[1])
        listed = np.zeros(belief.weights.shape, bool)
        for row, each in zip(listed, candidates, strict=True):
            row[: len(each)] = each.listed
        return self._agreeing(board, belief, torch.from_numpy(listed)), belief

    def narrowed_word(self, board: Board) -> tuple[Board, Belief]:
        """As `narrowed`, for a whole batch of words at once."""
        belief = self.words.believe(board)
        listed = torch.arange(belief.weights.shape[1]) < self.listed_places
        return self._agreeing(board, belief, listed), belief

    def _words(self, board: Board) -> Tensor:
        if self.unseen:
            return self.words(board)
        return in_chunks(lambda chunk: self._choose(*self.narrowed_word(chunk)), board, self.beam)

    def _phrases(self, board: Board) -> Tensor:
        def guess(chunk: Board) -> Tensor:
            return self._choose(*self.narrowed(chunk, self.candidates(chunk)))

        _ = self.search  # before the threads start, so that it is prepared once
        return in_chunks(guess, board, PHRASE_COST * self.beam)

    def _choose(self, board: Board, belief: Belief) -> Tensor:
        return choose(board, belief, self.words.settings.lookahead)

    def _agreeing(self, board: Board, belief: Belief, listed: Tensor) -> Board:
        """The guess agrees with the words that a hint shows: the listed ones, if any fit."""
        if self.unseen:
            return board
        found = (belief.weights * listed).any(1, keepdim=True)
        return agreeing(board, belief.spellings, belief.weights * (listed | ~found))


def is_phrase(board: Board) -> Tensor:
    """[B]: whether anything but letters is shown."""
    return (board.slots <= GAP).any(1)
