"""The check beneath every format: which of a file's texts came out as nothing."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from hangman.words.alphabet import plain_text

# Two or more letters, with their marks. One alone is a list's numbering, or a column's letter.
LETTERS = re.compile(r"[^\s\x00-@\[-`{-\xbf\u2000-\u2bff\ue000-\uffff\U0001f000-\U0001faff]{2,}")


def unaccounted(
    pieces: Sequence[str], used: Sequence[str], clean: Callable[[Sequence[str]], list[str]]
) -> list[str]:
    """The `pieces` that went in, or the parts of them, that no `used` text accounts for.

    A line comes out as several cells, so what does not match whole is matched word by word.
    `clean` takes off the markup and the numbering, which are no text.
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
    """`more - fewer`, without a loop in Python over all that they share."""
    differing = {key for key, _ in more.items() - fewer.items()}
    return +Counter({key: more[key] - fewer[key] for key in filter(differing.__contains__, more)})


def _words(texts: Iterable[str]) -> Counter[str]:
    return Counter(LETTERS.findall(plain_text("\n".join(texts))))
