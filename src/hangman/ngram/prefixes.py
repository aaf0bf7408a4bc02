"""Spellings as a tree of their prefixes, with what the letter models expect after each.

The tree is built on the CPU, where the spellings are known, so that a GPU never waits for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from hangman.game import CPU
from hangman.ngram.automaton import START, Automaton, chance_of, next_state, request_record
from hangman.ngram.kneser_ney import LetterModel, reverse
from hangman.runtime import compiled
from hangman.runtime.compiled import kernel
from hangman.words.alphabet import PAD


@dataclass(frozen=True)
class Prefixes:
    """The P distinct prefixes of N spellings, shortest first. K counts the letter models."""

    sizes: list[int]  # how many there are of each length, from 0
    previous: Tensor  # [P] the prefix one letter shorter; for an empty prefix, itself
    parents: Tensor  # [P] the same, counted from the first prefix of that length
    last: Tensor  # [P] the last letter, or A for an empty prefix
    lengths: Tensor  # [P]
    chances: Tensor  # [P, K, A + 1] of the next symbol: a letter, or the end
    path: Tensor  # [N, L + 1] each spelling's prefixes
    symbols: Tensor  # [N, L + 1] what follows each of them there, and PAD past the end

    @classmethod
    def of(
        cls,
        spellings: ndarray,
        tables: ndarray,
        models: Sequence[LetterModel],
        device: torch.device = CPU,
    ) -> "Prefixes":
        """`spellings` [N, L] are read in the models' direction, each by its table in `tables`."""
        end = models[0].automaton.chances.shape[2] - 1
        symbols = _with_ends(reverse(spellings) if models[0].backward else spellings, end)
        # Column n holds what a spelling's prefix of n letters adds to the one before it.
        steps = np.column_stack([tables, symbols[:, :-1]])
        # Once sorted, the spellings that share a prefix stand together, and the first one owns it.
        order = np.lexsort(steps.T[::-1])
        steps, inside = steps[order], symbols[order] != PAD
        differs = np.diff(steps, axis=0, prepend=PAD - 1) != 0
        owns = np.logical_or.accumulate(differs, 1) & inside
        numbers = (owns.T.cumsum() - 1).reshape(owns.T.shape).T
        lengths, owners = owns.T.nonzero()
        path = np.empty(steps.shape, np.int64)
        path[order] = numbers

        sizes, shorter = owns.sum(0), np.maximum(lengths - 1, 0)
        previous, last = numbers[owners, shorter], np.where(lengths, steps[owners, lengths], end)
        parents = previous - (sizes.cumsum() - sizes)[shorter]
        chances = np.empty((len(last), len(models), end + 1), np.float32)
        for number, model in enumerate(models):
            tree = steps[owners, 0], previous, last
            compiled.run(_expect, 1, model.automaton, *tree, number, chances)
        fields = previous, parents, last, lengths, chances, path, symbols
        return cls(
            sizes.tolist(), *(torch.from_numpy(f).to(device, non_blocking=True) for f in fields)
        )

    def log_chances(self, chances: Tensor) -> Tensor:
        """[N, K]: each whole spelling's, by `chances` [P, K, A + 1]."""
        cells = (self.path * chances.shape[2] + self.symbols.clamp(min=0)).flatten()
        steps = chances.mT.flatten(0, 1).index_select(0, cells).unflatten(0, self.path.shape)
        return (steps.log() * (self.symbols != PAD)[..., None]).sum(1)


class Ngrams:
    """A list's letter models of several orders, from the left and from the right."""

    def __init__(self, models: Sequence[tuple[LetterModel, LetterModel]], full_table: int) -> None:
        self.directions, self.full_table = list(zip(*models, strict=True)), full_table

    def read(
        self, spellings: Tensor, folds: Tensor | None = None, device: torch.device = CPU
    ) -> list[Prefixes]:
        """A tree for each direction. `folds` [N] names the fold that each spelling leaves out."""
        tables = np.full(len(spellings), self.full_table) if folds is None else folds.numpy()
        return [Prefixes.of(spellings.numpy(), tables, each, device) for each in self.directions]


def _with_ends(spellings: ndarray, end: int) -> ndarray:
    lengths = (spellings != PAD).sum(1)
    symbols = np.full((len(spellings), lengths.max() + 1), PAD, np.int64)
    symbols[:, :-1] = spellings[:, : lengths.max()]
    symbols[np.arange(len(symbols)), lengths] = end
    return symbols


@kernel
def _expect(
    start: int,
    stop: int,
    model: Automaton,
    tables: ndarray,
    previous: ndarray,
    last: ndarray,
    number: int,
    chances: ndarray,
) -> None:
    """Fill `chances[:, number]`. A prefix needs its parent's state, so the tree is one job."""
    states = np.empty(len(last) * (stop - start), np.int64)
    for p in range(len(states)):
        states[p] = START if previous[p] == p else next_state(model, states[previous[p]], last[p])
        request_record(model, states[p])
    for p in range(len(states)):
        for symbol in range(chances.shape[2]):
            chances[p, number, symbol] = chance_of(model, tables[p], states[p], symbol)
