"""Plays boards of several words, by searching each word separately and joining the results."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.nn.functional import one_hot, pad

from hangman.engine import Engine
from hangman.game import Board
from hangman.ngram.belief import Belief, Source, in_chunks, tally
from hangman.ngram.listed import Lexicon, bayes_rule
from hangman.play.languages.vocabulary import Vocabulary, book_pairs, wordnet_pairs
from hangman.runtime.cache import Arrays, cached
from hangman.tuning import TUNING
from hangman.words.alphabet import APOSTROPHE, GAP, HIDDEN, PAD, Alphabet
from hangman.words.keys import keys_of
from hangman.words.wordlist import WordList

# The lexicon treats a gap and an apostrophe as two extra letters, always marked as guessed.
SIGNS = "+^"
AS_SIGNS = str.maketrans(" '", SIGNS)

# The word that each contracted ending stands for.
ENDINGS = {
    "n't": "not",
    "'m": "am",
    "'re": "are",
    "'s": "is",
    "'ve": "have",
    "'ll": "will",
    "'d": "would",
}
CONTRACTION = re.compile(
    r"(\w+)(n't)|(i|you|he|she|it|we|they|that|there|what|who)('m|'re|'s|'ve|'ll|'d)"
)


class Entries:
    """A lexicon of phrases or contractions, for boards that show gaps or apostrophes."""

    def __init__(self, entries: Mapping[str, float], alphabet: Alphabet, beam: int) -> None:
        signed = WordList.of({text.translate(AS_SIGNS): weight for text, weight in entries.items()})
        self.lexicon = Lexicon(signed, Alphabet(alphabet.letters + SIGNS), beam)

    def __call__(self, board: Board) -> Belief:
        letters = board.guessed.shape[1]
        slots = board.slots.masked_fill(board.slots == GAP, letters)
        slots = slots.masked_fill(board.slots == APOSTROPHE, letters + 1)
        guessed = pad(board.guessed, (0, len(SIGNS)), value=True)
        found = self.lexicon(Board(slots, guessed, board.lives))
        return replace(
            found,
            spellings=found.spellings.masked_fill(found.spellings >= letters, 0),
            slots=found.slots[..., :letters],
            letters=found.letters[:, :letters],
        )


class Links(NamedTuple):
    """The K known pairs between the spellings of two adjacent words.

    A pair is `1 + lift` times as likely as it would be if the words were independent.
    """

    first: ndarray  # [K] the index of the first word's spelling
    second: ndarray  # [K] the index of the second word's spelling
    lifts: ndarray  # [K]


NO_LINKS = Links(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


class Pairs:
    """A table of the known pairs, such as "ice cream", looked up by the two words' hashes."""

    def __init__(self, vocabulary: Vocabulary, alphabet: Alphabet) -> None:
        inputs = [vocabulary.key, alphabet, TUNING]
        arrays = cached("the word pairs", inputs, partial(_build_pair_table, vocabulary, alphabet))
        self.keys, self.starts, self.followers, self.lifts = arrays

    def between(self, first: Tensor, second: Tensor) -> Links:
        """Return the known pairs between the spellings [W, L] of two adjacent words."""
        (rows, words), (columns, followers) = self._known(first), self._known(second)
        column_of = np.full(len(self.keys), -1)
        column_of[followers] = columns
        counts = self.starts[words + 1] - self.starts[words]
        pairs = np.arange(counts.sum()) + (self.starts[words + 1] - counts.cumsum()).repeat(counts)
        found = column_of[self.followers[pairs]]
        lifts = self.lifts[pairs[found >= 0]].astype(float)
        return Links(rows.repeat(counts)[found >= 0], found[found >= 0], lifts)

    def _known(self, spellings: Tensor) -> tuple[ndarray, ndarray]:
        """Return the indices of the `spellings` that are in the table, and their table rows."""
        keys = keys_of(spellings).numpy()
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        known = np.flatnonzero(self.keys[places] == keys)
        return known, places[known]


def _build_pair_table(vocabulary: Vocabulary, alphabet: Alphabet) -> Arrays:
    """Build the table of word pairs, as a sparse matrix in CSR form.

    Return the words' sorted hashes, each row's start offset, and each pair's second word and lift.
    """
    listed = vocabulary.single_words()
    total = listed.weights.sum()
    weights = listed.entries() | vocabulary.contractions()
    *in_books, counts = _with_contractions(*book_pairs(), weights)
    in_wordnet = list(zip(*dict.fromkeys(wordnet_pairs()), strict=True))
    paired = set().union(*in_books, *in_wordnet)
    listed = WordList.of({word: weights[word] for word in paired & weights.keys()})
    keys = keys_of(torch.from_numpy(alphabet.encode(listed.words))).numpy()
    order = keys.argsort()
    number = {listed.words[row]: place for place, row in enumerate(order.tolist())}
    probs = listed.weights[order] / total

    cells, lifts = [], []
    for sides, odds in ((in_books, TUNING.book_pair_odds), (in_wordnet, TUNING.wordnet_pair_odds)):
        first, second = (np.array([number.get(word, -1) for word in side]) for side in sides)
        known, independent = (first >= 0) & (second >= 0), probs[first] * probs[second]
        if sides is in_books:
            shares = counts**TUNING.book_pair_power
        else:
            shares = independent**TUNING.wordnet_pair_power
        cells.append((first * len(keys) + second)[known])
        lifts.append((odds * shares / shares[known].sum() / independent)[known])
    distinct, cell = np.unique(np.concatenate(cells), return_inverse=True)
    first, second = np.divmod(distinct, len(keys))
    starts = np.searchsorted(first, np.arange(len(keys) + 1))
    summed = np.bincount(cell, np.concatenate(lifts))
    return keys[order], starts, second.astype(np.int32), summed.astype(np.float32)


def _with_contractions(
    first: list[str], second: list[str], counts: ndarray, weights: Mapping[str, float]
) -> tuple[list[str], list[str], ndarray]:
    """Add pairs for contractions, which the books' pairs lack.

    "don't" borrows the pairs "… do" and "not …", with counts scaled by its relative frequency.
    """
    stand_ins = defaultdict(list)  # (side of the pair, word) -> contractions that can replace it
    for text in (text for text in weights if "'" in text):
        if match := CONTRACTION.fullmatch(text):
            head, ending = filter(None, match.groups())
            stand_ins[0, ENDINGS[ending]].append(text)
            stand_ins[1, {"ca": "can", "wo": "will"}.get(head, head)].append(text)
    rows = list(zip(first, second, counts.tolist(), strict=True))
    for left, right, count in rows[:]:
        for side, word in enumerate((left, right)):
            for text in stand_ins.get((side, word), ()):
                # A weight is the square root of a frequency.
                share = min(1, weights[text] / weights[word]) ** 2
                rows.append((left, text, count * share) if side else (text, right, count * share))
    lefts, rights, amounts = zip(*rows, strict=True)
    return list(lefts), list(rights), np.array(amounts)


Span = tuple[int, int, int]  # (the board's row, the first slot, one past the last slot)

PHRASE_COST = 4  # a phrase takes about as much memory as this many words

SHOWN_LOG_MASS = math.log(1e-4)  # a nominal log probability for a fully revealed word
# A floor on the letters' probabilities, so that letters in no spelling stay above zero.
MIN_LETTER_PROB = 1e-9


class Chain:
    """A Markov chain over the words' spellings. Forward-backward gives each word's marginals."""

    def __init__(
        self, words: Sequence[Belief], starts: Sequence[int], length: int, links: list[Links]
    ) -> None:
        """Run forward-backward. Word i starts at slot `starts[i]`; `links[i]` joins it to i + 1."""
        self.starts, self.length, self.links = starts, length, links
        self.unary = unary = [word.weights[0].numpy() for word in words]
        # The messages: the factor by which the words to the left (forward) and to the right
        # (backward) multiply each spelling's probability.
        forward, self.backward = ([np.ones(len(weights)) for weights in unary] for _ in range(2))
        for i, link in enumerate(links):
            lifts = _apply_lifts(unary[i], forward[i])[link.first] * link.lifts
            forward[i + 1] += np.bincount(link.second, lifts, len(unary[i + 1]))
        for i, link in reversed(list(enumerate(links))):
            lifts = _apply_lifts(unary[i + 1], self.backward[i + 1])[link.second] * link.lifts
            self.backward[i] += np.bincount(link.first, lifts, len(unary[i]))
        self.words = [
            word.reweighed(word.weights * torch.from_numpy(left * right))
            for word, left, right in zip(words, forward, self.backward, strict=True)
        ]

    def sampled(self, count: int) -> Belief:
        """Sample `count` phrases from the words' marginals, with a fixed seed, for the lookahead.

        If at most one word is uncertain, or a word has no spelling, return the likeliest phrases.
        """
        unsettled = [word for word in self.words if size(word) != 1]
        if len(unsettled) < 2 or not all(map(size, unsettled)):
            return self.likeliest(count)
        # Latin hypercube sampling: take evenly spaced quantiles of each word, and shuffle them.
        shuffle, quantiles = np.random.default_rng(0).permutation, (np.arange(count) + 0.5) / count
        cdfs = [word.weights[0].numpy().cumsum() for word in self.words]
        picks = [shuffle(np.searchsorted(cdf, quantiles * cdf[-1])) for cdf in cdfs]
        covered = np.prod([cdf[-1] for cdf in cdfs])
        return self._assemble(picks, np.full(count, covered / count))

    def likeliest(self, count: int, prefer_listed: bool = False) -> Belief:
        """Find the `count` likeliest phrases by beam search.

        With `prefer_listed`, a word is invented only where no listed word fits.
        """
        allowed = [
            np.flatnonzero((word.listed_weights() if prefer_listed else word.weights)[0].numpy())
            for word in self.words
        ]
        picks, parents = [allowed[0][:count]], []
        probs = self.words[0].weights[0].numpy()[picks[0]]
        for i, options in enumerate(allowed[1:]):
            extended = (probs[:, None] * self._transition_probs(i, picks[-1], options)).ravel()
            too_many = len(extended) > count
            best = (
                np.argpartition(-extended, count)[:count] if too_many else np.arange(len(extended))
            )
            parents.append(best // max(1, len(options)))
            picks.append(options[best % max(1, len(options))])
            probs = extended[best]
        rows = np.arange(len(probs))
        for i, parent in reversed(list(enumerate(parents))):
            rows = parent[rows]
            picks[i] = picks[i][rows]
        return self._assemble(picks, probs)

    def _transition_probs(self, i: int, spellings: ndarray, options: ndarray) -> ndarray:
        """Return P(word i + 1 = option | word i = spelling) for `spellings` and `options`."""
        weights, link = _apply_lifts(self.unary[i + 1], self.backward[i + 1]), self.links[i]
        transitions = np.ones((len(self.unary[i]), len(weights)), np.float32)
        transitions[link.first, link.second] += link.lifts
        return (transitions[:, options] * weights[options] / self.backward[i][:, None])[spellings]

    def _assemble(self, picks: list[ndarray], weights: ndarray) -> Belief:
        """Build the belief over the phrases that use spellings `picks[i]` for word i."""
        spellings = np.zeros((len(weights), self.length), np.int16)
        slots = np.zeros((self.length, self.words[0].letters.shape[1]))
        listed, absent, log_mass = np.ones(len(weights), bool), 1.0, 0.0
        for word, start, pick in zip(self.words, self.starts, picks, strict=True):
            own_spellings, _, own_slots, letters, own_mass = (field[0] for field in word.arrays())
            inside = slice(start, start + len(own_slots))
            spellings[:, inside], slots[inside] = own_spellings[pick], own_slots
            listed &= word.listed[0].numpy()[pick]
            absent, log_mass = absent * (1 - letters), log_mass + own_mass
        fields = spellings, weights, listed, slots, 1 - absent, log_mass
        return trimmed(Belief(*(torch.as_tensor(field)[None] for field in fields)).merged())


def _apply_lifts(weights: ndarray, lifts: ndarray) -> ndarray:
    """Multiply a word's probabilities [W] by `lifts`, and renormalise.

    The normaliser includes the spellings outside the beam, whose factor is 1.
    """
    return weights * lifts / (1 + weights @ (lifts - 1))


@dataclass(frozen=True)
class Phrase:
    """The belief about one board: a mixture of whole listed phrases and any sequence of words."""

    listed: Belief | None
    chain: Chain
    prior: float  # the probability that the secret is a whole listed phrase

    def sampled(self, count: int) -> Belief:
        return listed_or(self.listed, self.chain.sampled(count), self.prior)

    def likeliest(self, count: int, prefer_listed: bool = False) -> Belief:
        return listed_or(self.listed, self.chain.likeliest(count, prefer_listed), self.prior)


@dataclass(frozen=True)
class PhraseSearch:
    """Splits boards into words, gets a belief for each word, and links those in a `Chain`."""

    words: Source
    prior: float  # the probability that the secret is one of `phrases`
    phrases: Source | None = None
    contractions: Source | None = None  # isn't, o'clock
    elisions: Source | None = None  # l' and qu'
    endings: Source | None = None  # 's
    pairs: Pairs | None = None

    def __call__(self, board: Board) -> list[Phrase]:
        slots, wholes = board.slots.numpy(), _board_spans(board)
        tokens = [_split_span(slots, whole, GAP) for whole in wholes]
        parts = {token: _split_span(slots, token, APOSTROPHE) for row in tokens for token in row}
        every = [part for token in parts.values() for part in token]
        found = self._query(self.words, board, _spans_with_blanks(slots, every))
        for row, low, high in set(every) - found.keys():
            found[row, low, high] = shown_word(board.slots[row, low:high], board.guessed.shape[1])
        compound = {token: spans for token, spans in parts.items() if len(spans) > 1}
        found |= self._with_apostrophes(board, compound, found)
        listed = self._query(self.phrases, board, wholes)
        return [
            Phrase(listed.get(whole), self._chain(whole, row, found, self.pairs), self.prior)
            for whole, row in zip(wholes, tokens, strict=True)
        ]

    def _with_apostrophes(
        self, board: Board, parts: dict[Span, list[Span]], found: dict[Span, Belief]
    ) -> dict[Span, Belief]:
        """Return a belief for each word with an apostrophe, from the beliefs about its `parts`.

        Such a word is a listed contraction, a word with an elision or an ending, or else invented.
        """
        affixes = self._query(self.elisions, board, [token[0] for token in parts.values()])
        affixes |= self._query(self.endings, board, [token[-1] for token in parts.values()])
        contractions, tokens = self._query(self.contractions, board, list(parts)), {}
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
            # Words that are separated by more than one character, such as ", ", are not a pair.
            pairs.between(_with_signs(found[left]), _with_signs(found[right]))
            if pairs and right[1] == left[2] + 1
            else NO_LINKS
            for left, right in pairwise(spans)
        ]
        starts = [span[1] - whole[1] for span in spans]
        return Chain([found[span] for span in spans], starts, whole[2] - whole[1], links)

    def _query(self, source: Source | None, board: Board, spans: list[Span]) -> dict[Span, Belief]:
        """Return the belief of `source` about each span.

        Spans with no matching spelling are left out, unless `source` is `self.words`.
        """
        if source is None or not spans:
            return {}
        distinct, rows = cut(board, spans).distinct()
        each = split(source(distinct), distinct.lengths().tolist())
        answers = zip(spans, map(each.__getitem__, rows.tolist()), strict=True)
        return {span: found for span, found in answers if size(found) or source is self.words}


def _with_signs(word: Belief) -> Tensor:
    """Return the word's spellings [W, L], with APOSTROPHE in the slots that hold no letter."""
    return word.spellings[0].masked_fill(~word.slots[0].any(1), APOSTROPHE)


def open_words(board: Board) -> Board:
    """Return each word that still has a blank as a board of its own."""
    slots = board.slots.numpy()
    spans = (span for whole in _board_spans(board) for span in _split_span(slots, whole, GAP))
    return cut(board, _spans_with_blanks(slots, spans))


def _board_spans(board: Board) -> list[Span]:
    return [(row, 0, length) for row, length in enumerate(board.lengths().tolist())]


def _spans_with_blanks(slots: ndarray, spans: Iterable[Span]) -> list[Span]:
    return [(row, low, high) for row, low, high in spans if HIDDEN in slots[row, low:high]]


def cut(board: Board, spans: Iterable[Span]) -> Board:
    """Return each span as a board of its own, padded to the longest span."""
    rows, lows, highs = torch.tensor(list(spans), dtype=torch.int64).view(-1, 3).T
    places = lows[:, None] + torch.arange(max((highs - lows).tolist(), default=1))
    slots = board.slots[rows[:, None], places.clamp(max=board.slots.shape[1] - 1)]
    slots = slots.masked_fill(places >= highs[:, None], PAD)
    return replace(board.take(rows), slots=slots)


def _split_span(slots: ndarray, within: Span, separator: int) -> list[Span]:
    """Split the span `within` at the slots equal to `separator`, and drop empty parts."""
    row, low, high = within
    edges = [low - 1, *(low + np.flatnonzero(slots[row, low:high] == separator)).tolist(), high]
    return [(row, left + 1, right) for left, right in pairwise(edges) if right > left + 1]


@dataclass(frozen=True)
class PhrasePolicy:
    """A policy that sends single words to the engine, and phrases through a `PhraseSearch`."""

    engine: Engine
    search: Callable[[], PhraseSearch]  # lazy and cached, since many guessers never see a phrase

    @property
    def samples(self) -> int:
        """How many spellings of a phrase the lookahead plays out."""
        return TUNING.phrase_samples * self.engine.settings.beam

    def with_score_cache(self) -> "PhrasePolicy":
        return replace(self, engine=self.engine.with_score_cache())

    def __call__(self, board: Board) -> Tensor:
        guesses, phrases = torch.zeros_like(board.lives), is_phrase(board)
        for rows, guess in ((~phrases, self.engine), (phrases, self._guess_phrases)):
            if rows.any():
                guesses[rows] = guess(board.take(rows.nonzero()[:, 0]))
        return guesses

    def believe_phrases(self, board: Board) -> Belief:
        beliefs = [phrase.sampled(self.samples) for phrase in self.search()(board)]
        return join(beliefs, board.slots.shape[1])

    def _guess_phrases(self, board: Board) -> Tensor:
        self.search()  # build the search before the threads start, so that it is built once

        def guess(chunk: Board) -> Tensor:
            return self.engine.choose(chunk, self.believe_phrases(chunk))

        return in_chunks(guess, board, PHRASE_COST * self.engine.settings.beam)


def is_phrase(board: Board) -> Tensor:
    """Return a mask [B] of the boards that show a gap or an apostrophe."""
    return (board.slots <= GAP).any(1)


def split(belief: Belief, lengths: Sequence[int]) -> list[Belief]:
    """Split a batch into one belief per board, sorted, without padding or zero-weight spellings.

    The results are float64, since a long phrase's probability is a product of many small ones.
    """
    whole, counts = belief.likeliest(), (belief.weights > 0).sum(1).tolist()
    weights, slots, letters = (f.double() for f in (whole.weights, whole.slots, whole.letters))
    return [
        Belief(
            whole.spellings[row, None, :count, :length],
            weights[row, None, :count],
            whole.listed[row, None, :count],
            slots[row, None, :length],
            letters[row, None].clamp(0, 1),
            whole.log_mass[row, None].double(),
        )
        for row, (count, length) in enumerate(zip(counts, lengths, strict=True))
    ]


def join(beliefs: Sequence[Belief], length: int) -> Belief:
    """Pad beliefs about single boards to `length` slots, and batch them. This reverses `split`."""
    places, boards = max(1, *map(size, beliefs)), []
    for each in beliefs:
        empty, padding = places - size(each), length - each.slots.shape[1]
        spellings = pad(each.spellings, (0, padding, 0, empty))
        weights, listed = pad(each.weights, (0, empty)), pad(each.listed, (0, empty))
        slots = pad(each.slots, (0, 0, 0, padding))
        boards.append((spellings, weights, listed, slots, each.letters, each.log_mass))
    return Belief(*map(torch.cat, zip(*boards, strict=True)))


def size(belief: Belief) -> int:
    """Return W, the number of spellings in `belief`."""
    return belief.weights.shape[1]


def trimmed(belief: Belief) -> Belief:
    """Sort one board's spellings by weight, and drop those of zero weight."""
    return belief.likeliest(int(belief.weights.count_nonzero()))


def shown_word(word: Tensor, letters: int) -> Belief:
    """Return the belief about a word [L] with no blank: one spelling, with probability 1."""
    slots, one = one_hot(word.long(), letters).double()[None], torch.ones(1, 1).double()
    return Belief(word[None, None], one, one > 0, slots, slots.amax(1), one[0] * SHOWN_LOG_MASS)


def invented(belief: Belief) -> Belief:
    return replace(belief, listed=torch.zeros_like(belief.listed))


def listed_or(listed: Belief | None, other: Belief, prior: float) -> Belief:
    """Mix whole listed entries with `other` by Bayes' rule, marking `other` as invented.

    Return `other` unchanged if `listed` is None.
    """
    return trimmed(bayes_rule(listed, invented(other), prior)) if listed else other


def without(belief: Belief, wrong: Tensor) -> Belief:
    """Rule out the spellings that the mask `wrong` [1, W] marks, and renormalise."""
    weights = belief.weights * ~wrong
    if belief.weights[wrong].sum() < 0.5:
        return trimmed(belief.reweighed(weights))
    # Subtracting nearly all of the probability would leave only rounding error, so recompute the
    # marginals from the remaining spellings.
    weights = weights / weights.sum().clamp(min=torch.finfo(weights.dtype).tiny)
    slots, letters = tally(belief.spellings, weights, belief.slots.any(2), belief.letters.shape[1])
    letters = letters.clamp(MIN_LETTER_PROB, 1)
    return replace(belief, weights=weights, slots=slots, letters=letters).likeliest()
