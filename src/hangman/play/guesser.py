"""The string API."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor

from hangman import limits
from hangman.errors import HangmanError, HangmanWarning, flag, whole_number
from hangman.game import GAMES_AT_ONCE, Board, Policy, play
from hangman.languages.catalogue import ENGLISH, LANGUAGES, language_of
from hangman.languages.vocabulary import Vocabulary
from hangman.networks.modelfile import load_model, locate
from hangman.play.board_text import Mask
from hangman.play.hint import Adviser, Hint, Ranking, offensive_in
from hangman.play.knowledge import Knowledge
from hangman.play.notation import Letters, Position, as_played, board_of, read_secret
from hangman.search.settings import Settings
from hangman.storage import shipped
from hangman.wordfiles.reader import load_words, words_from
from hangman.words.wordlist import WordList

Words = str | os.PathLike[str] | Iterable[str] | Mapping[str, float]
Column = str | int | None

USUAL_COUNT = 10  # of a hint's words
GIVE_WORDS = "Give one with words= or --words."


@dataclass(frozen=True)
class Game:
    word: str
    won: bool
    misses: int
    guesses: str  # the letters in order


class Guesser:
    """Plays Hangman. Make one with `load`, `from_language` or `from_words`.

    A board is "_pp_e", "_ p p _ e " or a list of characters. `guessed` holds hits, misses and
    wrong calls of the whole word. `lives` is how many are left: by default six less the misses,
    and at least one. Threads may share a guesser, and it pickles for other processes.
    """

    def __init__(self, knowledge: Knowledge, clean: bool = True) -> None:
        self._knowledge, self._clean = knowledge, flag("clean", clean, True)
        self._alphabet, self._policy = knowledge.alphabet, knowledge.policy()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._knowledge, self._clean)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = "english",
        words: Words | None = None,
        *,
        unseen: bool = False,
        extra: Words | None = None,
        clean: bool = True,
        encoding: str | None = None,
        column: Column = None,
        weights: Column = None,
        beam: int | None = None,
        lookahead: int | None = None,
        speller: bool | None = None,
        trust_code: bool = False,
    ) -> "Guesser":
        """A shipped model by its name, a model file, or a run's folder.

        `words` replaces the model's own list, and `extra` adds to it. `unseen` says that the
        secret is not listed. With neither `words` nor `unseen`, "english" knows wordfreq's words.
        """
        model = "english" if model is None else model
        if not isinstance(model, str | os.PathLike):
            raise HangmanError(f"model must be a name or a path, not {type(model).__name__}.")
        unseen = flag("unseen", unseen, False)
        loaded = load_model(model, flag("trust_code", trust_code, False))
        given, added = _lists(words, extra, encoding, column, weights)
        settings = _changed(loaded.settings, beam, lookahead).changed(speller=speller)
        if given and (foreign := loaded.alphabet.lacks(given.alphabet.letters)):
            message = (
                f"The model {model} was trained on another word list, without the letters "
                f"{''.join(foreign)}. The n-gram search plays alone."
            )
            warnings.warn(message, HangmanWarning, stacklevel=2)
            return cls(Knowledge(given, None, settings, unseen, added), clean)
        if not given and loaded.plays_alone() and loaded.own_words() is None:
            if added:
                raise HangmanError(f"extra adds to a word list, and {model} has none. {GIVE_WORDS}")
            return cls(Knowledge(WordList.of([]), loaded, settings, unseen=True), clean)
        known = loaded.words_to_play(given, str(model), "words= or --words")
        knowledge = Knowledge(known, loaded, settings, unseen, added)
        # A model file holds no words when they are the English list.
        if (loaded.words is None and not given) or locate(model) in shipped.MODELS.values():
            knowledge = replace(knowledge, language=ENGLISH)
        if locate(model).samefile(shipped.MODELS["english"]) and not given and not unseen:
            knowledge = replace(knowledge, vocabulary=Vocabulary(ENGLISH, known))
        return cls(knowledge, clean)

    @classmethod
    def from_language(
        cls,
        code: str,
        *,
        extra: Words | None = None,
        clean: bool = True,
        encoding: str | None = None,
        column: Column = None,
        weights: Column = None,
        beam: int | None = None,
        lookahead: int | None = None,
    ) -> "Guesser":
        """One of `languages()`, with wordfreq's words. English is the guesser of `load()`."""
        language = language_of(code)
        if language == ENGLISH:
            reading: dict[str, Any] = {"encoding": encoding, "column": column, "weights": weights}
            return cls.load(extra=extra, clean=clean, beam=beam, lookahead=lookahead, **reading)
        _, added = _lists(None, extra, encoding, column, weights)
        settings, vocabulary = _changed(Settings(), beam, lookahead), Vocabulary(language)
        words = vocabulary.commonest()
        return cls(Knowledge(words, None, settings, False, added, language, vocabulary), clean)

    @classmethod
    def from_words(
        cls,
        words: Words,
        *,
        unseen: bool = False,
        extra: Words | None = None,
        clean: bool = True,
        language: str | None = None,
        encoding: str | None = None,
        column: Column = None,
        weights: Column = None,
        beam: int | None = None,
        lookahead: int | None = None,
    ) -> "Guesser":
        """The n-gram search alone, on a file, some words or phrases, or a mapping to counts.

        `language` says whose offensive words to hide. It adds no words.
        """
        given, added = _lists(words, extra, encoding, column, weights)
        if given is None:
            raise HangmanError("words must be a file's path, or some words; not None.")
        settings, unseen = _changed(Settings(), beam, lookahead), flag("unseen", unseen, False)
        spoken = None if language is None else language_of(language)
        return cls(Knowledge(given, None, settings, unseen, added, spoken), clean)

    @staticmethod
    def languages() -> dict[str, str]:
        """The codes that `from_language` takes, each with its language's name."""
        return {code: language.name for code, language in LANGUAGES.items()}

    @property
    def language(self) -> str | None:
        """Its language's code, if that is known."""
        return language.code if (language := self._knowledge.language) else None

    @property
    def clean(self) -> bool:
        """Whether its hints leave offensive words out."""
        return self._clean

    @property
    def alphabet(self) -> str:
        return self._alphabet.letters

    @property
    def words(self) -> dict[str, float]:
        """The listed words and phrases, each with its weight. Each call builds it anew."""
        self._require_words("words")
        return self._knowledge.entries()

    @property
    def word_count(self) -> int:
        return self._knowledge.count()

    def __call__(self, mask: Mask, guessed: Letters = None, **kwargs: Any) -> str:
        return self.guess(mask, guessed, kwargs.get("lives"))

    def guess(self, mask: Mask, guessed: Letters = None, lives: int | None = None) -> str:
        return self._guesses([Position.read(mask, guessed, self._alphabet, lives)])[0]

    def guess_many(self, boards: Iterable[tuple]) -> list[str]:
        """A guess for each `(mask, guessed)` or `(mask, guessed, lives)`, in one batch."""
        positions = []
        for board in _collection("boards", boards):
            if not isinstance(board, Sized) or isinstance(board, str | Mapping):
                board = ()
            if len(board) not in (2, 3):
                raise HangmanError("Each board must be (mask, guessed) or (mask, guessed, lives).")
            mask, guessed, *lives = board
            positions.append(Position.read(mask, guessed, self._alphabet, *lives))
        starts = range(0, len(positions), GAMES_AT_ONCE)
        return [g for at in starts for g in self._guesses(positions[at : at + GAMES_AT_ONCE])]

    def rank(self, mask: Mask, guessed: Letters = None, lives: int | None = None) -> Ranking:
        """Every unguessed letter with its chance of being in the word, the best guess first.

        The best guess is the likeliest to win the game, so now and then another has more chance.
        """
        return self._hint(mask, guessed, lives, 1).letters

    def likeliest_words(
        self, mask: Mask, guessed: Letters = None, count: int = USUAL_COUNT
    ) -> Ranking:
        self._require_words("likeliest_words")
        return _with_warnings(self._hint(mask, guessed, None, count)).words

    def hint(
        self,
        mask: Mask,
        guessed: Letters = None,
        lives: int | None = None,
        count: int = USUAL_COUNT,
        *,
        explain: bool = False,
    ) -> Hint:
        """The guess, the ranking, the `count` likeliest words and each blank's letters, at once.

        With `explain`, its `stages` tell what each stage of the method believed.
        """
        explain = flag("explain", explain, False)
        return _with_warnings(self._hint(mask, guessed, lives, count, explain))

    def solve(self, secret: str, lives: int = limits.USUAL_LIVES) -> Game:
        """Play a whole game against a word or a phrase."""
        return self.solve_many([secret], lives)[0]

    def solve_many(
        self, secrets: Iterable[str], lives: int = limits.USUAL_LIVES, *, to_the_end: bool = False
    ) -> list[Game]:
        """With `to_the_end`, a lost game goes on, so that its misses tell how hard it was."""
        lives = limits.USUAL_LIVES if lives is None else lives
        lives = whole_number("lives", lives, 1, limits.LIVES)
        if isinstance(secrets, str):
            raise HangmanError("solve_many takes a list of secrets; solve takes one.")
        words = [read_secret(secret, self._alphabet) for secret in _collection("secrets", secrets)]
        spare = len(self._alphabet) if flag("to_the_end", to_the_end, False) else 0
        played = [as_played(word, self._alphabet) for word in words]
        results = play(_unaware_of(spare, self._policy), played, self._alphabet, lives + spare)
        return [
            Game(word, misses < lives, misses, results.guesses(game))
            for game, (word, misses) in enumerate(zip(words, results.misses.tolist(), strict=True))
        ]

    def _require_words(self, what: str) -> None:
        if not self._knowledge.words:
            raise HangmanError(
                f"This model plays with no word list, and {what} needs one. {GIVE_WORDS}"
            )

    def _hint(
        self,
        mask: Mask,
        guessed: Letters,
        lives: int | None,
        count: int | None,
        explain: bool = False,
    ) -> Hint:
        count = USUAL_COUNT if count is None else count
        count = whole_number("count", count, 1, limits.HINT_WORDS)
        return self._adviser(Position.read(mask, guessed, self._alphabet, lives), count).hint(
            explain
        )

    def _adviser(self, position: Position, count: int) -> Adviser:
        unfit = offensive_in(self.language) if self._clean else lambda text: False
        return Adviser(self._policy, position, self._alphabet, count, unfit)

    def _guesses(self, positions: list[Position]) -> list[str]:
        # A Board has no place for wrong calls, so those positions are answered one by one.
        plain = [position for position in positions if not position.calls]
        codes = self._policy(board_of(plain, self._alphabet)).tolist() if plain else []
        letters = iter(self._alphabet.decode(codes))
        return [self._adviser(p, 1).hint().guess if p.calls else next(letters) for p in positions]


def _unaware_of(spare_lives: int, policy: Policy) -> Policy:
    def guess(board: Board) -> Tensor:
        return policy(replace(board, lives=(board.lives - spare_lives).clamp(min=1)))

    return guess


def _with_warnings(hint: Hint) -> Hint:
    for message in hint.warnings:
        warnings.warn(message, HangmanWarning, stacklevel=3)
    return hint


def _changed(settings: Settings, beam: int | None, lookahead: int | None) -> Settings:
    if beam is not None:
        beam = whole_number("beam", beam, 1, limits.BEAM)
    if lookahead is not None:
        lookahead = whole_number("lookahead", lookahead, 0, limits.ALPHABET_LETTERS)
    return settings.changed(beam=beam, lookahead=lookahead)


def _collection(name: str, given: object) -> Iterable[Any]:
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise HangmanError(f"{name} must be a collection, not {type(given).__name__}.")
    return given


def _lists(
    words: Words | None, extra: Words | None, encoding: str | None, column: Column, weights: Column
) -> tuple[WordList | None, WordList | None]:
    """The columns are those of `words`, or of `extra` if that is the only file."""

    def read(name: str, given: Words | None, *columns: Column) -> WordList | None:
        if given is None:
            return None
        if isinstance(given, str | os.PathLike):
            return load_words(given, encoding, *columns)
        items = given if isinstance(given, Mapping) else list(_collection(name, given))
        return words_from(items) if items or name == "words" else None

    if encoding is not None and not isinstance(encoding, str):
        raise HangmanError(f"encoding must be a name such as 'latin-1', not {encoding!r:.40}.")
    columns_of_extra = () if isinstance(words, str | os.PathLike) else (column, weights)
    return read("words", words, column, weights), read("extra", extra, *columns_of_extra)
