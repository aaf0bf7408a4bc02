"""Load a word list from any accepted input. The file readers are imported lazily."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from hangman.words.wordlist import WordList

Words = str | os.PathLike[str] | Iterable[str] | Mapping[str, float] | WordList


def load_words(words: Words | None, *options: Any, **named: Any) -> WordList:
    """Load a file with `load_list`, a collection of words, or the English list for None."""
    if isinstance(words, WordList):
        return words
    from hangman.words.files.reader import load_list, words_from

    if isinstance(words, str | os.PathLike | None):
        return load_list(words, *options, **named).words
    return words_from(words)
