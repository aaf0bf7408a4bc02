"""All that a guesser is made from, and the policy that plays by it."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

from hangman.errors import HangmanWarning
from hangman.languages.catalogue import ENGLISH, Language
from hangman.languages.vocabulary import Vocabulary
from hangman.networks.modelfile import Model
from hangman.phrases.entries import Entries
from hangman.phrases.pairs import Pairs
from hangman.phrases.policy import Phrases
from hangman.phrases.search import PhraseSearch
from hangman.play.notation import as_played
from hangman.policies.bayes import Bayes
from hangman.policies.neural import neural_policy, neural_source
from hangman.policies.search import search_source
from hangman.search.belief import Source
from hangman.search.lexicon import Deferred, Lexicon
from hangman.search.mixture import Both, Mixture, listed_prior
from hangman.search.settings import Settings
from hangman.words.alphabet import Alphabet, is_word
from hangman.words.wordlist import WordList

# Each extra entry is as likely as a very familiar word, until together they have half the chance.
EXTRA_SHARE, MOST_EXTRA_SHARE = 0.002, 0.5
# The chance that a one-word secret is drawn evenly from a dictionary's most familiar words.
EVERYDAY_SHARE = 0.6


@dataclass(frozen=True)
class Knowledge:
    words: WordList  # what the search learns spelling from; listed, unless there is a vocabulary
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

    def policy(self) -> Phrases:
        words, model, settings = self.words.with_phrase_words(), self.model, self.settings
        if self.extra and (foreign := self._unplayable(self.extra)):
            message = f"Left out {len(foreign):,} of the extra entries, such as {foreign[0]!r}: "
            warnings.warn(f"{message}the alphabet lacks a letter.", HangmanWarning, stacklevel=4)
        if model and self.unseen and not self.extra:
            bayes = neural_policy(words, model, settings, unseen=True)
        else:
            listed = self._with_extra(self._with_everyday(self._lexicon))
            unlisted = (
                neural_source(words, model, settings)
                if model
                else search_source(self._folded(words), self.alphabet, settings)
            )
            bayes = Bayes(Mixture(listed, unlisted, listed_prior(self.unseen)), settings)
        return Phrases(bayes, self.unseen, partial(self._phrase_search, bayes.believe))

    def _phrase_search(self, words: Source) -> PhraseSearch:
        vocabulary, beam = self.vocabulary, self.settings.beam
        own, extra = (self._entries(w.phrases) if w else None for w in (self.words, self.extra))
        search = PhraseSearch(
            words,
            beam if isinstance(words, Mixture) else 0,
            listed_prior(self.unseen),
            Both(extra, own, self._extra_share()) if own and extra else own or extra,
        )
        if language := self.language:
            elisions, endings = map(self._affixes, (language.elisions, language.endings))
            search = replace(search, elisions=elisions, endings=endings)
        if vocabulary and isinstance(words, Mixture):
            pairs = Pairs(vocabulary, self.alphabet) if vocabulary.language == ENGLISH else None
            contractions = self._entries(vocabulary.contractions())
            words = replace(words, listed=self._with_extra(self._lexicon))
            search = replace(search, words=words, contractions=contractions, pairs=pairs)
        return search

    @cached_property
    def _lexicon(self) -> Lexicon:
        if vocabulary := self.vocabulary:
            deferred = Deferred(vocabulary.key, partial(self._spelt, vocabulary))
            return Lexicon(deferred, self.alphabet, self.settings.beam)
        words = self._folded(self.words.with_phrase_words())
        return Lexicon(words, self.alphabet, self.settings.beam)

    def _spelt(self, vocabulary: Vocabulary) -> WordList:
        return self._folded(vocabulary.alone()).spelt_with(self.alphabet)

    def _with_everyday(self, listed: Source) -> Source:
        if not (self.vocabulary and (graded := self.vocabulary.dictionary)):
            return listed
        key = self.vocabulary.key + "everyday"
        words = Deferred(key, lambda: graded.where(graded.weights == graded.weights.max()))
        return Both(Lexicon(words, self.alphabet, self.settings.beam), listed, EVERYDAY_SHARE)

    def _with_extra(self, listed: Source) -> Source:
        played = self._played(_weights(self.extra.with_phrase_words())) if self.extra else {}
        if words := {text: weight for text, weight in played.items() if is_word(text)}:
            extra = Lexicon(WordList.of(words), self.alphabet, self.settings.beam)
            return Both(extra, listed, self._extra_share())
        return listed

    def _extra_share(self) -> float:
        count = len(self.extra) + len(self.extra.phrases) if self.extra else 0
        return min(EXTRA_SHARE * count, MOST_EXTRA_SHARE)

    def _entries(self, phrases: Mapping[str, float]) -> Entries | None:
        played = self._played(phrases)
        return Entries(played, self.alphabet, self.settings.beam) if played else None

    def _affixes(self, texts: str) -> Lexicon | None:
        """Each is half as likely as the one before."""
        played = self._played({text: 0.5**place for place, text in enumerate(texts.split())})
        return Lexicon(WordList.of(played), self.alphabet, self.settings.beam) if played else None

    def _played(self, entries: Mapping[str, float]) -> Counter[str]:
        """As boards show them. Those that no guesses could reveal are left out."""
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
