"""Applies a clue, by raising the probability of the listed words that match it.

A word matches a clue by belonging to a kind (a WordNet category) that the clue means, as a camel is
an animal, or by the cosine similarity of their embeddings, called likeness. docs/how-it-works.md
gives the formula. In this module, D is the size of an embedding.
"""

import math
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import Generic, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from hangman.game import Board
from hangman.ngram.belief import NO_MASS, Belief, Source, mix, tally
from hangman.play.languages.classroom import Topic, classroom_topics
from hangman.play.languages.vocabulary import INFLECTED, WORDNET
from hangman.play.sentence_model import DIMENSIONS, embed_text, embed_texts
from hangman.tuning import TUNING
from hangman.words.alphabet import GAP, HIDDEN, PAD, Alphabet

Shape = tuple[int, ...]  # a board's slots before any guess: a word's length, or a phrase's lengths
Value = TypeVar("Value")

KINDS = WORDNET.with_name("kinds.txt")  # data/build_wordnet.py writes it and documents its format
KINDS_PER_CLUE = 24
CACHED_SHAPES = 256  # the number of shapes whose candidates stay in memory
# Regular plural endings, mapped to singular ones. kinds.txt lists irregular plurals as names.
PLURALS = {"s": "", "es": "", "ies": "y", "men": "man"}


class Once(Generic[Value]):
    """A thread-safe lazy value. Each has its own lock, so only threads that need it wait."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make, self._lock = cache(make), threading.Lock()

    def __call__(self) -> Value:
        with self._lock:
            return self._make()


class Kinds:
    """The noun categories: WordNet's senses that have hyponyms, and the classroom topics.

    A kind is identified by its index. Each name or member of a kind has a share: the fraction of
    that word's uses that have this sense.
    """

    def __init__(self) -> None:
        self._narrower: list[list[int]] = []
        self._members: list[dict[str, float]] = []
        self._named: dict[str, dict[int, float]] = defaultdict(dict)
        for kind, line in enumerate(KINDS.read_text("ascii").splitlines()):
            names, narrower, members = line.split("\t")
            self._narrower.append([int(number) for number in narrower.split(",") if number])
            self._members.append(_shares(members))
            for name, share in _shares(names).items():
                self._named[name][kind] = share
        self._topics = {t.name.lower(): self._add_topic(t) for t in classroom_topics("en")}
        self.words = frozenset().union(*self._members)
        self._name_embeddings = Once(
            partial(embed_texts, list(self._named), "the names of the kinds")
        )

    def _add_topic(self, topic: Topic) -> dict[int, float]:
        """Add a kind whose members are a classroom topic's secrets.

        Return the weight of every kind that the topic's name means: the new one, and WordNet's.
        """
        self._narrower.append([])
        self._members.append(dict.fromkeys(topic.secrets, 1.0))
        senses = [
            self._named[name]
            for name in topic.kinds or _singulars(topic.name)
            if name in self._named
        ]
        usual = {kind: x / max(each.values()) for each in senses for kind, x in each.items()}
        return {kind: TUNING.beside_topic * x for kind, x in usual.items()} | {
            len(self._members) - 1: 1
        }

    def meant_by(self, clue: str, embedding: Tensor) -> list[tuple[int, float]]:
        """Return (kind, weight) for the kinds that the clue means, highest weight first.

        Those are the kinds that the clue names, or else those whose names are nearest to its
        embedding.
        """
        # Scale a name's shares so that its commonest kind has weight 1. As a clue, a name does mean
        # a kind, however rare that sense of the word is elsewhere.
        names = list(_singulars(clue))
        named = [self._topics[name] for name in (names[0], f"{names[0]}s") if name in self._topics]
        named = named or [self._named[name] for name in names if name in self._named]
        senses = [(shares, 1 / max(shares.values())) for shares in named] or self._nearest_names(
            embedding
        )
        weights: dict[int, float] = defaultdict(float)
        for shares, factor in senses:
            for kind, share in shares.items():
                weights[kind] = max(weights[kind], factor * share)
        return sorted(weights.items(), key=lambda pair: -pair[1])[:KINDS_PER_CLUE]

    def _nearest_names(self, embedding: Tensor) -> list[tuple[dict[int, float], float]]:
        """Return the kinds of each name near `embedding`, weighted by cosine similarity."""
        cosines, rows = (self._name_embeddings() @ embedding).topk(KINDS_PER_CLUE)
        senses = list(self._named.values())
        return [
            (senses[row], math.exp(TUNING.clue_sharpness * (cosine - 1)))
            for row, cosine in zip(rows.tolist(), cosines.tolist(), strict=True)
            if cosine > TUNING.kind_likeness
        ]

    def members(self, kind: int) -> Iterator[tuple[str, float]]:
        """Yield (word, share) for the members of `kind` and of every kind below it."""
        yield from self._members[kind].items()
        for narrower in self._narrower[kind]:
            yield from self.members(narrower)


kinds = Once(Kinds)


def _shares(cell: str) -> dict[str, float]:
    """Parse a cell of kinds.txt. A digit d after a word gives it the share 2**-d."""
    return {word: 0.5 ** int(digit or 0) for word, digit in re.findall(r"([a-z ]+)(\d?)", cell)}


def _singulars(clue: str) -> Iterator[str]:
    """Yield the normalised clue, and then its variants with one word made singular.

    For example, "Birds of prey" gives "birds of prey" and "bird of prey".
    """
    words = re.findall(r"[^\W_]+", clue.casefold())
    yield " ".join(words)
    for place, word in enumerate(words):
        for plural, singular in PLURALS.items():
            if word.endswith(plural):
                changed = word.removesuffix(plural) + singular
                yield " ".join([*words[:place], changed, *words[place + 1 :]])


def encode_clues(clues: Sequence[str | None]) -> Tensor:
    """Encode clues as rows of `Board.clues`, with a row of zeros where there is no clue.

    A row is the clue's embedding [D], and then `KINDS_PER_CLUE` zero-padded (kind, weight) pairs.
    """
    rows, no_clue = {}, torch.zeros(DIMENSIONS + 2 * KINDS_PER_CLUE, dtype=torch.float32)
    for clue in filter(None, set(clues)):
        embedding = embed_text(clue)
        meant = torch.tensor(kinds().meant_by(clue, embedding), dtype=torch.float32).flatten()
        rows[clue] = torch.cat([embedding, pad(meant, (0, 2 * KINDS_PER_CLUE - len(meant)))])
    return torch.stack([rows[clue] if clue else no_clue for clue in clues])


@dataclass(frozen=True)
class Candidates:
    """The N entries of one shape that a clue can favour.

    The first M are the most familiar, and have embeddings. The rest are rarer members of kinds.
    """

    rows: dict[str, int]
    spellings: Tensor  # [N, L] int64
    log_weights: Tensor  # [N] each entry's unnormalised log prior, before the clue
    embeddings: Tensor  # [M, D]
    log_mass: Tensor  # [] the log probability of this shape under the list
    _members: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def fit(self, board: Board) -> Tensor:
        """Return a mask [B, N] of the entries that are consistent with each board."""
        allowed = board.allowed() | (board.slots <= GAP)[..., None]
        fits = allowed.new_ones((len(board), len(self.spellings)))
        for slot, letters in enumerate(self.spellings.T):
            fits &= allowed[:, slot].index_select(1, letters)
        return fits

    def probs(self, clue: Tensor) -> Tensor:
        """Return each entry's probability [N] before any guess, given that the clue is true."""
        likeness = (self.embeddings @ clue[:DIMENSIONS]).clamp(max=TUNING.most_likeness)
        rare = 0, len(self.spellings) - len(likeness)
        likeness_logits = self.log_weights + TUNING.clue_sharpness * pad(
            likeness, rare, value=-torch.inf
        )

        belonging = torch.zeros_like(likeness_logits)
        for kind, weight in clue[DIMENSIONS:].view(-1, 2).tolist():
            if weight:
                rows, shares = self._of_kind(int(kind))
                belonging.scatter_reduce_(0, rows, weight * shares**TUNING.sense_power, "amax")
        typicality = TUNING.kind_sharpness * pad(likeness, rare, value=TUNING.rare_likeness)
        members = normalize(
            belonging * (self.log_weights + typicality).exp(), p=1, dim=0, eps=1e-30
        )
        count = belonging.sum()
        share = TUNING.kind_share * count / (count + TUNING.few_members)
        return likeness_logits.softmax(0).lerp(members, share)

    def _of_kind(self, kind: int) -> tuple[Tensor, Tensor]:
        """Return the rows of a kind's members, and their shares."""
        if kind not in self._members:
            listed = [(self.rows[w], share) for w, share in kinds().members(kind) if w in self.rows]
            rows, shares = torch.tensor(listed, dtype=torch.float32).view(-1, 2).T
            self._members[kind] = rows.long(), shares
        return self._members[kind]


class CandidatesByShape:
    """Builds and caches each shape's candidates when a clue first needs them.

    `make_list` is called at the first clue, and returns a source. The candidates are the spellings
    that this source gives for an all-blank board.
    """

    def __init__(self, make_list: Callable[[], Source | None], alphabet: Alphabet) -> None:
        self._list, self._alphabet = Once(make_list), alphabet
        self._kept = lru_cache(CACHED_SHAPES)(lambda shape: Once(partial(self._find, shape)))

    def __call__(self, shape: Shape) -> Candidates | None:
        """Return the candidates of `shape`, or None if no entry has that shape."""
        return self._kept(shape)()

    def _find(self, shape: Shape) -> Candidates | None:
        if (source := self._list()) is None:
            return None
        untried = torch.zeros(1, len(self._alphabet), dtype=torch.bool)
        found = source(Board(torch.tensor([shape]).short(), untried, torch.tensor([1])))
        if not (filled := found.weights[0] > 0).any():
            return None
        spellings, weights = found.spellings[0, filled].long(), found.weights[0, filled]
        texts = [self._alphabet.spell(shape, spelling) for spelling in spellings.tolist()]
        familiar, members = texts[: TUNING.embedded_words], kinds().words
        kept = [row for row, text in enumerate(texts) if row < len(familiar) or text in members]
        # WordNet's members are base forms even if they look inflected, like "herring" and "italy".
        is_base = [texts[row] in members or not INFLECTED.search(texts[row]) for row in kept]
        forms = torch.where(torch.tensor(is_base), 1, TUNING.clue_inflected_weight).float()
        return Candidates(
            {texts[row]: place for place, row in enumerate(kept)},
            spellings[kept],
            (weights[kept] ** TUNING.clue_familiarity_power * forms).log(),
            embed_texts(familiar, f"the meanings of the {len(shape)}-letter words"),
            found.log_mass[0],
        )


@dataclass(frozen=True)
class WithClue:
    """A source that mixes a list's belief with the belief given that the clue is true.

    `trust` is the prior probability that the secret matches its clue. Otherwise it is any entry.
    """

    listed: Source
    candidates: CandidatesByShape
    trust: float

    def __call__(self, board: Board) -> Belief:
        belief = self.listed(board)
        if board.clues is None:
            return belief
        width = belief.weights.shape[1]
        given_clue = self._given_clue(board, board.clues, width)
        mixed = mix([given_clue, belief], [self.trust, 1 - self.trust]).merged().likeliest(width)
        # In a batch, a board with no clue keeps exactly the belief that it would have alone.
        has_clue = board.clues.any(1)
        for old, new in zip(vars(belief).values(), vars(mixed).values(), strict=True):
            old[has_clue] = new[has_clue]
        return belief

    def _given_clue(self, board: Board, clues: Tensor, width: int) -> Belief:
        """Return the belief given a true clue: the `width` likeliest candidates that fit."""
        found = Belief.blank(board, width, listed=True)
        shapes = board.slots.clamp(max=HIDDEN)
        for shape in set(map(tuple, shapes[clues.any(1)].tolist())):
            if candidates := self.candidates(tuple(slot for slot in shape if slot != PAD)):
                rows = (shapes == torch.tensor(shape)).all(1).nonzero()[:, 0]
                distinct, clue_of = clues[rows].unique(dim=0, return_inverse=True)
                probs = torch.stack(list(map(candidates.probs, distinct)))[clue_of]
                probs *= candidates.fit(board.take(rows))
                weights, best = probs.topk(min(width, probs.shape[1]))
                spellings = candidates.spellings[best].short()
                _, count, length = spellings.shape
                found.spellings[rows, :count, :length] = spellings
                found.weights[rows, :count] = normalize(weights, p=1, dim=1, eps=1e-30)
                found.log_mass[rows] = (candidates.log_mass + probs.sum(1).log()).clamp(NO_MASS)
        inside = board.slots >= HIDDEN
        slots, letters = tally(found.spellings, found.weights, inside, board.guessed.shape[1])
        return replace(found, slots=slots, letters=letters)
