"""hint, solve and rate."""

import os
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from hangman.apps.arguments import Clue, GuesserOptions, Json, Lives, plays
from hangman.apps.pick import show_ratings
from hangman.runtime import limits
from hangman.runtime.console import say, show_json, show_table, spaced, tell
from hangman.runtime.limits import USUAL_LIVES

if TYPE_CHECKING:
    from hangman.api.guesser import Game, Guesser
    from hangman.api.hint import Stage

LETTERS_SHOWN = 6
WORDS_SHOWN = 10
STAGES = {
    "search": "the search",
    "network": "the board network",
    "speller": "the speller",
    "listed": "the listed words",
}
INVENTED = "*"
LEAST_CHANCE = 0.005  # a word that would print as 0% is left out


@plays
def hint(
    board: Annotated[list[str], Argument(help="Such as _pp_e, or '_ce cre__' for a phrase.")],
    guessed: Annotated[
        list[str] | None, Option("--guessed", "-g", help="Letters tried so far, and wrong words.")
    ] = None,
    lives: Annotated[
        int | None,
        Option(min=1, max=limits.LIVES, help="Lives left; six less the misses if not given."),
    ] = None,
    clue: Clue = None,
    explain: Annotated[
        bool, Option("--explain", help="Show what each stage of the method believes.")
    ] = False,
    json: Json = False,
    *,
    options: GuesserOptions,
) -> None:
    """The best letters for a board, and the likeliest words."""
    from hangman.api.board_text import read_guessed
    from hangman.words.alphabet import Alphabet

    guesser, tried = options.guesser(), ",".join(guessed or ())
    advice = guesser.hint(" ".join(board), tried, lives, WORDS_SHOWN, clue=clue, explain=explain)
    if json:
        return show_json(advice.to_json())
    marked = [
        (word if listed else word + INVENTED, chance)
        for (word, chance), listed in zip(advice.words, advice.listed, strict=True)
    ]
    likely = [pair for pair in marked if pair[1] >= LEAST_CHANCE] or marked
    say(f"Board    {spaced(advice.board)}")
    if calls := read_guessed(tried, advice.board, Alphabet(guesser.alphabet))[1]:
        say(f"Not      {'  '.join(sorted(calls))}")
    if advice.lives == 0:
        say(
            "Lost     the misses have used up six lives. If your game has more, give --lives.",
            "red",
        )
    say(f"Guess    {advice.guess}", "bold green")
    if advice.wins:
        say(f"Wins     {_chances(advice.wins)}")
    say(f"Letters  {_chances(advice.letters[:LETTERS_SHOWN])}")
    if likely:
        say(f"Words    {_chances(likely)}")
    else:
        say(f"Words    {'none to show' if guesser.word_count else 'need a list: give --words'}")
    if not all(advice.listed[: len(likely)]):
        say(f"         {INVENTED} invented: a likely spelling that is not in the word list", "dim")
    if explain:
        _show_stages(advice.stages)
    return None


def _show_stages(stages: list["Stage"]) -> None:
    rows = [
        (STAGES[each.stage], _chances(each.words[:3]), _chances(each.letters[:4]))
        if each.acted
        else (STAGES[each.stage], "did not act", "")
        for each in stages
    ]
    say()
    show_table(["After", "Likeliest spellings", "Likeliest letters"], rows, left=3)


@plays
def solve(
    secret: Annotated[list[str], Argument(help="A word or a phrase.")],
    lives: Lives = USUAL_LIVES,
    clue: Clue = None,
    explain: Annotated[
        bool,
        Option("--explain", help="Show each turn's likeliest spellings, and the secret's rank."),
    ] = False,
    json: Json = False,
    *,
    options: GuesserOptions,
) -> None:
    """Watch it play against your word."""
    from hangman.api.board_text import blank, replay
    from hangman.words.alphabet import Alphabet

    # An offensive spelling has its place in a rank too, so `_turns` does the hiding.
    guesser = replace(options, clean=False).guesser()
    game = guesser.solve(" ".join(secret), lives, clue=clue)
    result: dict[str, Any] = asdict(game) | {"guesses": list(game.guesses)}
    if explain:
        result["turns"] = list(_turns(guesser, game, lives, clue, options.clean))
    if json:
        return show_json(result)
    if explain:
        _show_turns(result["turns"])
    else:
        say(f"{'':8}{spaced(blank(game.word))}")
        for move in replay(game.word, game.guesses, Alphabet(guesser.alphabet)):
            outcome, style = ("hit", "green") if move.hit else ("miss", "red")
            say(f"{move.letter} {outcome:6}{spaced(move.board)}", style)
    misses = "1 miss" if game.misses == 1 else f"{game.misses} misses"
    return say(f"{'Won' if game.won else 'Lost'} with {misses}: {game.word}", "bold")


def _turns(
    guesser: "Guesser", game: "Game", lives: int, clue: str | None, clean: bool
) -> Iterator[dict[str, Any]]:
    """What the guesser believed before each guess of a finished game."""
    from hangman.api.board_text import CanonicalBoard, blank, replay
    from hangman.words.alphabet import Alphabet
    from hangman.words.languages.classroom import is_offensive

    alphabet = Alphabet(guesser.alphabet)
    board, secret = blank(game.word), alphabet.fold(game.word)
    for turn, move in enumerate(replay(game.word, game.guesses, alphabet)):
        position = CanonicalBoard(board), list(game.guesses[:turn]), lives
        # A hint's own words leave the inventions out, and the secret may be one.
        *_, last = guesser.hint(*position, limits.HINT_WORDS, clue=clue, explain=True).stages
        texts = [alphabet.fold(text) for text, _ in last.words]
        fit = (
            pair for pair in last.words if not (clean and is_offensive(pair[0], guesser.language))
        )
        shown = dict(islice(fit, WORDS_SHOWN))
        yield {
            "board": board,
            "lives": lives,
            "guess": move.letter,
            "hit": move.hit,
            "rank": texts.index(secret) + 1 if secret in texts else None,
            "words": list(shown),
            "word_chances": list(shown.values()),
        }
        board, lives = move.board, lives - (not move.hit)


def _show_turns(turns: list[dict[str, Any]]) -> None:
    rows = [
        (
            spaced(turn["board"]),
            f"{turn['guess']} {'hit' if turn['hit'] else 'miss'}",
            _chances(list(zip(turn["words"], turn["word_chances"], strict=True))[:3]),
            str(turn["rank"] or "not found"),
            str(turn["lives"]),
        )
        for turn in turns
    ]
    show_table(["Board", "Guess", "Likeliest spellings", "Secret's rank", "Lives"], rows, left=3)


@plays
def rate(
    secrets: Annotated[
        list[str], Argument(metavar="FILE|WORD...", help="Words, or lists of them.")
    ],
    lives: Lives = USUAL_LIVES,
    json: Json = False,
    *,
    options: GuesserOptions,
) -> None:
    """How hard each word is: the misses that it takes to finish it, and a grade."""
    from hangman.api.pick import rate_words

    texts = [text for given in secrets for text in _secrets_in(given, options)]
    guesser = options.guesser()
    ratings, refusals = rate_words(guesser, texts, lives)
    for refusal in refusals:
        tell(f"Not rated: {refusal}", "yellow")
    show_ratings(ratings, json)


def _secrets_in(given: str, options: GuesserOptions) -> list[str]:
    from hangman.runtime.files import expand
    from hangman.words.files.reader import load_words

    # A slip in a file's name must not be rated as a phrase.
    is_file = os.path.isfile(expand(given)) or re.search(r"[/\\]|\w\.[a-z]{2,4}$", given)  # noqa: PTH113
    if not is_file:
        return [given]
    listed = load_words(given, options.encoding, options.column, options.weights)
    return sorted([*listed.words, *listed.phrases])


def _chances(ranking: list[tuple[str, float]]) -> str:
    return "  ".join(f"{text} {chance:.0%}" for text, chance in ranking)
