"""A Hangman guesser. The names in `__all__` are public; every submodule is internal.

Shapes, throughout the package: B boards, L slots, A letters, W spellings, N words.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hangman.errors import HangmanError, HangmanWarning

if TYPE_CHECKING:
    from hangman.play.guesser import Game, Guesser, Hint
    from hangman.play.round import Round

__version__ = "0.1.0"
__all__ = ["Game", "Guesser", "HangmanError", "HangmanWarning", "Hint", "Round"]


def __getattr__(name: str) -> Any:
    # Lazy, so that `hangman --help` does not wait for torch.
    if name not in __all__:
        raise AttributeError(f"module 'hangman' has no attribute {name!r}")
    module = "round" if name == "Round" else "guesser"
    return getattr(import_module(f"hangman.play.{module}"), name)
