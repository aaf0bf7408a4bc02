"""What is believed about the secrets behind a batch of boards: weighted spellings."""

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

NO_MASS = -1e4  # the log mass of a source that found nothing: finite, so that no NaN follows

SPELLINGS_AT_ONCE = 2**17  # bounds the memory of one chunk of boards
BOARDS_AT_ONCE = 2048
CPU_CHUNKS = 4  # of a batch, so that two threads end at about the same time
SMALLEST_CHUNK = 32


@dataclass(frozen=True, eq=False)
class Belief:
    """The weights may add up to less than one: the rest belongs to spellings that were not kept."""

    spellings: Tensor  # [B, W, L] int16: candidate secrets, with 0 in gaps and padding
    weights: Tensor  # [B, W] their chances; zero marks an empty place
    listed: Tensor  # [B, W] bool: whether each is in a word list, and not invented
    slots: Tensor  # [B, L, A] each slot's letter distribution; zeros in gaps and padding
    letters: Tensor  # [B, A] each letter's chance of being in the word
    log_mass: Tensor  # [B] the log of the chance that its source gives to the board

    @classmethod
    def blank(cls, board: Board, places: int, listed: bool = False) -> "Belief":
        """Nothing found yet: for a kernel to fill."""
        (boards, length), letters = board.slots.shape, board.guessed.shape[1]
        # Not torch.zeros: its threads go on spinning, and would take cores from the kernel's.
        fields = (
            np.zeros((boards, places, length), np.int16),
            np.zeros((boards, places), np.float32),
            np.full((boards, places), listed),
            np.zeros((boards, length, letters), np.float32),
            np.zeros((boards, letters), np.float32),
            np.full(boards, NO_MASS, np.float32),
        )
        return cls(*map(torch.from_numpy, fields))

    def arrays(self) -> tuple[np.ndarray, ...]:
        """The fields that a kernel fills, sharing their memory."""
        fields = self.spellings, self.weights, self.slots, self.letters, self.log_mass
        return tuple(field.numpy() for field in fields)

    def take(self, rows: Tensor) -> "Belief":
        """About some of the boards."""
        return Belief(*(field.index_select(0, rows) for field in vars(self).values()))

    def merged(self) -> "Belief":
        """With the weight of equal spellings gathered in the first. Sources often share some."""
        first = torch.from_numpy(np.zeros(self.weights.shape, np.int64))
        bits = first.shape[1].bit_length() + 1  # of a hash table that is at most half full
        compiled.run(_find_first, len(first), self.spellings, self.weights > 0, bits, first)
        weights = torch.zeros_like(self.weights).scatter_add_(1, first, self.weights)
        return replace(self, weights=weights)

    def at(self, places: Tensor) -> "Belief":
        """With only the spellings at `places` [B, C], and the same chances for the letters."""
        rows = torch.arange(len(places))[:, None]
        kept = self.spellings[rows, places], self.weights[rows, places], self.listed[rows, places]
        return Belief(*kept, self.slots, self.letters, self.log_mass)

    def likeliest(self, count: int | None = None) -> "Belief":
        """With only its `count` likeliest spellings, in order."""
        return self.at(self.weights.argsort(dim=1, descending=True, stable=True)[:, :count])

    def listed_weights(self) -> Tensor:
        """[B, W]: the weights of the listed spellings, or of all where no listed one fits."""
        listed = self.weights * self.listed
        return listed.where(listed.any(1, keepdim=True), self.weights)

    def reweighed(self, weights: Tensor, share: float = 1) -> "Belief":
        """With other `weights`. The slots and the letters move by `share` of what that changes."""
        change, inside = weights - self.weights, self.slots.any(2)
        slots, letters = tally(self.spellings, share * change, inside, self.letters.shape[1])
        total = 1 + change.sum(1, keepdim=True)
        return replace(
            self,
            weights=weights / total,
            slots=normalize((self.slots + slots).clamp(min=0), p=1, dim=2),
            letters=((self.letters + letters) / total).clamp(0, 1),
        )

    def moved_toward(self, slots: Tensor, letters: Tensor, share: float | Tensor) -> "Belief":
        """With `share` of another estimate's chances, and the same spellings."""
        each = torch.as_tensor(share, dtype=self.letters.dtype).view(-1, 1)
        slots, letters = self.slots.lerp(slots, each[..., None]), self.letters.lerp(letters, each)
        return replace(self, slots=slots, letters=letters)

    def information(self, board: Board) -> Tensor:
        """[B, A]: the nats that each letter's answer would give, if the blanks were independent."""
        probs = (self.slots * board.hidden()[..., None]).clamp(0, 1)
        return (torch.special.entr(probs) + torch.special.entr(1 - probs)).sum(1)

    def entropy(self) -> Tensor:
        return torch.special.entr(self.weights).sum(1)


Source = Callable[[Board], Belief]  # anything that has a belief about boards, such as a word list


def mix(beliefs: Sequence[Belief], priors: Sequence[float] = (0.5, 0.5)) -> Belief:
    """Bayes' rule, for a secret that comes from one of two sources with these prior chances."""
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
    """[B, W, A]: whether each spelling has each letter in a slot that `inside` [B, L] marks."""
    index = spellings.long().masked_fill(~inside[:, None], letters)
    found = spellings.new_zeros((*spellings.shape[:2], letters + 1), dtype=torch.bool)
    return found.scatter_(2, index, True)[..., :letters]


def tally(
    spellings: Tensor, weights: Tensor, inside: Tensor, letters: int
) -> tuple[Tensor, Tensor]:
    """The weight that spellings give to each slot's letters [B, L, A], and each letter [B, A]."""
    slots = weights.new_zeros((*inside.shape, letters))
    slots.scatter_add_(2, spellings.long().mT, weights[:, None] * inside[..., None])
    return slots, (weights[..., None] * presence(spellings, inside, letters)).sum(1)


@kernel
def _find_first(
    start: int, stop: int, spellings: ndarray, filled: ndarray, bits: int, first: ndarray
) -> None:
    """For each place that is `filled`, the first one that holds the same spelling."""
    keys, table = np.empty(first.shape[1], np.int64), np.empty(1 << bits, np.int64)
    for b in range(start, stop):
        for cell in range(len(table)):
            table[cell] = -1
        for w in range(len(keys)):
            if filled[b, w]:
                keys[w] = key_of(spellings[b, w])
                cell = keys[w] >> (KEY_BITS - bits)
                while table[cell] >= 0 and keys[table[cell]] != keys[w]:
                    cell = (cell + 1) & (len(table) - 1)
                if table[cell] < 0:
                    table[cell] = w
                first[b, w] = table[cell]


@jit_no_alloc
def length_of(slots: ndarray) -> int:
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
def places_of(values: ndarray, wanted: int) -> ndarray:
    places, count = np.empty(len(values), np.uint32), 0
    for place in range(len(values)):
        places[count] = place
        count += values[place] == wanted
    return places[:count]


def in_chunks(answer: Callable[[Board], Tensor], board: Board, beam: int) -> Tensor:
    """`answer(board)`, for a batch that may be too large to answer at once."""
    distinct, rows = board.distinct()
    size = min(BOARDS_AT_ONCE, SPELLINGS_AT_ONCE // beam)
    size = min(size, max(SMALLEST_CHUNK, math.ceil(len(distinct) / CPU_CHUNKS)))
    return torch.cat(map_on_two_threads(answer, list(distinct.chunks(size))))[rows]


@dataclass(frozen=True)
class Shortlist:
    """The C likeliest spellings of the R boards that are late and still open."""

    rows: Tensor  # [R] among all the boards
    places: Tensor  # [R, C] among all of a board's spellings
    belief: Belief  # about these boards, with these spellings
    padded: Tensor  # [R, C, L] the spellings, with PAD after their ends

    @classmethod
    def of(cls, board: Board, belief: Belief, least_weight: float) -> "Shortlist":
        """`belief` must hold each spelling once."""
        # Lives count as in a standard game, so that one for the fewest misses has late boards too.
        misses = (board.guessed & ~board.shown().any(1)).sum(1)
        lives = board.lives.minimum(USUAL_LIVES - misses).clamp(min=1)
        late = board.hidden().sum(1) + lives <= TUNING.late
        settled = 1 - TUNING.settled_margin * least_weight
        unsure = belief.letters.masked_fill(board.guessed, 0).amax(1) < settled
        rows = (late & unsure).nonzero()[:, 0]
        weights, places = belief.weights[rows].topk(min(TUNING.shortlist, belief.weights.shape[1]))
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
        log_weights = self.belief.weights[filled].log()
        rows = torch.cat([log_weights[:, None], score(self.padded[filled])], 1)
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
