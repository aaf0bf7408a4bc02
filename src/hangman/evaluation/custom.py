"""A user's own `function(mask, guessed)` as a policy. Whatever it does, the evaluation goes on."""

import importlib
import importlib.util
import random
import sys
from collections import Counter
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from hangman.errors import HangmanError
from hangman.game import RESIGN, Board
from hangman.storage.files import expand
from hangman.words.alphabet import HIDDEN, PAD, Alphabet, normalise

Function = Callable[[list[str], set[str]], object]


def load_function(name: str) -> Function:
    """`name` is package.module:function or file.py:function."""
    source, _, attribute = name.rpartition(":")
    try:
        function = attrgetter(attribute)(_module(source))
    except (Exception, SystemExit) as error:
        raise HangmanError(f"Cannot load the guesser {name}: {_describe(error)}") from None
    if not callable(function):
        raise HangmanError(f"The guesser {name} is not a function.")
    return function


class Custom:
    def __init__(self, function: Function, alphabet: Alphabet, seed: int) -> None:
        self.function, self.letters = function, alphabet.letters
        self.forfeits: Counter[str] = Counter()  # games given up, by cause
        self.first_error: str | None = None
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.manual_seed(seed)

    def __call__(self, board: Board) -> Tensor:
        guesses = []
        for slots, tried in zip(board.slots.tolist(), board.guessed.tolist(), strict=True):
            mask = ["_" if slot == HIDDEN else self.letters[slot] for slot in slots if slot != PAD]
            guessed = {letter for letter, was in zip(self.letters, tried, strict=True) if was}
            guesses.append(self._guess(mask, guessed))
        return torch.tensor(guesses)

    def _guess(self, mask: list[str], guessed: set[str]) -> int:
        try:
            answer = self.function(mask, guessed.copy())
        except (Exception, SystemExit) as error:
            self.first_error = self.first_error or _describe(error)
            return self._forfeit(f"raised {type(error).__name__}")
        letter = normalise(answer) if isinstance(answer, str) else ""
        if len(letter) != 1 or letter not in self.letters:
            return self._forfeit("returned no letter")
        return (
            self._forfeit("repeated a letter") if letter in guessed else self.letters.index(letter)
        )

    def _forfeit(self, cause: str) -> int:
        self.forfeits[cause] += 1
        return RESIGN


def _module(source: str) -> ModuleType:
    if not source.endswith(".py"):
        sys.path.append(str(Path.cwd()))  # an installed command does not look here by itself
        return importlib.import_module(source)
    path = expand(source).absolute()
    sys.path.append(str(path.parent))  # for the file's own imports
    spec = importlib.util.spec_from_file_location(f"guesser_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
