"""Parses a board and its guesses as people type or paste them. docs/api.md has the rules.

A call is a guess of the whole secret, as opposed to a guess of one letter.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, require_range, whole_number
from hangman.words.alphabet import TWINS, Alphabet, is_letter, plain_text, words_in
from hangman.words.textgame import is_slot

Mask = str | Iterable[str | None]

LONGEST_TEXT = 16 * limits.BOARD_SLOTS
OTHER_BLANKS = "?*.#•·●○□■▢◻◼⬜⬛"  # other programs' signs for a hidden slot

LOOKALIKES = str.maketrans(
    {"\t": "    ", "\u2003": "  ", "\u3000": "  "}
    | dict.fromkeys("＿‗▁⎽", "_")
    | {"◌": ""}  # the placeholder on which a lone vowel sign is drawn
)
CODE = re.compile(r"(`+)(?:(?<=```)[a-z]+\n)?(.+?)\1", re.DOTALL)
ESCAPE = re.compile(r"\\+(?=[_*.#?|-])")
WRAPPED = re.compile(r"""\[(.+)\]|"([^"]+)"|'([^']+)'|“([^”]+)”|\*\*([^*]*_[^*]*)\*\*""", re.DOTALL)
LISTED_SLOT = re.compile(r"""(['"])(.?)\1|None|null""")
LENGTHS = r"'?\d{1,4}(?:[ ,'·-]+\d{1,4})*'?"
# A crossword-style length after the board: (5), (3, 5) or "5 letters".
LENGTH_NOTE = re.compile(rf"(?:[(\[]{LENGTHS}(?: letters)?[)\]]|(?<=\s)\d+ letters)$", re.I)
# Punctuation that is clearly part of the secret and not a blank, as in U.S.A., M*A*S*H, 2.5 and
# col·legi.
LITERAL_PUNCTUATION = re.compile(r"\b(?:\w[.*]){2,}|(?<=\d)\.(?=\d)|(?<=[lL_])·(?=[lL_])")

Letters = Iterable[str] | None

# Text of only vowels or only consonants is probably a list of letters and not a word.
VOWELS_OR_CONSONANTS = re.compile("[aeiou]+y?|[b-df-hj-np-tv-xz]+")


class CanonicalBoard(str):
    """A board or a call that this package produced, which needs no parsing and gives no warning.

    Typed by a person, "_ _ _" is one word with spaced slots. As the board of "a b c", it is three
    words.
    """

    __slots__ = ()


def read_board(mask: Mask) -> str:
    """Parse `mask` into one character per slot, keeping its case.

    The result has "_" for a blank, and one space between words.
    """
    if isinstance(mask, CanonicalBoard):
        return mask
    text = _unwrapped(_text_of(mask))
    note = LENGTH_NOTE.search(text)
    board = " ".join(_words(text[: note.start()].rstrip(" ,:") if note else text))
    if "_" not in board:
        board = re.sub(rf"(?!(?<=\d)\.)[{OTHER_BLANKS}]", "_", board.replace("…", "..."))
    if note and not _note_matches_length(note[0], board):
        board = f"{board} {note[0]}".strip()  # part of the secret, as in "Alien (1979)"
    require_showable("The board", board)
    return board


def read_shape(text: str) -> str:
    """Return the blank board for a length (7), lengths (4 5, 4-5, 3'1), or a row of blanks."""
    shape = _text_of(text).strip()
    if lengths := re.fullmatch(rf"[(\[]?({LENGTHS})(?: ?letters?)?[)\].,?!]*", shape, re.I):
        numbers = [int(number) for number in re.findall(r"\d+", lengths[1])]
        for length in (*numbers, sum(numbers)):
            require_range("A length", length, 1, limits.BOARD_SLOTS)
        blanks = re.sub(r"\d+", lambda n: "_" * int(n[0]), re.sub("[ ,]+", "/", lengths[1]))
        shape = f"/{blanks}"  # the / stops apostrophes at both ends from being read as quotes
    board = read_board(shape)
    if "_" not in board or any(map(is_letter, board)):
        raise HangmanError("Give the number of letters: 5, or 3 5 for ice cream, or 3'1 for isn't.")
    return board


def ambiguity_warnings(board: str, tried: Set[str]) -> Iterator[str]:
    """Yield a warning for each part of a parsed board that may have been misread."""
    words = board.split()
    label = re.search(r"^([^_]+?)(?::| - )|[(\[]([^_]+?)[)\]]", board)
    label_text = (label[1] or label[2]) if label else ""
    label_letters = set(filter(is_letter, label_text))
    if note := LENGTH_NOTE.search(board):
        if not re.search(r"\d{3}", note[0]):  # three digits or more are a year, not a length
            yield f"The board's slots do not add up to {note[0]}. Count them again."
    elif len(label_letters) > 1 and not label_letters <= tried:
        yield (
            f"{label_text!r} was read as a part of the secret. If it is the clue, take it off "
            "the board, and give it as the clue."
        )
    elif _mostly_lone_slots(words):
        yield (
            f"The board was read as {len(words)} words. If it has fewer, put a space between "
            "all of its slots or none, and / between words."
        )
    signs = LITERAL_PUNCTUATION.sub("", board)
    if len(words) > 1:
        signs = re.sub(r"[.?]+(?=\W*( |$))", "", signs)  # the end of a sentence
    for sign in sorted(set(signs) & set(OTHER_BLANKS + "@~`")):
        yield f"{sign!r} was read as a sign that the secret shows. If it is a blank, write it as _."


def optional_text(name: str, value: object) -> str | None:
    if not isinstance(value, str | None):
        raise HangmanError(f"{name} must be text or None, not {type(value).__name__}.")
    return value


def require_showable(what: str, text: str) -> None:
    """Raise if `text` is longer than a board may be, or holds an unprintable character."""
    if len(text) > limits.BOARD_SLOTS:
        raise HangmanError(f"{what} has {len(text)} slots; the limit is {limits.BOARD_SLOTS}.")
    for character in text:
        if unicodedata.category(character)[0] == "C":
            raise HangmanError(f"{what} holds the unprintable character {character!r}.")


def _text_of(mask: Mask) -> str:
    """Convert a string or a sequence of slots to text, with look-alike characters normalised."""
    if not isinstance(mask, str):
        if isinstance(mask, Mapping | Set) or not isinstance(mask, Iterable):
            raise _not_text(mask)
        items = list(islice(mask, LONGEST_TEXT + 1))
        alone = len(items) == 1 and isinstance(items[0], str) and items[0]
        mask = alone or "".join(map(_slot, items))
    if len(mask) > LONGEST_TEXT:
        raise HangmanError(f"A board may not pass {limits.BOARD_SLOTS} characters.")
    return plain_text(mask).translate(LOOKALIKES)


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
    kind = type(value).__name__
    return HangmanError(f"A board (mask) must be text, or a list of characters; not {kind}.")


def _unwrapped(text: str) -> str:
    """Strip the Markdown, quotes or brackets that a chat program or `print` puts around a board."""
    text = ESCAPE.sub("", CODE.sub(r"\2", text)).strip()
    wrapped = WRAPPED.fullmatch(text)
    return "".join(wrapped.groups("")).strip() if wrapped else text


def _note_matches_length(note: str, board: str) -> bool:
    return sum(map(int, re.findall(r"\d+", note))) in (sum(map(is_slot, board)), len(board))


def _words(text: str) -> list[str]:
    """Split a board's text into words, and remove the separators between slots."""
    for mark in ",|\n":
        slots = [_unquoted(item.strip()) for item in text.strip(mark).split(mark)]
        if len(slots) > 2 and all(len(slot) <= 1 for slot in slots):
            return "".join(slot or " " for slot in slots).split()
    parts = [part.strip() for part in re.split(r"[/|\r\n]", text) if part.strip()]
    if _is_spaced(" ".join(parts)):
        return _spaced_words(parts)
    for words in map(str.split, parts):
        if _mostly_lone_slots(words) and max(map(len, words)) == 2:
            raise HangmanError(
                f"The board {text!r} has spaces between some slots and not others. "
                "Space them all or none, and put / between words."
            )
    return " ".join(parts).split()


def _unquoted(item: str) -> str:
    listed = LISTED_SLOT.fullmatch(item)
    return (listed[2] or "_") if listed else item


def _is_spaced(text: str) -> bool:
    """Return whether no two slots touch. Punctuation and vowel signs may touch a slot."""
    bare = "".join(c for c in text if unicodedata.category(c)[0] != "M")
    slot = r"\w" if "_" in text else rf"[\w{OTHER_BLANKS}-]"
    return not re.search(slot * 2, bare) and any(len(piece) == 1 for piece in bare.split())


def _mostly_lone_slots(words: list[str]) -> bool:
    return len(words) > sum(map(is_slot, words)) > max(2, len(words) / 2)


def _spaced_words(parts: list[str]) -> list[str]:
    """Split a spaced board into words. The narrowest gap separates slots, and wider ones words."""
    gaps = [len(gap) for part in parts for gap in re.findall(r"\s+", part)]
    narrow = min(gaps, default=0)
    # If most gaps are only slightly wider than the narrowest, the board would be mostly one-letter
    # words. Uneven typing is more likely.
    if sum(narrow < gap < 3 * narrow for gap in gaps) > gaps.count(narrow):
        raise HangmanError("The gaps in the board are uneven. Even them, and put / between words.")
    words = (word for part in parts for word in re.split(rf"\s{{{narrow + 1},}}", part))
    return ["".join(word.split()) for word in words]


class Guessed(NamedTuple):
    """The argument `guessed`, parsed into letters and calls."""

    letters: set[str]
    calls: set[str]  # whether or not they have the board's shape
    warnings: list[str]  # for example, for an item that could be either letters or a call


def read_guessed(guessed: Letters, pattern: str, alphabet: Alphabet) -> Guessed:
    """Classify each item of `guessed` as letters or a call. `pattern` is the parsed board."""
    items = [] if guessed is None else texts_in(guessed, "guessed")
    typed = isinstance(guessed, str)  # in a single string, any space may separate two guesses
    is_run = typed and not re.search(r"[,\s]", items[0].strip())
    if is_run and not _is_lone_call(tidy(items[0], alphabet), pattern):
        items = list(plain_text(items[0]))  # every character is a guess of one letter
    read, numbers = Guessed(set(), set(), []), False
    for item in items:
        for text in _split_guesses(item, pattern, alphabet, typed):
            is_call, sure = _classify(text, pattern, typed)
            if is_call or (isinstance(item, CanonicalBoard) and len(item) > 1):
                read.calls.add(text)
            else:
                read.letters.update(c if c in alphabet else TWINS.get(c, c) for c in _letters(text))
                numbers |= any(map(str.isdigit, text))
            if not sure and not isinstance(item, CanonicalBoard):
                read.warnings.append(_how_it_was_read(text, is_call))
    if numbers:
        read.warnings.append("A number is no guess, and costs no life. Give the missed letters.")
    return read


def same_shape(text: str, pattern: str) -> bool:
    """Return whether `text` has letters exactly where `pattern` has letters and blanks."""
    return [*map(is_letter, text)] == [*map(is_slot, pattern)]


def tidy(text: str, alphabet: Alphabet) -> str:
    """Return a secret or a guess in lower case, with single spaces."""
    return " ".join(alphabet.lower(text).split())


def texts_in(given: Any, what: str) -> list[str]:
    """Return a string, or a collection of strings, as a list. `what` names it in errors."""
    many = isinstance(given, Iterable) and not isinstance(given, str)
    texts = list(islice(given, LONGEST_TEXT + 1)) if many else [given]
    # Refuse a mapping with a false value. Its keys could be the letters tried, or the whole
    # alphabet with a flag for each letter.
    flagged = isinstance(given, Mapping) and not all(given.values())
    if flagged or not all(isinstance(text, str) for text in texts):
        raise HangmanError(f"{what} must be text, or a list of characters.")
    if max(len(texts), sum(map(len, texts))) > LONGEST_TEXT:
        raise HangmanError(f"{what} may not pass {limits.BOARD_SLOTS} characters.")
    return texts


def _split_guesses(item: str, pattern: str, alphabet: Alphabet, typed: bool) -> list[str]:
    """Split `item` at commas and spaces, but keep a call of a phrase in one piece."""
    text = tidy(item, alphabet)
    if len(text) == 1 or isinstance(item, CanonicalBoard) or same_shape(text, pattern):
        return [text]
    if "," in text:
        parts = text.split(",")
        return [piece for part in parts for piece in _split_guesses(part, pattern, alphabet, typed)]
    words = text.split()
    return words if typed or any(same_shape(word, pattern) for word in words) else [text]


def _is_lone_call(text: str, pattern: str) -> bool:
    """Return whether text with no separators is one call, rather than a list of letters.

    It must have the board's shape, and be implausible as a list. A list of guesses has no repeats,
    and holds either none of the shown letters or all of them, in no particular positions.
    """
    letters, shown = _letters(text), set(_letters(pattern))
    if len(letters) < 3 or not same_shape(text, pattern):
        return False
    agrees = [a == b for a, b in zip(text, pattern, strict=True) if is_letter(b)]
    repeats = len(set(letters)) < len(letters)
    if shown <= set(letters):
        return all(agrees) and (repeats or len(agrees) > 1)
    return repeats or not shown.isdisjoint(letters)


def _classify(text: str, pattern: str, typed: bool) -> tuple[bool, bool]:
    """Return whether `text` is a call, and whether that classification is certain."""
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


@dataclass(frozen=True)
class Position:
    """One board with its guesses and lives, parsed and validated."""

    pattern: str  # one character per slot: a letter, "_", or a space, digit or punctuation mark
    guessed: frozenset[str]  # the hits and misses that are in the alphabet
    lives: int  # at least one, so that a lost game still gets a guess
    calls: frozenset[str] = frozenset()  # the wrong calls that have the board's shape
    misses: int = 0  # the number of missed letters, in the alphabet or not, plus wrong calls
    lost: bool = False  # `lives` was not given, and the misses have used up the starting lives
    warnings: tuple[str, ...] = ()  # how the input was read, where it could mean something else
    exact: bool = False  # the board is a `CanonicalBoard`, so it has no typing mistakes

    @classmethod
    def read(
        cls,
        mask: Mask,
        guessed: Letters,
        alphabet: Alphabet,
        lives: int | None = None,
        start: int = limits.USUAL_LIVES,
        *,
        fold_accents: bool = False,
    ) -> "Position":
        """Parse and validate a board and its guesses.

        `lives` defaults to `start` minus the misses, and at least one. With `fold_accents`, the
        player has asked for é to count as e, so reading it that way gives no warning.
        """
        pattern, warnings = _with_blanks(alphabet.lower(read_board(mask)))
        letters, calls, doubts = read_guessed(guessed, pattern, alphabet)
        if not isinstance(mask, CanonicalBoard):
            warnings += ambiguity_warnings(pattern, letters)
            warnings += _foreign_letter_warnings(pattern, alphabet, fold_accents)
        if fold_accents:
            letters = set(map(alphabet.fold, letters))
        shown = set(alphabet.fold(pattern))
        tried = frozenset(letters | shown) & set(alphabet.letters)
        if len(tried) == len(alphabet):
            raise HangmanError("Every letter of the alphabet has been guessed.")
        misses = sum(alphabet.fold(letter) not in shown for letter in letters) + len(calls)
        left = max(1, start - misses) if lives is None else lives
        return cls(
            pattern,
            tried,
            whole_number("lives", left, 1, limits.LIVES),
            frozenset(call for call in calls if _matches_pattern(call, pattern)),
            misses,
            lost=lives is None and misses >= start,
            warnings=(*warnings, *doubts),
            exact=isinstance(mask, CanonicalBoard),
        )


def _matches_pattern(call: str, pattern: str) -> bool:
    """Return whether `call` has the board's shape and digits, and so rules out a spelling.

    A wrong "apollo 11" says nothing about the letters of "______ 13".
    """
    return same_shape(call, pattern) and re.findall(r"\d", call) == re.findall(r"\d", pattern)


def _with_blanks(board: str) -> tuple[str, list[str]]:
    """Return the board and any warnings, reading hyphens as blanks if it has no "_"."""
    if "_" in board:
        return board, []
    if "-" not in re.sub(r"(?<=\w\w)-(?=\w\w)", "", board):  # "well-known" is a solved board
        raise HangmanError(f"The board {board!r} has nothing hidden. Write a blank as _.")
    could_be_solved = "-" not in re.sub(r"(?<=\w)-(?=\w)", "", board)  # c-t, or x-ray
    warning = "Each - was read as a blank, since nothing else is hidden. Write a blank as _."
    return board.replace("-", "_"), [warning] if could_be_solved else []


def _foreign_letter_warnings(pattern: str, alphabet: Alphabet, fold_accents: bool) -> Iterator[str]:
    """Warn of letters on the board that the alphabet lacks: the language may be wrong."""
    advice = "If the secret is in another language, choose that language."
    folded = {c: alphabet.fold(c) for c in alphabet.lacks(pattern)}
    read_as = [f"{c} is read as {to}" for c, to in folded.items() if to not in (c, TWINS.get(c))]
    if read_as and not fold_accents:
        yield f"{', '.join(read_as)}. {advice}"
    # Ignore ASCII letters, since a short list may simply have no word with an x.
    if unknown := [c for c, to in folded.items() if to == c and not c.isascii()]:
        yield f"The guesser knows no word with {', '.join(unknown)}. {advice}"
