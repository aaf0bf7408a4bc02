"""Turns a file's raw entries into secrets, and reports what was skipped or is in doubt."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, zip_longest
from statistics import fmean, multimode
from typing import Any

from markdown_it import MarkdownIt

from hangman.runtime.errors import HangmanError, HangmanWarning
from hangman.runtime.limits import BOARD_SLOTS
from hangman.words.alphabet import as_phrase, is_word, normalise, plain_text
from hangman.words.files.accounting import unaccounted
from hangman.words.wordlist import WordList

SAMPLE = 400  # about this many rows are sampled to infer a file's layout
SKIPPED_SHOWN = 20  # skipped texts to show in a warning
SENTENCE_WORDS = 5  # a text with this many words counts as a sentence
LONGEST_ENTRY = 5000  # characters; longer text cannot be an entry, and its markup is slow to parse
TURKISH_SHARE = 0.1  # use Turkish casing if more than this share of entries contain ı or İ
SCRIPTS = "LATIN", "CYRILLIC", "GREEK", "ARABIC", "HEBREW", "DEVANAGARI", "HANGUL", "CJK", "THAI"

NUMERAL = re.compile(r"[-+]?[\d.,'’\s]*\d([.)%]|e[-+]?\d+)?", re.IGNORECASE)
MARKDOWN = MarkdownIt().enable("strikethrough")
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
# This is numbering only if it counts upward: "T. rex" and "(500) Days of Summer" match too.
COUNTER = re.compile(rf"\s*\(?({LETTER}|(?<=\()\d+)(\s-|[.:)\s])\s*(?=[^\W\d]|[*<\[])")
TRAILING = re.compile(rf"\s?[{ICONS},;]{{1,9}}$")  # a tick, or the comma of a list
# After an entry: fig (n), fig [2], fig /fɪɡ/, fig n., fig*, or whatever follows a tab.
NOTE = re.compile(r"(?<=\w)( ?\([^()]*\)| ?\[[^]]*\]| /[^/]+/|,? (n|v|adj|adv)\.| ?\*|\t.*){1,4}$")
LABEL = re.compile(r"(?i)(week|unit|lesson|list|level|page|chapter) (\d+|one|two|three|[a-d])$")
# Suspicious in any list. Longer text in parentheses is usually part of a title.
REMARK = re.compile(r"\(.{1,7}\)$| (noun|verb|adjective|adverb)$|[\t\n]")
# Suspicious in a list of single words. Allows ice cream, it's, vitamin B12, R&B, col·legi, AC/DC.
SIGN = re.compile(r'(?<![A-Z\d])\d|[.,:;!?()"“”„«»$%+]| [-/]+ |  |/[a-z]|[a-z]/[A-Z]+$| [Ww]ords$')


@dataclass
class Entries:
    """A file's candidate secrets as written, with their counts, clues and parsing notes."""

    texts: Sequence[str]
    counts: Sequence[float] = ()  # one for each text, or none; NaN where a row gives none
    clues: Sequence[str] = ()  # one for each text, or none
    words_from: str = "each line"
    weights_from: str | None = None
    clues_from: str = ""  # the clues' source or, if there are none, how to select some
    pieces: list[str] = field(default_factory=list)  # all the text that the parser found
    labels: dict[str, str] = field(default_factory=dict)  # possible metadata: piece -> its key
    used: list[str] = field(default_factory=list)  # headings, counts, and the cells of `unused`
    unused: list[str] = field(default_factory=list)  # columns reported as "not used"
    suspects: list[str] = field(default_factory=list)  # entries that may really be headings
    doubts: list[str] = field(default_factory=list)  # warnings, each with its remedy
    has_languages: bool = False  # whether the topics are names of languages
    vouched: bool = False  # whether to skip the checks for notes, labels and odd entries


@dataclass(frozen=True)
class Reading:
    """A parsed word list, with its clues and a report of how the file was read."""

    words: WordList
    clues: dict[str, str]  # by secret, for the words and phrases that have a clue
    written: dict[str, str]  # the file's own spelling of each secret that it writes with capitals
    first: list[str]  # the first three secrets, in the file's order
    words_from: str
    weights_from: str | None
    clues_from: str
    unused: list[str]
    skipped: int
    examples: list[str]  # the first few skipped texts
    doubts: list[str]

    def summary(self) -> str:
        count = len(self.words) + len(self.words.phrases)
        first = ", ".join(self.first + ["..."] * (count > len(self.first)))
        secrets = f"{count:,} secret{'s' * (count > 1)}"
        unused = f"; not used: {', '.join(self.unused)}" * bool(self.unused)
        return f"Read {secrets} from {self.words_from}: {first}; {self.describe_clues()}{unused}."

    def describe_clues(self) -> str:
        if self.clues:
            return f"{len(self.clues):,} clue{'s' * (len(self.clues) > 1)} from {self.clues_from}"
        return f"no clues {self.clues_from}".strip()

    def describe_skipped(self) -> str:
        texts = f"text{'s' * (self.skipped > 1)} that gave no secret or clue"
        return f"{self.skipped:,} {texts}, such as {examples(self.examples, SKIPPED_SHOWN)}"

    def warn(self, name: str, of_skipped: bool = True) -> None:
        skipped = [f"skipped {self.describe_skipped()}."] if self.skipped and of_skipped else []
        for message in (*self.doubts, *skipped):
            warnings.warn(f"{name}: {message}", HangmanWarning, stacklevel=3)


def reading_of(entries: Entries) -> Reading:
    """Keep the words and the phrases, each once, with its counts added up and its first clue."""
    texts = clean(entries.texts)
    texts = texts if entries.vouched else _without_notes(texts, entries)
    # A few names such as İzmir must not turn every I of an English list into ı.
    dotless = share("ı" in text or "İ" in text for text in sample(texts)) > TURKISH_SHARE
    plain = (joined := "".join(texts)).isascii() and joined.islower()  # most large lists are
    secrets = texts if plain else [normalise(text, dotless) for text in texts]
    totals: dict[str, float] = {}
    phrases, skipped = set(), []
    clues: dict[str, str] = {}
    rows = zip_longest(entries.texts, secrets, entries.counts, entries.clues)
    for written, secret, count, clue in rows:
        if not is_word(secret):
            if not (secret := as_phrase(secret) or ""):
                skipped += [written] if plain_text(written).strip() else []
                continue
            phrases.add(secret)
        totals[secret] = totals.get(secret, 0) + (count if count and 0 < count < 1e100 else 0)
        if clue:
            clues.setdefault(secret, clue)
    kept = set(clues.values())
    used = [*entries.texts, *(clue for clue in entries.clues if clue in kept), *entries.used]
    lost = unaccounted(entries.pieces, used, clean) if entries.pieces != used else []
    skipped += (text for text in lost if text not in entries.labels)
    labels = [f"{entries.labels[text]} {text[:40]!r}" for text in lost if text in entries.labels]
    if not totals:
        raise HangmanError(f"holds no words{f', only {examples(skipped)}' if skipped else ''}.")
    # An entry with no count is as rare as the rarest that has one.
    counted = list(filter(None, totals.values()))
    least = max(min(counted), max(counted) * 1e-15) if counted else 1.0
    words = WordList.of({word: total for word, total in totals.items() if word not in phrases})
    weights = {phrase: max(totals[phrase], least) for phrase in sorted(phrases)}
    words = replace(words, weights=words.weights.clip(least), phrases=weights)
    pairs = [] if plain else zip(secrets[::-1], texts[::-1], strict=True)
    written = {secret: text for secret, text in pairs if secret != text}
    scripts = Counter(unicodedata.name(x[0], "").partition(" ")[0] for x in sample(words.words))
    if entries.has_languages or sum(5 * scripts[name] > scripts.total() for name in SCRIPTS) > 1:
        entries.doubts.append(
            "it mixes languages. Name one with --column (data.column= in train and evaluate)."
        )
    sources = entries.words_from, entries.weights_from, entries.clues_from, entries.unused + labels
    report = len(skipped), [text[:40] for text in skipped[:SKIPPED_SHOWN]], entries.doubts
    return Reading(words, clues, written, list(totals)[:3], *sources, *report)


def _without_notes(texts: list[str], entries: Entries) -> list[str]:
    """Strip notes and labels from cleaned `texts`, and add warnings to `entries.doubts`."""
    some = [NOTE.sub("", text[:BOARD_SLOTS]).split() for text in sample(texts) if text]
    among_words = share(sum(not re.search(r"[\d/]", w) for w in x) <= 1 for x in some) >= 0.75
    kept, noted, odd = list(texts), [], clean(entries.suspects)
    for place, text in enumerate(texts):
        if text.isalpha() or len(text) > BOARD_SLOTS:
            continue
        if not among_words:
            odd += [text] if LABEL.match(text) or REMARK.search(text) else []
        elif LABEL.match(text):
            kept[place] = ""  # it is then reported as skipped
        elif (note := NOTE.search(text)) and is_entry(text[: note.start()]):
            kept[place] = text[: note.start()]
            noted.append(text)
        elif SIGN.search(text) or REMARK.search(text) or len(text.split()) >= SENTENCE_WORDS:
            odd.append(text)
    spaced = [" " in text for text in texts[:30]]
    if len(texts) > 5 and share(spaced[::2]) <= 0.2 and share(spaced[1::2]) >= 0.8:
        odd += texts[1::2]  # each word is followed by its definition
    if noted:
        entries.doubts.append(f"left a note off {some_of(noted)}.")
    if odd := list(filter(is_entry, sorted(set(odd).intersection(kept)))):
        entries.doubts.append(f"kept {some_of(odd)} unlike the rest. Remove any heading or note.")
    return kept


def clean(texts: Sequence[str]) -> list[str]:
    """Strip markup, bullets and numbering from each text, keeping its case."""
    if "".join(texts).isalpha():
        return list(texts)
    shown = [text if text.isalpha() else without_markup(plain_text(text)) for text in texts]
    return [x if x.isalpha() else TRAILING.sub("", x.strip()) for x in without_markers(shown)]


def without_markup(text: str) -> str:
    """Return the text that HTML, Markdown or a flash card would display for `text`."""
    if len(text) > LONGEST_ENTRY:
        return text
    text = CARD_MARKUP.sub(lambda match: "".join(match.groups("")), text)
    if not MARKUP.search(text):
        return text
    shown = ""
    for token in MARKDOWN.parseInline(text)[0].children or []:
        if token.type in ("text", "code_inline"):
            shown += token.content
        elif token.type == "softbreak" or LINE_BREAK.match(token.content):
            shown += " "
    return plain_text(shown)


def without_markers(lines: Sequence[str]) -> list[str]:
    """Strip leading bullets, checkboxes and numbering from each line."""
    lines = [x if x.isalpha() or not (m := MARKERS.match(x)) else x[m.end() :] for x in lines]
    counters = [match[1] for line in lines[:50] if (match := COUNTER.match(line))]
    upward = sum(len(a + b) > 2 or ord(b) == ord(a) + 1 for a, b in pairwise(counters))
    if 2 * len(counters) < len(lines[:50]) or 2 * upward < max(3, len(counters)):
        return lines
    return [line[match.end() :] if (match := COUNTER.match(line)) else line for line in lines]


def is_number(cell: str) -> bool:
    return len(cell) < 40 and bool(NUMERAL.fullmatch(cell))


def is_single_word(cell: str) -> bool:
    return is_word(normalise(clean([cell])[0]))


def is_entry(cell: str) -> bool:
    return is_single_word(cell) or as_phrase(clean([cell])[0]) is not None


def stands_out(text: str, neighbours: Sequence[str]) -> bool:
    """Return whether `text` has a space, a digit or capitals that nearly all `neighbours` lack."""
    text, *others = clean([text, *neighbours[:30]])
    traits = (" ", r"\d", "^[A-ZÀ-ÞΑ-ΩА-Я]", "^[A-ZÀ-ÞΑ-ΩА-Я]+$")
    own = (trait for trait in traits if len(others) > 1 and re.search(trait, text))
    return any(share(re.search(trait, other) for other in others) <= 0.1 for trait in own)


def heads_sentences(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    sentences = len(below) > 2 and all(" " in "".join(other[1:]) for other in below)
    return sentences and all(map(is_single_word, filter(None, row)))


def commonest(values: Iterable[int]) -> int:
    """Return the mode of `values`, or the largest mode if several tie."""
    return max(multimode(values), default=0)


def sample(items: Sequence[Any]) -> Sequence[Any]:
    """Return evenly spaced items. The stride is odd, so both kinds of alternating row are seen."""
    return items[:: len(items) // SAMPLE | 1]


def share(flags: Iterable[object]) -> float:
    return fmean(list(map(bool, flags)) or [0])


def examples(texts: Iterable[str], most: int = 5) -> str:
    distinct = list(dict.fromkeys(texts))
    return ", ".join([repr(x[:40]) for x in distinct[:most]] + ["..."] * bool(distinct[most:]))


def some_of(texts: Sequence[str]) -> str:
    return f"{len(texts):,} {'entries' if texts[1:] else 'entry'} ({examples(texts)})"


def require_at_most(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise HangmanError(f"is past the limit of {limit:,} {unit}.")
