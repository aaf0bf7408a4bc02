"""A guesser's listed words and phrases, indexed as sources of belief about a board."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

from hangman.languages.vocabulary import Vocabulary
from hangman.phrases.entries import Entries
from hangman.play.notation import as_played
from hangman.search.belief import Source
from hangman.search.lexicon import LazyWordList, Lexicon
from hangman.search.listed import WeightedUnion
from hangman.tuning import TUNING
from hangman.words.alphabet import Alphabet, is_word
from hangman.words.wordlist import WordList


@dataclass(frozen=True)
class Lists:
    """The main list is `vocabulary`, or else `own`. A user's `extra` entries come on top."""

    own: WordList
    vocabulary: Vocabulary | None
    extra: WordList | None
    alphabet: Alphabet
    beam: int  # how many spellings each source gives for a board

    def lone_words(self) -> Source:
        """For a secret of one word. In English, people mostly pick an everyday one."""
        if not (self.vocabulary and (graded := self.vocabulary.dictionary)):
            return self.phrase_words()
        everyday = LazyWordList(
            self.vocabulary.key + "everyday",
            lambda: graded.where(graded.weights == graded.weights.max()),
        )
        both = WeightedUnion(self._lexicon(everyday), self._main, TUNING.everyday_share)
        return self._with_extra(both)

    def phrase_words(self) -> Source:
        """For the words of a phrase, which go by their weights alone."""
        return self._with_extra(self._main)

    def phrases(self) -> Source | None:
        """The phrases that are listed whole."""
        own = self._entries(self.own.phrases)
        extra = self._entries(self.extra.phrases) if self.extra else None
        return WeightedUnion(extra, own, self._extra_share) if own and extra else own or extra

    def contractions(self) -> Source | None:
        return self._entries(self.vocabulary.contractions()) if self.vocabulary else None

    def affixes(self, texts: str) -> Source | None:
        """For elisions or endings, such as l' and 's. Each is half as likely as the one before."""
        played = self._as_played({text: 0.5**place for place, text in enumerate(texts.split())})
        return self._lexicon(WordList.of(played)) if played else None

    def weights(self) -> dict[str, float]:
        """Every listed word and phrase, with its weight."""
        main = weights_of(self._spellable(self.vocabulary) if self.vocabulary else self.own)
        if not self.extra:
            return main
        extra, odds = weights_of(self.extra), self._extra_share / (1 - self._extra_share)
        scale = odds * sum(main.values()) / sum(extra.values())
        return main | {text: main.get(text, 0) + scale * weight for text, weight in extra.items()}

    def count(self) -> int:
        """`len(weights())`, without building a vocabulary's words."""
        return len(self._main if self.vocabulary and not self.extra else self.weights())

    @cached_property
    def _main(self) -> Lexicon:
        if vocabulary := self.vocabulary:
            return self._lexicon(LazyWordList(vocabulary.key, partial(self._spellable, vocabulary)))
        return self._lexicon(folded(self.own.with_phrase_words(), self.alphabet))

    @property
    def _extra_share(self) -> float:
        """The chance that the secret is one of the extra entries."""
        count = len(self.extra) + len(self.extra.phrases) if self.extra else 0
        return min(TUNING.extra_share * count, TUNING.most_extra_share)

    def _with_extra(self, listed: Source) -> Source:
        played = self._as_played(weights_of(self.extra.with_phrase_words())) if self.extra else {}
        if words := {text: weight for text, weight in played.items() if is_word(text)}:
            return WeightedUnion(self._lexicon(WordList.of(words)), listed, self._extra_share)
        return listed

    def _lexicon(self, words: WordList | LazyWordList) -> Lexicon:
        return Lexicon(words, self.alphabet, self.beam)

    def _entries(self, phrases: Mapping[str, float]) -> Entries | None:
        played = self._as_played(phrases)
        return Entries(played, self.alphabet, self.beam) if played else None

    def _spellable(self, vocabulary: Vocabulary) -> WordList:
        return folded(vocabulary.alone(), self.alphabet).spelt_with(self.alphabet)

    def _as_played(self, entries: Mapping[str, float]) -> Counter[str]:
        """The entries as boards show them. Those that no guesses could reveal are left out."""
        played: Counter[str] = Counter()
        for text, weight in entries.items():
            if not self.alphabet.lacks(spelt := as_played(text, self.alphabet)):
                played[spelt] += weight  # type: ignore[assignment]
        return played


def folded(words: WordList, alphabet: Alphabet) -> WordList:
    """With "café" as "cafe", if the alphabet has no é."""
    text = "\n".join(words.words)
    if (plain := alphabet.fold(text)) == text:
        return words
    weights: dict[str, float] = {}
    for word, weight in zip(plain.split("\n"), words.weights.tolist(), strict=True):
        weights[word] = weights.get(word, 0) + weight
    return WordList.of(weights)


def weights_of(words: WordList) -> dict[str, float]:
    return dict(zip(words.words, words.weights.tolist(), strict=True)) | words.phrases
