"""All that a guesser is made from, and the policy that plays by it."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

from hangman.engine import Engine, build_engine
from hangman.errors import HangmanWarning
from hangman.languages.catalogue import ENGLISH, Language
from hangman.languages.vocabulary import Vocabulary
from hangman.networks.modelfile import Model
from hangman.phrases.entries import Entries
from hangman.phrases.pairs import Pairs
from hangman.phrases.policy import PhrasePolicy
from hangman.phrases.search import PhraseSearch
from hangman.play.notation import as_played
from hangman.search.belief import Source
from hangman.search.lexicon import LazyWordList, Lexicon
from hangman.search.listed import WeightedUnion
from hangman.search.settings import Settings
from hangman.search.tables import Tables
from hangman.tuning import TUNING
from hangman.words.alphabet import Alphabet, is_word
from hangman.words.wordlist import WordList


@dataclass(frozen=True)
class Knowledge:
    # What the search learns spelling from. They are the listed words too, unless there is a
    # vocabulary. A `plain` model may have none.
    words: WordList
    model: Model | None
    settings: Settings
    unseen: bool
    extra: WordList | None = None
    language: Language | None = None
    vocabulary: Vocabulary | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # The tables stay behind: the other process reads them from the cache.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def alphabet(self) -> Alphabet:
        if self.model:
            return self.model.alphabet
        lists = (self.words, None if self.vocabulary else self.extra)
        letters = "".join(words.with_phrase_words().alphabet.letters for words in lists if words)
        return Alphabet("".join(sorted(set(letters.replace("ς", "σ")))))

    def entries(self) -> dict[str, float]:
        """The listed words and phrases, with their weights."""
        entries = _weights(self._spelt(self.vocabulary) if self.vocabulary else self.words)
        if self.extra:
            extra, share = _weights(self.extra), self._extra_share()
            scale = share / (1 - share) * sum(entries.values()) / sum(extra.values())
            entries |= {text: entries.get(text, 0) + scale * w for text, w in extra.items()}
        return entries

    def count(self) -> int:
        """`len(entries())`, without building a vocabulary's words."""
        if self.vocabulary and not self.extra:
            return len(self._lexicon)
        return len(self.entries())

    def policy(self) -> PhrasePolicy:
        if self.extra and (foreign := self._unplayable(self.extra)):
            message = f"Left out {len(foreign):,} of the extra entries, such as {foreign[0]!r}: "
            warnings.warn(f"{message}the alphabet lacks a letter.", HangmanWarning, stacklevel=4)
        tables = listed = None
        if self.words:
            words = self.words.with_phrase_words()
            tables = Tables(words if self.model else self._folded(words), self.alphabet)
            if self.extra or not (self.model and self.unseen):
                listed = self._with_extra(self._with_everyday(self._lexicon))
        engine = build_engine(tables, self.settings, self.model, unseen=self.unseen, listed=listed)
        return PhrasePolicy(engine, partial(self._phrase_search, engine))

    def _phrase_search(self, engine: Engine) -> PhraseSearch:
        vocabulary, prior = self.vocabulary, TUNING.prior(self.unseen)
        own, extra = (self._entries(w.phrases) if w else None for w in (self.words, self.extra))
        phrases = WeightedUnion(extra, own, self._extra_share()) if own and extra else own or extra
        search = PhraseSearch(engine.believe, prior, phrases)
        if language := self.language:
            elisions, endings = map(self._affixes, (language.elisions, language.endings))
            search = replace(search, elisions=elisions, endings=endings)
        if vocabulary:
            # The words of a phrase go by their frequency, not by how well they would do alone.
            words = replace(engine, listed=self._with_extra(self._lexicon)).believe
            pairs = Pairs(vocabulary, self.alphabet) if vocabulary.language == ENGLISH else None
            contractions = self._entries(vocabulary.contractions())
            search = replace(search, words=words, contractions=contractions, pairs=pairs)
        return search

    @cached_property
    def _lexicon(self) -> Lexicon:
        if vocabulary := self.vocabulary:
            lazy = LazyWordList(vocabulary.key, partial(self._spelt, vocabulary))
            return Lexicon(lazy, self.alphabet, self.settings.beam)
        words = self._folded(self.words.with_phrase_words())
        return Lexicon(words, self.alphabet, self.settings.beam)

    def _spelt(self, vocabulary: Vocabulary) -> WordList:
        return self._folded(vocabulary.alone()).spelt_with(self.alphabet)

    def _with_everyday(self, listed: Source) -> Source:
        if not (self.vocabulary and (graded := self.vocabulary.dictionary)):
            return listed
        key = self.vocabulary.key + "everyday"
        words = LazyWordList(key, lambda: graded.where(graded.weights == graded.weights.max()))
        return WeightedUnion(
            Lexicon(words, self.alphabet, self.settings.beam), listed, TUNING.everyday_share
        )

    def _with_extra(self, listed: Source) -> Source:
        played = self._played(_weights(self.extra.with_phrase_words())) if self.extra else {}
        if words := {text: weight for text, weight in played.items() if is_word(text)}:
            extra = Lexicon(WordList.of(words), self.alphabet, self.settings.beam)
            return WeightedUnion(extra, listed, self._extra_share())
        return listed

    def _extra_share(self) -> float:
        count = len(self.extra) + len(self.extra.phrases) if self.extra else 0
        return min(TUNING.extra_share * count, TUNING.most_extra_share)

    def _entries(self, phrases: Mapping[str, float]) -> Entries | None:
        played = self._played(phrases)
        return Entries(played, self.alphabet, self.settings.beam) if played else None

    def _affixes(self, texts: str) -> Lexicon | None:
        """A lexicon of elisions or endings, such as l' and 's, each half as likely as the last."""
        played = self._played({text: 0.5**place for place, text in enumerate(texts.split())})
        return Lexicon(WordList.of(played), self.alphabet, self.settings.beam) if played else None

    def _played(self, entries: Mapping[str, float]) -> Counter[str]:
        """The entries as boards show them. Those that no guesses could reveal are left out."""
        played: Counter[str] = Counter()
        for text, weight in entries.items():
            if not self.alphabet.lacks(spelt := as_played(text, self.alphabet)):
                played[spelt] += weight  # type: ignore[assignment]
        return played

    def _unplayable(self, words: WordList) -> list[str]:
        return [text for text in _weights(words) if self.alphabet.lacks(self.alphabet.fold(text))]

    def _folded(self, words: WordList) -> WordList:
        """With "café" as "cafe", if the alphabet has no é."""
        text = "\n".join(words.words)
        if (folded := self.alphabet.fold(text)) == text:
            return words
        weights: dict[str, float] = {}
        for word, weight in zip(folded.split("\n"), words.weights.tolist(), strict=True):
            weights[word] = weights.get(word, 0) + weight
        return WordList.of(weights)


def _weights(words: WordList) -> dict[str, float]:
    return dict(zip(words.words, words.weights.tolist(), strict=True)) | words.phrases
