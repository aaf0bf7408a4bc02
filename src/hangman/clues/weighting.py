"""The step that a clue adds to the method: listed words that are like it become likelier.

docs/clues.md gives the formula, and what it wins.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import torch
from torch import Tensor

from hangman.clues.encoder import FILES, REVISION, encoder
from hangman.game import Board
from hangman.search.belief import NO_MASS, Belief, Source, mix, tally
from hangman.storage.cache import Arrays, cached
from hangman.words.alphabet import APOSTROPHE, GAP, HIDDEN, PAD, Alphabet

CLUE_WORDS, SHARPNESS, CAP, TRUST = 10_000, 12.0, 0.6, 0.7
SHAPES_KEPT = 256
Shape = tuple[int, ...]  # the slots of a board before any guess


@dataclass(frozen=True)
class WithClue:
    """A list whose secret is one that suits the clue, or else, if the clue misleads, any."""

    listed: Source
    suiting: Source

    def __call__(self, board: Board) -> Belief:
        listed = self.listed(board)
        if board.clues is None:
            return listed
        both = mix([self.suiting(board), listed], [TRUST, 1 - TRUST])
        both = both.merged().likeliest(listed.weights.shape[1])
        # In a batch, a board with no clue gets exactly what it would get alone.
        with_clue = board.clues.any(1)
        for field, clued in zip(vars(listed).values(), vars(both).values(), strict=True):
            field[with_clue] = clued[with_clue]
        return listed


@dataclass(frozen=True)
class Candidates:
    """The N most familiar entries of one shape, with their meanings."""

    spellings: Tensor  # [N, L] int64
    log_weights: Tensor  # [N] how familiar each is
    vectors: Tensor  # [N, D]
    log_mass: Tensor  # [] the list's chance of this shape

    def chances(self, clues: Tensor) -> Tensor:
        """[B, N]: each entry's chance of being the secret, given the clue and the shape."""
        likeness = (clues @ self.vectors.T).clamp(max=CAP)
        return (self.log_weights + SHARPNESS * likeness).softmax(1)

    def fits(self, board: Board) -> Tensor:
        """[B, N]: whether each entry could be behind each board."""
        allowed = board.allowed() | (board.slots <= GAP)[..., None]
        fits = allowed.new_ones((len(board), len(self.spellings)))
        for slot, letters in enumerate(self.spellings.T):
            fits &= allowed[:, slot].index_select(1, letters)
        return fits


class SuitingWords:
    """The belief that the secret is a listed entry which suits the board's clue.

    An entry is embedded when a board of its shape first has a clue, and is then cached on disk.
    `familiar` makes the list, with as many spellings as may be embedded for one shape.
    """

    def __init__(
        self, familiar: Callable[[], Source | None], alphabet: Alphabet, beam: int
    ) -> None:
        self._make_familiar, self._alphabet, self._beam = familiar, alphabet, beam
        self._kept = lru_cache(SHAPES_KEPT)(self._candidates)
        self._embedding = threading.Lock()  # so that two threads never embed the same words

    def __call__(self, board: Board) -> Belief:
        assert board.clues is not None
        found = Belief.blank(board, self._beam, listed=True)
        shapes = board.slots.clamp(max=HIDDEN)
        for shape in set(map(tuple, shapes[board.clues.any(1)].tolist())):
            rows = (shapes == torch.tensor(shape)).all(1).nonzero()[:, 0]
            with self._embedding:
                candidates = self._kept(tuple(slot for slot in shape if slot != PAD))
            if candidates:
                chances = candidates.chances(board.clues[rows]) * candidates.fits(board.take(rows))
                weights, places = chances.topk(min(self._beam, chances.shape[1]))
                spellings = candidates.spellings[places].short()
                found.spellings[rows, : places.shape[1], : spellings.shape[2]] = spellings
                found.weights[rows, : places.shape[1]] = torch.nn.functional.normalize(
                    weights, 1, 1, 1e-30
                )
                found.log_mass[rows] = (candidates.log_mass + chances.sum(1).log()).clamp(NO_MASS)
        inside = board.slots >= HIDDEN
        slots, letters = tally(found.spellings, found.weights, inside, len(self._alphabet))
        return Belief(found.spellings, found.weights, found.listed, slots, letters, found.log_mass)

    @cached_property
    def _familiar(self) -> Source:
        familiar = self._make_familiar()
        assert familiar
        return familiar

    def _candidates(self, shape: Shape) -> Candidates | None:
        slots = torch.tensor([shape], dtype=torch.int16)
        untried = torch.zeros(1, len(self._alphabet), dtype=torch.bool)
        listed = self._familiar(Board(slots, untried, torch.ones(1).long()))
        filled = listed.weights[0] > 0
        if not filled.any():
            return None
        spellings = listed.spellings[0, filled]
        (vectors,) = self._vectors(shape, spellings)
        log_weights = listed.weights[0, filled].log()
        return Candidates(
            spellings.long(), log_weights, torch.from_numpy(vectors), listed.log_mass[0]
        )

    def _vectors(self, shape: Shape, spellings: Tensor) -> Arrays:
        signs = {GAP: " ", APOSTROPHE: "'"}
        letters = self._alphabet.letters

        def embed() -> Arrays:
            texts = [
                "".join(
                    signs.get(slot) or letters[code] for slot, code in zip(shape, row, strict=True)
                )
                for row in spellings.tolist()
            ]
            return (encoder().many(texts, what).numpy(),)

        what = f"the meanings of the words of {len(shape)} letters"
        return cached(what, [REVISION, FILES, letters, shape, spellings.numpy()], embed)
