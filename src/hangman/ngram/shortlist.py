"""The few spellings that decide a late board, which the speller weighs anew."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from hangman.game import Board
from hangman.ngram.belief import Belief
from hangman.runtime.limits import USUAL_LIVES
from hangman.tuning import Tuning
from hangman.words.alphabet import PAD
from hangman.words.keys import keys_of


@dataclass(frozen=True)
class Shortlist:
    """The C likeliest spellings of the R boards that are late and still open."""

    rows: Tensor  # [R] among all the boards
    places: Tensor  # [R, C] among all of a board's spellings
    belief: Belief  # about these boards, with these spellings
    padded: Tensor  # [R, C, L] the spellings, with PAD after their ends

    @classmethod
    def of(cls, board: Board, belief: Belief, least_weight: float, tuning: Tuning) -> "Shortlist":
        """`belief` must hold each spelling once."""
        # Lives count as in a standard game, so that one for the fewest misses has late boards too.
        misses = (board.guessed & ~board.shown().any(1)).sum(1)
        lives = board.lives.minimum(USUAL_LIVES - misses).clamp(min=1)
        late = board.hidden().sum(1) + lives <= tuning.late
        settled = 1 - tuning.settled_margin * least_weight
        unsure = belief.letters.masked_fill(board.guessed, 0).amax(1) < settled
        rows = (late & unsure).nonzero()[:, 0]
        weights, places = belief.weights[rows].topk(min(tuning.shortlist, belief.weights.shape[1]))
        weights = weights * (weights >= least_weight)
        # Each miss rules a spelling out, so as many of them as there are lives are all won.
        won = (weights * (torch.arange(weights.shape[1]) < lives[rows, None])).sum(1)
        is_open = (won < settled) & ((weights > 0).sum(1) > 1)
        rows, places = rows[is_open], places[is_open]
        short = replace(belief.take(rows).at(places), weights=weights[is_open])
        padded = short.spellings.masked_fill((board.slots[rows] == PAD)[:, None], PAD)
        return cls(rows, places, short, padded)

    def filled(self) -> Tensor:
        """[R, C]: the places that hold a spelling."""
        return self.belief.weights > 0

    def scores(self, score: Callable[[Tensor], Tensor]) -> Tensor:
        """[R, C, 1 + F]: each spelling's log weight, and then what `score` gives it."""
        filled = self.filled()
        rows = torch.cat(
            [self.belief.weights[filled].log()[:, None], score(self.padded[filled])], 1
        )
        return rows.new_zeros((*filled.shape, rows.shape[1])).index_put((filled,), rows)

    def reweigh(self, belief: Belief, logits: Tensor, letters_share: float) -> Belief:
        """`belief`, once each board's spellings have parted their weight by `logits` [R, C]."""
        if not len(self.rows):
            return belief
        before = self.belief.weights
        shares = logits.masked_fill(before == 0, -torch.inf).softmax(1)
        after = self.belief.reweighed(shares * before.sum(1, keepdim=True), letters_share)
        weights = belief.weights[self.rows].scatter_add(1, self.places, after.weights - before)
        return replace(
            belief,
            weights=belief.weights.index_copy(0, self.rows, weights.clamp(min=0)),
            letters=belief.letters.index_copy(0, self.rows, after.letters),
            slots=belief.slots.index_copy(0, self.rows, after.slots),
        )


class ScoreMemory:
    """The speller's scores, kept while one batch of games is played.

    A score depends on its spelling alone, and a game's shortlist changes little in a turn.
    A turn reads only what earlier turns left, so the timing of its threads changes no result.
    """

    def __init__(self) -> None:
        self._known: dict[int, list[float]] = {}
        self._new: list[tuple[int, list[float]]] = []

    def scores(self, score: Callable[[Tensor], Tensor], spellings: Tensor) -> Tensor:
        """`score(spellings)`, which is asked only about those that no earlier turn has met."""
        keys = keys_of(spellings).tolist()
        rows = [self._known.get(key) for key in keys]
        if unknown := [place for place, row in enumerate(rows) if row is None]:
            for place, row in zip(unknown, score(spellings[unknown]).tolist(), strict=True):
                rows[place] = row
                self._new.append((keys[place], row))
        return torch.tensor(rows) if rows else score(spellings)

    def end_turn(self) -> None:
        # Sorted, since two threads may have rounded one spelling's scores differently.
        self._known.update(sorted(self._new))
        self._new = []
