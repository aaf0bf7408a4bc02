"""serve: the page."""

import sys
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hangman.cli.options import GuesserOptions, Lives, plays
from hangman.errors import HangmanError
from hangman.limits import USUAL_LIVES

if TYPE_CHECKING:
    from hangman.play.guesser import Guesser
    from hangman.web.host import HostedList, Prepare

Clues = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The heading or number of the column of --words with the clues."),
]


@plays
def serve(
    port: Annotated[int, Option(min=0, max=65_535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, Option(help="0.0.0.0 opens it to your network.")] = "127.0.0.1",
    lives: Lives = USUAL_LIVES,
    clues: Clues = None,
    *,
    options: GuesserOptions,
) -> None:
    """A page to play on, and its JSON API. With --words, visitors guess that list's secrets."""
    try:
        from hangman.web.server import listen, run
    except ModuleNotFoundError as error:
        raise HangmanError(
            f"serve needs {error.name}, from the [web] extra: pip install fastapi uvicorn"
        ) from None
    if clues is not None and options.words is None:
        raise HangmanError("--clues names a column of your list. Give --words too.")
    with listen(host, port) as socket:
        guesser = (options if clues is None else _without_column(clues, options)).guesser()
        hosted = _hosted_list(guesser, clues, options)
        # Each language is an outside dictionary, which a user's own list or model rules out.
        has_menu = not hosted and not options.unseen and options.model in (None, "english")
        run(guesser, lives, socket, _prepare(options) if has_menu else None, hosted)


def _prepare(options: GuesserOptions) -> "Prepare":
    from hangman.play.guesser import Guesser

    return partial(Guesser.from_language, clean=options.clean, fold_accents=options.fold_accents)


def _without_column(clues: str, options: GuesserOptions) -> GuesserOptions:
    """The options with the list already read, so that its clues are not taken for its words."""
    from hangman.wordfiles.reader import load_words

    listed = load_words(options.words, options.encoding, options.column, options.weights, clues)
    entries = dict(zip(listed.words, listed.weights.tolist(), strict=True)) | listed.phrases
    return replace(options, words=entries, column=None, weights=None)  # type: ignore[arg-type]


def _hosted_list(
    guesser: "Guesser", column: str | None, options: GuesserOptions
) -> "HostedList | None":
    from hangman.languages.catalogue import language_of
    from hangman.languages.identify import likeliest_language
    from hangman.web.host import HostedList
    from hangman.wordfiles.reader import read_words

    if options.words is None:
        return None
    clues = read_words(options.words, options.encoding, options.column, "none", column).clues
    language = language_of(guesser.language) if guesser.language else None
    if not language and (language := likeliest_language(guesser.words)):
        print(f"The list is played as {language.name}. --language names another.", file=sys.stderr)
    return HostedList(clues, language, _prepare(options))
