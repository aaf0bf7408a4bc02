"""A word list's letter models, one for each reading direction."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from hangman.devices import compiled
from hangman.devices.compiled import kernel
from hangman.spelling.automaton import Automaton, chance_of, next_state
from hangman.spelling.kneser_ney import estimate, reverse
from hangman.storage.cache import Arrays, cached
from hangman.words.alphabet import Alphabet
from hangman.words.wordlist import WordList

SIDE_BY_SIDE = 1_000_000  # words; a longer list builds one direction at a time, to save memory


class LetterModel:
    """A Kneser-Ney automaton, and the direction in which it reads words."""

    def __init__(self, automaton: Automaton, backward: bool) -> None:
        self.automaton, self.backward = automaton, backward
        self._dense: dict[torch.device, tuple[Tensor, Tensor, Tensor]] = {}

    def dense(self, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
        """The automaton with a row for every state, which saves a GPU most of its launches.

        The log chances [tables, states, A + 1] and the transitions [states, A + 1], in which
        symbol A stays in place for certain, and then the log chances of the end [tables, states].
        """
        if device not in self._dense:
            chances, transitions = all_rows(self.automaton)
            logs, moves = torch.from_numpy(chances).log_(), torch.from_numpy(transitions).long()
            ends, logs[..., -1] = logs[..., -1].clone(), 0
            moves[:, -1] = torch.from_numpy(np.arange(len(moves)))
            self._dense[device] = logs.to(device), moves.to(device), ends.to(device)
        return self._dense[device]


def all_rows(model: Automaton) -> tuple[np.ndarray, np.ndarray]:
    """The chances [tables, states, A + 1] and transitions [states, A + 1] of every state."""
    tables, _, symbols = model.chances.shape
    chances = np.empty((tables, len(model.records), symbols), np.float32)
    transitions = np.empty(chances.shape[1:], np.int32)
    compiled.run(_fill_rows, len(transitions), model, chances, transitions)
    return chances, transitions


@kernel
def _fill_rows(
    start: int, stop: int, model: Automaton, chances: np.ndarray, transitions: np.ndarray
) -> None:
    for state in range(start, stop):
        for symbol in range(transitions.shape[1]):
            transitions[state, symbol] = next_state(model, state, symbol)
            for table in range(len(chances)):
                chances[table, state, symbol] = chance_of(model, table, state, symbol)


def letter_models(
    words: WordList, alphabet: Alphabet, order: int, folds: int = 0
) -> tuple[LetterModel, LetterModel]:
    """Left to right, and right to left. Each has a table for every fold, then a full one."""

    def build() -> Arrays:
        spelt = words.spelt_with(alphabet)
        codes = alphabet.encode(spelt.words)
        word_folds = spelt.folds(folds) if folds else np.zeros(len(codes))

        def model(rows: np.ndarray) -> Automaton:
            return estimate(rows, len(alphabet), order, word_folds, folds + 1)

        threads = torch.get_num_threads() if len(codes) < SIDE_BY_SIDE else 1
        with ThreadPoolExecutor(threads) as pool:
            forward, backward = pool.map(model, (codes, reverse(codes)))
        return *forward, *backward

    # The folds' tables take longer to write than to build again.
    what, inputs = f"the {order}-gram tables", [words.digest, alphabet, Automaton._fields]
    arrays = build() if folds else cached(what, inputs, build)
    half = len(arrays) // 2
    forward, backward = Automaton(*arrays[:half]), Automaton(*arrays[half:])
    return LetterModel(forward, False), LetterModel(backward, True)
