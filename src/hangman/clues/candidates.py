"""The listed words that a clue can pick out, with their meanings."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import torch
from torch import Tensor

from hangman.clues.encoder import FILES, REVISION, encoder
from hangman.game import Board
from hangman.languages.vocabulary import INFLECTED
from hangman.search.belief import Source
from hangman.storage.cache import Arrays, cached
from hangman.tuning import TUNING
from hangman.words.alphabet import APOSTROPHE, GAP, Alphabet

Shape = tuple[int, ...]  # a board's slots before any guess: a word's length, or a phrase's lengths

SHAPES_KEPT = 256  # in memory
SIGNS = {GAP: " ", APOSTROPHE: "'"}


@dataclass(frozen=True)
class Candidates:
    """The N most familiar entries of one shape."""

    spellings: Tensor  # [N, L] int64
    log_weights: Tensor  # [N] how likely each is to be picked, whatever the clue says
    vectors: Tensor  # [N, D] what each means
    log_mass: Tensor  # [] the log of the list's chance of this shape

    def fit(self, board: Board) -> Tensor:
        """[B, N]: whether each entry could be behind each board."""
        allowed = board.allowed() | (board.slots <= GAP)[..., None]
        fits = allowed.new_ones((len(board), len(self.spellings)))
        for slot, letters in enumerate(self.spellings.T):
            fits &= allowed[:, slot].index_select(1, letters)
        return fits


class CandidatesByShape:
    """Embeds a shape's entries when a clue first needs them, and caches them on disk.

    `make_list` is called at the first clue. The spellings that its source gives for a blank board
    are the candidates.
    """

    def __init__(self, make_list: Callable[[], Source | None], alphabet: Alphabet) -> None:
        self._list, self._alphabet = cache(make_list), alphabet
        self._kept = lru_cache(SHAPES_KEPT)(self._find)
        self._lock = threading.Lock()  # so that two threads never embed the same words

    def __call__(self, shape: Shape) -> Candidates | None:
        """None if no entry has this shape."""
        with self._lock:
            return self._kept(shape)

    def _find(self, shape: Shape) -> Candidates | None:
        if (source := self._list()) is None:
            return None
        untried = torch.zeros(1, len(self._alphabet), dtype=torch.bool)
        found = source(Board(torch.tensor([shape]).short(), untried, torch.tensor([1])))
        filled = found.weights[0] > 0
        if not filled.any():
            return None
        spellings, weights = found.spellings[0, filled].long(), found.weights[0, filled]
        texts = [self._text(shape, spelling) for spelling in spellings.tolist()]
        forms = torch.tensor(
            [TUNING.clue_inflected_weight if INFLECTED.search(t) else 1 for t in texts]
        )
        log_weights = (weights**TUNING.clue_familiarity_power * forms.float()).log()
        return Candidates(spellings, log_weights, _embedded(texts), found.log_mass[0])

    def _text(self, shape: Shape, spelling: list[int]) -> str:
        slots = zip(shape, spelling, strict=True)
        return "".join(SIGNS.get(slot) or self._alphabet.letters[code] for slot, code in slots)


def _embedded(texts: list[str]) -> Tensor:
    what = f"the meanings of the {len(texts[0])}-letter words"

    def embed() -> Arrays:
        return (encoder().many(texts, what).numpy(),)

    return torch.from_numpy(cached(what, [REVISION, FILES, texts], embed)[0])
