"""pick: secrets for a teacher or a bot."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hangman.apps.arguments import GuesserOptions, Json, Lives, plays
from hangman.runtime import limits
from hangman.runtime.console import show_json, show_table, tell

if TYPE_CHECKING:
    from hangman.api.guesser import Game
    from hangman.api.pick import Pick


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
    from hangman.api.pick import UNCHECKED_NOTE

    guesser = options.guesser()
    picks = guesser.pick(count, topic=topic, grade=grade, length=length, seed=seed, lives=lives)
    if not all(pick.checked for pick in picks):
        tell(f"Note: {UNCHECKED_NOTE}")
    _show_picks(picks, json)


def show_ratings(ratings: list[tuple["Game", str]], json: bool) -> None:
    if json:
        return show_json([_as_json(game, grade) for game, grade in ratings])
    rows = ([game.word, grade, str(game.misses)] for game, grade in ratings)
    return show_table(["Word", "Difficulty", "Misses"], rows, left=2)


def _show_picks(picks: list["Pick"], json: bool) -> None:
    if json:
        more = ({"clue": pick.clue, "checked": pick.checked} for pick in picks)
        show_json([_as_json(p.game, p.grade) | m for p, m in zip(picks, more, strict=True)])
    elif any(pick.clue for pick in picks):
        rows = ([pick.word, pick.clue or "", pick.grade, str(pick.game.misses)] for pick in picks)
        show_table(["Word", "Topic", "Difficulty", "Misses"], rows, left=3)
    else:
        show_ratings([(pick.game, pick.grade) for pick in picks], json)


def _as_json(game: "Game", grade: str) -> dict[str, object]:
    return asdict(game) | {"guesses": list(game.guesses), "difficulty": grade}
