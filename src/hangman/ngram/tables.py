"""Everything that the engine derives from a word list."""

from collections.abc import Sequence
from functools import cache, partial

from hangman.ngram.beam import Search
from hangman.ngram.kneser_ney import letter_models
from hangman.ngram.listed import Lexicon
from hangman.ngram.prefixes import Ngrams
from hangman.words.alphabet import Alphabet
from hangman.words.wordlist import WordList


class Tables:
    """Builds each table when it is first asked for, and shares it from then on.

    Training asks for `folds`: further letter models, each of which leaves a part of the words out.
    """

    def __init__(self, words: WordList, alphabet: Alphabet, folds: int = 0) -> None:
        self.words, self.alphabet, self.folds = words, alphabet, folds
        self._models = models = cache(partial(letter_models, words, alphabet, folds=folds))
        self.search = cache(lambda order: Search(words, alphabet, models(order), folds))
        self.lexicon = cache(partial(Lexicon, words, alphabet))  # by its beam

    def ngrams(self, orders: Sequence[int]) -> Ngrams:
        return Ngrams([self._models(order) for order in orders], self.folds)
