"""What the engine derives from a word list: the search, the lexicon and the speller's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from hangman.game import CPU
from hangman.ngram.beam import Search
from hangman.ngram.kneser_ney import (
    START,
    Automaton,
    LetterModel,
    letter_models,
    next_state,
    prefetch_record,
    prob_of,
    reverse,
    with_ends,
)
from hangman.ngram.listed import Lexicon
from hangman.runtime import compiled
from hangman.runtime.compiled import kernel
from hangman.runtime.errors import HangmanError, flag, require_range, whole_number
from hangman.runtime.limits import ALPHABET_LETTERS, BEAM
from hangman.words.alphabet import PAD, Alphabet
from hangman.words.wordlist import WordList


@dataclass(frozen=True)
class SearchConfig:
    """Search settings. A model file records them, and the `search.*` config keys override them."""

    order: int = 7  # n-gram order of the letter models
    beam: int = 256  # spellings kept in each direction
    lookahead: int = 5  # candidate letters to play out; 0 guesses the likeliest letter
    speller: bool = True  # whether a model that has a speller uses it
    network: bool = True  # whether a model uses its board network
    least_weight: float = 0.01  # the speller rescores spellings with at least this probability

    def __post_init__(self) -> None:
        checked = {
            "order": whole_number("search.order", self.order, 2, 12),
            "beam": whole_number("search.beam", self.beam, 1, BEAM),
            "lookahead": whole_number("search.lookahead", self.lookahead, 0, ALPHABET_LETTERS),
            "speller": flag("search.speller", self.speller, True),
            "network": flag("search.network", self.network, True),
        }
        vars(self).update(checked)  # so that "6" and 6.0 become 6
        if not isinstance(self.least_weight, Real):
            raise HangmanError(f"search.least_weight must be a number, not {self.least_weight!r}.")
        require_range("search.least_weight", self.least_weight, 0, 0.25)

    def changed(self, **changes: Any) -> "SearchConfig":
        """Return a copy with `changes` applied, ignoring those that are None."""
        if unknown := changes.keys() - vars(self).keys():
            raise HangmanError(f"There is no config key 'search.{min(unknown)}'.")
        return replace(self, **{key: value for key, value in changes.items() if value is not None})


QUICK = SearchConfig(beam=48, lookahead=0)


class Tables:
    """A word list's letter models, searches and lexicons, each built on first use and then shared.

    Training passes `folds`, which adds a table per cross-validation fold with that fold held out.
    """

    def __init__(self, words: WordList, alphabet: Alphabet, folds: int = 0) -> None:
        self.words, self.alphabet, self.folds = words, alphabet, folds
        self._models = models = cache(partial(letter_models, words, alphabet, folds=folds))
        self.search = cache(lambda order: Search(words, alphabet, models(order), folds))
        self.lexicon = cache(partial(Lexicon, words, alphabet))  # called with the beam width

    def ngrams(self, orders: Sequence[int]) -> "Ngrams":
        return Ngrams([self._models(order) for order in orders], self.folds)


@dataclass(frozen=True)
class Prefixes:
    """A trie of the P distinct prefixes of N spellings, shortest first, under K letter models.

    The trie is built on the CPU, where the spellings are, so that it needs no GPU synchronisation.
    """

    sizes: list[int]  # the number of prefixes of each length, from 0
    previous: Tensor  # [P] the prefix one letter shorter; for an empty prefix, itself
    parents: Tensor  # [P] `previous`, as an index among the prefixes of its own length
    last: Tensor  # [P] the last letter, or A for an empty prefix
    lengths: Tensor  # [P]
    probs: Tensor  # [P, K, A + 1] each model's distribution of the next letter, or the word's end
    path: Tensor  # [N, L + 1] the index of each prefix of each spelling
    symbols: Tensor  # [N, L + 1] the symbol after each prefix in `path`, and PAD past the end

    @classmethod
    def of(
        cls,
        spellings: ndarray,
        tables: ndarray,
        models: Sequence[LetterModel],
        device: torch.device = CPU,
    ) -> "Prefixes":
        """Build the trie of `spellings` [N, L], read in the models' direction.

        `tables` [N] picks each spelling's table. Spellings of different tables share no prefix.
        """
        end = models[0].automaton.probs.shape[2] - 1
        spellings = spellings[:, : (spellings != PAD).sum(1).max()].astype(np.int64)
        symbols = with_ends(reverse(spellings) if models[0].backward else spellings, end)
        # Column 0 holds a spelling's table, and column n its nth letter.
        steps = np.column_stack([tables, symbols[:, :-1]])
        # Sorting makes spellings with a common prefix adjacent. The first of them owns that node.
        order = np.lexsort(steps.T[::-1])
        steps, inside = steps[order], symbols[order] != PAD
        differs = np.diff(steps, axis=0, prepend=PAD - 1) != 0
        owns = np.logical_or.accumulate(differs, 1) & inside
        # Number the nodes by length. A spelling that shares a node inherits its owner's number.
        numbers = (owns.T.cumsum() - 1).reshape(owns.T.shape).T
        lengths, owners = owns.T.nonzero()
        path = np.empty(steps.shape, np.int64)
        path[order] = numbers

        sizes, shorter = owns.sum(0), np.maximum(lengths - 1, 0)
        previous, last = numbers[owners, shorter], np.where(lengths, steps[owners, lengths], end)
        parents = previous - (sizes.cumsum() - sizes)[shorter]
        probs = np.empty((len(last), len(models), end + 1), np.float32)
        for model_index, model in enumerate(models):
            tree = steps[owners, 0], previous, last
            compiled.run(_fill_probs, 1, model.automaton, *tree, model_index, probs)
        fields = previous, parents, last, lengths, probs, path, symbols
        tensors = (torch.from_numpy(field).to(device, non_blocking=True) for field in fields)
        return cls(sizes.tolist(), *tensors)

    def log_probs(self, probs: Tensor) -> Tensor:
        """Return each spelling's log probability [N, K] under next-symbol `probs` [P, K, A + 1]."""
        cells = (self.path * probs.shape[2] + self.symbols.clamp(min=0)).flatten()
        steps = probs.mT.flatten(0, 1).index_select(0, cells).unflatten(0, self.path.shape)
        return (steps.log() * (self.symbols != PAD)[..., None]).sum(1)


class Ngrams:
    """A word list's letter models of several orders, in both reading directions."""

    def __init__(self, models: Sequence[tuple[LetterModel, LetterModel]], full_table: int) -> None:
        self.directions, self.full_table = list(zip(*models, strict=True)), full_table

    def read(
        self, spellings: Tensor, folds: Tensor | None = None, device: torch.device = CPU
    ) -> list[Prefixes]:
        """Return a trie per direction. `folds` [N] is the fold to hold out for each spelling."""
        tables = np.full(len(spellings), self.full_table) if folds is None else folds.numpy()
        return [Prefixes.of(spellings.numpy(), tables, each, device) for each in self.directions]


@kernel
def _fill_probs(
    start: int,
    stop: int,
    model: Automaton,
    tables: ndarray,
    previous: ndarray,
    last: ndarray,
    model_index: int,
    probs: ndarray,
) -> None:
    """Fill `probs[:, model_index]`. Runs as one job, since a prefix needs its parent's state."""
    states = np.empty(len(last) * (stop - start), np.int64)
    for p in range(len(states)):
        states[p] = START if previous[p] == p else next_state(model, states[previous[p]], last[p])
        prefetch_record(model, states[p])
    for p in range(len(states)):
        for symbol in range(probs.shape[2]):
            probs[p, model_index, symbol] = prob_of(model, tables[p], states[p], symbol)
