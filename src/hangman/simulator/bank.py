"""Fixed-shape batches for distillation (`teacher=MODEL`), from a bank of sampled words."""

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

DEFAULT_BANK_SIZE = {"cpu": 200_000, "cuda": 100_000_000}
# A round plays the bank this many times, and shuffles the boards of all those plays together.
PLAYS = 3
WORDS_PER_SECRET = 500  # A play tracks roughly one secret for this many words of the bank.
# The boards sampled per tracked secret equal its length, capped at this. A board that only one
# secret reaches is then sampled about 1.5 times.
BOARDS_PER_SECRET = 10
MIN_ROUND_BATCHES = 512  # The minimum batches per round: even a tiny round takes about a second.
CARELESS_LIVES = 9  # The lives of a varied play, which guesses less greedily.
BATCHES_AT_ONCE = 8  # Gathering several batches at once saves GPU kernel launches.


class BankDealer:
    """A source of batches whose boards and targets come from playing a bank of sampled words.

    Each batch row always has the same word length, so a CUDA graph can capture the network.
    A batch is determined by the seed, the stream and its index, so no games need to be saved.
    """

    stream: list[int]  # extra seed values, such as the rank and the worker
    dealt: int  # the index of the current batch
    _batch: Batch | None  # the current batch, built on first use
    _batches: Iterator[Batch] | None  # the batches after the current one

    def __init__(
        self, inventor: Inventor, folds: Tensor, config: SimulatorConfig, seed: int, rank: int
    ) -> None:
        """Sample this rank's own bank. `folds` [N] holds each listed word's fold."""
        assert config.games
        self.config, self.seed = config, seed
        self.device, self.letters = inventor.device, inventor.end
        size = config.bank or DEFAULT_BANK_SIZE[self.device.type]
        self.bank, listed = inventor.bank(size, seed, rank)
        self.folds = {length: folds[rows].to(self.device) for length, rows in listed.items()}
        lengths = inventor.lengths[inventor.lengths <= inventor.longest]
        self.lengths = _row_lengths(lengths, config.games, config)
        boards = size // WORDS_PER_SECRET * PLAYS * BOARDS_PER_SECRET
        self.round_batches = max(MIN_ROUND_BATCHES, boards // config.games)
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
        """Do nothing, since each round seeds its own generator."""

    def restart(self, *stream: int) -> None:
        self.restore([torch.tensor(stream, dtype=torch.long), torch.tensor(0)])

    def state(self) -> list[Tensor]:
        return [torch.tensor(self.stream, dtype=torch.long), torch.tensor(self.dealt)]

    def restore(self, state: list[Tensor]) -> None:
        self.stream, self.dealt = state[0].tolist(), int(state[1])
        self._batch = self._batches = None

    def _deal(self) -> Iterator[Batch]:
        """Yield the batches from index `self.dealt` onward."""
        first, start = divmod(self.dealt, self.round_batches)
        for number in count(first):
            yield from self._round(number, start if number == first else 0)

    def _round(self, number: int, start: int) -> Iterator[Batch]:
        """Play the bank for round `number`, and yield that round's batches from index `start`."""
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
        """Play one length's words. Return the boards' fields, and [batches, rows] board indices."""
        config, samples, turns = self.config, rows * self.round_batches, list[Tallied]()
        tree = Tree(self.bank[length], self.letters, random)
        tracked = math.ceil(samples / (PLAYS * min(length, BOARDS_PER_SECRET)))
        for coin, greed in torch.rand(PLAYS, 2, generator=random, device=self.device).tolist():
            if coin >= config.varied:
                turns += tree.play(tracked, config.lives, config.greed)
                continue
            # Targets do not depend on the lives, so a varied play's boards get random lives.
            for turn in tree.play(tracked, CARELESS_LIVES, config.greed * greed**2):
                turns.append(
                    turn._replace(
                        lives=turn.lives.clone().random_(1, VARIED_LIVES + 1, generator=random)
                    )
                )
        boards = Tallied(*map(torch.cat, zip(*turns, strict=True)))
        # Listed words come first in the bank. Sampled words are in no table, so any fold will do.
        folds = self.folds[length][boards.rows % len(self.folds[length])]

        # Sample each board in proportion to the square root of the games that reach it.
        cumulative = boards.games.double().sqrt().cumsum(0)
        draws = torch.randperm(samples, generator=random, device=self.device).double() + 0.5
        order = torch.searchsorted(cumulative, draws * (cumulative[-1] / samples))
        return [*boards[:4], folds, boards.slot_probs, boards.letter_probs], order.view(-1, rows)


def _gather(chosen: list[tuple[list[Tensor], Tensor]]) -> Iterator[Tensor]:
    """Yield each field as [batches, B, …], by indexing, padding and joining each length's boards.

    `chosen` holds a (fields, board indices) pair for each word length, the longest first.
    """
    orders = [order for _, order in chosen]
    sizes = [order.shape[1] for order in orders]
    for parts in zip(*(fields for fields, _ in chosen), strict=True):
        shape = len(orders[0]), sum(sizes), *parts[0].shape[1:]
        whole = parts[0].new_full(shape, 0 if parts[0].is_floating_point() else PAD)
        for rows, part, order in zip(whole.split(sizes, 1), parts, orders, strict=True):
            rows[:, :, *map(slice, part.shape[1:])] = part[order]
        yield whole


def _row_lengths(lengths: np.ndarray, rows: int, config: SimulatorConfig) -> Tensor:
    """Return each batch row's word length, longest first, by the lengths' weighted frequency."""
    distinct, counts = np.unique(lengths, return_counts=True)
    weights = counts * config.length_weights(distinct)
    # Reserve one row for each length, however rare, using at most a quarter of the batch.
    reserved = distinct[np.argsort(-weights, stable=True)[: rows // 4]]
    quantiles = (np.arange(rows - len(reserved)) + 0.5) / (rows - len(reserved))
    others = distinct[weights.cumsum().searchsorted(quantiles * weights.sum())]
    return torch.from_numpy(np.append(reserved, others)).sort(descending=True).values
