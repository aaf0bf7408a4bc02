"""A word list from whatever a caller gives. The readers are imported only when one is needed."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from hangman.words.wordlist import WordList

Words = str | os.PathLike[str] | Iterable[str] | Mapping[str, float] | WordList


def load_words(words: Words | None, *options: Any, **named: Any) -> WordList:
    """A file as `load_list` reads it, a collection of words, or for None the English list."""
    if isinstance(words, WordList):
        return words
    from hangman.words.files.reader import load_list, words_from

    if isinstance(words, str | os.PathLike | None):
        return load_list(words, *options, **named).words
    return words_from(words)
