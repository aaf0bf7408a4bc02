"""Reads a board and its guesses as people type or paste them. docs/api.md has the rules."""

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
    | {"◌": ""}  # what a lone vowel sign is drawn on
)
CODE = re.compile(r"(`+)(?:(?<=```)[a-z]+\n)?(.+?)\1", re.DOTALL)
ESCAPE = re.compile(r"\\+(?=[_*.#?|-])")
WRAPPED = re.compile(r"""\[(.+)\]|"([^"]+)"|'([^']+)'|“([^”]+)”|\*\*([^*]*_[^*]*)\*\*""", re.DOTALL)
LISTED_SLOT = re.compile(r"""(['"])(.?)\1|None|null""")
LENGTHS = r"'?\d{1,4}(?:[ ,'·-]+\d{1,4})*'?"
# As in a crossword: (5), (3, 5) or "5 letters".
LENGTH_NOTE = re.compile(rf"(?:[(\[]{LENGTHS}(?: letters)?[)\]]|(?<=\s)\d+ letters)$", re.I)
# Signs that stand where no blank would: in U.S.A., M*A*S*H, 2.5 and col·legi.
PLAINLY_SHOWN = re.compile(r"\b(?:\w[.*]){2,}|(?<=\d)\.(?=\d)|(?<=[lL_])·(?=[lL_])")

Letters = Iterable[str] | None

VOWELS_OR_CONSONANTS = re.compile("[aeiou]+y?|[b-df-hj-np-tv-xz]+")  # alone, they make no word


class CanonicalBoard(str):
    """A board or a call that we wrote ourselves, so it is taken as it stands, with no warning.

    Typed by a person, "_ _ _" is one spaced word. As the board of "a b c", it is three.
    """

    __slots__ = ()


def read_board(mask: Mask) -> str:
    """One character a slot, with "_" for a blank and one space between words. Case is kept."""
    if isinstance(mask, CanonicalBoard):
        return mask
    text = _unwrapped(_text_of(mask))
    note = LENGTH_NOTE.search(text)
    board = " ".join(_words(text[: note.start()].rstrip(" ,:") if note else text))
    if "_" not in board:
        board = re.sub(rf"(?!(?<=\d)\.)[{OTHER_BLANKS}]", "_", board.replace("…", "..."))
    if note and not _counts_the_slots(note[0], board):
        board = f"{board} {note[0]}".strip()  # part of the secret, as in "Alien (1979)"
    require_showable("The board", board)
    return board


def read_shape(text: str) -> str:
    """The blank board for a length (7), a phrase's lengths (4 5, 4-5, 3'1), or a row of blanks."""
    shape = _text_of(text).strip()
    if lengths := re.fullmatch(rf"[(\[]?({LENGTHS})(?: ?letters?)?[)\].,?!]*", shape, re.I):
        numbers = [int(number) for number in re.findall(r"\d+", lengths[1])]
        for length in (*numbers, sum(numbers)):
            require_range("A length", length, 1, limits.BOARD_SLOTS)
        blanks = re.sub(r"\d+", lambda n: "_" * int(n[0]), re.sub("[ ,]+", "/", lengths[1]))
        shape = f"/{blanks}"  # or apostrophes at both ends would pass for quotes
    board = read_board(shape)
    if "_" not in board or any(map(is_letter, board)):
        raise HangmanError("Give the number of letters: 5, or 3 5 for ice cream, or 3'1 for isn't.")
    return board


def doubts_about(board: str, tried: Set[str]) -> Iterator[str]:
    """A warning for each thing on a read board that its writer may have meant otherwise."""
    words = board.split()
    label = re.search(r"^([^_]+?)(?::| - )|[(\[]([^_]+?)[)\]]", board)
    label_text = (label[1] or label[2]) if label else ""
    label_letters = set(filter(is_letter, label_text))
    if note := LENGTH_NOTE.search(board):
        if not re.search(r"\d{3}", note[0]):  # a year is no length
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
    signs = PLAINLY_SHOWN.sub("", board)
    if len(words) > 1:
        signs = re.sub(r"[.?]+(?=\W*( |$))", "", signs)  # the end of a sentence
    for sign in sorted(set(signs) & set(OTHER_BLANKS + "@~`")):
        yield f"{sign!r} was read as a sign that the secret shows. If it is a blank, write it as _."


def optional_text(name: str, value: object) -> str | None:
    if not isinstance(value, str | None):
        raise HangmanError(f"{name} must be text or None, not {type(value).__name__}.")
    return value


def require_showable(what: str, text: str) -> None:
    if len(text) > limits.BOARD_SLOTS:
        raise HangmanError(f"{what} has {len(text)} slots; the limit is {limits.BOARD_SLOTS}.")
    for character in text:
        if unicodedata.category(character)[0] == "C":
            raise HangmanError(f"{what} holds the unprintable character {character!r}.")


def _text_of(mask: Mask) -> str:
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
    """Without what a chat program or `print` puts around a board."""
    text = ESCAPE.sub("", CODE.sub(r"\2", text)).strip()
    wrapped = WRAPPED.fullmatch(text)
    return "".join(wrapped.groups("")).strip() if wrapped else text


def _counts_the_slots(note: str, board: str) -> bool:
    return sum(map(int, re.findall(r"\d+", note))) in (sum(map(is_slot, board)), len(board))


def _words(text: str) -> list[str]:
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
    """Whether no two slots touch. Punctuation and vowel signs may cling to their neighbours."""
    bare = "".join(c for c in text if unicodedata.category(c)[0] != "M")
    slot = r"\w" if "_" in text else rf"[\w{OTHER_BLANKS}-]"
    return not re.search(slot * 2, bare) and any(len(piece) == 1 for piece in bare.split())


def _mostly_lone_slots(words: list[str]) -> bool:
    return len(words) > sum(map(is_slot, words)) > max(2, len(words) / 2)


def _spaced_words(parts: list[str]) -> list[str]:
    """The narrowest gap parts slots, and any wider one parts words."""
    gaps = [len(gap) for part in parts for gap in re.findall(r"\s+", part)]
    narrow = min(gaps, default=0)
    # Mostly one-letter words, set off by a hair: more likely a slip of the space bar.
    if sum(narrow < gap < 3 * narrow for gap in gaps) > gaps.count(narrow):
        raise HangmanError("The gaps in the board are uneven. Even them, and put / between words.")
    words = (word for part in parts for word in re.split(rf"\s{{{narrow + 1},}}", part))
    return ["".join(word.split()) for word in words]


class Guessed(NamedTuple):
    letters: set[str]
    calls: set[str]  # of any length
    warnings: list[str]  # one for each item that could as well be the other kind


def read_guessed(guessed: Letters, pattern: str, alphabet: Alphabet) -> Guessed:
    """Sorts each item into letters or a call. `pattern` is the board, as it was read."""
    items = [] if guessed is None else texts_in(guessed, "guessed")
    typed = isinstance(guessed, str)  # on one line, where a space may part any two guesses
    is_run = typed and not re.search(r"[,\s]", items[0].strip())
    if is_run and not _is_lone_call(tidy(items[0], alphabet), pattern):
        items = list(plain_text(items[0]))  # one run of letters, of any length
    read, numbers = Guessed(set(), set(), []), False
    for item in items:
        for text in _pieces(item, pattern, alphabet, typed):
            is_call, sure = _judge(text, pattern, typed)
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
    """Whether `text` has its letters where the board has its letters and blanks."""
    return [*map(is_letter, text)] == [*map(is_slot, pattern)]


def tidy(text: str, alphabet: Alphabet) -> str:
    """A secret or a guess in lower case, with single spaces."""
    return " ".join(alphabet.lower(text).split())


def texts_in(given: Any, what: str) -> list[str]:
    """A string alone, or the strings of a collection."""
    many = isinstance(given, Iterable) and not isinstance(given, str)
    texts = list(islice(given, LONGEST_TEXT + 1)) if many else [given]
    # A mapping's keys could be the letters tried, or all the letters with a flag each.
    flagged = isinstance(given, Mapping) and not all(given.values())
    if flagged or not all(isinstance(text, str) for text in texts):
        raise HangmanError(f"{what} must be text, or a list of characters.")
    if max(len(texts), sum(map(len, texts))) > LONGEST_TEXT:
        raise HangmanError(f"{what} may not pass {limits.BOARD_SLOTS} characters.")
    return texts


def _pieces(item: str, pattern: str, alphabet: Alphabet, typed: bool) -> list[str]:
    """`item`, cut at its commas and spaces, but not inside a call of a phrase."""
    text = tidy(item, alphabet)
    if len(text) == 1 or isinstance(item, CanonicalBoard) or same_shape(text, pattern):
        return [text]
    if "," in text:
        parts = text.split(",")
        return [piece for part in parts for piece in _pieces(part, pattern, alphabet, typed)]
    words = text.split()
    return words if typed or any(same_shape(word, pattern) for word in words) else [text]


def _is_lone_call(text: str, pattern: str) -> bool:
    """Whether a run with no separator has the board's shape, and cannot be a list of guesses.

    Such a list has none of the shown letters or all of them, and those in no special places.
    """
    letters, shown = _letters(text), set(_letters(pattern))
    if len(letters) < 3 or not same_shape(text, pattern):
        return False
    agrees = [a == b for a, b in zip(text, pattern, strict=True) if is_letter(b)]
    repeats = len(set(letters)) < len(letters)
    if shown <= set(letters):
        return all(agrees) and (repeats or len(agrees) > 1)
    return repeats or not shown.isdisjoint(letters)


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


@dataclass(frozen=True)
class Position:
    """One board, read and checked."""

    pattern: str  # one character a slot: a letter, "_", or something shown from the start
    guessed: frozenset[str]  # hits and misses, in the alphabet
    lives: int  # at least one, so that a lost game still gets a guess
    calls: frozenset[str] = frozenset()  # wrong calls of the whole secret that have its shape
    misses: int = 0  # missed letters, in the alphabet or not, and wrong calls
    lost: bool = False  # no lives were given, and the misses have used up those of the start
    warnings: tuple[str, ...] = ()  # how the input was read, where it could mean something else
    exact: bool = False  # we wrote the board ourselves, so it holds no slip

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
        """Without `lives`, those left are `start` less the misses.

        With `fold_accents`, the player has asked that é be e, and needs no note of it.
        """
        pattern, warnings = _with_blanks(alphabet.lower(read_board(mask)))
        letters, calls, doubts = read_guessed(guessed, pattern, alphabet)
        if not isinstance(mask, CanonicalBoard):
            warnings += doubts_about(pattern, letters)
            warnings += _notes_on_letters(pattern, alphabet, fold_accents)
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
            frozenset(call for call in calls if _could_be(call, pattern)),
            misses,
            lost=lives is None and misses >= start,
            warnings=(*warnings, *doubts),
            exact=isinstance(mask, CanonicalBoard),
        )


def _could_be(call: str, pattern: str) -> bool:
    """A wrong "apollo 11" says nothing of the letters of "______ 13"."""
    return same_shape(call, pattern) and re.findall(r"\d", call) == re.findall(r"\d", pattern)


def _with_blanks(board: str) -> tuple[str, list[str]]:
    """The board and a warning, if any. Where nothing else is hidden, hyphens are the blanks."""
    if "_" in board:
        return board, []
    if "-" not in re.sub(r"(?<=\w\w)-(?=\w\w)", "", board):  # well-known is a solved board
        raise HangmanError(f"The board {board!r} has nothing hidden. Write a blank as _.")
    could_be_solved = "-" not in re.sub(r"(?<=\w)-(?=\w)", "", board)  # c-t, or x-ray
    warning = "Each - was read as a blank, since nothing else is hidden. Write a blank as _."
    return board.replace("-", "_"), [warning] if could_be_solved else []


def _notes_on_letters(pattern: str, alphabet: Alphabet, fold_accents: bool) -> Iterator[str]:
    """The board's letters that the alphabet lacks are a sign of the wrong language."""
    advice = "If the secret is in another language, choose that language."
    folded = {c: alphabet.fold(c) for c in alphabet.lacks(pattern)}
    read_as = [f"{c} is read as {to}" for c, to in folded.items() if to not in (c, TWINS.get(c))]
    if read_as and not fold_accents:
        yield f"{', '.join(read_as)}. {advice}"
    # A short list may well lack an x.
    if unknown := [c for c, to in folded.items() if to == c and not c.isascii()]:
        yield f"The guesser knows no word with {', '.join(unknown)}. {advice}"
