"""Taking off an entry whatever is not its text: markup, bullets and numbering."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from hangman.words.alphabet import plain_text

LONGEST = 5000  # characters; a longer text is no entry, and slow to parse
# The parser sees only texts with one of these, which saves time and leaves M*A*S*H alone.
MARKUP = re.compile(r"&#?\w+;|</?[a-zA-Z!]|\*\*|~~|\]\(|(?<!\w)[*_`]\w|\\[^\w\s]")
LINE_BREAK = re.compile(r"</?(br|div|p|li)\b", re.IGNORECASE)
# Anki's [sound:fig.mp3] and {{c1::fig}}, and a wiki's [[fig]] and ==fig==.
CARD_MARKUP = re.compile(
    r" ?\[sound:[^\]]*\]|\{\{c\d+::(.*?)(?:::.*?)?\}\}|\[\[(.*?)\]\]|==(\w.*?)=="
)

ICONS = "•‣⁃\u2190-\u2bff\uf0a7-\uf0fc\U0001f000-\U0001faff"  # with Word's bullets, and emoji
BULLET = rf"[-+*>·–—]\s|[{ICONS}]\ufe0f?|\[[ xX✓✔-]?\]|\( ?\)"
NUMBER = r"\d{1,9}[a-z]?(?:\.?\)|[.\]、])(?=\s|$|[^\W\d_]{2})|\[\d+\]|#\d+\s"
LETTER = r"(?:[^\W\d_]|[ivxl]{2,7}|[IVXL]{2,7}|(?P<twice>[a-zA-Z])(?P=twice))"
MARKERS = re.compile(rf"\s*(?:(?:{BULLET}|{NUMBER}|{LETTER}\.?\))\s*){{1,4}}")
# Numbering only where it counts upward, since T. rex and (500) Days of Summer begin so too.
COUNTER = re.compile(rf"\s*\(?({LETTER}|(?<=\()\d+)(\s-|[.:)\s])\s*(?=[^\W\d]|[*<\[])")
LEFT_OVER = re.compile(rf"\s?[{ICONS},;]{{1,9}}$")  # a tick, or the comma of a list


def clean(texts: Sequence[str]) -> list[str]:
    """Each text as plain text, in the case that it was written."""
    if "".join(texts).isalpha():
        return list(texts)
    shown = [text if text.isalpha() else without_markup(plain_text(text)) for text in texts]
    return [x if x.isalpha() else LEFT_OVER.sub("", x.strip()) for x in without_markers(shown)]


def without_markup(text: str) -> str:
    """What HTML, Markdown or a flash card would show of `text`."""
    if len(text) > LONGEST:
        return text
    text = CARD_MARKUP.sub(lambda match: "".join(match.groups("")), text)
    if not MARKUP.search(text):
        return text
    shown = []
    for token in _markdown().parseInline(text)[0].children or []:
        if token.type in ("text", "code_inline"):
            shown.append(token.content)
        elif token.type == "softbreak" or LINE_BREAK.match(token.content):
            shown.append(" ")
    return plain_text("".join(shown))


def without_markers(lines: Sequence[str]) -> list[str]:
    """Without the bullets, task boxes and numbering that they begin with."""
    lines = [x if x.isalpha() or not (m := MARKERS.match(x)) else x[m.end() :] for x in lines]
    counters = [match[1] for line in lines[:50] if (match := COUNTER.match(line))]
    upward = sum(len(a + b) > 2 or ord(b) == ord(a) + 1 for a, b in pairwise(counters))
    if 2 * len(counters) < len(lines[:50]) or 2 * upward < max(3, len(counters)):
        return lines
    return [line[match.end() :] if (match := COUNTER.match(line)) else line for line in lines]


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt  # slow to import, and most lists have no markup

    return MarkdownIt().enable("strikethrough")
