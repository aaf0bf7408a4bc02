"""A Hangman guesser. The names in `__all__` are public; every submodule is internal.

Shapes, throughout the package: B boards, L slots, A letters, W spellings, N words.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hangman.errors import HangmanError, HangmanWarning
    from hangman.guesser import Guesser, Hint

__version__ = "0.1.0"
__all__ = ["Guesser", "HangmanError", "HangmanWarning", "Hint"]

_HOMES = {"Guesser": "guesser", "Hint": "guesser", "HangmanError": "errors", "HangmanWarning": "errors"}


def __getattr__(name: str) -> Any:
    # Lazy, so that `hangman --help` does not wait for torch.
    if name not in _HOMES:
        raise AttributeError(f"module 'hangman' has no attribute {name!r}")
    return getattr(import_module(f"hangman.{_HOMES[name]}"), name)
