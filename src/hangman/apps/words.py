"""words: what the reader makes of a file."""

from typing import Annotated

from typer import Argument, Option

from hangman.apps.arguments import Column, Encoding, Json, Weights
from hangman.runtime.console import say, show_json

WORDS_SHOWN = 10


def words(
    file: Annotated[str, Argument(help="A word list.")],
    encoding: Encoding = None,
    column: Column = None,
    weights: Weights = None,
    clues: Annotated[str | None, Option(help="The column of clues: a heading or a number.")] = None,
    json: Json = False,
) -> None:
    """What is read from a word list, and what is skipped."""
    from hangman.words.files.reader import read_words

    reading = read_words(file, encoding, column, weights, clues)
    reading.warn(file, of_skipped=json)  # the table below has a line for what was skipped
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
                "warnings": reading.doubts,
                "skipped": reading.skipped,
                "skipped_examples": reading.examples,
                "alphabet": alphabet,
                "rare_letters": rare,
                "sha256": found.digest,
            }
        )
    say(f"Words     {_some(found.words, ', ')}")
    say(f"Phrases   {_some(list(found.phrases), '; ')}")
    say(f"From      {reading.words_from}")
    counts = reading.weights_from
    say(f"Weights   {f'by count, from {counts}' if counts else 'all equal'}")
    say(f"Clues     {reading.describe_clues()}")
    say(f"Alphabet  {alphabet}" + (f" (too rare to be guessed: {rare})" if rare else ""))
    return say(f"Skipped   {reading.describe_skipped() if reading.skipped else 0}")


def _some(entries: list[str], between: str) -> str:
    shown = entries[:WORDS_SHOWN] + ["..."] * (len(entries) > WORDS_SHOWN)
    return f"{len(entries):,}: {between.join(shown)}" if entries else "0"
