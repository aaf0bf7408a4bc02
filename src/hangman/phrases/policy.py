"""The policy that people play against: the engine for a word, and a phrase search for several."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from hangman.engine import Engine
from hangman.game import Board
from hangman.phrases.search import PhraseSearch
from hangman.phrases.single import join
from hangman.search.batching import in_chunks
from hangman.search.belief import Belief
from hangman.words.alphabet import GAP

PHRASE_COST = 4  # a phrase takes about as much memory as this many words


@dataclass(frozen=True)
class PhrasePolicy:
    engine: Engine
    prepare: Callable[
        [], PhraseSearch
    ]  # cached, and first called at a phrase: many users meet none

    @property
    def search(self) -> PhraseSearch:
        return self.prepare()

    @property
    def samples(self) -> int:
        """How many spellings of a phrase the lookahead plays out."""
        return self.engine.tuning.phrase_samples * self.engine.settings.beam

    def with_memory(self) -> "PhrasePolicy":
        return replace(self, engine=self.engine.with_memory())

    def __call__(self, board: Board) -> Tensor:
        guesses, phrases = torch.zeros_like(board.lives), is_phrase(board)
        for rows, guess in ((~phrases, self.engine), (phrases, self._guess_phrases)):
            if rows.any():
                guesses[rows] = guess(board.take(rows.nonzero()[:, 0]))
        return guesses

    def believe_phrases(self, board: Board) -> Belief:
        beliefs = [phrase.sampled(self.samples) for phrase in self.search(board)]
        return join(beliefs, board.slots.shape[1])

    def _guess_phrases(self, board: Board) -> Tensor:
        self.prepare()  # before the threads start, so that it is prepared once

        def guess(chunk: Board) -> Tensor:
            return self.engine.choose(chunk, self.believe_phrases(chunk))

        return in_chunks(guess, board, PHRASE_COST * self.engine.settings.beam)


def is_phrase(board: Board) -> Tensor:
    """[B]: whether anything but letters is shown."""
    return (board.slots <= GAP).any(1)
