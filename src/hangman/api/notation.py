"""Between strings and the tensors of game.py: boards and secrets go in, and boards come out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from hangman.api.board_text import (
    Exact,
    Letters,
    Mask,
    doubts_about,
    read_board,
    read_guessed,
    same_shape,
)
from hangman.game import Board, Games
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, whole_number
from hangman.words.alphabet import FOREIGN, GAP, TWINS, Alphabet, is_letter

NO_ALPHABET = Alphabet("")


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
        if not isinstance(mask, Exact):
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
            exact=isinstance(mask, Exact),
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


def deal(secrets: Sequence[str], alphabet: Alphabet, lives: int) -> Games:
    """New games of `secrets`, which are in lower case."""
    codes = alphabet.encode([as_played(secret, alphabet) for secret in secrets])
    return Games.deal(torch.from_numpy(codes), len(alphabet), lives)


def blank(secret: str) -> str:
    return "".join("_" if is_letter(character) else character for character in secret)


@dataclass(frozen=True)
class Move:
    letter: str
    hit: bool
    board: str  # after the guess


def replay(secret: str, guesses: str, alphabet: Alphabet = NO_ALPHABET) -> list[Move]:
    """The board after each of `guesses`. The guesser's `alphabet` says which reveals an é."""
    played, moves = alphabet.fold(secret), []
    hidden = set(filter(is_letter, played))
    for letter in guesses:
        hit, hidden = letter in hidden, hidden - {letter}
        slots = zip(secret, played, strict=True)
        moves.append(Move(letter, hit, "".join("_" if p in hidden else s for s, p in slots)))
    return moves
