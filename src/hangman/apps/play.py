"""play: the person thinks of a word, and answers each guess."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Exit

from hangman.apps.arguments import Clue, GuesserOptions, Lives, plays
from hangman.runtime.console import say, spaced
from hangman.runtime.errors import HangmanError
from hangman.runtime.limits import USUAL_LIVES

if TYPE_CHECKING:
    from hangman.api.guesser import Guesser
    from hangman.api.round import Dialogue

Answer = TypeVar("Answer")


class Undo(Exception):
    """The person takes their last answer back."""


@plays
def play(
    length: Annotated[list[str] | None, Argument(help="Such as 5, or 4 5 for a phrase.")] = None,
    lives: Lives = USUAL_LIVES,
    clue: Clue = None,
    *,
    options: GuesserOptions,
) -> None:
    """Think of a word; it guesses."""
    from hangman.api.round import Dialogue

    history = [Dialogue.begin(" ".join(length), lives)] if length else []
    guesser = options.guesser()
    say("Think of a word. Answer a guess with its positions (2 3), the board (_pp__), or no.")
    say("Type undo to take an answer back, or quit.")
    while True:
        try:
            if not history:
                history.append(_ask("How many letters?", lambda text: Dialogue.begin(text, lives)))
            elif (status := history[-1].status(guesser.alphabet)) == "playing":
                history.append(_turn(history[-1], guesser, clue))
            else:
                return _conclude(history[-1], guesser, solved=status == "solved")
        except Undo:
            del history[-1:]


def _turn(game: "Dialogue", guesser: "Guesser", clue: str | None) -> "Dialogue":
    # A hint, because it warns when an answer seems to have left one of a letter's places out.
    letter = guesser.hint(game.mask, list(game.guessed), game.lives, clue=clue).guess
    say(f"\n{spaced(game.board)}    lives {game.lives}    misses {game.misses or '-'}", "bold")
    say(" ".join(str(position % 10) for position in range(1, len(game.board) + 1)), "dim")
    return _ask(
        f"Is there {letter!r}?",
        lambda text: game.answered(letter, game.slots_in(_in_letters(text, guesser), letter)),
    )


def _conclude(game: "Dialogue", guesser: "Guesser", solved: bool) -> None:
    if solved:
        say(f"\nI win: {game.board}. Misses: {len(game.misses)}.", "bold green")
        _ask("Enter ends the game; undo goes back.", str)
    else:
        say(f"\nYou win. I got as far as {spaced(game.board)}", "bold green")
        _ask(
            "What was it? (Enter skips.)",
            lambda text: game.require_consistent(_in_letters(text, guesser) or game.board),
        )


def _in_letters(text: str, guesser: "Guesser") -> str:
    """As the guesser spells it: without the accents that its alphabet lacks."""
    from hangman.words.alphabet import Alphabet

    alphabet = Alphabet(guesser.alphabet)
    return alphabet.fold(alphabet.lower(text))


def _ask(question: str, read: Callable[[str], Answer]) -> Answer:
    while True:
        try:
            text = input(f"{question} ").strip()
        except EOFError:
            text = "quit"
            say()
        if text.lower() in ("u", "undo"):
            raise Undo
        if text.lower() in ("q", "quit"):
            raise Exit
        try:
            return read(text)
        except HangmanError as error:
            say(str(error), "red")
