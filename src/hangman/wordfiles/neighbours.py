"""Finding entries that are unlike their neighbours: headings, notes, and what a misreading left."""

import re
from collections.abc import Sequence

from hangman.limits import BOARD_SLOTS
from hangman.wordfiles.cells import COLUMN_OPTION, Entries, is_entry, sample, share, some_of
from hangman.wordfiles.cleaning import clean

NEIGHBOURS = 30  # the entries that one is compared with
SENTENCE = 5  # words
CAPITAL = "[A-ZÀ-ÞΑ-ΩА-Я]"
TRAITS = (" ", r"\d", f"^{CAPITAL}", f"^{CAPITAL}+$")
# A note after an entry: fig (n), fig [2], fig /fɪɡ/, fig n., fig*, or whatever follows a tab.
NOTE = re.compile(r"(?<=\w)( ?\([^()]*\)| ?\[[^]]*\]| /[^/]+/|,? (n|v|adj|adv)\.| ?\*|\t.*){1,4}$")
LABEL = re.compile(r"(?i)(week|unit|lesson|list|level|page|chapter) (\d+|one|two|three|[a-d])$")
# Odd in any list. Longer brackets are usually part of a title.
REMARK = re.compile(r"\(.{1,7}\)$| (noun|verb|adjective|adverb)$|[\t\n]")
# Odd among words, unlike the signs of ice cream, it's, R&B, col·legi and AC/DC.
SIGN = re.compile(r'[\d.,:;!?()"“”„«»$%+]| [-/]+ |  |/[a-z]|[a-z]/[A-Z]+$| [Ww]ords$')


def stands_out(text: str, neighbours: Sequence[str]) -> bool:
    """Whether `text` has a space, a digit or capitals, and hardly any of its neighbours has."""
    text, *others = clean([text, *neighbours[:NEIGHBOURS]])
    traits = (trait for trait in TRAITS if len(others) > 1 and re.search(trait, text))
    return any(share(re.search(trait, other) for other in others) <= 0.1 for trait in traits)


def review(texts: list[str], entries: Entries) -> list[str]:
    """The clean `texts` less their notes and labels. `entries` gets a report of all that is odd."""
    some = [NOTE.sub("", text[:BOARD_SLOTS]).split() for text in sample(texts) if text]
    among_words = share(sum(not re.search(r"[\d/]", w) for w in x) <= 1 for x in some) >= 0.75
    kept, noted, odd = list(texts), [], clean(entries.suspects)
    for place, text in enumerate(texts):
        if text.isalpha() or len(text) > BOARD_SLOTS:
            continue
        if not among_words:
            odd += [text] if LABEL.match(text) or REMARK.search(text) else []
        elif LABEL.match(text):
            kept[place] = ""
        elif (note := NOTE.search(text)) and is_entry(text[: note.start()]):
            kept[place] = text[: note.start()]
            noted.append(text)
        elif SIGN.search(text) or REMARK.search(text) or len(text.split()) >= SENTENCE:
            odd.append(text)
    if entries.suspects and among_words and share(x[0][0].isupper() for x in some if x) <= 0.25:
        odd += [text for text in texts if " " in text and text[0].isupper()]  # further headings
    spaced = [" " in text for text in texts[:NEIGHBOURS]]
    if len(texts) > 5 and share(spaced[::2]) <= 0.2 and share(spaced[1::2]) >= 0.8:
        odd += texts[1::2]  # each word is followed by its definition
    if noted:
        entries.doubts.append(f"left a note off {some_of(noted)}.")
    if odd := list(filter(is_entry, sorted(set(odd).intersection(kept)))):
        remedy = f" If each line is a secret, say lines with {COLUMN_OPTION}."
        entries.doubts.append(
            f"kept {some_of(odd)} unlike the rest. Remove any heading or note from the list."
            + (remedy if entries.column == "each line" else "")
        )
    return kept
