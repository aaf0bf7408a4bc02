"""What counts as a phrase: a secret in which something is shown from the start."""

import re
from itertools import groupby

from hangman.runtime import limits
from hangman.words.alphabet import is_letter, plain_text

JOINERS = frozenset(" -'/·")  # a phrase has at least one
PUNCTUATION = JOINERS | frozenset('.,:;!?¡¿&()"“”„«»$%+0123456789½')
# Headings end in a colon, affixes begin or end with a hyphen, and paths and web addresses have
# slashes to spare. A middle dot that is not Catalan's l·l parts syllables or the items of a list.
NOT_A_PHRASE = re.compile(r"^[-.,:;!?&)%+/]|[-,:;&(/]$|//|(?<![lL])·|·(?![lL])")


def as_phrase(text: str) -> str | None:
    """Normalised `text` with single spaces, if it is a phrase: ice cream, ac/dc, col·legi."""
    phrase = " ".join(plain_text(text).split())
    too_long = len(phrase) > limits.BOARD_SLOTS
    if too_long or JOINERS.isdisjoint(phrase) or NOT_A_PHRASE.search(phrase):
        return None
    letters = set(phrase) - PUNCTUATION
    if not any(map(str.isalpha, letters)) or not all(map(is_letter, letters)):
        return None
    fits = (
        len(phrase) <= limits.WORD_LETTERS or max(map(len, words_in(phrase))) <= limits.WORD_LETTERS
    )
    return phrase if fits else None


def words_in(text: str) -> list[str]:
    """The runs of letters, which a board shows as runs of blanks."""
    return ["".join(run) for letters, run in groupby(text, is_letter) if letters]
