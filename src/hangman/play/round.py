"""Games with a person: in a `Round` they guess, and in a `Dialogue` they answer. No torch."""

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
from hangman.play.languages.catalogue import ENGLISH, essentials, is_right_call, language_of
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, flag, require_range, whole_number
from hangman.words.alphabet import Alphabet, is_letter, normalise, words_in
from hangman.words.textgame import TextGame

VERSION = 1  # of the stored form. Every version that was released must keep opening.
SHORTEST_CALL = 3  # letters. "ab" for a longer secret is a slip of the finger, and costs no life.
CONTRADICTS = "That contradicts an earlier answer:"


class Ranker(Protocol):
    """What a round needs of a `Guesser`."""

    @property
    def alphabet(self) -> str: ...

    def rank(self, mask: str, guessed: list[str], lives: int) -> list[tuple[str, float]]: ...


class Round:
    """Hosts one game: it holds the secret, takes guesses, and shows the board.

    The letters are those of `language`, English by default. With `fold_accents`, e shows é.
    `alphabet` gives the letters outright, for a secret in none of the known languages.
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
        self._start = read_lives(lives)
        self._game = TextGame(self._secret, self._start, self._alphabet)
        self.clue = optional_text("clue", clue)
        self.language = None if language is None else spoken.code

    @property
    def secret(self) -> str:
        """In lower case. It is for the host: show it to the player once the game is `over`."""
        return self._secret

    @property
    def alphabet(self) -> str:
        """The letters that can be guessed."""
        return self._alphabet.letters

    @property
    def board(self) -> str:
        return CanonicalBoard(self._game.board())

    @property
    def lives(self) -> int:
        """How many are left."""
        return self._game.lives

    @property
    def guesses(self) -> list[str]:
        """Every letter and call, in order, and each once."""
        return list(map(CanonicalBoard, self._game.hits))

    @property
    def misses(self) -> list[str]:
        """The guesses that cost a life: missed letters and wrong calls."""
        return [guess for guess in self.guesses if not self._game.hits[guess]]

    @property
    def over(self) -> bool:
        return self._game.is_over()

    @property
    def status(self) -> Literal["playing", "won", "lost"]:
        if not self.over:
            return "playing"
        return "lost" if self._game.hidden else "won"

    def guess(self, guess: str) -> bool:
        """Play a letter, or a call of the whole secret, and return whether it was right.

        A repeated guess costs nothing. One that is refused changes nothing.
        """
        self._require_playing()
        text = self._read(guess)
        if len(text) > 1 and text != self._secret:  # it may repeat a call, but for its spaces
            calls = {essentials(self._alphabet.fold(t)): t for t in self._game.hits if len(t) > 1}
            text = calls.get(essentials(self._alphabet.fold(text)), text)
        return self._game.guess(text)

    def hint(self, guesser: Ranker | None = None) -> str:
        """A letter that the secret still hides: the best for `guesser`, or else the first.

        It is not played.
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
        """The whole game, secret included, as plain values for `json.dumps`."""
        return {
            "version": VERSION,
            "secret": self._secret,
            "starting_lives": self._start,
            "clue": self.clue,
            "language": self.language,
            "alphabet": self.alphabet,  # so that a change to a language's letters alters no game
            "guesses": list(self._game.hits),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | str | bytes) -> "Round":
        """The game that `to_json` gave, from its dictionary or from that as JSON text."""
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
        """A stored call is not judged again, so that a new rule changes no game's outcome.

        A right one was stored as the secret itself.
        """
        self._require_playing()
        playable = {self._secret, *self.alphabet}
        if not isinstance(text, str) or (len(text) < 2 and text not in playable):
            raise HangmanError(f"{text!r:.40} is neither one of its letters nor a call.")
        require_showable("A guess", text)
        self._game.guess(text)

    def _read(self, guess: str) -> str:
        """A letter of the alphabet, the secret itself for a right call, or a wrong call."""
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
    """A game whose secret is in a person's head: all that is known of it is their answers."""

    board: str
    lives: int  # that are left
    guessed: str = ""

    @classmethod
    def begin(cls, shape: str, lives: int) -> "Dialogue":
        """`shape` is a length (5), a phrase's lengths (4 5, 4-5), or a board of blanks."""
        return cls(read_shape(shape), read_lives(lives))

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
                raise HangmanError(f"{CONTRADICTS} position {slot + 1} holds {self.board[slot]!r}.")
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
            raise HangmanError(f"{CONTRADICTS} {len(self.board)} slots.")
        for position, (known, claimed) in enumerate(zip(self.board, claim, strict=True), 1):
            if claimed != known and (known != "_" or claimed in self.guessed):
                said = f"does not hold {claimed!r}" if known == "_" else f"holds {known!r}"
                raise HangmanError(f"{CONTRADICTS} position {position} {said}.")
