"""Games with a person, who guesses in a `Round` and answers in a `Dialogue`.

A call is a guess of the whole secret. This module does not import torch.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from hangman.play.board_text import (
    CanonicalBoard,
    optional_text,
    read_board,
    read_shape,
    require_showable,
    same_shape,
    texts_in,
    tidy,
)
from hangman.play.languages.catalogue import ENGLISH, is_right_call, language_of, letters_and_digits
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, flag, require_range, whole_number
from hangman.words.alphabet import Alphabet, is_letter, normalise, words_in
from hangman.words.textgame import TextGame

# The version of the JSON format. `from_json` must keep reading every released version.
VERSION = 1
# The minimum letters in a call. Shorter text, such as "ab" for a longer secret, is probably a typo,
# and costs no life.
SHORTEST_CALL = 3
CONTRADICTS = "That contradicts an earlier answer:"


class Ranker(Protocol):
    """The part of `Guesser` that `Round.hint` uses."""

    @property
    def alphabet(self) -> str: ...

    def rank(self, mask: str, guessed: list[str], lives: int) -> list[tuple[str, float]]: ...


class Round:
    """One game that a person plays. It holds the secret, takes guesses and shows the board.

    Args:
        secret: The word or phrase to guess.
        lives: The number of misses that loses the game.
        clue: Any text to show to the player. It is kept as the attribute `clue`.
        language: The language whose letters are played, English by default. Its code is kept as the
            attribute `language`, which is None if none was given.
        fold_accents: Whether guessing e also reveals é.
        alphabet: The letters to play, for a secret in none of the known languages.

    Example:
        >>> game = Round("apple", lives=6, clue="Food")
        >>> game.guess("p"), game.guess("z")
        (True, False)
        >>> game.board, game.lives, game.status
        ('_pp__', 5, 'playing')
    """

    def __init__(
        self,
        secret: str,
        lives: int = limits.USUAL_LIVES,
        clue: str | None = None,
        *,
        language: str | None = None,
        fold_accents: bool = False,
        alphabet: str | None = None,
    ) -> None:
        spoken = ENGLISH if language is None else language_of(language)
        if flag("fold_accents", fold_accents, False):
            spoken = spoken.without_accents()
        self._alphabet = spoken.alphabet if alphabet is None else _read_alphabet(alphabet)
        self._secret = read_secret(secret, self._alphabet)
        self._starting_lives = read_lives(lives)
        self._game = TextGame(self._secret, self._starting_lives, self._alphabet)
        self.clue = optional_text("clue", clue)
        self.language = None if language is None else spoken.code

    @property
    def secret(self) -> str:
        """The secret in lower case. Show it to the player only once the game is `over`."""
        return self._secret

    @property
    def alphabet(self) -> str:
        """The letters that can be guessed."""
        return self._alphabet.letters

    @property
    def board(self) -> str:
        """The secret with "_" for each hidden letter. A `Guesser` takes it as it is."""
        return CanonicalBoard(self._game.board())

    @property
    def lives(self) -> int:
        """The number of lives left."""
        return self._game.lives

    @property
    def guesses(self) -> list[str]:
        """The distinct guesses so far, in order: letters, and guesses of the whole secret."""
        return list(map(CanonicalBoard, self._game.hits))

    @property
    def misses(self) -> list[str]:
        """The guesses that cost a life: missed letters, and wrong guesses of the whole secret."""
        return [guess for guess in self.guesses if not self._game.hits[guess]]

    @property
    def over(self) -> bool:
        """Whether the game has been won or lost."""
        return self._game.is_over()

    @property
    def status(self) -> Literal["playing", "won", "lost"]:
        """The state of the game: "playing", "won" or "lost"."""
        if not self.over:
            return "playing"
        return "lost" if self._game.hidden else "won"

    def guess(self, guess: str) -> bool:
        """Play one guess. A wrong guess costs a life, unless it repeats an earlier one.

        Args:
            guess: A letter, or the whole secret.

        Returns:
            Whether the guess was right.

        Raises:
            HangmanError: If the guess is invalid or the game is over. The game does not change.
        """
        self._require_playing()
        text = self._read(guess)
        # A call that differs from an earlier one only in spaces or punctuation is a repeat.
        if len(text) > 1 and text != self._secret:
            calls = {
                letters_and_digits(self._alphabet.fold(t)): t for t in self._game.hits if len(t) > 1
            }
            text = calls.get(letters_and_digits(self._alphabet.fold(text)), text)
        return self._game.guess(text)

    def hint(self, guesser: Ranker | None = None) -> str:
        """Return a letter that the secret still hides, without playing it.

        Args:
            guesser: If given, the hidden letter that it ranks highest is returned. Otherwise, the
                leftmost hidden letter is.
        """
        self._require_playing()
        if guesser is not None and not hasattr(guesser, "rank"):
            raise HangmanError(f"guesser must be a Guesser, not {type(guesser).__name__}.")
        if guesser and not self._game.hidden.isdisjoint(guesser.alphabet):
            for letter, _ in guesser.rank(self.board, self.misses, self.lives):
                if letter in self._game.hidden:
                    return letter
        return min(self._game.hidden, key=self._game.played.index)

    def to_json(self) -> dict[str, Any]:
        """Return the whole game, including the secret, as plain values for `json.dumps`."""
        return {
            "version": VERSION,
            "secret": self._secret,
            "starting_lives": self._starting_lives,
            "clue": self.clue,
            "language": self.language,
            # Stored so that a later change to a language's letters cannot alter a saved game.
            "alphabet": self.alphabet,
            "guesses": list(self._game.hits),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | str | bytes) -> "Round":
        """Restore a game that `to_json` saved.

        Args:
            stored: The dictionary from `to_json`, or that dictionary as JSON text.

        Raises:
            HangmanError: If it is damaged, or was saved in a newer format.
        """
        fields = _stored_fields(stored)
        try:
            game = cls(
                fields["secret"],
                whole_number("starting_lives", fields["starting_lives"], 1, limits.LIVES),
                fields["clue"],
                language=fields["language"],
                alphabet=fields["alphabet"],
            )
            if not isinstance(fields["guesses"], list):
                raise HangmanError("guesses must be a list.")
            for guess in fields["guesses"]:
                game._replay(guess)
        except KeyError as error:
            raise HangmanError(f"The stored round is damaged: it lacks {error}.") from None
        except HangmanError as error:
            raise HangmanError(f"The stored round is damaged. {error}") from None
        return game

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Round) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        return f"<Round {self.board!r}, {self.status}, lives={self.lives}>"

    def _require_playing(self) -> None:
        if self.over:
            raise HangmanError(f"The game is over: it was {self.status}.")

    def _replay(self, text: object) -> None:
        """Apply a stored guess.

        A call is not matched against the secret's spelling variants again, so that a new rule
        cannot change a saved game's outcome. A right call was stored as the secret itself.
        """
        self._require_playing()
        playable = {self._secret, *self.alphabet}
        if not isinstance(text, str) or (len(text) < 2 and text not in playable):
            raise HangmanError(f"{text!r:.40} is neither one of its letters nor a call.")
        require_showable("A guess", text)
        self._game.guess(text)

    def _read(self, guess: str) -> str:
        """Parse a guess into a letter, the secret itself (a right call), or a wrong call's text."""
        if not isinstance(guess, str):
            raise HangmanError(f"A guess must be text, not {type(guess).__name__}.")
        text = tidy(texts_in(guess, "A guess")[0], self._alphabet)
        require_showable("The guess", text)
        if (folded := self._alphabet.fold(text)) in self._alphabet:
            return folded
        in_capitals = guess.strip() == self._secret.upper()  # a keyboard may lack Turkish İ
        if in_capitals or is_right_call(text, self._secret, self._alphabet, self.language):
            return self._secret
        if foreign := self._alphabet.lacks(folded):
            raise HangmanError(f"{foreign[0]!r} is not one of the letters {self.alphabet}.")
        longest_word = max(map(len, words_in(text)), default=0)
        is_call = longest_word >= SHORTEST_CALL or same_shape(text, self._secret)
        if not is_call or "_" in text:
            raise HangmanError(f"Guess one letter, or the whole secret; not {guess!r:.40}.")
        return text


def read_lives(lives: int | None) -> int:
    return whole_number("lives", limits.USUAL_LIVES if lives is None else lives, 1, limits.LIVES)


def read_secret(text: str, alphabet: Alphabet) -> str:
    """Return `text` in lower case with single spaces, or raise if `alphabet` cannot play it."""
    secret = tidy("".join(texts_in(text, "A secret")), alphabet)
    require_showable("The secret", secret)
    if "_" in secret or not any(map(is_letter, secret)):
        raise HangmanError(f"A secret needs letters and no blanks, unlike {secret!r}.")
    if foreign := alphabet.unplayable(secret):
        raise HangmanError(
            f"{secret!r} holds {', '.join(map(repr, foreign))}, which is not in the alphabet "
            f"({alphabet.letters}). Choose the secret's language."
        )
    return secret


def _read_alphabet(letters: str) -> Alphabet:
    spelt = isinstance(letters, str) and all(map(is_letter, letters))
    if not spelt or not 0 < len(letters) <= limits.ALPHABET_LETTERS:
        raise HangmanError(f"alphabet must be a string of 1 to {limits.ALPHABET_LETTERS} letters.")
    return Alphabet("".join(dict.fromkeys(map(Alphabet(letters).lower, letters))))


def _stored_fields(stored: object) -> Mapping[str, Any]:
    try:
        fields = json.loads(stored) if isinstance(stored, str | bytes) else stored
    except (ValueError, RecursionError):
        raise HangmanError("The stored round is damaged: it is not JSON.") from None
    if not isinstance(fields, Mapping) or type(fields.get("version")) is not int:
        raise HangmanError("That is not a stored round: it has no version number.")
    if fields["version"] > VERSION:
        raise HangmanError(
            f"The round was stored by a newer release, in version {fields['version']} of the "
            f"form. This one reads up to version {VERSION}: open it with that release."
        )
    return fields


@dataclass(frozen=True)
class Dialogue:
    """A game in which a person thinks of the secret, and only their answers are known."""

    board: str
    lives: int  # the lives left
    guessed: str = ""

    @classmethod
    def begin(cls, shape: str, lives: int) -> "Dialogue":
        """Start a game from a length (5), a phrase's lengths (4 5, 4-5), or a row of blanks."""
        return cls(read_shape(shape), read_lives(lives))

    @property
    def mask(self) -> str:
        """The board with / between words, since a guesser reads "_ _" as one spaced word."""
        return self.board.replace(" ", "/")

    @property
    def misses(self) -> str:
        return "".join(letter for letter in self.guessed if letter not in self.board)

    def status(self, alphabet: str) -> Literal["playing", "solved", "stumped"]:
        if "_" not in self.board:
            return "solved"
        return "playing" if self.lives and set(alphabet) - set(self.guessed) else "stumped"

    def answered(self, letter: str, slots: Collection[int]) -> "Dialogue":
        """Return the game after the answer that `letter` is in exactly `slots`, counted from 0."""
        if not self.lives or "_" not in self.board:
            raise HangmanError("The game is over.")
        letter = normalise(letter)
        if len(letter) != 1 or not is_letter(letter) or letter in self.guessed:
            raise HangmanError(f"{letter!r} is not a new letter.")
        for slot in slots:
            require_range("A position", slot + 1, 1, len(self.board))
            if self.board[slot] != "_":
                raise HangmanError(f"{CONTRADICTS} position {slot + 1} holds {self.board[slot]!r}.")
        known = "".join(letter if i in slots else shown for i, shown in enumerate(self.board))
        return Dialogue(known, self.lives - (not slots), self.guessed + letter)

    def slots_in(self, answer: str, letter: str) -> list[int]:
        """Parse a person's answer into the slots that hold `letter`, counted from 0.

        The answer is "no", positions from 1 such as "2 3", or the board with `letter` filled in.
        """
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
        if unexpected := set(board) - set(self.board) - {letter}:
            raise HangmanError(f"Fill in {letter!r} alone, not {min(unexpected)!r}.")
        return [slot for slot, shown in enumerate(board) if shown == letter]

    def require_consistent(self, claim: str) -> None:
        """Refuse a board or a secret that the answers so far rule out."""
        claim = normalise(claim)
        if len(claim) != len(self.board):
            raise HangmanError(f"{CONTRADICTS} {len(self.board)} slots.")
        for position, (known, claimed) in enumerate(zip(self.board, claim, strict=True), 1):
            if claimed != known and (known != "_" or claimed in self.guessed):
                said = f"does not hold {claimed!r}" if known == "_" else f"holds {known!r}"
                raise HangmanError(f"{CONTRADICTS} position {position} {said}.")
