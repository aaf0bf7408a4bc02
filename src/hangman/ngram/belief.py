"""Beliefs: posterior distributions over each board's secret, held as weighted spellings."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.nn.functional import normalize

from hangman.game import Board
from hangman.runtime import compiled
from hangman.runtime.compiled import jit, jit_no_alloc, kernel, map_on_two_threads
from hangman.runtime.limits import USUAL_LIVES
from hangman.tuning import TUNING
from hangman.words.alphabet import PAD
from hangman.words.keys import KEY_BITS, key_of, keys_of

NO_MASS = -1e4  # the log mass of a source that found nothing; -inf would lead to NaN

SPELLINGS_AT_ONCE = 2**17  # bounds the memory of one chunk of boards
BOARDS_AT_ONCE = 2048
CPU_CHUNKS = 4  # chunks per batch, so that two threads finish at about the same time
SMALLEST_CHUNK = 32


@dataclass(frozen=True, eq=False)
class Belief:
    """A posterior over each board's secret: W weighted spellings, and the letters' marginals.

    The weights may sum to less than one: the rest belongs to spellings that were not kept.
    """

    spellings: Tensor  # [B, W, L] int16: candidate secrets, with 0 in gaps and padding
    weights: Tensor  # [B, W] each spelling's probability; zero marks an unused entry
    listed: Tensor  # [B, W] bool: whether the spelling comes from a word list, not the search
    slots: Tensor  # [B, L, A] each slot's letter distribution; zeros in gaps and padding
    letters: Tensor  # [B, A] the probability that each letter is in the word
    log_mass: Tensor  # [B] the board's log marginal likelihood under the belief's source

    @classmethod
    def blank(cls, board: Board, width: int, listed: bool = False) -> "Belief":
        """Return an empty belief with room for `width` spellings a board, for a kernel to fill."""
        (boards, length), letters = board.slots.shape, board.guessed.shape[1]
        # Use NumPy: after torch.zeros, torch's threads keep spinning and compete with the kernel.
        fields = (
            np.zeros((boards, width, length), np.int16),
            np.zeros((boards, width), np.float32),
            np.full((boards, width), listed),
            np.zeros((boards, length, letters), np.float32),
            np.zeros((boards, letters), np.float32),
            np.full(boards, NO_MASS, np.float32),
        )
        return cls(*map(torch.from_numpy, fields))

    def arrays(self) -> tuple[np.ndarray, ...]:
        """Return NumPy views of the fields that a kernel fills."""
        fields = self.spellings, self.weights, self.slots, self.letters, self.log_mass
        return tuple(field.numpy() for field in fields)

    def take(self, rows: Tensor) -> "Belief":
        """Return the belief about the boards at `rows`."""
        return Belief(*(field.index_select(0, rows) for field in vars(self).values()))

    def merged(self) -> "Belief":
        """Move duplicate spellings' weight to their first occurrence. Sources often overlap."""
        first = torch.from_numpy(np.zeros(self.weights.shape, np.int64))
        bits = first.shape[1].bit_length() + 1  # sizes a hash table to be at most half full
        compiled.run(_find_first, len(first), self.spellings, self.weights > 0, bits, first)
        weights = torch.zeros_like(self.weights).scatter_add_(1, first, self.weights)
        return replace(self, weights=weights)

    def at(self, indices: Tensor) -> "Belief":
        """Keep only the C spellings at `indices` [B, C], and leave the marginals unchanged."""
        rows = torch.arange(len(indices))[:, None]
        kept = (
            self.spellings[rows, indices],
            self.weights[rows, indices],
            self.listed[rows, indices],
        )
        return Belief(*kept, self.slots, self.letters, self.log_mass)

    def likeliest(self, count: int | None = None) -> "Belief":
        """Keep only each board's `count` likeliest spellings, sorted by descending weight."""
        return self.at(self.weights.argsort(dim=1, descending=True, stable=True)[:, :count])

    def listed_weights(self) -> Tensor:
        """Return [B, W]: the listed spellings' weights, or all weights if no listed word fits."""
        listed = self.weights * self.listed
        return listed.where(listed.any(1, keepdim=True), self.weights)

    def reweighed(self, weights: Tensor, share: float = 1) -> "Belief":
        """Replace the weights, apply `share` of the change to the marginals, and renormalise."""
        change, inside = weights - self.weights, self.slots.any(2)
        slots, letters = tally(self.spellings, share * change, inside, self.letters.shape[1])
        total = 1 + change.sum(1, keepdim=True)
        return replace(
            self,
            weights=weights / total,
            slots=normalize((self.slots + slots).clamp(min=0), p=1, dim=2),
            letters=((self.letters + letters) / total).clamp(0, 1),
        )

    def interpolated(self, slots: Tensor, letters: Tensor, share: float | Tensor) -> "Belief":
        """Interpolate the marginals toward `slots` and `letters` by `share`. Spellings stay."""
        each = torch.as_tensor(share, dtype=self.letters.dtype).view(-1, 1)
        slots, letters = self.slots.lerp(slots, each[..., None]), self.letters.lerp(letters, each)
        return replace(self, slots=slots, letters=letters)

    def information(self, board: Board) -> Tensor:
        """Return [B, A]: each guess's information gain in nats, treating blanks as independent."""
        probs = (self.slots * board.hidden()[..., None]).clamp(0, 1)
        return (torch.special.entr(probs) + torch.special.entr(1 - probs)).sum(1)

    def entropy(self) -> Tensor:
        """Return [B]: the entropy of the kept spellings' weights, in nats."""
        return torch.special.entr(self.weights).sum(1)


Source = Callable[[Board], Belief]  # maps boards to a belief, as a `Lexicon` does


def mix(beliefs: Sequence[Belief], priors: Sequence[float] = (0.5, 0.5)) -> Belief:
    """Combine two sources' beliefs by Bayes' rule, weighting each by its prior times its mass."""
    joint = torch.stack([b.log_mass + math.log(p) for b, p in zip(beliefs, priors, strict=True)])
    (first, second), (first_share, second_share) = beliefs, joint.softmax(0)[..., None]
    return Belief(
        torch.cat([first.spellings, second.spellings], 1),
        torch.cat([first_share * first.weights, second_share * second.weights], 1),
        torch.cat([first.listed, second.listed], 1),
        (first_share[..., None] * first.slots).addcmul_(second_share[..., None], second.slots),
        (first_share * first.letters).addcmul_(second_share, second.letters),
        joint.logsumexp(0),
    )


def presence(spellings: Tensor, inside: Tensor, letters: int) -> Tensor:
    """Return [B, W, A]: whether a spelling has a letter in a slot of the mask `inside` [B, L]."""
    index = spellings.long().masked_fill(~inside[:, None], letters)
    found = spellings.new_zeros((*spellings.shape[:2], letters + 1), dtype=torch.bool)
    return found.scatter_(2, index, True)[..., :letters]


def tally(
    spellings: Tensor, weights: Tensor, inside: Tensor, letters: int
) -> tuple[Tensor, Tensor]:
    """Sum the spellings' weights into slot marginals [B, L, A] and letter marginals [B, A]."""
    slots = weights.new_zeros((*inside.shape, letters))
    slots.scatter_add_(2, spellings.long().mT, weights[:, None] * inside[..., None])
    return slots, (weights[..., None] * presence(spellings, inside, letters)).sum(1)


@kernel
def _find_first(
    start: int, stop: int, spellings: ndarray, filled: ndarray, bits: int, first: ndarray
) -> None:
    """Write to `first` [B, W] the index at which each `filled` spelling first occurs."""
    keys, table = np.empty(first.shape[1], np.int64), np.empty(1 << bits, np.int64)
    for b in range(start, stop):
        for cell in range(len(table)):
            table[cell] = -1
        for w in range(len(keys)):
            if filled[b, w]:
                keys[w] = key_of(spellings[b, w])
                cell = keys[w] >> (KEY_BITS - bits)
                # Probe linearly for an earlier spelling with the same key, or an empty cell.
                while table[cell] >= 0 and keys[table[cell]] != keys[w]:
                    cell = (cell + 1) & (len(table) - 1)
                if table[cell] < 0:
                    table[cell] = w
                first[b, w] = table[cell]


@jit_no_alloc
def length_of(slots: ndarray) -> int:
    """Count the slots of one board that are not padding."""
    length = 0
    for slot in slots:
        length += slot != PAD
    return length


@jit_no_alloc
def total_of(weights: ndarray) -> np.float32:
    total = np.float32(0)
    for weight in weights:
        total += weight
    return total


@jit
def indices_of(values: ndarray, wanted: int) -> ndarray:
    indices, count = np.empty(len(values), np.uint32), 0
    for index in range(len(values)):
        indices[count] = index
        count += values[index] == wanted
    return indices[:count]


def in_chunks(answer: Callable[[Board], Tensor], board: Board, beam: int) -> Tensor:
    """Return `answer(board)`, computed once per distinct board, in chunks that bound memory."""
    distinct, rows = board.distinct()
    size = min(BOARDS_AT_ONCE, SPELLINGS_AT_ONCE // beam)
    size = min(size, max(SMALLEST_CHUNK, math.ceil(len(distinct) / CPU_CHUNKS)))
    return torch.cat(map_on_two_threads(answer, list(distinct.chunks(size))))[rows]


@dataclass(frozen=True)
class Shortlist:
    """The spellings for the speller to rescore: the top C of each of R late, undecided boards."""

    rows: Tensor  # [R] the boards' indices in the batch
    places: Tensor  # [R, C] the spellings' indices in the full belief
    belief: Belief  # the full belief, restricted to these boards and spellings
    padded: Tensor  # [R, C, L] the spellings, with PAD after their ends

    @classmethod
    def of(cls, board: Board, belief: Belief, least_weight: float) -> "Shortlist":
        """Select the shortlist. `belief` must be merged, so that it holds each spelling once."""
        # Cap the lives at what a standard game would have left, so that a game with many lives,
        # played for the fewest misses, also reaches late boards.
        misses = (board.guessed & ~board.shown().any(1)).sum(1)
        lives = board.lives.minimum(USUAL_LIVES - misses).clamp(min=1)
        late = board.hidden().sum(1) + lives <= TUNING.late
        # Skip a board if some letter, or the win, is already all but certain.
        settled = 1 - TUNING.settled_margin * least_weight
        unsure = belief.letters.masked_fill(board.guessed, 0).amax(1) < settled
        rows = (late & unsure).nonzero()[:, 0]
        weights, places = belief.weights[rows].topk(min(TUNING.shortlist, belief.weights.shape[1]))
        weights = weights * (weights >= least_weight)
        # Each miss eliminates a spelling, so the top `lives` spellings can all be won.
        won = (weights * (torch.arange(weights.shape[1]) < lives[rows, None])).sum(1)
        is_open = (won < settled) & ((weights > 0).sum(1) > 1)
        rows, places = rows[is_open], places[is_open]
        short = replace(belief.take(rows).at(places), weights=weights[is_open])
        padded = short.spellings.masked_fill((board.slots[rows] == PAD)[:, None], PAD)
        return cls(rows, places, short, padded)

    def filled(self) -> Tensor:
        """Return the mask [R, C] of the entries that hold a spelling."""
        return self.belief.weights > 0

    def scores(self, score: Callable[[Tensor], Tensor]) -> Tensor:
        """Return [R, C, 1 + F]: each spelling's log weight, then its F features from `score`."""
        filled = self.filled()
        log_weights = self.belief.weights[filled].log()
        rows = torch.cat([log_weights[:, None], score(self.padded[filled])], 1)
        return rows.new_zeros((*filled.shape, rows.shape[1])).index_put((filled,), rows)

    def reweigh(self, belief: Belief, logits: Tensor, letters_share: float) -> Belief:
        """Redistribute the shortlist's probability in `belief` by softmax(`logits` [R, C]).

        The marginals move by `letters_share` of the change.
        """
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


class ScoreCache:
    """A cache of the speller's scores, kept while one batch of games is played.

    A score depends only on its spelling, and a game's shortlist changes little between turns.
    A turn reads only the entries of earlier turns, so thread timing cannot change a result.
    """

    def __init__(self) -> None:
        self._known: dict[int, list[float]] = {}
        self._new: list[tuple[int, list[float]]] = []

    def scores(self, score: Callable[[Tensor], Tensor], spellings: Tensor) -> Tensor:
        """Return `score(spellings)`, computing only the rows that no earlier turn has cached."""
        keys = keys_of(spellings).tolist()
        rows = [self._known.get(key) for key in keys]
        if unknown := [place for place, row in enumerate(rows) if row is None]:
            for place, row in zip(unknown, score(spellings[unknown]).tolist(), strict=True):
                rows[place] = row
                self._new.append((keys[place], row))
        return torch.tensor(rows) if rows else score(spellings)

    def end_turn(self) -> None:
        # Sort for determinism: two threads may have rounded one spelling's scores differently.
        """Make this turn's new scores visible to later turns."""
        self._known.update(sorted(self._new))
        self._new = []
