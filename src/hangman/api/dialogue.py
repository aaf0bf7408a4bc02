"""A game whose secret is in a person's head: all that is known of it is their answers."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from hangman.api.board_text import read_board, read_shape
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, require_range
from hangman.words.alphabet import is_letter, normalise


@dataclass(frozen=True)
class Dialogue:
    board: str
    lives: int  # that are left
    guessed: str = ""

    @classmethod
    def begin(cls, shape: str, lives: int) -> "Dialogue":
        """`shape` is a length (5), a phrase's lengths (4 5, 4-5), or a board of blanks."""
        require_range("lives", lives, 1, limits.LIVES)
        return cls(read_shape(shape), lives)

    @property
    def mask(self) -> str:
        """The board for a guesser, which would take "_ _" for one spaced word."""
        return self.board.replace(" ", "/")

    @property
    def misses(self) -> str:
        return "".join(letter for letter in self.guessed if letter not in self.board)

    def status(self, alphabet: str) -> Literal["playing", "solved", "stumped"]:
        if "_" not in self.board:
            return "solved"
        return "playing" if self.lives and set(alphabet) - set(self.guessed) else "stumped"

    def answered(self, letter: str, slots: Collection[int]) -> "Dialogue":
        """After hearing that `letter` stands in `slots`, counted from 0, and nowhere else."""
        if not self.lives or "_" not in self.board:
            raise HangmanError("The game is over.")
        letter = normalise(letter)
        if len(letter) != 1 or not is_letter(letter) or letter in self.guessed:
            raise HangmanError(f"{letter!r} is not a new letter.")
        for slot in slots:
            require_range("A position", slot + 1, 1, len(self.board))
            if self.board[slot] != "_":
                raise HangmanError(
                    f"That contradicts an earlier answer: position {slot + 1} "
                    f"holds {self.board[slot]!r}."
                )
        known = "".join(letter if i in slots else shown for i, shown in enumerate(self.board))
        return Dialogue(known, self.lives - (not slots), self.guessed + letter)

    def slots_in(self, answer: str, letter: str) -> list[int]:
        """Read "no", positions from 1 such as "2 3", or the board with `letter` filled in."""
        answer = normalise(answer).strip()
        if answer in ("", "n", "no", "none", "0", "-"):
            return []
        if re.fullmatch(r"\d{1,4}([ ,]+\d{1,4})*", answer):
            return [int(number) - 1 for number in re.findall(r"\d+", answer)]
        board = read_board(answer)
        if len(board) != len(self.board):
            raise HangmanError(
                f"Answer with positions such as 2 3, with no, or with all {len(self.board)} slots."
            )
        self.require_consistent(board)
        if strangers := set(board) - set(self.board) - {letter}:
            raise HangmanError(f"Fill in {letter!r} alone, not {min(strangers)!r}.")
        return [slot for slot, shown in enumerate(board) if shown == letter]

    def require_consistent(self, claim: str) -> None:
        """Refuse a board or a secret that the answers so far rule out."""
        claim = normalise(claim)
        if len(claim) != len(self.board):
            raise HangmanError(f"That contradicts an earlier answer: {len(self.board)} slots.")
        for position, (known, claimed) in enumerate(zip(self.board, claim, strict=True), 1):
            if claimed != known and (known != "_" or claimed in self.guessed):
                said = f"does not hold {claimed!r}" if known == "_" else f"holds {known!r}"
                raise HangmanError(
                    f"That contradicts an earlier answer: position {position} {said}."
                )
