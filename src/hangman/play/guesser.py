"""`Guesser`, the public API on strings. Each error names the argument at fault."""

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
from hangman.play.hint import Hint, HintBuilder, Ranking, encode_positions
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

DEFAULT_COUNT = 10  # words in a hint
SINGLE_THREAD_BOARDS = 8  # batches up to this size run on one thread
# An unknown keyword counts as a typo if its difflib ratio to a known one is at least this.
TYPO_RATIO = 0.75


class Guesser:
    """A Hangman player, which takes boards as text and returns guesses, rankings and hints.

    Create one with `load`, `from_language`, `from_words` or `from_network`; the constructor is
    internal. Threads may share a guesser, and it can be pickled for other processes. Bad input
    raises `HangmanError`, and ambiguous input gives a `HangmanWarning` that says how it was read.

    Example:
        >>> guesser = Guesser.load()
        >>> guesser.guess("_pp_e", guessed="st")
        'a'
        >>> guesser.solve("apple").won
        True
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
        """Return a guesser that plays with a trained model.

        Args:
            model: A shipped model's name, a model file, or a run's folder. The default is
                "challenge" if `words` is the challenge's list, and "english" otherwise.
            words: A list that replaces the model's own: a file, some words or phrases, or a mapping
                of them to counts. If it has letters that the model lacks, `load` warns and the
                n-gram search plays alone. With neither `words` nor `unseen`, "english" also knows
                wordfreq's words.
            unseen: Whether the secret is absent from the list. It defaults to true for "challenge",
                and for the challenge's list with any model but "english".
            extra: Entries to add to the list, in any form that `words` takes.
            clean: Whether to leave offensive words out of `words`, hints and picks. They count in
                the probabilities either way.
            encoding: The text encoding of the files.
            column: The column that holds the words, in `words` or else in `extra`.
            weights: The column that holds the weights, in the same file.
            beam: How many spellings the search keeps, in place of the model's setting.
            lookahead: How many letters are played out, in place of the model's setting.
            speller: Whether to use the speller, in place of the model's setting.
            trust_code: Whether to import outside classes that the model file names.
        """
        if not isinstance(model, str | os.PathLike | None):
            raise HangmanError(f"model must be a name or a path, not {type(model).__name__}.")
        unseen = None if unseen is None else flag("unseen", unseen, False)
        given, added = _read_lists(words, extra, encoding, column, weights)
        if model is None:
            model = shipped.default_model(given.digest if given is not None else "")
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
        """Return a guesser that knows wordfreq's words for one of `languages()`.

        English gives the same guesser as `load()`. Other languages play with no network. The
        arguments not listed here are as in `load`.

        Args:
            code: A language's code, a locale such as "de_AT", or a language's name.
            fold_accents: Whether guessing e also reveals é. Letters that the language counts as its
                own, such as ñ, are still guessed separately.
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
        """Return a guesser that plays from `words` with the n-gram search and no network.

        The arguments not listed here are as in `load`.

        Args:
            words: A list's file, some words or phrases, or a mapping of them to counts.
            unseen: Whether the secret is absent from the list. The default is false.
            language: The list's language, which decides the offensive words to hide and how
                apostrophes are read. It adds no words. By default, the offensive words are those of
                the language that the list appears to be in.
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
        """Return a guesser that plays with `network` alone, with no search and no word list.

        Args:
            network: A module whose `forward(slots, guessed, lives)` returns slot logits [B, L, A],
                letter logits [B, A], or both. It is not copied. It stays on its device, and each
                call runs it in eval mode.
            alphabet: The letters in the order of the outputs. The default is `network.alphabet`.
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
        """Return the codes that `from_language` takes, each mapped to its language's name."""
        return {code: language.name for code, language in LANGUAGES.items()}

    @property
    def language(self) -> str | None:
        """The code of the guesser's language, or None if that is unknown."""
        return language.code if (language := self._spec.language) else None

    @property
    def clean(self) -> bool:
        """Whether `words`, hints and picks leave offensive words out."""
        return self._clean

    @property
    def alphabet(self) -> str:
        """The letters that the guesser can guess."""
        return self._alphabet.letters

    @property
    def words(self) -> dict[str, float]:
        """The listed words and phrases, mapped to their weights. Each access builds a new dict.

        Raises:
            HangmanError: If the guesser has no word list.
        """
        self._require_words("words")
        hidden = set(self._censored_entries())
        return {text: weight for text, weight in self._spec.entries().items() if text not in hidden}

    @property
    def word_count(self) -> int:
        """The number of entries in `words`, or 0 if the guesser has no word list."""
        return self._spec.lists.count() - len(self._censored_entries())

    @property
    def takes_clues(self) -> bool:
        """Whether the guesser can use a clue, provided that the extra `clues` is installed."""
        return not self._spec.why_no_clues

    def __call__(self, mask: Mask, guessed: Letters = None, **kwargs: Any) -> str:
        """Return the same letter as `guess`, ignoring unknown keyword arguments.

        A course's harness passes the same keywords to every guesser, so an unknown keyword is an
        error only if it looks like a typo of `lives`, `clue` or `guessed`.
        """
        for name in kwargs.keys() - {"lives", "clue"}:
            if meant := get_close_matches(
                name.lower(), ("lives", "clue", "guessed"), 1, TYPO_RATIO
            ):
                raise HangmanError(f"There is no argument {name!r}. Did you mean {meant[0]!r}?")
        position = self._read(mask, guessed, kwargs.get("lives"))
        _warn(position.warnings)
        return self._guesses([position], [kwargs.get("clue")])[0]

    def guess(
        self, mask: Mask, guessed: Letters = None, lives: int | None = None, *, clue: Clue = None
    ) -> str:
        """Return the best letter to guess next.

        Args:
            mask: The board, such as "_pp_e", "_ p p _ e " or a list of characters.
            guessed: The missed letters and wrong guesses of the whole secret. Hits are optional.
            lives: The lives left. The default is six minus the misses, and at least one.
            clue: A category, or any text about the secret. See `takes_clues`.

        Returns:
            One letter that has not been guessed.
        """
        position = self._read(mask, guessed, lives)
        _warn(position.warnings)
        return self._guesses([position], [clue])[0]

    def guess_many(self, boards: Iterable[tuple]) -> list[str]:
        """Return a guess for each of many boards, computed in one batch.

        Args:
            boards: Tuples of `(mask, guessed)`, optionally followed by `lives` and then `clue`.
                Each item is as in `guess`.

        Returns:
            One letter for each board, in order.
        """
        rows = list(map(_board_items, _collection("boards", boards)))
        positions, clues = [self._read(*row[:3]) for row in rows], [row[3] for row in rows]
        _warn(message for position in positions for message in position.warnings)
        return self._guesses(positions, clues)

    def rank(
        self, mask: Mask, guessed: Letters = None, lives: int | None = None, *, clue: Clue = None
    ) -> Ranking:
        """Rank every unguessed letter. The arguments are as in `guess`.

        Returns:
            Pairs of a letter and its probability of being in the word: the best guess first, then
            the rest by probability. The best guess is chosen to win the game, so it is not always
            the most probable letter.
        """
        position = self._read(mask, guessed, lives)
        _warn(position.warnings)
        return self._hint(position, clue).letters

    def likeliest_words(
        self, mask: Mask, guessed: Letters = None, count: int = DEFAULT_COUNT, *, clue: Clue = None
    ) -> Ranking:
        """Return the most probable secrets. `mask`, `guessed` and `clue` are as in `guess`.

        Args:
            count: The maximum number of secrets to return.

        Returns:
            Pairs of a secret and its probability, most probable first. They are listed words, but
            may be invented spellings if no listed word fits or the guesser has `unseen`.

        Raises:
            HangmanError: If the guesser has no word list.
        """
        self._require_words("likeliest_words")
        hint = self._hint(self._read(mask, guessed, None), clue, count)
        _warn(hint.warnings)
        return hint.words

    def hint(
        self,
        mask: Mask,
        guessed: Letters = None,
        lives: int | None = None,
        count: int = DEFAULT_COUNT,
        *,
        clue: Clue = None,
        explain: bool = False,
    ) -> Hint:
        """Analyse one board. `mask`, `guessed`, `lives` and `clue` are as in `guess`.

        Args:
            count: The maximum number of words in the hint.
            explain: Whether to fill `Hint.stages` with the belief after each stage of the method.

        Returns:
            A `Hint` with the guess, the ranked letters, the likeliest words, each blank's letter
            distribution and the win probabilities.
        """
        explain = flag("explain", explain, False)
        hint = self._hint(self._read(mask, guessed, lives), clue, count, explain)
        _warn(hint.warnings)
        return hint

    def solve(self, secret: str, lives: int = limits.USUAL_LIVES, *, clue: Clue = None) -> Game:
        """Play a whole game against a secret that the caller knows.

        Args:
            secret: A word or a phrase.
            lives: The number of misses that loses the game.
            clue: A category, or any text about the secret.

        Returns:
            The finished `Game`.
        """
        return self.solve_many([secret], lives, clues=[clue])[0]

    def solve_many(
        self,
        secrets: Iterable[str],
        lives: int = limits.USUAL_LIVES,
        *,
        clues: Iterable[Clue] | None = None,
        to_the_end: bool = False,
    ) -> list[Game]:
        """Play a whole game against each of `secrets`, in one batch.

        Args:
            secrets: Words or phrases.
            lives: The number of misses that loses a game.
            clues: A clue or None for each secret, in the same order.
            to_the_end: Whether a lost game continues until its secret is revealed, so that its
                misses measure the secret's difficulty. It still counts as lost.

        Returns:
            One `Game` for each secret, in order.
        """
        lives = read_lives(lives)
        if isinstance(secrets, str):
            raise HangmanError("solve_many takes a list of secrets; solve takes one.")
        alphabet = self._alphabet
        words = [read_secret(text, alphabet) for text in _collection("secrets", secrets)]
        vectors = self._spec.embed_clues(_clue_for_each(words, clues))
        extra_lives = len(alphabet) if flag("to_the_end", to_the_end, False) else 0

        def without_extra_lives(board: Board) -> Tensor:
            return self._policy(replace(board, lives=(board.lives - extra_lives).clamp(min=1)))

        policy: Policy = without_extra_lives if extra_lives else self._policy
        played = [as_played(word, alphabet) for word in words]
        results = _run(
            partial(play, policy, played, alphabet, lives + extra_lives, clues=vectors), len(words)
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
        """Choose distinct secrets for a class or a bot, and grade their difficulty.

        Args:
            count: How many secrets to return. Finding fewer gives a warning, and finding none
                raises `HangmanError`.
            topic: A classroom topic such as "animals", in English or in the guesser's language.
            grade: "easy", "medium", "hard" or "fiendish". The default is any grade.
            length: The number of letters. The default is any length.
            seed: A seed that makes the choice repeatable.
            lives: The lives in the games that decide the grades.

        Returns:
            A `Pick` for each secret, with its `word`, `clue`, `grade` and `checked`.
        """
        count = whole_number("count", 1 if count is None else count, 1, limits.PICKED_SECRETS)
        topic, grade = optional_text("topic", topic), optional_text("grade", grade)
        if length is not None:
            length = whole_number("length", length, 1, limits.BOARD_SLOTS)
        if seed is not None and not isinstance(seed, int):
            seed = whole_number("seed", seed, -(2**53), 2**53)
        return pick_secrets(self, count, topic, grade, length, seed, read_lives(lives))

    def _player(self, name: str) -> Any:
        """Wrap this guesser as a `Player` for `evaluate`."""
        from hangman.play.player import GuesserPlayer  # lazy: the evaluator is slow to import

        return GuesserPlayer.of(name, self._spec, self._policy)

    def _graders(self) -> Iterator["Guesser"]:
        """Yield the guessers that may grade this guesser's picks, in order of preference.

        A guesser finds the words of its own list easy, so a language's guesser grades a user's
        list. The later ones are fallbacks for secrets with letters that the earlier ones lack.
        """
        spec = self._spec
        if spec.vocabulary or not spec.words:
            yield self
        else:
            yield _of_language(self.language or "en")
            yield _of_language(spec.likeliest_language.code)
            yield type(self)(replace(spec, unseen=True))

    def _censored_entries(self) -> list[str]:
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
        count = whole_number(
            "count", DEFAULT_COUNT if count is None else count, 1, limits.HINT_WORDS
        )
        vector = self._spec.embed_clues([clue])
        builder = HintBuilder(
            self._policy, position, vector, self._alphabet, count, self._is_censored
        )
        return on_one_thread(partial(builder.hint, explain))

    def _is_censored(self, text: str) -> bool:
        return self._clean and is_offensive(text, self._spec.likeliest_language.code)

    def _guesses(self, positions: list[Position], clues: list[Clue]) -> list[str]:
        guesses, pairs = {}, list(zip(positions, clues, strict=True))
        if rows := [row for row, position in enumerate(positions) if not position.calls]:
            board = encode_positions([positions[row] for row in rows], self._alphabet)
            board = replace(board, clues=self._spec.embed_clues([clues[row] for row in rows]))
            letters = self._alphabet.decode(_run(partial(self._policy, board), len(rows)).tolist())
            guesses = dict(zip(rows, letters, strict=True))
        # A Board cannot hold wrong guesses of the whole secret, so positions that have any go
        # through `_hint`, one at a time.
        return [guesses.get(row) or self._hint(*p).guess for row, p in enumerate(pairs)]


@lru_cache(maxsize=2)  # a bot picks again for each game
def _of_language(code: str) -> Guesser:
    return Guesser.from_language(code)


def _run(job: Callable[[], Answer], boards: int) -> Answer:
    return on_one_thread(job) if boards <= SINGLE_THREAD_BOARDS else job()


def _warn(messages: Iterable[str]) -> None:
    """Issue each distinct message once, attributed to the line that called the guesser."""
    for message in dict.fromkeys(messages):
        warnings.warn(message, HangmanWarning, stacklevel=3)


def _collection(name: str, given: object) -> list[Any]:
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise HangmanError(f"{name} must be a collection, not {type(given).__name__}.")
    return list(given)


def _board_items(board: Any) -> tuple[Any, ...]:
    """Pad one item of `guess_many` with None, to (mask, guessed, lives, clue)."""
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
    """Load `words` and `extra` as word lists.

    `column` and `weights` apply to `words`, or to `extra` if that is the only file.
    """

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
