"""From a file's entries to its secrets, with a report of what was skipped or is in doubt."""

import warnings
from dataclasses import dataclass, replace
from itertools import zip_longest

from hangman.errors import HangmanError, HangmanWarning
from hangman.wordfiles.cells import Entries, sample, share
from hangman.wordfiles.cleaning import clean
from hangman.wordfiles.neighbours import review
from hangman.words.alphabet import is_word, normalise, plain_text
from hangman.words.phrase import as_phrase
from hangman.words.wordlist import WordList

EXAMPLES = 5
TURKISH_SHARE = 0.1  # of the entries, with a letter that only Turkish case has


@dataclass(frozen=True)
class Reading:
    words: WordList
    clues: dict[str, str]  # of the words and phrases that have one
    column: str  # where the words stood
    weights: str | None  # where their counts stood
    skipped: int  # entries that are neither words nor phrases
    examples: list[str]  # the first of those
    doubts: list[str]
    first: list[str]  # secrets, in the file's order
    clues_from: str | None

    def summary(self) -> str:
        count = len(self.words) + len(self.words.phrases)
        first = ", ".join(self.first + ["..."] * (count > len(self.first)))
        clues = f"{len(self.clues):,} clues from {self.clues_from}" if self.clues else "no clues"
        return f"Read {count:,} secrets from {self.column}: {first}; {clues}."

    def describe_skipped(self) -> str:
        entries = "entry that is not a word" if self.skipped == 1 else "entries that are not words"
        return f"{self.skipped:,} {entries}, such as {', '.join(map(repr, self.examples))}"

    def warn(self, name: str, of_skipped: bool = True) -> None:
        skipped = [f"skipped {self.describe_skipped()}."] if self.skipped and of_skipped else []
        for message in (*self.doubts, *skipped):
            warnings.warn(f"{name}: {message}", HangmanWarning, stacklevel=3)


def reading_of(entries: Entries) -> Reading:
    """Keep the words and the phrases, each once, with its counts added up and its first clue."""
    texts = clean(entries.texts)
    texts = texts if entries.vouched else review(texts, entries)
    # A few names such as İzmir must not turn every I of an English list into ı.
    dotless = share("ı" in text or "İ" in text for text in sample(texts)) > TURKISH_SHARE
    words: dict[str, float] = {}
    phrases: dict[str, float] = {}
    clues: dict[str, str] = {}
    first: list[str] = []
    skipped = list(entries.skipped)
    plain = (joined := "".join(texts)).isascii() and joined.islower()  # most large lists are
    secrets = texts if plain else [normalise(text, dotless) for text in texts]
    rows = zip_longest(entries.texts, secrets, entries.counts, entries.clues)
    for written, secret, count, clue in rows:
        if is_word(secret):
            totals = words
        elif secret := as_phrase(secret) or "":
            totals = phrases
        else:
            skipped += [written] if plain_text(written).strip() else []
            continue
        if len(first) < 3 and secret not in first:
            first.append(secret)
        totals[secret] = totals.get(secret, 0) + (count if count and 0 < count < 1e100 else 0)
        if clue:
            clues.setdefault(secret, clue)
    reading = Reading(
        _weighted(words, phrases),
        clues,
        entries.column,
        entries.weights,
        len(skipped),
        [text[:40] for text in skipped[:EXAMPLES]],
        entries.doubts,
        first,
        entries.clues_from,
    )
    if not reading.words:
        reason = f": skipped {reading.describe_skipped()}" if skipped else ""
        raise HangmanError(f"holds no words{reason}.")
    return reading


def _weighted(words: dict[str, float], phrases: dict[str, float]) -> WordList:
    """An entry with no count is as rare as the rarest that has one."""
    counted = [count for count in (*words.values(), *phrases.values()) if count]
    least = max(min(counted), max(counted) * 1e-15) if counted else 1.0
    listed = WordList.of(words)
    phrases = {phrase: max(phrases[phrase], least) for phrase in sorted(phrases)}
    return replace(listed, weights=listed.weights.clip(least), phrases=phrases)
