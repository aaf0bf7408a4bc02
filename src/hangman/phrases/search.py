"""The belief about a board of several words: each is searched alone, and then they are joined."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from numpy import ndarray

from hangman.game import Board
from hangman.phrases.chain import Chain
from hangman.phrases.pairs import NO_LINKS, Pairs
from hangman.phrases.single import invented, listed_or, shown_word, size, split
from hangman.search.belief import Belief, Source
from hangman.tuning import TUNING
from hangman.words.alphabet import APOSTROPHE, GAP, HIDDEN, PAD

Span = tuple[int, int, int]  # a board's row, a first slot, and the slot after the last


@dataclass(frozen=True)
class Phrase:
    """What may stand behind one board: a phrase that is listed whole, or else any row of words."""

    listed: Belief | None
    chain: Chain
    prior: float  # that it is listed whole

    def sampled(self, count: int) -> Belief:
        return listed_or(self.listed, self.chain.sampled(count), self.prior)

    def likeliest(self, count: int, prefer_listed: bool = False) -> Belief:
        return listed_or(self.listed, self.chain.likeliest(count, prefer_listed), self.prior)


@dataclass(frozen=True)
class PhraseSearch:
    """Cuts boards into words, asks a source about each, and chains the answers."""

    words: Source
    prior: float  # that the secret is one of `phrases`
    phrases: Source | None = None
    contractions: Source | None = None  # isn't, o'clock
    elisions: Source | None = None  # l' and qu'
    endings: Source | None = None  # 's
    pairs: Pairs | None = None

    def __call__(self, board: Board) -> list[Phrase]:
        slots, lengths = board.slots.numpy(), board.lengths().tolist()
        wholes = [(row, 0, length) for row, length in enumerate(lengths)]
        tokens = [_runs(slots, whole, GAP) for whole in wholes]
        parts = {token: _runs(slots, token, APOSTROPHE) for row in tokens for token in row}
        every = [part for token in parts.values() for part in token]
        open_parts = [(r, low, high) for r, low, high in every if HIDDEN in slots[r, low:high]]
        found = self._ask(self.words, board, open_parts)
        for row, low, high in set(every) - found.keys():
            found[row, low, high] = shown_word(board.slots[row, low:high], board.guessed.shape[1])
        found |= self._with_apostrophes(
            board, {t: p for t, p in parts.items() if len(p) > 1}, found
        )
        listed = self._ask(self.phrases, board, wholes)
        return [
            Phrase(listed.get(whole), self._chain(whole, row, found, self.pairs), self.prior)
            for whole, row in zip(wholes, tokens, strict=True)
        ]

    def _with_apostrophes(
        self, board: Board, parts: dict[Span, list[Span]], found: dict[Span, Belief]
    ) -> dict[Span, Belief]:
        """A listed contraction, a word with an elision or an ending, or else an invention."""
        affixes = self._ask(self.elisions, board, [token[0] for token in parts.values()])
        affixes |= self._ask(self.endings, board, [token[-1] for token in parts.values()])
        contractions, tokens = self._ask(self.contractions, board, list(parts)), {}
        found = found | {s: listed_or(a, found[s], TUNING.listed_prior) for s, a in affixes.items()}
        for token, spans in parts.items():
            most = max(size(found[span]) for span in spans)
            joined = self._chain(token, spans, found, None).likeliest(most)
            joined = invented(joined) if affixes.keys().isdisjoint(spans) else joined
            tokens[token] = listed_or(contractions.get(token), joined, TUNING.listed_prior)
        return tokens

    def _chain(
        self, whole: Span, spans: list[Span], found: dict[Span, Belief], pairs: Pairs | None
    ) -> Chain:
        links = [
            # More than one sign between two words, such as a comma, parts them.
            pairs.between(found[left].spellings[0], found[right].spellings[0])
            if pairs and right[1] == left[2] + 1
            else NO_LINKS
            for left, right in pairwise(spans)
        ]
        starts = [span[1] - whole[1] for span in spans]
        return Chain([found[span] for span in spans], starts, whole[2] - whole[1], links)

    def _ask(self, source: Source | None, board: Board, spans: list[Span]) -> dict[Span, Belief]:
        """What `source` makes of each span. A list says nothing where none of its entries fits."""
        if source is None or not spans:
            return {}
        distinct, rows = cut(board, spans).distinct()
        each = split(source(distinct), distinct.lengths().tolist())
        answers = zip(spans, map(each.__getitem__, rows.tolist()), strict=True)
        return {span: found for span, found in answers if size(found) or source is self.words}


def open_words(board: Board) -> Board:
    """The words that have a blank, each as a board of its own."""
    slots = board.slots.numpy()
    wholes = [(row, 0, length) for row, length in enumerate(board.lengths().tolist())]
    spans = (span for whole in wholes for span in _runs(slots, whole, GAP))
    return cut(
        board, [(row, low, high) for row, low, high in spans if HIDDEN in slots[row, low:high]]
    )


def cut(board: Board, spans: Iterable[Span]) -> Board:
    rows, lows, highs = torch.tensor(list(spans), dtype=torch.int64).view(-1, 3).T
    places = lows[:, None] + torch.arange(max((highs - lows).tolist(), default=1))
    slots = board.slots[rows[:, None], places.clamp(max=board.slots.shape[1] - 1)]
    slots = slots.masked_fill(places >= highs[:, None], PAD)
    return replace(board.take(rows), slots=slots)


def _runs(slots: ndarray, within: Span, between: int) -> list[Span]:
    row, low, high = within
    edges = [low - 1, *(low + np.flatnonzero(slots[row, low:high] == between)).tolist(), high]
    return [(row, left + 1, right) for left, right in pairwise(edges) if right > left + 1]
