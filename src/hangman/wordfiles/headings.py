"""The usual headings of a table's columns, and keys of a JSON record, by what they head."""

import re

from hangman.wordfiles.cleaning import without_markup
from hangman.words.alphabet import normalise


class Headings:
    """A kind of heading, whatever its case and however its words are joined."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern, re.VERBOSE)

    def __contains__(self, heading: str) -> bool:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.:-]", " ", without_markup(heading[:60]))
        return bool(self._pattern.search(normalise(spaced).strip()))


WORDS = Headings(
    r"""^(((head|key|secret)\ ?)?words?|word\ ?list|terms?|lemmas?|tokens?|phrases?|answers?
    |secrets?|solutions?|wort|wörter|mots?|palabras?|parol[ae]|palavras?|woord(en)?|słow[oa]
    |слов[оа]|kelime)$"""
)
# Words, unless another column is headed so.
NAMES = Headings(r"^(names?|titles?|text|entry|entries|items?|key|front|vocab(ulary)?)$")
TOPICS = Headings(r"^(categor(y|ies)|topics?|themes?|groups?|types?|genres?|levels?|difficulty)$")
REMARKS = Headings(
    r"""^(hints?|clues?|tips?|meanings?|definitions?|descriptions?|translations?|examples?|notes?
    |questions?|synonyms?|tags?|pos|part\ of\ speech|meta(data)?|info|authors?|sources?|columns)$"""
)
# A clue says more than a category, so it comes first.
CLUES = Headings(r"^(clue|hint)s?(\ ?1|\ text)?$"), Headings(r"^(categor(y|ies)|topics?)$")
LANGUAGES = Headings(
    r"""^(english|german|french|spanish|italian|portuguese|dutch|polish|russian|turkish|greek|latin
    |englisch|deutsch|anglais|français|inglés|español|italiano|português|nederlands|polski)$"""
)
COUNTS = Headings(
    r"""count(?!r|y)|fr[eé][cq]|frek|weight|share|occurr?|percent|prob|popular|anzahl|häufig|частот
    |częst|\b(n|cnt|totals?|uses|usage|hits|times|votes)\b"""
)
OTHER_NUMBERS = Headings(
    r"""\b(rank|rang|syll|len\b|length|letter|char|year|date|level|grade|difficult|page|week|unnamed)
    |\b(vowel|consonant|hint|clue|guess|space)|\b(id|index|idx|position|order|row|log|lg)(\b|\d)
    |zipf|^(\#|no|nr|num|number|№)$"""
)


def is_heading(cell: str) -> bool:
    return any(cell in kind for kind in (WORDS, NAMES, TOPICS, REMARKS, LANGUAGES))


def is_named(heading: str, wanted: str | None) -> bool:
    """Whether `heading` is the one that an option asks for."""
    return bool(wanted) and normalise(without_markup(heading)).strip() == wanted
