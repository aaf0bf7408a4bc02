"""Checks on the arguments of `Guesser`'s methods. Each error names its argument."""

import os
from collections.abc import Iterable, Mapping, Sized
from typing import Any

from hangman import limits
from hangman.errors import HangmanError, whole_number
from hangman.wordfiles.reader import load_words, words_from
from hangman.words.alphabet import plain_text
from hangman.words.wordlist import WordList

Words = str | os.PathLike[str] | Iterable[str] | Mapping[str, float] | WordList
Column = str | int | None


def collection(name: str, given: object) -> list[Any]:
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise HangmanError(f"{name} must be a collection, not {type(given).__name__}.")
    return list(given)


def board_items(board: Any) -> tuple[Any, ...]:
    """A board of `guess_many` as (mask, guessed, lives, clue), with None for what it leaves out."""
    is_row = isinstance(board, Sized) and not isinstance(board, str | Mapping)
    if not is_row or not 2 <= len(board) <= 4:
        raise HangmanError(
            "Each board must be (mask, guessed), (mask, guessed, lives) "
            "or (mask, guessed, lives, clue)."
        )
    return (*board, None, None)[:4]


def read_clue(clue: object) -> str | None:
    """The clue as the sentence model reads it. A blank one, like an empty cell, is no clue."""
    if clue is None:
        return None
    if not isinstance(clue, str):
        raise HangmanError(f"A clue must be text or None, not {type(clue).__name__}.")
    if len(clue) > limits.CLUE_CHARACTERS:
        raise HangmanError(
            f"The clue has {len(clue):,} characters; the limit is {limits.CLUE_CHARACTERS}."
        )
    # A command line's undecodable bytes arrive as surrogates, which the tokenizer refuses.
    return plain_text(clue.encode(errors="replace").decode()).strip() or None


def clue_for_each(secrets: Sized, clues: object) -> list[Any]:
    if clues is None:
        return [None] * len(secrets)
    if isinstance(clues, str | Mapping | set | frozenset):
        raise HangmanError("clues must be a list in the secrets' order, with a clue or None each.")
    listed = collection("clues", clues)
    if len(listed) != len(secrets):
        raise HangmanError(
            f"clues needs a clue or None for each secret: {len(secrets):,}, not {len(listed):,}."
        )
    return listed


def search_settings(beam: int | None, lookahead: int | None) -> dict[str, Any]:
    if beam is not None:
        beam = whole_number("beam", beam, 1, limits.BEAM)
    if lookahead is not None:
        lookahead = whole_number("lookahead", lookahead, 0, limits.ALPHABET_LETTERS)
    return {"beam": beam, "lookahead": lookahead}


def read_lists(
    words: Words | None, extra: Words | None, encoding: str | None, column: Column, weights: Column
) -> tuple[WordList | None, WordList | None]:
    """The columns are those of `words`, or of `extra` if that is the only file."""

    def read(name: str, given: Words | None, *columns: Column) -> WordList | None:
        if given is None or isinstance(given, WordList):
            return given
        if isinstance(given, str | os.PathLike):
            return load_words(given, encoding, *columns)
        items = given if isinstance(given, Mapping) else collection(name, given)
        return words_from(items) if items or name == "words" else None

    if encoding is not None and not isinstance(encoding, str):
        raise HangmanError(f"encoding must be a name such as 'latin-1', not {encoding!r:.40}.")
    columns_of_extra = () if isinstance(words, str | os.PathLike | WordList) else (column, weights)
    return read("words", words, column, weights), read("extra", extra, *columns_of_extra)
