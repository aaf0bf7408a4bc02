"""Finds the text that a parser saw but the reader never used, whatever the file's format."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from hangman.words.alphabet import plain_text

# Two or more letters, with combining marks. A single letter is list numbering or a column label.
LETTERS = re.compile(r"[^\s\x00-@\[-`{-\xbf\u2000-\u2bff\ue000-\uffff\U0001f000-\U0001faff]{2,}")


def unaccounted(
    pieces: Sequence[str], used: Sequence[str], clean: Callable[[Sequence[str]], list[str]]
) -> list[str]:
    """Return the parsed `pieces`, or the parts of them, that no text in `used` accounts for.

    One line can become several cells, so a piece with no exact match is compared word by word.
    `clean` strips markup and numbering, which do not count as lost text.
    """
    if not _excess(_words(pieces), _words(used)):  # as in most files
        return []
    came_in, went_out = Counter(pieces), Counter(used)
    unmatched = list(_excess(came_in, went_out).elements())
    surplus = _excess(_words(unmatched), _words(_excess(went_out, came_in).elements()))
    suspects = [text for text in unmatched if not surplus.keys().isdisjoint(_words([text]))]
    lost, rest = list[str](), clean(suspects)
    for cut in str.splitlines, re.compile("[\t|;,]").split, LETTERS.findall:
        parts, rest = [part.strip() for text in rest for part in cut(text)], []
        for part in parts:
            is_lost = (words := _words([part])) and all(surplus[w] >= words[w] for w in words)
            surplus.subtract(words if is_lost else ())
            (lost if is_lost else rest).append(part)
    return lost


def _excess(more: Counter[str], fewer: Counter[str]) -> Counter[str]:
    """Return `more - fewer`, without a Python-level loop over the counts that are equal."""
    differing = {key for key, _ in more.items() - fewer.items()}
    return +Counter({key: more[key] - fewer[key] for key in filter(differing.__contains__, more)})


def _words(texts: Iterable[str]) -> Counter[str]:
    return Counter(LETTERS.findall(plain_text("\n".join(texts))))
