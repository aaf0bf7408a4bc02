"""Boards and secrets as people and notebooks write them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch

from hangman import limits
from hangman.errors import HangmanError, whole_number
from hangman.game import Board, Games
from hangman.play.board_text import LONGEST_TEXT, Mask, read_board
from hangman.words.alphabet import FOREIGN, GAP, HIDDEN, TWINS, Alphabet, is_letter

Letters = Iterable[str] | None

NO_ALPHABET = Alphabet("")


@dataclass(frozen=True)
class Position:
    """One board, read and checked."""

    pattern: str  # one character a slot: a letter, "_", or something shown from the start
    guessed: frozenset[str]  # hits and misses, in the alphabet
    lives: int
    calls: frozenset[str] = frozenset()  # whole secrets that were called, and were wrong

    @classmethod
    def read(
        cls,
        mask: Mask,
        guessed: Letters,
        alphabet: Alphabet,
        lives: int | None = None,
        start: int = limits.USUAL_LIVES,
    ) -> "Position":
        """Without `lives`, those left are `start` less the missed letters, and at least one."""
        pattern = alphabet.lower(read_board(mask))
        if "_" not in pattern:
            raise HangmanError(f"The board {pattern!r} has nothing hidden. Write a blank as _.")
        letters, calls = read_guessed(guessed, pattern, alphabet)
        shown = set(alphabet.fold(pattern))
        tried = (letters | shown) & set(alphabet.letters)
        if len(tried) == len(alphabet):
            raise HangmanError("Every letter of the alphabet has been guessed.")
        if lives is None:
            lives = max(1, start - len(tried - shown))
        left = whole_number("lives", lives, 1, limits.LIVES)
        return cls(pattern, frozenset(tried), left, frozenset(calls))


def read_guessed(guessed: Letters, pattern: str, alphabet: Alphabet) -> tuple[set[str], set[str]]:
    """The letters, and the calls: items as long as the whole secret."""
    items = [] if guessed is None else _texts(guessed, "guessed")
    if isinstance(guessed, str) and not re.search(r"[,\s]", guessed.strip()):
        items = list(unicodedata.normalize("NFC", guessed))  # one run of letters, of any length
    letters: set[str] = set()
    calls: set[str] = set()
    shape = with_gaps(blank(pattern))
    for item in items:
        for parts in ([item], item.split(","), re.split(r"[,\s]", item)):
            texts = [_plain(part, alphabet) for part in parts]
            if whole := [t for t in texts if len(t) > 1 and with_gaps(blank(t)) == shape]:
                break
        # Spaced letters are no call, even on a board of one-letter words.
        calls |= (called := {text for text in whole if max(map(len, text.split())) > 1})
        letters.update(*(text for text in texts if text not in called))
    return {c if c in alphabet else TWINS.get(c, c) for c in letters}, calls


def read_secret(text: str, alphabet: Alphabet) -> str:
    secret = _plain("".join(_texts(text, "A secret")), alphabet)
    if len(secret) > limits.BOARD_SLOTS:
        raise HangmanError(
            f"The secret has {len(secret)} slots; the limit is {limits.BOARD_SLOTS}."
        )
    for character in secret:
        if unicodedata.category(character)[0] == "C":
            raise HangmanError(f"The secret holds the unprintable character {character!r}.")
    if "_" in secret or not any(map(is_letter, secret)):
        raise HangmanError(f"A secret needs letters and no blanks, unlike {secret!r}.")
    if foreign := alphabet.lacks(alphabet.fold(secret)):
        raise HangmanError(
            f"{secret!r} holds {', '.join(map(repr, foreign))}, "
            f"which is not in the guesser's alphabet ({alphabet.letters})."
        )
    return secret


def with_gaps(text: str) -> str:
    """`text` with a space for everything that is shown from the start."""
    return text if text.isalpha() else "".join(c if c == "_" or is_letter(c) else " " for c in text)


def as_played(text: str, alphabet: Alphabet) -> str:
    """A board or a secret in the characters that `Alphabet.encode` knows."""
    parts = re.split(r"(?<=[^\W\d])['·](?=[^\W\d])", text)  # any other ' is a quotation mark
    return alphabet.fold("'".join(map(with_gaps, parts)))


def board_of(positions: Sequence[Position], alphabet: Alphabet) -> Board:
    slots = torch.from_numpy(alphabet.encode([as_played(p.pattern, alphabet) for p in positions]))
    guessed = [[letter in p.guessed for letter in alphabet.letters] for p in positions]
    # No table knows what follows a foreign letter, so it parts the word as a space would.
    slots = slots.masked_fill(slots == FOREIGN, GAP)
    return Board(slots, torch.tensor(guessed), torch.tensor([p.lives for p in positions]))


@dataclass(frozen=True)
class Move:
    letter: str
    hit: bool
    board: str  # after the guess


def blank(secret: str) -> str:
    return "".join("_" if is_letter(character) else character for character in secret)


def replay(secret: str, guesses: str, alphabet: Alphabet = NO_ALPHABET) -> list[Move]:
    """The board after each of `guesses`. The guesser's `alphabet` says which reveals an é."""
    played = with_gaps(alphabet.fold(secret))
    alphabet = Alphabet("".join(sorted(set(filter(is_letter, played)) | set(guesses))))
    codes = torch.from_numpy(alphabet.encode([played]))
    games, moves = Games.deal(codes, len(alphabet), len(guesses)), []
    for letter in guesses:
        lives, games = games.board.lives, games.step(torch.tensor([alphabet.letters.index(letter)]))
        slots = zip(secret, games.board.slots[0].tolist(), strict=True)
        board = "".join("_" if slot == HIDDEN else character for character, slot in slots)
        moves.append(Move(letter, bool(games.board.lives == lives), board))
    return moves


def _plain(text: str, alphabet: Alphabet) -> str:
    return " ".join(alphabet.lower(text).split())


def _texts(given: Any, what: str) -> list[str]:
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
