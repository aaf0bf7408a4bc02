"""`GuesserSpec`, which holds everything that defines a guesser and builds its policy."""

import os
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from torch import Tensor

from hangman.engine import Engine, build_engine
from hangman.models.modelfile import ModelFile
from hangman.ngram.belief import Source
from hangman.ngram.listed import LazyWordList, Lexicon, WeightedUnion
from hangman.ngram.tables import SearchConfig, Tables
from hangman.play.board_text import optional_text
from hangman.play.clues import CandidatesByShape, WithClue, encode_clues
from hangman.play.languages import classroom
from hangman.play.languages.catalogue import ENGLISH, Language, likeliest_language
from hangman.play.languages.vocabulary import Vocabulary
from hangman.play.phrases import Entries, Pairs, PhrasePolicy, PhraseSearch
from hangman.runtime import limits, shipped
from hangman.runtime.cache import Arrays, cached
from hangman.runtime.errors import HangmanError, HangmanWarning
from hangman.tuning import TUNING
from hangman.words.alphabet import Alphabet, is_word, plain_text
from hangman.words.textgame import as_played
from hangman.words.wordlist import WordList

GIVE_WORDS = "Give one with words= or --words."
# A list with no stated language counts as English if this share of its entries is ASCII.
ENGLISH_ASCII_SHARE = 0.9


def is_challenge_list(words: WordList | None) -> bool:
    """Return whether `words` is the challenge's list.

    It compares the hash of the words, so the file's name, order, case and encoding do not matter.
    """
    return words is not None and words.digest == shipped.CHALLENGE_DIGEST


@dataclass(frozen=True)
class GuesserSpec:
    """A guesser's word lists, model and settings. A `Guesser` pickles as its spec."""

    # The words that the n-gram tables are built from. They are also the listed words, unless there
    # is a vocabulary. A `plain` model may have none.
    words: WordList
    model: ModelFile | None
    settings: SearchConfig
    unseen: bool = False
    extra: WordList | None = None
    language: Language | None = None
    vocabulary: Vocabulary | None = None
    fold_accents: bool = False  # guessing e also reveals é
    for_challenge: bool = False  # the challenge's rules allow no knowledge from outside the list

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle only the fields. The other process loads the tables from the disk cache.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @classmethod
    def of_model(
        cls,
        name: str | os.PathLike[str],
        model: ModelFile,
        given: WordList | None,
        extra: WordList | None,
        unseen: bool | None,
    ) -> "GuesserSpec":
        """Return the spec for `model`, with the `given` list or else the model's own.

        `name` identifies the model in messages. If the list has letters that the model lacks, this
        warns and leaves the model out.
        """
        if given and (foreign := model.alphabet.lacks(given.alphabet.letters)):
            message = (
                f"The model {name} was trained on another word list, without the letters "
                f"{''.join(foreign)}. The n-gram search plays alone."
            )
            warnings.warn(message, HangmanWarning, stacklevel=3)
            return cls(
                given,
                None,
                SearchConfig(),
                is_challenge_list(given) if unseen is None else unseen,
                extra,
            )
        if not given and model.lacks_word_list():
            if extra:
                raise HangmanError(f"extra adds to a word list, and {name} has none. {GIVE_WORDS}")
            return cls(WordList.of([]), model, model.settings, unseen=True)

        words, known_as = (
            model.words_to_play(given, str(name), "words= or --words"),
            model.shipped_name(),
        )
        for_challenge = known_as == "challenge"
        if unseen is None:  # the challenge's secrets are never in its list
            unseen = for_challenge or (is_challenge_list(words) and known_as != "english")
        # A model file holds no words when they are the English list.
        is_english = (model.words is None and not given) or bool(known_as)
        is_default = known_as == "english" and not given and not unseen
        language = ENGLISH if is_english else None
        vocabulary = Vocabulary(ENGLISH, words) if is_default else None
        spec = cls(words, model, model.settings, unseen, extra, language, vocabulary)
        return replace(spec, for_challenge=for_challenge)

    def with_settings(self, **changes: Any) -> "GuesserSpec":
        return replace(self, settings=self.settings.changed(**changes))

    @cached_property
    def alphabet(self) -> Alphabet:
        if self.model:
            return self.model.alphabet
        lists = (self.words, None if self.vocabulary else self.extra)
        letters = "".join(words.with_phrase_words().alphabet.letters for words in lists if words)
        return Alphabet("".join(sorted(set(letters.replace("ς", "σ")))))

    @cached_property
    def lists(self) -> "Lists":
        return Lists(self.words, self.vocabulary, self.extra, self.alphabet, self.settings.beam)

    def entries(self) -> dict[str, float]:
        """Return every listed word and phrase, with its weight."""
        return self.lists.weights()

    @cached_property
    def likeliest_language(self) -> Language:
        """The stated language, or else the one detected from the list, or else English."""
        if self.language or not self.words:
            return self.language or ENGLISH
        return likeliest_language(self.words.entries()) or ENGLISH

    @cached_property
    def offensive_entries(self) -> list[str]:
        def find() -> Arrays:
            code = self.likeliest_language.code
            found = [text for text in self.entries() if classroom.is_offensive(text, code)]
            return (np.array(found, str),)

        if self.extra or not self.vocabulary:
            return find()[0].tolist()
        inputs = self.vocabulary.key, self.alphabet, *classroom.cache_inputs()
        return cached("the filter for offensive words", inputs, find)[0].tolist()

    @cached_property
    def why_no_clues(self) -> str | None:
        """The reason that the guesser cannot use clues, with the remedy, or None if it can."""
        if self.for_challenge:
            return "the challenge allows no knowledge from outside its list. Use the default model."
        if not self.words:
            return f"a clue weighs listed words, and this model has no list. {GIVE_WORDS}"
        if self.unseen:
            return "a clue weighs listed words, and an unseen secret is not listed. Drop unseen."
        if self.language and self.language != ENGLISH:
            return f"clues work in English only, not in {self.language.name}. Leave the clue out."
        entries = {} if self.language else self.words.entries()
        if sum(map(str.isascii, entries)) < ENGLISH_ASCII_SHARE * len(entries):
            return "clues work in English only. If this list is English, give its language as en."
        return None

    def embed_clues(self, clues: Sequence[object]) -> Tensor | None:
        """Validate one clue or None per game, and encode them as `Board.clues`.

        Return None if no game has a clue.
        """
        texts = list(map(_read_clue, clues))
        if not any(texts):
            return None
        if self.why_no_clues:
            raise HangmanError(f"This guesser cannot use a clue: {self.why_no_clues}")
        return encode_clues(texts)

    def policy(self) -> PhrasePolicy:
        """Build the policy that plays this spec's words and phrases."""
        self._warn_of_unplayable_extras()
        tables = listed = None
        if self.words:
            words = self.words.with_phrase_words()
            tables = Tables(words if self.model else folded(words, self.alphabet), self.alphabet)
            if self.extra or not (self.model and self.unseen):
                listed = WithClue(self.lists.lone_words(), self._word_candidates, TUNING.clue_trust)
        engine = build_engine(tables, self.settings, self.model, unseen=self.unseen, listed=listed)
        return PhrasePolicy(engine, cache(partial(self._phrase_search, engine)))

    def _phrase_search(self, engine: Engine) -> PhraseSearch:
        lists, language, vocabulary = self.lists, self.language, self.vocabulary
        if isinstance(engine.listed, WithClue):
            words = WithClue(lists.phrase_words(), self._word_candidates, TUNING.phrase_clue_trust)
            engine = replace(engine, listed=words)
        if phrases := lists.phrases():
            candidates = CandidatesByShape(self._lists_for_clues.phrases, self.alphabet)
            phrases = WithClue(phrases, candidates, TUNING.clue_trust)
        return PhraseSearch(
            words=engine.believe,
            prior=TUNING.prior(self.unseen),
            phrases=phrases,
            contractions=lists.contractions(),
            elisions=lists.affixes(language.elisions) if language else None,
            endings=lists.affixes(language.endings) if language else None,
            pairs=Pairs(vocabulary, self.alphabet) if vocabulary and language == ENGLISH else None,
        )

    @cached_property
    def _lists_for_clues(self) -> "Lists":
        """The same lists, with a beam wide enough to return all of a clue's candidates."""
        return replace(self.lists, beam=TUNING.clue_candidates)

    @cached_property
    def _word_candidates(self) -> CandidatesByShape:
        """The clue candidates, shared by single words and phrases so that each is embedded once."""
        return CandidatesByShape(self._lists_for_clues.lone_words, self.alphabet)

    def _warn_of_unplayable_extras(self) -> None:
        entries = self.extra.entries() if self.extra else {}
        if foreign := [text for text in entries if self.alphabet.unplayable(text)]:
            message = f"Left out {len(foreign):,} of the extra entries, such as {foreign[0]!r}: "
            warnings.warn(f"{message}the alphabet lacks a letter.", HangmanWarning, stacklevel=5)


@dataclass(frozen=True)
class Lists:
    """Builds the sources of belief that look a board up in the listed words and phrases.

    The main list is `vocabulary`, or else `own`. A user's `extra` entries are mixed into it.
    """

    own: WordList
    vocabulary: Vocabulary | None
    extra: WordList | None
    alphabet: Alphabet
    beam: int  # how many spellings each source gives for a board

    def lone_words(self) -> Source:
        """Return the source for one-word secrets.

        In English it mixes in a uniform prior over everyday words, which people mostly pick.
        """
        if not (self.vocabulary and (graded := self.vocabulary.dictionary)):
            return self.phrase_words()
        everyday = LazyWordList(
            self.vocabulary.key + "everyday",
            lambda: graded.where(graded.weights == graded.weights.max()),
        )
        both = WeightedUnion(self._lexicon(everyday), self._main, TUNING.everyday_share)
        return self._with_extra(both)

    def phrase_words(self) -> Source:
        """Return the source for the words of a phrase, with no boost for everyday words."""
        return self._with_extra(self._main)

    def phrases(self) -> Source | None:
        """Return the source for phrases that are listed whole, or None if there are none."""
        own = self._entries(self.own.phrases)
        extra = self._entries(self.extra.phrases) if self.extra else None
        return WeightedUnion(extra, own, self._extra_share) if own and extra else own or extra

    def contractions(self) -> Source | None:
        return self._entries(self.vocabulary.contractions()) if self.vocabulary else None

    def affixes(self, texts: str) -> Source | None:
        """Return a source for space-separated elisions or endings, such as the l of l'eau.

        Each affix is half as likely as the one before it.
        """
        played = self._as_played({text: 0.5**place for place, text in enumerate(texts.split())})
        return self._lexicon(WordList.of(played)) if played else None

    def weights(self) -> dict[str, float]:
        """Return every listed word and phrase, with its weight."""
        main = (self._spellable(self.vocabulary) if self.vocabulary else self.own).entries()
        if not self.extra:
            return main
        extra, odds = self.extra.entries(), self._extra_share / (1 - self._extra_share)
        scale = odds * sum(main.values()) / sum(extra.values())
        return main | {text: main.get(text, 0) + scale * weight for text, weight in extra.items()}

    def count(self) -> int:
        """Return `len(self.weights())`, without loading a vocabulary's words if possible."""
        return len(self._main if self.vocabulary and not self.extra else self.weights())

    @cached_property
    def _main(self) -> Lexicon:
        if vocabulary := self.vocabulary:
            return self._lexicon(LazyWordList(vocabulary.key, partial(self._spellable, vocabulary)))
        return self._lexicon(folded(self.own.with_phrase_words(), self.alphabet))

    @property
    def _extra_share(self) -> float:
        """The prior probability that the secret is one of the extra entries."""
        count = len(self.extra) + len(self.extra.phrases) if self.extra else 0
        return min(TUNING.extra_share * count, TUNING.most_extra_share)

    def _with_extra(self, listed: Source) -> Source:
        played = self._as_played(self.extra.with_phrase_words().entries()) if self.extra else {}
        if words := {text: weight for text, weight in played.items() if is_word(text)}:
            return WeightedUnion(self._lexicon(WordList.of(words)), listed, self._extra_share)
        return listed

    def _lexicon(self, words: WordList | LazyWordList) -> Lexicon:
        return Lexicon(words, self.alphabet, self.beam)

    def _entries(self, phrases: Mapping[str, float]) -> Entries | None:
        played = self._as_played(phrases)
        return Entries(played, self.alphabet, self.beam) if played else None

    def _spellable(self, vocabulary: Vocabulary) -> WordList:
        return folded(vocabulary.single_words(), self.alphabet).spelt_with(self.alphabet)

    def _as_played(self, entries: Mapping[str, float]) -> Counter[str]:
        """Convert entries to the form that boards show, dropping any that guesses cannot reveal."""
        played: Counter[str] = Counter()
        for text, weight in entries.items():
            if not self.alphabet.lacks(spelt := as_played(text, self.alphabet)):
                played[spelt] += weight  # type: ignore[assignment]
        return played


def folded(words: WordList, alphabet: Alphabet) -> WordList:
    """Fold letters that the alphabet lacks, as "café" to "cafe", and sum duplicates' weights."""
    text = "\n".join(words.words)
    if (plain := alphabet.fold(text)) == text:
        return words
    weights: dict[str, float] = {}
    for word, weight in zip(plain.split("\n"), words.weights.tolist(), strict=True):
        weights[word] = weights.get(word, 0) + weight
    return WordList.of(weights)


def _read_clue(clue: object) -> str | None:
    """Validate and clean a clue for the sentence model. A blank clue gives None."""
    clue = optional_text("A clue", clue) or ""
    if len(clue) > limits.CLUE_CHARACTERS:
        raise HangmanError(
            f"The clue has {len(clue):,} characters; the limit is {limits.CLUE_CHARACTERS}."
        )
    # A command line's undecodable bytes arrive as surrogates, which the tokenizer refuses.
    return plain_text(clue.encode(errors="replace").decode()).strip() or None
