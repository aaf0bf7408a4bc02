"""The commands that play or read word lists: their arguments and their output.

Modules that need torch are imported inside the commands, so that --help is fast.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Exit, Option

from hangman.apps.arguments import Column, Encoding, GuesserOptions, Weights, plays
from hangman.runtime import limits
from hangman.runtime.console import print_err, print_out, show_json, show_table, spaced
from hangman.runtime.errors import HangmanError
from hangman.runtime.files import expand
from hangman.runtime.limits import USUAL_LIVES
from hangman.words.alphabet import Alphabet

if TYPE_CHECKING:
    from hangman.play.guesser import Game, Guesser
    from hangman.play.round import Dialogue

T = TypeVar("T")
Lives = Annotated[int, Option(min=1, max=limits.LIVES, help="The misses that lose a game.")]
Clue = Annotated[str | None, Option(metavar="TEXT", help="A category, or any text about it.")]
Clues = Annotated[str | None, Option(metavar="COLUMN", help="Of the clues: a heading or number.")]
Json = Annotated[bool, Option("--json", help="Print JSON alone.")]
Explain = Annotated[bool, Option("--explain", help="Show what it believed along the way.")]

LETTERS_SHOWN = 6
WORDS_SHOWN = 10
STAGES = {
    "search": "the search",
    "network": "the board network",
    "speller": "the speller",
    "listed": "the listed words",
}
INVENTED = "*"
MIN_SHOWN_PROB = 0.005  # a word that would print as 0% is left out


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
    explain: Explain = False,
    json: Json = False,
    *,
    options: GuesserOptions,
) -> None:
    """The best letters for a board, and the likeliest words."""
    from hangman.play.board_text import read_guessed

    guesser, tried = options.guesser(), ",".join(guessed or ())
    advice = guesser.hint(" ".join(board), tried, lives, WORDS_SHOWN, clue=clue, explain=explain)
    if json:
        return show_json(advice.to_json())
    marked = [
        (word if listed else word + INVENTED, prob)
        for (word, prob), listed in zip(advice.words, advice.listed, strict=True)
    ]
    likely = [pair for pair in marked if pair[1] >= MIN_SHOWN_PROB] or marked
    print_out(f"Board    {spaced(advice.board)}")
    if calls := read_guessed(tried, advice.board, Alphabet(guesser.alphabet))[1]:
        print_out(f"Not      {'  '.join(sorted(calls))}")
    if advice.lives == 0:
        print_out(
            "Lost     the misses have used up six lives. If you have more, give --lives.", "red"
        )
    print_out(f"Guess    {advice.guess}", "bold green")
    if advice.wins:
        print_out(f"Wins     {_percentages(advice.wins)}")
    print_out(f"Letters  {_percentages(advice.letters[:LETTERS_SHOWN])}")
    if likely:
        print_out(f"Words    {_percentages(likely)}")
    else:
        print_out(
            f"Words    {'none to show' if guesser.word_count else 'need a list: give --words'}"
        )
    if not all(advice.listed[: len(likely)]):
        print_out(
            f"         {INVENTED} invented: a likely spelling that is not in the word list", "dim"
        )
    if explain:
        rows = (
            (STAGES[each.stage], _percentages(each.words[:3]), _percentages(each.letters[:4]))
            if each.acted
            else (STAGES[each.stage], "did not act", "")
            for each in advice.stages
        )
        print_out()
        show_table(["After", "Likeliest spellings", "Likeliest letters"], rows, left=3)
    return None


@plays
def solve(
    secret: Annotated[list[str], Argument(help="A word or a phrase.")],
    lives: Lives = USUAL_LIVES,
    clue: Clue = None,
    explain: Explain = False,
    json: Json = False,
    *,
    options: GuesserOptions,
) -> None:
    """Watch it play against your word."""
    from hangman.words.textgame import blank, replay

    # Load the guesser unfiltered, so that offensive spellings still count in the secret's rank.
    # `_turns` hides them from the output.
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
        print_out(f"{'':8}{spaced(blank(game.word))}")
        for move in replay(game.word, game.guesses, Alphabet(guesser.alphabet)):
            outcome, style = ("hit", "green") if move.hit else ("miss", "red")
            print_out(f"{move.letter} {outcome:6}{spaced(move.board)}", style)
    misses = "1 miss" if game.misses == 1 else f"{game.misses} misses"
    return print_out(f"{'Won' if game.won else 'Lost'} with {misses}: {game.word}", "bold")


def _turns(
    guesser: "Guesser", game: "Game", lives: int, clue: str | None, clean: bool
) -> Iterator[dict[str, Any]]:
    """Replay a finished game, and yield each turn's likeliest spellings and the secret's rank."""
    from hangman.play.board_text import CanonicalBoard
    from hangman.play.languages.classroom import is_offensive
    from hangman.words.textgame import blank, replay

    alphabet, language = Alphabet(guesser.alphabet), guesser.language
    board, secret = blank(game.word), alphabet.fold(game.word)
    for turn, move in enumerate(replay(game.word, game.guesses, alphabet)):
        position = CanonicalBoard(board), list(game.guesses[:turn]), lives
        # Read the last stage's spellings: `Hint.words` omits unlisted ones, and the secret may be
        # unlisted.
        *_, last = guesser.hint(*position, limits.HINT_WORDS, clue=clue, explain=True).stages
        texts = [alphabet.fold(text) for text, _ in last.words]
        fit = (pair for pair in last.words if not (clean and is_offensive(pair[0], language)))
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
            _percentages(list(zip(turn["words"], turn["word_chances"], strict=True))[:3]),
            str(turn["rank"] or "not found"),
            str(turn["lives"]),
        )
        for turn in turns
    ]
    show_table(["Board", "Guess", "Likeliest spellings", "Secret's rank", "Lives"], rows, left=3)


@plays
def rate(
    secrets: Annotated[list[str], Argument(metavar="FILE|WORD...", help="Words, or lists.")],
    lives: Lives = USUAL_LIVES,
    json: Json = False,
    *,
    options: GuesserOptions,
) -> None:
    """How hard each word is: the misses that it takes to finish it, and a grade."""
    from hangman.play.pick import rate_words

    texts = [text for given in secrets for text in _secrets_in(given, options)]
    guesser = options.guesser()
    ratings, refusals = rate_words(guesser, texts, lives)
    for refusal in refusals:
        print_err(f"Not rated: {refusal}", "yellow")
    _show_ratings([_rating(game, grade) for game, grade in ratings], json)


def _secrets_in(given: str, options: GuesserOptions) -> list[str]:
    """Return the entries of the file that `given` names, or else `given` as a single secret."""
    from hangman.words.loading import load_words

    # Treat anything that looks like a path as a file, so that a mistyped name raises an error
    # instead of being rated as a phrase.
    is_file = os.path.isfile(expand(given)) or re.search(r"[/\\]|\w\.[a-z]{2,4}$", given)  # noqa: PTH113
    if not is_file:
        return [given]
    listed = load_words(given, options.encoding, options.column, options.weights)
    return sorted([*listed.words, *listed.phrases])


@plays
def pick(
    topic: Annotated[str | None, Option(help="Such as animals; or in the language played.")] = None,
    grade: Annotated[str | None, Option(help="easy, medium, hard or fiendish.")] = None,
    length: Annotated[int | None, Option(min=1, max=limits.BOARD_SLOTS, help="In letters.")] = None,
    count: Annotated[int, Option(min=1, max=limits.PICKED_SECRETS, help="How many.")] = 10,
    seed: Annotated[int | None, Option(help="The same seed picks the same secrets.")] = None,
    lives: Lives = USUAL_LIVES,
    json: Json = False,
    *,
    options: GuesserOptions,
) -> None:
    """Secrets fit for a class, each with its topic and its grade."""
    from hangman.play.pick import UNCHECKED_NOTE

    guesser = options.guesser()
    picks = guesser.pick(count, topic=topic, grade=grade, length=length, seed=seed, lives=lives)
    if not all(pick.checked for pick in picks):
        print_err(f"Note: {UNCHECKED_NOTE}")
    ratings = [_rating(p.game, p.grade) | {"clue": p.clue, "checked": p.checked} for p in picks]
    _show_ratings(ratings, json)


def _rating(game: "Game", grade: str) -> dict[str, Any]:
    return asdict(game) | {"guesses": list(game.guesses), "difficulty": grade}


def _show_ratings(ratings: list[dict[str, Any]], json: bool) -> None:
    if json:
        return show_json(ratings)
    headings = {"word": "Word", "clue": "Topic", "difficulty": "Difficulty", "misses": "Misses"}
    if not any(rating.get("clue") for rating in ratings):
        del headings["clue"]
    rows = (["" if each[key] is None else str(each[key]) for key in headings] for each in ratings)
    return show_table(list(headings.values()), rows, left=len(headings) - 1)


class Undo(Exception):
    """Raised when the player types undo, to take back their last answer."""


@plays
def play(
    length: Annotated[list[str] | None, Argument(help="Such as 5, or 4 5 for a phrase.")] = None,
    lives: Lives = USUAL_LIVES,
    clue: Clue = None,
    *,
    options: GuesserOptions,
) -> None:
    """Think of a word; it guesses."""
    from hangman.play.round import Dialogue

    history = [Dialogue.begin(" ".join(length), lives)] if length else []
    guesser = options.guesser()
    print_out("Think of a word. Answer a guess with its positions (2 3), the board (_pp__), or no.")
    print_out("Type undo to take an answer back, or quit.")
    while True:
        try:
            if not history:
                history.append(_ask("How many letters?", lambda text: Dialogue.begin(text, lives)))
            elif (status := history[-1].status(guesser.alphabet)) == "playing":
                history.append(_play_turn(history[-1], guesser, clue))
            else:
                return _conclude(history[-1], guesser, solved=status == "solved")
        except Undo:
            del history[-1:]


def _play_turn(game: "Dialogue", guesser: "Guesser", clue: str | None) -> "Dialogue":
    """Ask the player about the guesser's next letter, and return the game after their answer."""
    # Call `hint`, not `guess`: it warns if an answer seems to omit an occurrence of a letter.
    letter = guesser.hint(game.mask, list(game.guessed), game.lives, clue=clue).guess
    print_out(
        f"\n{spaced(game.board)}    lives {game.lives}    misses {game.misses or '-'}", "bold"
    )
    print_out(" ".join(str(position % 10) for position in range(1, len(game.board) + 1)), "dim")
    return _ask(
        f"Is there {letter!r}?",
        lambda text: game.answered(letter, game.slots_in(_fold_to_alphabet(text, guesser), letter)),
    )


def _conclude(game: "Dialogue", guesser: "Guesser", solved: bool) -> None:
    """Announce the result. If the guesser lost, check the player's secret against the game."""
    if solved:
        print_out(f"\nI win: {game.board}. Misses: {len(game.misses)}.", "bold green")
        _ask("Enter ends the game; undo goes back.", str)
    else:
        print_out(f"\nYou win. I got as far as {spaced(game.board)}", "bold green")
        _ask(
            "What was it? (Enter skips.)",
            lambda text: game.require_consistent(_fold_to_alphabet(text, guesser) or game.board),
        )


def _fold_to_alphabet(text: str, guesser: "Guesser") -> str:
    """Lower-case `text`, and strip the accents that the guesser's alphabet lacks."""
    alphabet = Alphabet(guesser.alphabet)
    return alphabet.fold(alphabet.lower(text))


def _ask(question: str, read: Callable[[str], T]) -> T:
    """Prompt until `read` accepts the answer. Raise `Undo` on undo, and `Exit` on quit or EOF."""
    while True:
        try:
            text = input(f"{question} ").strip()
        except EOFError:
            text = "quit"
            print_out()
        if text.lower() in ("u", "undo"):
            raise Undo
        if text.lower() in ("q", "quit"):
            raise Exit
        try:
            return read(text)
        except HangmanError as error:
            print_out(str(error), "red")


def words(
    file: Annotated[str, Argument(help="A word list.")],
    encoding: Encoding = None,
    column: Column = None,
    weights: Weights = None,
    clues: Clues = None,
    json: Json = False,
) -> None:
    """What is read from a word list, and what is skipped."""
    from hangman.words.files.reader import read_words

    reading = read_words(file, encoding, column, weights, clues)
    reading.warn(file, of_skipped=json)  # the text output has its own "Skipped" line
    found = reading.words
    spelt = found.with_phrase_words()
    alphabet = "".join(sorted(set("".join(spelt.words))))
    rare = "".join(spelt.alphabet.lacks(alphabet))
    if json:
        return show_json(
            {
                "words": found.words,
                "phrases": list(found.phrases),
                "weights": dict(zip(found.words, found.weights.tolist(), strict=True)),
                "phrase_weights": found.phrases,
                "clues": reading.clues,
                "words_from": reading.words_from,
                "weights_from": reading.weights_from,
                "unused": reading.unused,
                "warnings": reading.doubts,
                "skipped": reading.skipped,
                "skipped_examples": reading.examples,
                "alphabet": alphabet,
                "rare_letters": rare,
                "sha256": found.digest,
            }
        )
    print_out(f"Words     {_preview(found.words, ', ')}")
    print_out(f"Phrases   {_preview(list(found.phrases), '; ')}")
    print_out(f"From      {reading.words_from}")
    counts = reading.weights_from
    print_out(f"Weights   {f'by count, from {counts}' if counts else 'all equal'}")
    print_out(f"Clues     {reading.describe_clues()}")
    if reading.unused:
        print_out(f"Not used  {', '.join(reading.unused)}")
    print_out(f"Alphabet  {alphabet}" + (f" (too rare to be guessed: {rare})" if rare else ""))
    return print_out(f"Skipped   {reading.describe_skipped() if reading.skipped else 0}")


def _preview(entries: list[str], separator: str) -> str:
    """Return the number of `entries`, followed by the first few."""
    shown = entries[:WORDS_SHOWN] + ["..."] * (len(entries) > WORDS_SHOWN)
    return f"{len(entries):,}: {separator.join(shown)}" if entries else "0"


def _percentages(ranking: list[tuple[str, float]]) -> str:
    return "  ".join(f"{text} {prob:.0%}" for text, prob in ranking)
