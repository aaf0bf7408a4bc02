"""From a board as people type or paste it to one character a slot. docs/boards.md has the rules."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Set
from itertools import islice

from hangman import limits
from hangman.errors import HangmanError
from hangman.words.alphabet import is_letter, plain_text

Mask = str | Iterable[str | None]

LONGEST_TEXT = 16 * limits.BOARD_SLOTS
OTHER_BLANKS = "?*.#•·●○□■▢◻◼⬜⬛"  # other programs' signs for a hidden slot
INSIDE_WORDS = "_-'&"
BESIDE_WORDS = ',:;!¡¿()"“”„«»$%+'
SENTENCE_ENDS = ".?"

PLAIN = str.maketrans(
    {"\t": "    ", "\u2003": "  ", "\u3000": "  ", "…": "..."} | dict.fromkeys("＿‗▁⎽", "_")
)
CODE = re.compile(r"(`+)(?:(?<=```)[a-z]+\n)?(.+?)\1", re.DOTALL)
ESCAPE = re.compile(r"\\+(?=[_*.#?|-])")
WRAPPED = re.compile(r"""\[.+\]|"[^"]+"|'[^']+'|“[^”]+”""", re.DOTALL)
LISTED_SLOT = re.compile(r"""(['"])(.?)\1|None|null""")
INITIALS = re.compile(r"(\w\.){2,}")


def read_board(mask: Mask) -> str:
    """One character a slot, with "_" for a blank and one space between words. Case is kept."""
    text = _undressed(_text_of(mask))
    words = _words(text)
    if "_" not in text:
        words = [re.sub(f"[{OTHER_BLANKS}]", "_", word) for word in words]
    board = " ".join(words)
    if len(board) > limits.BOARD_SLOTS:
        raise HangmanError(f"The board has {len(board)} slots; the limit is {limits.BOARD_SLOTS}.")
    for word in words:
        _require_known_signs(word, in_phrase=len(words) > 1)
    return board


def _text_of(mask: Mask) -> str:
    if not isinstance(mask, str):
        if isinstance(mask, Mapping | Set) or not isinstance(mask, Iterable):
            raise _not_text(mask)
        items = list(islice(mask, LONGEST_TEXT + 1))
        alone = len(items) == 1 and isinstance(items[0], str) and items[0]
        mask = alone or "".join(map(_slot, items))
    if len(mask) > LONGEST_TEXT:
        raise HangmanError(f"A board may not pass {limits.BOARD_SLOTS} characters.")
    return plain_text(mask).translate(PLAIN)


def _slot(item: object) -> str:
    if item is None or item == "":
        return "_"
    if not isinstance(item, str):
        raise _not_text(item)
    slot = ESCAPE.sub("", item.strip()) or " "
    if any(unicodedata.category(character)[0] != "M" for character in slot[1:]):
        raise HangmanError(f"Each item of a board is one slot, unlike {item[:20]!r}.")
    return slot


def _not_text(value: object) -> HangmanError:
    return HangmanError(
        f"A board (mask) must be text, or a list of characters; not {type(value).__name__}."
    )


def _undressed(text: str) -> str:
    """Without what a chat program or `print` puts around a board."""
    text = ESCAPE.sub("", CODE.sub(r"\2", text)).strip()
    return text[1:-1].strip() if WRAPPED.fullmatch(text) else text


def _words(text: str) -> list[str]:
    for mark in ",|\n":
        slots = [_unquoted(item.strip()) for item in text.strip(mark).split(mark)]
        if len(slots) > 2 and all(len(slot) <= 1 for slot in slots):
            return "".join(slot or " " for slot in slots).split()
    parts = [part.strip() for part in re.split(r"[/|\r\n]", text) if part.strip()]
    if all(len(piece) == 1 for part in parts for piece in part.split()):
        return _spaced_words(parts)
    for part in parts:
        lone = [word for word in part.split() if len(word) == 1 and (word == "_" or word.isalpha())]
        if len(lone) > max(2, len(part.split()) / 2):
            raise HangmanError(
                f"The board {text!r} has spaces between some slots and not others. "
                "Space them all or none, and put / between words."
            )
    return " ".join(parts).split()


def _unquoted(item: str) -> str:
    listed = LISTED_SLOT.fullmatch(item)
    return (listed[2] or "_") if listed else item


def _spaced_words(parts: list[str]) -> list[str]:
    """The narrowest gap parts slots, and any wider one parts words."""
    gaps = [len(gap) for part in parts for gap in re.findall(r"\s+", part)]
    narrow = min(gaps, default=0)
    # Mostly one-letter words, set off by a hair: more likely a slip of the space bar.
    if sum(narrow < gap < 3 * narrow for gap in gaps) > gaps.count(narrow):
        raise HangmanError("The gaps in the board are uneven. Even them, and put / between words.")
    words = (word for part in parts for word in re.split(rf"\s{{{narrow + 1},}}", part))
    return ["".join(word.split()) for word in words]


def _require_known_signs(word: str, in_phrase: bool) -> None:
    """Refuse a sign that could as well stand for a blank as be shown."""
    inside = word.lstrip(BESIDE_WORDS).rstrip(BESIDE_WORDS + SENTENCE_ENDS * in_phrase)
    if INITIALS.match(word):
        inside = inside.replace(".", "")
    for sign in re.sub(r"(?<=\d)[.,:](?=\d)", "", inside):
        if unicodedata.category(sign)[0] == "C":
            raise HangmanError(f"The board holds the unprintable character {sign!r}.")
        if not (is_letter(sign) or sign.isdecimal() or sign in INSIDE_WORDS):
            raise HangmanError(
                f"The board holds {sign!r}, in {word!r}. If it is a blank, write it as _; "
                "if it is not, put a space in its place."
            )
