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
def _uncollected() -> Iterator[None]:
    """Searching torch's and numba's objects for garbage would take a third of a hint's time.

    So the collector passes over what is loaded here, and runs as usual on all that comes after.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@dataclass(frozen=True)
class GuesserOptions:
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

    @_uncollected()
    def guesser(self) -> "Guesser":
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
            words: Any = self.words  # serve gives a list that it has read already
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
    """Give a command the fields of `GuesserOptions` as options. It receives them as `options`."""
    own, shared = (dict(inspect.signature(part).parameters) for part in (command, GuesserOptions))
    del own["options"]

    @wraps(command)
    def gathered(**arguments: Any) -> None:
        options = GuesserOptions(**{name: arguments.pop(name) for name in shared})
        with compiling_ahead(options.model is None and options.words is None):
            command(**arguments, options=options)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (own | shared).values()]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
