"""hint, solve, rate, words and serve."""

import os
import re
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from hangman import limits
from hangman.cli.options import Column, Encoding, Json, Lives, Model, Unseen, Words, guesser_for
from hangman.cli.output import say, show_json, show_table, spaced, tell
from hangman.errors import HangmanError
from hangman.limits import USUAL_LIVES

if TYPE_CHECKING:
    from hangman.guesser import Game

LETTERS_SHOWN = 6
WORDS_SHOWN = 10
LEAST_CHANCE = 0.005  # a word that would print as 0% is left out


def hint(
    board: Annotated[list[str], Argument(help="Such as _pp_e, or '_ce/cr___' for a phrase.")],
    guessed: Annotated[
        list[str] | None, Option("--guessed", "-g", help="Letters tried so far.")
    ] = None,
    lives: Annotated[
        int | None,
        Option(min=1, max=limits.LIVES, help="Lives left; six less the misses if not given."),
    ] = None,
    model: Model = None,
    words: Words = None,
    unseen: Unseen = False,
    encoding: Encoding = None,
    column: Column = None,
    json: Json = False,
) -> None:
    """The best letters for a board, and the likeliest words."""
    guesser = guesser_for(model, words, unseen, encoding, column)
    advice = guesser.hint(" ".join(board), guessed, lives, WORDS_SHOWN)
    if json:
        return show_json(advice.to_json())
    likely = [pair for pair in advice.words if pair[1] >= LEAST_CHANCE] or advice.words
    say(f"Board    {spaced(advice.board)}")
    say(f"Guess    {advice.guess}", "bold green")
    say(f"Letters  {_chances(advice.letters[:LETTERS_SHOWN])}")
    return say(f"Words    {_chances(likely) or 'none fits'}")


def solve(
    secret: Annotated[list[str], Argument(help="A word or a phrase.")],
    lives: Lives = USUAL_LIVES,
    model: Model = None,
    words: Words = None,
    unseen: Unseen = False,
    encoding: Encoding = None,
    column: Column = None,
    json: Json = False,
) -> None:
    """Watch it play against your word."""
    from hangman.notation import blank, replay

    game = guesser_for(model, words, unseen, encoding, column).solve(" ".join(secret), lives)
    if json:
        return show_json(_as_json(game))
    say(f"{'':8}{spaced(blank(game.word))}")
    for move in replay(game.word, game.guesses):
        outcome, style = ("hit", "green") if move.hit else ("miss", "red")
        say(f"{move.letter} {outcome:6}{spaced(move.board)}", style)
    misses = "1 miss" if game.misses == 1 else f"{game.misses} misses"
    return say(f"{'Won' if game.won else 'Lost'} with {misses}: {game.word}", "bold")


def rate(
    secrets: Annotated[
        list[str], Argument(metavar="FILE|WORD...", help="Words, or lists of them.")
    ],
    lives: Lives = USUAL_LIVES,
    model: Model = None,
    words: Words = None,
    unseen: Unseen = False,
    encoding: Encoding = None,
    column: Column = None,
    json: Json = False,
) -> None:
    """How hard each word is: the misses that it takes to finish it, and a grade."""
    from hangman.modes.difficulty import rate_words

    texts = [text for given in secrets for text in _secrets_in(given, encoding, column)]
    guesser = guesser_for(model, words, unseen, encoding, column)
    ratings, refusals = rate_words(guesser, texts, lives)
    for refusal in refusals:
        tell(f"Not rated: {refusal}", "yellow")
    if json:
        return show_json([_as_json(game) | {"difficulty": grade} for game, grade in ratings])
    rows = ([game.word, grade, str(game.misses)] for game, grade in ratings)
    return show_table(["Word", "Difficulty", "Misses"], rows, left=2)


def words(
    file: Annotated[str, Argument(help="A word list.")],
    encoding: Encoding = None,
    column: Column = None,
    json: Json = False,
) -> None:
    """What is read from a word list, and what is skipped."""
    from hangman.words.reader import read_words

    reading = read_words(file, encoding, column)
    found = reading.words
    alphabet = "".join(sorted(set("".join(found.words))))
    rare = "".join(found.alphabet.lacks(alphabet))
    if json:
        return show_json(
            {
                "words": found.words,
                "skipped": reading.skipped,
                "skipped_examples": reading.examples,
                "alphabet": alphabet,
                "rare_letters": rare,
                "sha256": found.digest,
            }
        )
    more = ", ..." if len(found) > WORDS_SHOWN else ""
    say(f"Words     {len(found):,}: {', '.join(found.words[:WORDS_SHOWN])}{more}")
    say(f"Alphabet  {alphabet}" + (f" (too rare to be guessed: {rare})" if rare else ""))
    say(f"Weights   {'all equal' if found.weights.min() == found.weights.max() else 'by count'}")
    return say(
        f"Skipped   {reading.describe_skipped().removeprefix('skipped ') if reading.skipped else 0}"
    )


def serve(
    port: Annotated[int, Option(min=0, max=65_535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, Option(help="0.0.0.0 opens it to your network.")] = "127.0.0.1",
    lives: Lives = USUAL_LIVES,
    model: Model = None,
    words: Words = None,
    unseen: Unseen = False,
    encoding: Encoding = None,
    column: Column = None,
) -> None:
    """A page to play on, and its JSON API."""
    try:
        from hangman.web.server import listen, run
    except ModuleNotFoundError as error:
        raise HangmanError(
            f"serve needs {error.name}, from the [web] extra: pip install fastapi uvicorn"
        ) from None
    with listen(host, port) as socket:
        run(guesser_for(model, words, unseen, encoding, column), lives, socket)


def _secrets_in(given: str, encoding: str | None, column: str | None) -> list[str]:
    from hangman.storage.files import expand
    from hangman.words.reader import load_words

    # A slip in a file's name must not be rated as a phrase.
    is_file = os.path.isfile(expand(given)) or re.search(r"[/\\]|\w\.[a-z]{2,4}$", given)  # noqa: PTH113
    return load_words(given, encoding, column).words if is_file else [given]


def _as_json(game: "Game") -> dict[str, Any]:
    return asdict(game) | {"guesses": list(game.guesses)}


def _chances(ranking: list[tuple[str, float]]) -> str:
    return "  ".join(f"{text} {chance:.0%}" for text, chance in ranking)
