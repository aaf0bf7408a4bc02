"""Dealing the boards of an invented bank, in batches of one shape: `teacher=MODEL`."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor

from hangman.game import Board, Games
from hangman.runtime.devices import seeded_generator
from hangman.simulator.batch import Batch
from hangman.simulator.inventor import Inventor
from hangman.simulator.options import VARIED_LIVES, SimulatorConfig
from hangman.simulator.tally import Tallied, Tree
from hangman.words.alphabet import PAD

USUAL_BANK = {"cpu": 200_000, "cuda": 100_000_000}
# A round plays the bank this many times, and shuffles the boards of all those plays together.
PLAYS = 3
WORDS_PER_SECRET = 500  # of the bank, for each secret that a play tracks, roughly
# A tracked secret is dealt as many boards as it has letters, up to this. That makes about 1.5 deals
# of a board that no other secret shows.
BOARDS_PER_SECRET = 10
LEAST_ROUND = 512  # batches. A round takes a second or so, however small it is.
CARELESS_LIVES = 9  # of a varied play
BATCHES_AT_ONCE = 8  # are gathered from the lengths, which saves launches


class BankDealer:
    """Each row of its batches keeps its length, so that a CUDA graph can hold the network.

    A batch follows from the seed, the stream and its number, so its state is only those.
    """

    stream: list[int]
    dealt: int  # batches so far
    _batch: Batch | None  # number `dealt`, once it has been asked for
    _batches: Iterator[Batch] | None  # those after it

    def __init__(
        self, inventor: Inventor, folds: Tensor, config: SimulatorConfig, seed: int, rank: int
    ) -> None:
        """`folds` are those of the listed words. Each rank invents a bank of its own."""
        assert config.games
        self.config, self.seed = config, seed
        self.device, self.letters = inventor.device, inventor.end
        size = config.bank or USUAL_BANK[self.device.type]
        self.bank, listed = inventor.bank(size, seed, rank)
        self.folds = {length: folds[rows].to(self.device) for length, rows in listed.items()}
        lengths = inventor.lengths[inventor.lengths <= inventor.longest]
        self.lengths = _row_lengths(lengths, config.games, config)
        boards = size // WORDS_PER_SECRET * PLAYS * BOARDS_PER_SECRET
        self.round_batches = max(LEAST_ROUND, boards // config.games)
        self.restart()

    def batch(self) -> Batch:
        if self._batch is None:
            self._batches = self._batches or self._deal()
            self._batch = next(self._batches)
        return self._batch

    def advance(self, logits: Tensor | None = None) -> None:
        """Go on to the next batch. The bank makes its own guesses, so `logits` are not used."""
        self.batch()
        self.dealt, self._batch = self.dealt + 1, None

    def reseed(self, *stream: int) -> None:
        """Nothing to do: each round seeds itself."""

    def restart(self, *stream: int) -> None:
        self.restore([torch.tensor(stream, dtype=torch.long), torch.tensor(0)])

    def state(self) -> list[Tensor]:
        return [torch.tensor(self.stream, dtype=torch.long), torch.tensor(self.dealt)]

    def restore(self, state: list[Tensor]) -> None:
        self.stream, self.dealt = state[0].tolist(), int(state[1])
        self._batch = self._batches = None

    def _deal(self) -> Iterator[Batch]:
        """The batches from number `dealt` on."""
        first, start = divmod(self.dealt, self.round_batches)
        for number in count(first):
            yield from self._round(number, start if number == first else 0)

    def _round(self, number: int, start: int) -> Iterator[Batch]:
        random = seeded_generator(self.device, self.seed, number, *self.stream)
        lengths, rows = self.lengths.unique_consecutive(return_counts=True)
        played = [
            self._play(length, each, random)
            for length, each in zip(lengths.tolist(), rows.tolist(), strict=True)
        ]
        for first in range(start, self.round_batches, BATCHES_AT_ONCE):
            chosen = [(boards, order[first : first + BATCHES_AT_ONCE]) for boards, order in played]
            for secrets, slots, guessed, lives, folds, *probs in zip(*_gather(chosen), strict=True):
                games = Games(secrets, Board(slots, guessed, lives))
                yield Batch.of(games, folds, (probs[0], probs[1]))

    def _play(self, length: int, rows: int, random: torch.Generator) -> tuple[list[Tensor], Tensor]:
        """The fields of a round's boards of one length, and which fill each batch's `rows`."""
        config, deals, turns = self.config, rows * self.round_batches, list[Tallied]()
        tree = Tree(self.bank[length], self.letters, random)
        tracked = math.ceil(deals / (PLAYS * min(length, BOARDS_PER_SECRET)))
        for kind, greed in torch.rand(PLAYS, 2, generator=random, device=self.device).tolist():
            if kind >= config.varied:
                turns += tree.play(tracked, config.lives, config.greed)
                continue
            # A target does not depend on the lives, so a careless game may be shown with any.
            for turn in tree.play(tracked, CARELESS_LIVES, config.greed * greed**2):
                turns.append(
                    turn._replace(
                        lives=turn.lives.clone().random_(1, VARIED_LIVES + 1, generator=random)
                    )
                )
        boards = Tallied(*map(torch.cat, zip(*turns, strict=True)))
        # The listed words lead the bank. An invented word is in no fold's table, so any will do.
        folds = self.folds[length][boards.rows % len(self.folds[length])]

        # A board that many games pass through is dealt more often, but not in proportion.
        edges = boards.games.double().sqrt().cumsum(0)
        draws = torch.randperm(deals, generator=random, device=self.device).double() + 0.5
        order = torch.searchsorted(edges, draws * (edges[-1] / deals))
        return [*boards[:4], folds, boards.slot_probs, boards.letter_probs], order.view(-1, rows)


def _gather(chosen: list[tuple[list[Tensor], Tensor]]) -> Iterator[Tensor]:
    """Each field as [batches, B, …], from each length's fields and order, the longest first."""
    orders = [order for _, order in chosen]
    sizes = [order.shape[1] for order in orders]
    for parts in zip(*(fields for fields, _ in chosen), strict=True):
        shape = len(orders[0]), sum(sizes), *parts[0].shape[1:]
        whole = parts[0].new_full(shape, 0 if parts[0].is_floating_point() else PAD)
        for rows, part, order in zip(whole.split(sizes, 1), parts, orders, strict=True):
            rows[:, :, *map(slice, part.shape[1:])] = part[order]
        yield whole


def _row_lengths(lengths: np.ndarray, rows: int, config: SimulatorConfig) -> Tensor:
    """The length of each row of a batch, longest first, in proportion to the list's `lengths`."""
    kinds, counts = np.unique(lengths, return_counts=True)
    odds = counts * config.odds(kinds)
    # A rare length gets a row too, unless that would take over a quarter of the batch.
    assured = kinds[np.argsort(-odds, stable=True)[: rows // 4]]
    quantiles = (np.arange(rows - len(assured)) + 0.5) / (rows - len(assured))
    others = kinds[odds.cumsum().searchsorted(quantiles * odds.sum())]
    return torch.from_numpy(np.append(assured, others)).sort(descending=True).values
