"""From the guesses so far, as people write them, to letters and calls of the whole secret."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from hangman import limits
from hangman.errors import HangmanError
from hangman.play.board_text import LONGEST_TEXT, Exact
from hangman.words.alphabet import TWINS, Alphabet, is_letter, plain_text
from hangman.words.phrase import words_in

Letters = Iterable[str] | None

VOWELS_OR_CONSONANTS = re.compile("[aeiou]+y?|[b-df-hj-np-tv-xz]+")  # alone, they make no word


class Guessed(NamedTuple):
    letters: set[str]
    calls: set[str]  # of any length
    warnings: list[str]  # one for each item that could as well be the other kind


def read_guessed(guessed: Letters, pattern: str, alphabet: Alphabet) -> Guessed:
    """Sorts each item into letters or a call. `pattern` is the board, as it was read."""
    items = [] if guessed is None else texts_in(guessed, "guessed")
    typed = isinstance(guessed, str)  # on one line, where a space may part any two guesses
    if typed and not re.search(r"[,\s]", items[0].strip()):
        items = list(plain_text(items[0]))  # one run of letters, of any length
    read, numbers = Guessed(set(), set(), []), False
    for item in items:
        for text in _pieces(item, pattern, alphabet, typed):
            is_call, sure = _judge(text, pattern, typed)
            if is_call or (isinstance(item, Exact) and len(item) > 1):
                read.calls.add(text)
            else:
                read.letters.update(c if c in alphabet else TWINS.get(c, c) for c in _letters(text))
                numbers |= any(map(str.isdigit, text))
            if not sure and not isinstance(item, Exact):
                read.warnings.append(_how_it_was_read(text, is_call))
    if numbers:
        read.warnings.append("A number is no guess, and costs no life. Give the missed letters.")
    return read


def same_shape(text: str, pattern: str) -> bool:
    """Whether `text` has its letters where the board has its letters and blanks."""
    return [*map(is_letter, text)] == [slot == "_" or is_letter(slot) for slot in pattern]


def tidy(text: str, alphabet: Alphabet) -> str:
    """A secret or a guess in lower case, with single spaces."""
    return " ".join(alphabet.lower(text).split())


def texts_in(given: Any, what: str) -> list[str]:
    """A string alone, or the strings of a collection."""
    many = isinstance(given, Iterable) and not isinstance(given, str)
    texts = list(islice(given, LONGEST_TEXT + 1)) if many else [given]
    # A mapping's keys could be the letters tried, or all the letters with a flag each.
    if isinstance(given, Mapping) and not all(given.values()):
        raise HangmanError(f"{what} must be text, or a list of characters; not a mapping.")
    if not all(isinstance(text, str) for text in texts):
        raise HangmanError(f"{what} must be text, or a list of characters.")
    if max(len(texts), sum(map(len, texts))) > LONGEST_TEXT:
        raise HangmanError(f"{what} may not pass {limits.BOARD_SLOTS} characters.")
    return texts


def _pieces(item: str, pattern: str, alphabet: Alphabet, typed: bool) -> list[str]:
    """`item`, cut at its commas and spaces, but not inside a call of a phrase."""
    text = tidy(item, alphabet)
    if len(text) == 1 or isinstance(item, Exact) or same_shape(text, pattern):
        return [text]
    if "," in text:
        parts = text.split(",")
        return [piece for part in parts for piece in _pieces(part, pattern, alphabet, typed)]
    words = text.split()
    return words if typed or any(same_shape(word, pattern) for word in words) else [text]


def _judge(text: str, pattern: str, typed: bool) -> tuple[bool, bool]:
    """Whether `text` is a call, and whether that is beyond doubt."""
    longest_run = max(map(len, words_in(text)), default=0)
    fits = longest_run > 1 and same_shape(text, pattern)
    if not fits and longest_run < 3:
        return False, True
    letters = _letters(text)
    repeats = len(set(letters)) < len(letters)  # nobody guesses a letter twice
    agrees = any(a == b and is_letter(a) for a, b in zip(text, pattern, strict=False))
    if VOWELS_OR_CONSONANTS.fullmatch(letters) and not (fits and repeats):
        return False, not fits
    if fits:
        return True, repeats or agrees or not typed
    return repeats, repeats and not typed


def _letters(text: str) -> str:
    return "".join(filter(is_letter, text))


def _how_it_was_read(text: str, is_call: bool) -> str:
    if is_call:
        return (
            f"{text!r} was read as one wrong guess of the whole secret. If those were single "
            "letters, put a space or a comma between them."
        )
    return (
        f"{text!r} was read as the letters {', '.join(dict.fromkeys(_letters(text)))}. If it was "
        "a guess of the whole secret, leave it out."
    )
