"""A Hangman guesser: a game simulator, a BiLSTM, an n-gram search and an evaluator.

`Guesser` plays with a trained model, and `Round` hosts a game for a person. To train a model,
`Simulator` generates partly revealed words, `BiLSTM` predicts their hidden letters, and `evaluate`
plays held-out words. The names in `__all__` and `hangman.env` are public; the rest is internal.

Shapes, throughout the package: B boards, L slots (letter positions), A letters in the alphabet,
W spellings in the beam, N words, D hidden size.

Example:
    >>> from hangman import Guesser
    >>> guesser = Guesser.load()  # the shipped English model
    >>> guesser.guess("hang_an", guessed="hange")
    'm'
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
_MODULE_OF = {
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
    # Import lazily, so that `hangman --help` and `Round` do not pay for importing torch.
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'hangman' has no attribute {name!r}")
    return getattr(import_module(f"hangman.{_MODULE_OF[name]}"), name)
