"""The options that several commands share, and the guesser that they describe."""

import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hangman.runtime.cores import compiling_ahead
from hangman.runtime.errors import HangmanError

if TYPE_CHECKING:
    from hangman.play.guesser import Guesser

Encoding = Annotated[str | None, Option(help="Of the word list, if it is not UTF-8.")]
Column = Annotated[
    str | None, Option(help="Of the words: a heading or number, a JSON topic, all, or lines.")
]
Weights = Annotated[str | None, Option(help="The column of counts: a heading or number, or none.")]


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Pause garbage collection in the block, then exempt all existing objects with `gc.freeze`.

    Scanning torch's and numba's objects would take a third of the time of `hangman hint`. Objects
    created after the block are collected as usual.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@dataclass(frozen=True)
class GuesserOptions:
    """The command-line options that choose and configure a guesser."""

    language: Annotated[str | None, Option(help="Such as de; it needs no list.")] = None
    fold_accents: Annotated[
        bool, Option("--fold-accents", help="With --language: a guess of e shows é too.")
    ] = False
    model: Annotated[
        str | None, Option(help="english (default), challenge, plain, a file or a run.")
    ] = None
    words: Annotated[
        str | None, Option(help="Your word list. Without --model, the n-gram search plays it.")
    ] = None
    extra: Annotated[str | None, Option(help="A file of words and phrases to know as well.")] = None
    unseen: Annotated[bool | None, Option(help="The secret is not in the word list.")] = None
    clean: Annotated[bool, Option(help="Leave offensive words out of what is shown.")] = True
    encoding: Encoding = None
    column: Column = None
    weights: Weights = None
    trust_code: Annotated[
        bool, Option("--trust-code", help="Import the outside classes that the model file names.")
    ] = False

    @_gc_paused()
    def guesser(self) -> "Guesser":
        """Build the guesser. Raise `HangmanError` if the options conflict."""
        from hangman.play.guesser import Guesser
        from hangman.play.languages.catalogue import ENGLISH, language_of
        from hangman.play.spec import is_challenge_list
        from hangman.words.loading import load_words

        names = "extra", "clean", "encoding", "column", "weights"
        shared = {name: getattr(self, name) for name in names}
        if self.fold_accents:
            if self.model is not None or self.words is not None or self.unseen:
                raise HangmanError(
                    "--fold-accents goes with --language, not with --model, --words or --unseen."
                )
            return Guesser.from_language(self.language or "en", fold_accents=True, **shared)
        if self.model is None and self.words is not None:
            words: Any = self.words  # a path, or the entries that `serve` has already read
            if isinstance(words, str):
                words = load_words(words, self.encoding, self.column, self.weights)
                if is_challenge_list(words):
                    return Guesser.load(words=words, unseen=self.unseen, **shared)
            return Guesser.from_words(words, unseen=self.unseen, language=self.language, **shared)
        if self.language is None or language_of(self.language) == ENGLISH:
            model = self.model or "english"
            return Guesser.load(
                model, self.words, unseen=self.unseen, trust_code=self.trust_code, **shared
            )
        if self.model is not None:
            raise HangmanError("A model has its own language. Give --language or --model.")
        if self.unseen:
            raise HangmanError("--language plays a dictionary. With --unseen, give --words too.")
        return Guesser.from_language(self.language, **shared)


def plays(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate a command so that each field of `GuesserOptions` becomes a command-line option.

    The command receives them together, in its `options` argument.
    """
    own, shared = (dict(inspect.signature(part).parameters) for part in (command, GuesserOptions))
    del own["options"]

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        options = GuesserOptions(**{name: arguments.pop(name) for name in shared})
        with compiling_ahead(options.model is None and options.words is None):
            command(**arguments, options=options)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (own | shared).values()]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
