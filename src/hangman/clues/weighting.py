"""The step that a clue adds to the method: listed words that are like it become likelier.

docs/clues.md gives the formula, and what it wins.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from hangman.clues.candidates import Candidates, CandidatesByShape
from hangman.game import Board
from hangman.search.belief import NO_MASS, Belief, Source, mix, tally
from hangman.tuning import TUNING
from hangman.words.alphabet import HIDDEN, PAD


@dataclass(frozen=True)
class WithClue:
    """A list whose secret either suits the clue or, in case the clue misleads, is any entry."""

    listed: Source
    candidates: CandidatesByShape

    def __call__(self, board: Board) -> Belief:
        belief = self.listed(board)
        if board.clues is None:
            return belief
        places = belief.weights.shape[1]
        suiting = self._suiting(board, board.clues, places)
        mixed = mix([suiting, belief], [TUNING.clue_trust, 1 - TUNING.clue_trust])
        mixed = mixed.merged().likeliest(places)
        # In a batch, a board with no clue keeps exactly the belief that it would have alone.
        has_clue = board.clues.any(1)
        for field, new in zip(vars(belief).values(), vars(mixed).values(), strict=True):
            field[has_clue] = new[has_clue]
        return belief

    def _suiting(self, board: Board, clues: Tensor, places: int) -> Belief:
        """The belief if the clue is true: the `places` likeliest candidates that fit the board."""
        found = Belief.blank(board, places, listed=True)
        shapes = board.slots.clamp(max=HIDDEN)
        for shape in set(map(tuple, shapes[clues.any(1)].tolist())):
            if candidates := self.candidates(tuple(slot for slot in shape if slot != PAD)):
                rows = (shapes == torch.tensor(shape)).all(1).nonzero()[:, 0]
                chances = given_clues(candidates, clues[rows]) * candidates.fit(board.take(rows))
                weights, best = chances.topk(min(places, chances.shape[1]))
                spellings = candidates.spellings[best].short()
                _, count, length = spellings.shape
                found.spellings[rows, :count, :length] = spellings
                found.weights[rows, :count] = normalize(weights, p=1, dim=1, eps=1e-30)
                found.log_mass[rows] = (candidates.log_mass + chances.sum(1).log()).clamp(NO_MASS)
        inside = board.slots >= HIDDEN
        slots, letters = tally(found.spellings, found.weights, inside, board.guessed.shape[1])
        return replace(found, slots=slots, letters=letters)


def given_clues(candidates: Candidates, clues: Tensor) -> Tensor:
    """[B, N]: each candidate's chance of being the secret, before any guess."""
    likeness = (clues @ candidates.vectors.T).clamp(max=TUNING.most_likeness)
    return (candidates.log_weights + TUNING.clue_sharpness * likeness).softmax(1)
