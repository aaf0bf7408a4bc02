"""The string API. Each error names the argument at fault."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Set, Sized
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Any

from torch import Tensor, nn

from hangman.game import Board, Policy, play
from hangman.models.modelfile import ModelFile, load_model
from hangman.models.network import alphabet_of, require_network
from hangman.ngram.tables import SearchConfig
from hangman.play.board_text import Letters, Mask, Position, optional_text
from hangman.play.hint import Adviser, Hint, Ranking, board_of
from hangman.play.languages.catalogue import ENGLISH, LANGUAGES, language_of
from hangman.play.languages.classroom import is_offensive
from hangman.play.languages.vocabulary import Vocabulary
from hangman.play.pick import Game, Pick, pick_secrets
from hangman.play.round import read_lives, read_secret
from hangman.play.spec import GIVE_WORDS, GuesserSpec
from hangman.runtime import limits, shipped
from hangman.runtime.errors import HangmanError, HangmanWarning, flag, whole_number
from hangman.runtime.threads import Answer, on_one_thread
from hangman.words.alphabet import Alphabet
from hangman.words.files.reader import words_from
from hangman.words.loading import Words, load_words
from hangman.words.textgame import as_played
from hangman.words.wordlist import WordList

Column = str | int | None
Clue = str | None

USUAL_COUNT = 10  # of a hint's words
FEW_BOARDS = 8  # which are answered on one thread
MISSPELT = 0.75  # a keyword this like a known one, by difflib's ratio, is a slip


class Guesser:
    """Plays Hangman. Make one with `load`, `from_language`, `from_words` or `from_network`.

    A board is "_pp_e", "_ p p _ e " or a list of characters. `guessed` holds hits, misses and
    wrong calls of the whole word. `lives` is how many are left: by default six less the misses,
    and at least one. A `clue` is a category or any text about the secret. Threads may share a
    guesser, and it pickles for other processes.
    """

    def __init__(self, spec: GuesserSpec, clean: bool = True) -> None:
        self._spec, self._clean = spec, flag("clean", clean, True)
        self._alphabet, self._policy = spec.alphabet, spec.policy()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._spec, self._clean)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] | None = None,
        words: Words | None = None,
        *,
        unseen: bool | None = None,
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

        `words` replaces the model's own list, and `extra` adds to it. With no model named, the
        challenge's list gets "challenge", and anything else "english". `unseen` says that the
        secret is not listed, as a model of the challenge assumes by default. With neither `words`
        nor `unseen`, "english" knows wordfreq's words.
        """
        if not isinstance(model, str | os.PathLike | None):
            raise HangmanError(f"model must be a name or a path, not {type(model).__name__}.")
        unseen = None if unseen is None else flag("unseen", unseen, False)
        given, added = _read_lists(words, extra, encoding, column, weights)
        if model is None:
            model = shipped.usual_model(given.digest if given is not None else "")
        loaded = load_model(model, flag("trust_code", trust_code, False))
        spec = GuesserSpec.of_model(model, loaded, given, added, unseen)
        return cls(spec.with_settings(beam=beam, lookahead=lookahead, speller=speller), clean)

    @classmethod
    def from_language(
        cls,
        code: str,
        *,
        fold_accents: bool = False,
        extra: Words | None = None,
        clean: bool = True,
        encoding: str | None = None,
        column: Column = None,
        weights: Column = None,
        beam: int | None = None,
        lookahead: int | None = None,
    ) -> "Guesser":
        """One of `languages()`, with wordfreq's words. English is the guesser of `load()`.

        With `fold_accents`, a guess of e shows é too. Letters of its own, such as ñ, stay.
        """
        language, fold_accents = language_of(code), flag("fold_accents", fold_accents, False)
        _, added = _read_lists(None, extra, encoding, column, weights)
        if language == ENGLISH:
            spec = GuesserSpec.of_model("english", load_model("english"), None, added, unseen=False)
        else:
            vocabulary = Vocabulary(language.without_accents() if fold_accents else language)
            words = vocabulary.commonest()
            spec = GuesserSpec(words, None, SearchConfig(), False, added, language, vocabulary)
        spec = replace(spec, fold_accents=fold_accents)
        return cls(spec.with_settings(beam=beam, lookahead=lookahead), clean)

    @classmethod
    def from_words(
        cls,
        words: Words,
        *,
        unseen: bool | None = None,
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

        `language` says whose offensive words to hide, if not the likeliest's. It adds no words.
        """
        given, added = _read_lists(words, extra, encoding, column, weights)
        if given is None:
            raise HangmanError("words must be a file's path, or some words; not None.")
        settings = SearchConfig().changed(beam=beam, lookahead=lookahead)
        unseen = flag("unseen", unseen, False)
        spoken = None if language is None else language_of(language)
        return cls(GuesserSpec(given, None, settings, unseen, added, spoken), clean)

    @classmethod
    def from_network(cls, network: nn.Module, alphabet: str | None = None) -> "Guesser":
        """Any module of `(slots, guessed, lives)`, which plays alone, with no search and no list.

        `alphabet` has its letters in the order of its outputs; by default, the module's own. The
        module is not copied. It stays on its device, and each call runs it in eval mode.
        """
        require_network("given", network)
        own = alphabet_of(network)
        letters = own if alphabet is None else Alphabet.given(alphabet)
        if letters is None:
            raise HangmanError("The network has no `alphabet`, so give its letters in order.")
        if own not in (None, letters):
            raise HangmanError(f"The network's own alphabet is not {letters.letters}.")
        model = ModelFile(network, letters, SearchConfig(), "", None)
        return cls(GuesserSpec(WordList.of([]), model, model.settings, unseen=True))

    @staticmethod
    def languages() -> dict[str, str]:
        """The codes that `from_language` takes, each with its language's name."""
        return {code: language.name for code, language in LANGUAGES.items()}

    @property
    def language(self) -> str | None:
        """Its language's code, if that is known."""
        return language.code if (language := self._spec.language) else None

    @property
    def clean(self) -> bool:
        """Whether `words`, hints and picks leave offensive words out."""
        return self._clean

    @property
    def alphabet(self) -> str:
        return self._alphabet.letters

    @property
    def words(self) -> dict[str, float]:
        """The listed words and phrases, each with its weight. Each call builds it anew."""
        self._require_words("words")
        hidden = set(self._hidden_entries())
        return {text: weight for text, weight in self._spec.entries().items() if text not in hidden}

    @property
    def word_count(self) -> int:
        return self._spec.lists.count() - len(self._hidden_entries())

    @property
    def takes_clues(self) -> bool:
        """Whether it can use a clue, once the extra `clues` is installed."""
        return not self._spec.why_no_clues

    def __call__(self, mask: Mask, guessed: Letters = None, **kwargs: Any) -> str:
        """`guess`, for a course's harness, which hands every guesser the same keywords."""
        for name in kwargs.keys() - {"lives", "clue"}:
            if meant := get_close_matches(name.lower(), ("lives", "clue", "guessed"), 1, MISSPELT):
                raise HangmanError(f"There is no argument {name!r}. Did you mean {meant[0]!r}?")
        position = self._read(mask, guessed, kwargs.get("lives"))
        _warn(position.warnings)
        return self._guesses([position], [kwargs.get("clue")])[0]

    def guess(
        self, mask: Mask, guessed: Letters = None, lives: int | None = None, *, clue: Clue = None
    ) -> str:
        position = self._read(mask, guessed, lives)
        _warn(position.warnings)
        return self._guesses([position], [clue])[0]

    def guess_many(self, boards: Iterable[tuple]) -> list[str]:
        """A guess for each `(mask, guessed)`, in one batch. `lives` and then `clue` may follow."""
        rows = list(map(_board_items, _collection("boards", boards)))
        positions, clues = [self._read(*row[:3]) for row in rows], [row[3] for row in rows]
        _warn(message for position in positions for message in position.warnings)
        return self._guesses(positions, clues)

    def rank(
        self, mask: Mask, guessed: Letters = None, lives: int | None = None, *, clue: Clue = None
    ) -> Ranking:
        """Every unguessed letter with its chance of being in the word, the best guess first.

        The best guess is the likeliest to win the game, so now and then another has more chance.
        """
        position = self._read(mask, guessed, lives)
        _warn(position.warnings)
        return self._hint(position, clue).letters

    def likeliest_words(
        self, mask: Mask, guessed: Letters = None, count: int = USUAL_COUNT, *, clue: Clue = None
    ) -> Ranking:
        self._require_words("likeliest_words")
        hint = self._hint(self._read(mask, guessed, None), clue, count)
        _warn(hint.warnings)
        return hint.words

    def hint(
        self,
        mask: Mask,
        guessed: Letters = None,
        lives: int | None = None,
        count: int = USUAL_COUNT,
        *,
        clue: Clue = None,
        explain: bool = False,
    ) -> Hint:
        """The guess, the ranking, the `count` likeliest words and each blank's letters, at once.

        With `explain`, its `stages` tell what each stage of the method believed.
        """
        explain = flag("explain", explain, False)
        hint = self._hint(self._read(mask, guessed, lives), clue, count, explain)
        _warn(hint.warnings)
        return hint

    def solve(self, secret: str, lives: int = limits.USUAL_LIVES, *, clue: Clue = None) -> Game:
        """Play a whole game against a word or a phrase."""
        return self.solve_many([secret], lives, clues=[clue])[0]

    def solve_many(
        self,
        secrets: Iterable[str],
        lives: int = limits.USUAL_LIVES,
        *,
        clues: Iterable[Clue] | None = None,
        to_the_end: bool = False,
    ) -> list[Game]:
        """With `to_the_end`, a lost game goes on, so that its misses tell how hard it was."""
        lives = read_lives(lives)
        if isinstance(secrets, str):
            raise HangmanError("solve_many takes a list of secrets; solve takes one.")
        alphabet = self._alphabet
        words = [read_secret(text, alphabet) for text in _collection("secrets", secrets)]
        vectors = self._spec.embed_clues(_clue_for_each(words, clues))
        spare = len(alphabet) if flag("to_the_end", to_the_end, False) else 0

        def as_if_no_spare_lives(board: Board) -> Tensor:
            return self._policy(replace(board, lives=(board.lives - spare).clamp(min=1)))

        policy: Policy = as_if_no_spare_lives if spare else self._policy
        played = [as_played(word, alphabet) for word in words]
        results = _run(
            partial(play, policy, played, alphabet, lives + spare, clues=vectors), len(words)
        )
        return [
            Game(word, misses < lives, misses, results.guesses(game))
            for game, (word, misses) in enumerate(zip(words, results.misses.tolist(), strict=True))
        ]

    def pick(
        self,
        count: int = 1,
        *,
        topic: str | None = None,
        grade: str | None = None,
        length: int | None = None,
        seed: int | None = None,
        lives: int = limits.USUAL_LIVES,
    ) -> list[Pick]:
        """Distinct secrets for a class or a bot, each with its `word`, `clue` and `grade`."""
        count = whole_number("count", 1 if count is None else count, 1, limits.PICKED_SECRETS)
        topic, grade = optional_text("topic", topic), optional_text("grade", grade)
        if length is not None:
            length = whole_number("length", length, 1, limits.BOARD_SLOTS)
        if seed is not None and not isinstance(seed, int):
            seed = whole_number("seed", seed, -(2**53), 2**53)
        return pick_secrets(self, count, topic, grade, length, seed, read_lives(lives))

    def _player(self, name: str) -> Any:
        """What `evaluate` plays in its place."""
        from hangman.play.player import GuesserPlayer  # a hint should not wait for the evaluator

        return GuesserPlayer.of(name, self._spec, self._policy)

    def _judges(self) -> Iterator["Guesser"]:
        """Who grades its picks: a language's guesser, since it finds its own words easy."""
        spec = self._spec
        if spec.vocabulary or not spec.words:
            yield self
        else:
            yield _of_language(self.language or "en")
            yield _of_language(spec.likeliest_language.code)
            yield type(self)(replace(spec, unseen=True))

    def _hidden_entries(self) -> list[str]:
        return self._spec.offensive_entries if self._clean else []

    def _require_words(self, what: str) -> None:
        if not self._spec.words:
            raise HangmanError(
                f"This model plays with no word list, and {what} needs one. {GIVE_WORDS}"
            )

    def _read(self, mask: Mask, guessed: Letters, lives: int | None) -> Position:
        fold_accents = self._spec.fold_accents
        return Position.read(mask, guessed, self._alphabet, lives, fold_accents=fold_accents)

    def _hint(self, position: Position, clue: Clue, count: int = 1, explain: bool = False) -> Hint:
        count = whole_number("count", USUAL_COUNT if count is None else count, 1, limits.HINT_WORDS)
        vector = self._spec.embed_clues([clue])
        adviser = Adviser(self._policy, position, vector, self._alphabet, count, self._hides)
        return on_one_thread(partial(adviser.hint, explain))

    def _hides(self, text: str) -> bool:
        return self._clean and is_offensive(text, self._spec.likeliest_language.code)

    def _guesses(self, positions: list[Position], clues: list[Clue]) -> list[str]:
        guesses, pairs = {}, list(zip(positions, clues, strict=True))
        if rows := [row for row, position in enumerate(positions) if not position.calls]:
            board = board_of([positions[row] for row in rows], self._alphabet)
            board = replace(board, clues=self._spec.embed_clues([clues[row] for row in rows]))
            letters = self._alphabet.decode(_run(partial(self._policy, board), len(rows)).tolist())
            guesses = dict(zip(rows, letters, strict=True))
        # A Board has no place for wrong calls, so those positions are answered one by one.
        return [guesses.get(row) or self._hint(*p).guess for row, p in enumerate(pairs)]


@lru_cache(maxsize=2)  # a bot picks again for each game
def _of_language(code: str) -> Guesser:
    return Guesser.from_language(code)


def _run(job: Callable[[], Answer], boards: int) -> Answer:
    return on_one_thread(job) if boards <= FEW_BOARDS else job()


def _warn(messages: Iterable[str]) -> None:
    """Each different message once, at the line that called the guesser."""
    for message in dict.fromkeys(messages):
        warnings.warn(message, HangmanWarning, stacklevel=3)


def _collection(name: str, given: object) -> list[Any]:
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise HangmanError(f"{name} must be a collection, not {type(given).__name__}.")
    return list(given)


def _board_items(board: Any) -> tuple[Any, ...]:
    """A board of `guess_many` as (mask, guessed, lives, clue), with None for what it leaves out."""
    is_row = isinstance(board, Sized) and not isinstance(board, str | Mapping)
    if not is_row or not 2 <= len(board) <= 4:
        raise HangmanError("Each board must be (mask, guessed); lives and then clue may follow.")
    return (*board, None, None)[:4]


def _clue_for_each(secrets: Sized, clues: object) -> list[Any]:
    if isinstance(clues, str | Mapping | Set):
        raise HangmanError("clues must be a list in the secrets' order, with a clue or None each.")
    listed = [None] * len(secrets) if clues is None else _collection("clues", clues)
    if len(listed) != len(secrets):
        raise HangmanError(
            f"clues needs a clue or None for each secret: {len(secrets):,}, not {len(listed):,}."
        )
    return listed


def _read_lists(
    words: Words | None, extra: Words | None, encoding: str | None, column: Column, weights: Column
) -> tuple[WordList | None, WordList | None]:
    """The columns are those of `words`, or of `extra` if that is the only file."""

    def read(name: str, given: Words | None, *columns: Column) -> WordList | None:
        if given is None or isinstance(given, WordList):
            return given
        if isinstance(given, str | os.PathLike):
            return load_words(given, encoding, *columns)
        items = given if isinstance(given, Mapping) else _collection(name, given)
        return words_from(items) if items or name == "words" else None

    optional_text("encoding", encoding)
    columns_of_extra = () if isinstance(words, str | os.PathLike | WordList) else (column, weights)
    return read("words", words, column, weights), read("extra", extra, *columns_of_extra)
