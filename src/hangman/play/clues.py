"""The step that a clue adds to the method: the listed words that suit it become likelier.

A word suits a clue by being of its kind, as a camel is an animal in WordNet, or by being like it in
meaning. docs/how-it-works.md gives the formula.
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
from hangman.play.sentence_model import DIMENSIONS, meaning_of, meanings_of
from hangman.tuning import TUNING
from hangman.words.alphabet import GAP, HIDDEN, PAD, Alphabet

Shape = tuple[int, ...]  # a board's slots before any guess: a word's length, or a phrase's lengths
Value = TypeVar("Value")

KINDS = WORDNET.with_name("kinds.txt")  # data/build_wordnet.py writes it, and gives its form
KINDS_OF_A_CLUE = 24
SHAPES_KEPT = 256  # in memory
PLURALS = {"s": "", "es": "", "ies": "y", "men": "man"}  # the file names the irregular ones


class Once(Generic[Value]):
    """A value that the first thread to ask makes. Only those that need the same one wait."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make, self._lock = cache(make), threading.Lock()

    def __call__(self) -> Value:
        with self._lock:
            return self._make()


class Kinds:
    """WordNet's nouns that have others below them, each by its number.

    A name or a member comes with the share of the word's uses that have this sense.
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
        self._meanings = Once(partial(meanings_of, list(self._named), "the names of the kinds"))

    def _add_topic(self, topic: Topic) -> dict[int, float]:
        """Make a kind of a classroom topic's words. Return all the kinds that its name means."""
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

    def meant_by(self, clue: str, meaning: Tensor) -> list[tuple[int, float]]:
        """The kinds that the clue names, or else those of the names most like it, with weights."""
        # A name as a clue does mean a kind, however seldom the word has that sense elsewhere.
        names = list(_singulars(clue))
        named = [self._topics[name] for name in (names[0], f"{names[0]}s") if name in self._topics]
        named = named or [self._named[name] for name in names if name in self._named]
        senses = [(shares, 1 / max(shares.values())) for shares in named] or self._like(meaning)
        weights: dict[int, float] = defaultdict(float)
        for shares, factor in senses:
            for kind, share in shares.items():
                weights[kind] = max(weights[kind], factor * share)
        return sorted(weights.items(), key=lambda pair: -pair[1])[:KINDS_OF_A_CLUE]

    def _like(self, meaning: Tensor) -> list[tuple[dict[int, float], float]]:
        cosines, rows = (self._meanings() @ meaning).topk(KINDS_OF_A_CLUE)
        senses = list(self._named.values())
        return [
            (senses[row], math.exp(TUNING.clue_sharpness * (cosine - 1)))
            for row, cosine in zip(rows.tolist(), cosines.tolist(), strict=True)
            if cosine > TUNING.kind_likeness
        ]

    def members(self, kind: int) -> Iterator[tuple[str, float]]:
        yield from self._members[kind].items()
        for narrower in self._narrower[kind]:
            yield from self.members(narrower)


kinds = Once(Kinds)


def _shares(cell: str) -> dict[str, float]:
    return {word: 0.5 ** int(digit or 0) for word, digit in re.findall(r"([a-z ]+)(\d?)", cell)}


def _singulars(clue: str) -> Iterator[str]:
    """The clue as a name, and with each word's plural undone: "birds of prey", "bird of prey"."""
    words = re.findall(r"[^\W_]+", clue.casefold())
    yield " ".join(words)
    for place, word in enumerate(words):
        for plural, singular in PLURALS.items():
            if word.endswith(plural):
                changed = word.removesuffix(plural) + singular
                yield " ".join([*words[:place], changed, *words[place + 1 :]])


def encode_clues(clues: Sequence[str | None]) -> Tensor:
    """As `Board.clues` holds them: each one's meaning, and then pairs of a kind and its weight."""
    rows, nothing = {}, torch.zeros(DIMENSIONS + 2 * KINDS_OF_A_CLUE, dtype=torch.float32)
    for clue in filter(None, set(clues)):
        meaning = meaning_of(clue)
        meant = torch.tensor(kinds().meant_by(clue, meaning), dtype=torch.float32).flatten()
        rows[clue] = torch.cat([meaning, pad(meant, (0, 2 * KINDS_OF_A_CLUE - len(meant)))])
    return torch.stack([rows[clue] if clue else nothing for clue in clues])


@dataclass(frozen=True)
class Candidates:
    """The N entries of one shape that a clue can pick out: the M most familiar, then any kind's."""

    rows: dict[str, int]
    spellings: Tensor  # [N, L] int64
    log_weights: Tensor  # [N] how likely each is to be picked, whatever the clue says
    meanings: Tensor  # [M, D]
    log_mass: Tensor  # [] the log of the list's chance of this shape
    _members: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def fit(self, board: Board) -> Tensor:
        """[B, N]: whether each entry could be behind each board."""
        allowed = board.allowed() | (board.slots <= GAP)[..., None]
        fits = allowed.new_ones((len(board), len(self.spellings)))
        for slot, letters in enumerate(self.spellings.T):
            fits &= allowed[:, slot].index_select(1, letters)
        return fits

    def probs(self, clue: Tensor) -> Tensor:
        """[N]: each one's chance of being the secret before any guess, if the clue is true."""
        likeness = (self.meanings @ clue[:DIMENSIONS]).clamp(max=TUNING.most_likeness)
        rare = 0, len(self.spellings) - len(likeness)
        alike = self.log_weights + TUNING.clue_sharpness * pad(likeness, rare, value=-torch.inf)

        belonging = torch.zeros_like(alike)
        for kind, weight in clue[DIMENSIONS:].view(-1, 2).tolist():
            if weight:
                rows, shares = self._of_kind(int(kind))
                belonging.scatter_reduce_(0, rows, weight * shares**TUNING.sense_power, "amax")
        typical = TUNING.kind_sharpness * pad(likeness, rare, value=TUNING.rare_likeness)
        members = normalize(belonging * (self.log_weights + typical).exp(), p=1, dim=0, eps=1e-30)
        count = belonging.sum()
        share = TUNING.kind_share * count / (count + TUNING.few_members)
        return alike.softmax(0).lerp(members, share)

    def _of_kind(self, kind: int) -> tuple[Tensor, Tensor]:
        """The rows of a kind's members, and their shares."""
        if kind not in self._members:
            listed = [(self.rows[w], share) for w, share in kinds().members(kind) if w in self.rows]
            rows, shares = torch.tensor(listed, dtype=torch.float32).view(-1, 2).T
            self._members[kind] = rows.long(), shares
        return self._members[kind]


class CandidatesByShape:
    """Finds a shape's candidates when a clue first needs them.

    `make_list` is called at the first clue. They come from its source's belief about a blank board.
    """

    def __init__(self, make_list: Callable[[], Source | None], alphabet: Alphabet) -> None:
        self._list, self._alphabet = Once(make_list), alphabet
        self._kept = lru_cache(SHAPES_KEPT)(lambda shape: Once(partial(self._find, shape)))

    def __call__(self, shape: Shape) -> Candidates | None:
        """None if no entry has this shape."""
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
        # WordNet lists base forms, such as "herring" and "italy".
        is_base = [texts[row] in members or not INFLECTED.search(texts[row]) for row in kept]
        forms = torch.where(torch.tensor(is_base), 1, TUNING.clue_inflected_weight).float()
        return Candidates(
            {texts[row]: place for place, row in enumerate(kept)},
            spellings[kept],
            (weights[kept] ** TUNING.clue_familiarity_power * forms).log(),
            meanings_of(familiar, f"the meanings of the {len(shape)}-letter words"),
            found.log_mass[0],
        )


@dataclass(frozen=True)
class WithClue:
    """A list whose secret either suits the clue, with the chance `trust`, or is any entry."""

    listed: Source
    candidates: CandidatesByShape
    trust: float

    def __call__(self, board: Board) -> Belief:
        belief = self.listed(board)
        if board.clues is None:
            return belief
        places = belief.weights.shape[1]
        suiting = self._suiting(board, board.clues, places)
        mixed = mix([suiting, belief], [self.trust, 1 - self.trust]).merged().likeliest(places)
        # In a batch, a board with no clue keeps exactly the belief that it would have alone.
        has_clue = board.clues.any(1)
        for old, new in zip(vars(belief).values(), vars(mixed).values(), strict=True):
            old[has_clue] = new[has_clue]
        return belief

    def _suiting(self, board: Board, clues: Tensor, places: int) -> Belief:
        """The belief if the clue is true: the `places` likeliest candidates that fit the board."""
        found = Belief.blank(board, places, listed=True)
        shapes = board.slots.clamp(max=HIDDEN)
        for shape in set(map(tuple, shapes[clues.any(1)].tolist())):
            if candidates := self.candidates(tuple(slot for slot in shape if slot != PAD)):
                rows = (shapes == torch.tensor(shape)).all(1).nonzero()[:, 0]
                distinct, clue_of = clues[rows].unique(dim=0, return_inverse=True)
                probs = torch.stack(list(map(candidates.probs, distinct)))[clue_of]
                probs *= candidates.fit(board.take(rows))
                weights, best = probs.topk(min(places, probs.shape[1]))
                spellings = candidates.spellings[best].short()
                _, count, length = spellings.shape
                found.spellings[rows, :count, :length] = spellings
                found.weights[rows, :count] = normalize(weights, p=1, dim=1, eps=1e-30)
                found.log_mass[rows] = (candidates.log_mass + probs.sum(1).log()).clamp(NO_MASS)
        inside = board.slots >= HIDDEN
        slots, letters = tally(found.spellings, found.weights, inside, board.guessed.shape[1])
        return replace(found, slots=slots, letters=letters)
