"""A Hangman guesser. The names in `__all__` are public; every submodule is internal.

Shapes, throughout the package: B boards, L slots, A letters, W spellings, N words.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hangman.runtime.errors import HangmanError, HangmanWarning
from hangman.runtime.shipped import VERSION

if TYPE_CHECKING:
    from hangman.evaluation.evaluator import evaluate
    from hangman.models.bilstm import BiLSTM
    from hangman.play.guesser import Game, Guesser, Hint
    from hangman.play.round import Round
    from hangman.simulator.stream import Simulator

__version__ = VERSION
_HOMES = {
    "BiLSTM": "models.bilstm",
    "Game": "play.guesser",
    "Guesser": "play.guesser",
    "Hint": "play.guesser",
    "Round": "play.round",
    "Simulator": "simulator.stream",
    "evaluate": "evaluation.evaluator",
}
__all__ = [
    "BiLSTM",
    "Game",
    "Guesser",
    "HangmanError",
    "HangmanWarning",
    "Hint",
    "Round",
    "Simulator",
    "evaluate",
]


def __getattr__(name: str) -> Any:
    # Lazy, so that `hangman --help` and `Round` do not wait for torch.
    if name not in _HOMES:
        raise AttributeError(f"module 'hangman' has no attribute {name!r}")
    return getattr(import_module(f"hangman.{_HOMES[name]}"), name)
