"""serve: the page."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hangman.apps.arguments import GuesserOptions, Lives, plays
from hangman.runtime.console import tell
from hangman.runtime.errors import HangmanError
from hangman.runtime.limits import USUAL_LIVES

if TYPE_CHECKING:
    from hangman.api.guesser import Guesser
    from hangman.apps.web.host import Host
    from hangman.words.languages.catalogue import Language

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
        from hangman.apps.web.server import create_app, listen, run
    except ModuleNotFoundError as error:
        raise HangmanError(
            f"serve needs {error.name}, from the [web] extra: pip install fastapi uvicorn"
        ) from None
    if clues is not None and options.words is None:
        raise HangmanError("--clues names a column of your list. Give --words too.")
    from hangman.api.guesser import Guesser
    from hangman.apps.web.host import Host

    prepare = partial(Guesser.from_language, clean=options.clean, fold_accents=options.fold_accents)
    # Each language is an outside dictionary, which a user's own list or model rules out.
    has_menu = options.words is None and not options.unseen and options.model in (None, "english")
    with listen(host, port) as socket:
        if options.words is None:
            own = Host.of(_ready(options), lives)
        else:
            own = _host_of_list(options.words, clues, lives, options)
        run(create_app(own, prepare if has_menu else None), socket)


def _host_of_list(path: str, clues: str | None, lives: int, options: GuesserOptions) -> "Host":
    from hangman.api.guesser import Guesser
    from hangman.apps.race import MOST_SECRETS, Deck, best_secrets
    from hangman.apps.web.host import Host
    from hangman.words.files.reader import load_list

    reading = load_list(path, options.encoding, options.column, options.weights, clues)
    tell(reading.summary())
    listed = reading.words
    entries = dict(zip(listed.words, listed.weights.tolist(), strict=True)) | listed.phrases
    language = _language_of(list(entries), options)
    extra: Any = entries if options.extra == path else options.extra  # with the same columns
    options = replace(options, words=None, extra=extra, column=None, weights=None)
    if language and options.model is None:  # a model has its own language
        options = replace(options, language=language.code)

    if is_lesson := len(entries) <= MOST_SECRETS:
        # Its teacher chose it, so it is dealt whole. A guesser that knew it would give it away.
        secrets = list(entries)
        options = replace(options, unseen=options.unseen and options.model is not None)
        if not language and options.model is None:
            options = replace(options, words=options.extra, extra=None)
        guesser = rival = _ready(options) if language or options.model or options.words else None
    else:
        guesser = _ready(replace(options, words=entries))  # type: ignore[arg-type]
        rival = Guesser.from_language(language.code) if language else guesser
        secrets = [secret.text for secret in best_secrets(guesser)]
    deck = Deck.of_list({text: reading.clues.get(text) for text in secrets}, language, lives)
    return Host(deck, guesser, rival, hosts_list=True, lesson=is_lesson)


def _language_of(entries: list[str], options: GuesserOptions) -> "Language | None":
    from hangman.words.languages.catalogue import language_of, likeliest_language

    if options.language:
        language = language_of(options.language)
    elif likeliest := likeliest_language(entries):
        language = likeliest
        tell(f"The list is played as {language.name}. --language names another.")
    else:
        return None
    return language.without_accents() if options.fold_accents else language


def _ready(options: GuesserOptions) -> "Guesser":
    guesser = options.guesser()
    guesser.hint("____")  # loads the kernels before the first visitor comes
    return guesser
