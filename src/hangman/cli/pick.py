"""pick: secrets for a teacher or a bot."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hangman import limits
from hangman.cli.options import GuesserOptions, Json, Lives, plays
from hangman.cli.output import show_json, show_table, tell
from hangman.errors import HangmanError, require_choice

if TYPE_CHECKING:
    from hangman.play.guesser import Game
    from hangman.play.pick import Pick


@plays
def pick(
    topic: Annotated[
        str | None, Option(help="Such as animals, in English or in the language played.")
    ] = None,
    grade: Annotated[str | None, Option(help="easy, medium, hard or fiendish.")] = None,
    length: Annotated[
        int | None, Option(min=1, max=limits.BOARD_SLOTS, help="The letters in each secret.")
    ] = None,
    count: Annotated[int, Option(min=1, max=limits.PICKED_SECRETS, help="How many.")] = 10,
    seed: Annotated[int | None, Option(help="The same seed picks the same secrets.")] = None,
    lives: Lives = limits.USUAL_LIVES,
    json: Json = False,
    *,
    options: GuesserOptions,
) -> None:
    """Secrets fit for a class, each with its topic and its grade."""
    from hangman.play.difficulty import GRADES
    from hangman.play.pick import UNCHECKED_NOTE, deal_secrets, pick_secrets

    if grade is not None:
        require_choice("--grade", grade := grade.lower(), GRADES)
    guesser = options.guesser()
    secrets = deal_secrets(guesser, topic=topic, length=length, seed=seed)
    picks = pick_secrets(guesser, secrets, count, lives, grade)
    if len(picks) < count:
        kind = f"{grade or ''} secrets{f' of {length} letters' if length else ''}".strip()
        found = f"Found {len(picks) or 'no'} familiar {kind}{' in that topic' if topic else ''}"
        if not picks:
            raise HangmanError(f"{found}. Try another --topic, --grade, --length or --words.")
        tell(f"Warning: {found}, not {count}.", "yellow")
    if not all(pick.secret.checked for pick in picks):
        tell(f"Note: {UNCHECKED_NOTE}")
    _show_picks(picks, json)


def show_ratings(ratings: list[tuple["Game", str]], json: bool) -> None:
    if json:
        return show_json([_as_json(game, grade) for game, grade in ratings])
    rows = ([game.word, grade, str(game.misses)] for game, grade in ratings)
    return show_table(["Word", "Difficulty", "Misses"], rows, left=2)


def _show_picks(picks: list["Pick"], json: bool) -> None:
    if json:
        more = ({"clue": pick.secret.topic, "checked": pick.secret.checked} for pick in picks)
        show_json([_as_json(p.game, p.grade) | m for p, m in zip(picks, more, strict=True)])
    elif any(pick.secret.topic for pick in picks):
        rows = ([p.game.word, p.secret.topic or "", p.grade, str(p.game.misses)] for p in picks)
        show_table(["Word", "Topic", "Difficulty", "Misses"], rows, left=3)
    else:
        show_ratings([(pick.game, pick.grade) for pick in picks], json)


def _as_json(game: "Game", grade: str) -> dict[str, object]:
    return asdict(game) | {"guesses": list(game.guesses), "difficulty": grade}
