"""Rebuild src/hangman/play/languages/wordnet/ from Debian's `wordnet-base`, WordNet 3.0.

python data/build_wordnet.py [FOLDER]

entries.txt has the nouns for things, and the entries of several words. kinds.txt has a line for
each kind (a noun category), with three tab-separated cells: its names, the line numbers of its
child kinds, counted from 0, and its other members. A digit after a word says that 1 in 2**digit of
the word's uses have that sense.
"""

import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import wordfreq

from hangman.play.languages.classroom import is_offensive

TARGET = Path(__file__).parents[1] / "src/hangman/play/languages/wordnet"
PARTS = ("noun", "verb", "adj", "adv")
# WordNet's lexicographer files for animals, artifacts, the body, food, places, natural objects,
# plants and substances.
THINGS = {5, 6, 8, 13, 15, 17, 20, 27}
TAXON = re.compile(r"(sub|super)?(genus|family|order|class|phylum|division) ")
# A sense is slang if its usage is slang, colloquial, disparaging, obscene or an ethnic slur, or if
# its definition says so.
SLANG = re.compile(
    r";u (07157273|07075172|06717170|07124340|06718862) n (0000|(?P<lemma>\w\w)\w\w)"
    r"|\| [^;]*(slang|informal (term|name)|street name)"
)
MIN_MEMBERS = 6  # the minimum number of members in a kind
# Additive smoothing for each sense's count in WordNet's corpus, where most senses never occur.
PSEUDOCOUNT = 0.5


def rows(path: Path) -> Iterator[str]:
    return (line for line in path.read_text("latin-1").splitlines() if not line.startswith(" "))


def lemmas_of(row: str) -> list[str]:
    _, _, _, count, *rest = row.split()
    lemmas = rest[: 2 * int(count, 16) : 2]
    return [re.sub(r"\(.*", "", lemma).lower().replace("_", " ") for lemma in lemmas]


def senses(folder: Path) -> Iterator[tuple[str, int, str]]:
    """Yield (lemma, lexicographer file number, definition) for each sense of each lemma."""
    for part in PARTS:
        for row in rows(folder / f"data.{part}"):
            definition = row.partition("| ")[2].partition('"')[0]  # examples are quoted
            yield from ((lemma, int(row.split()[1]), definition) for lemma in lemmas_of(row))


def entries(folder: Path) -> list[str]:
    return sorted(
        {
            lemma
            for lemma, file, _ in senses(folder)
            if re.fullmatch("[a-z]+([ -][a-z]+)*", lemma)
            and (file in THINGS or not lemma.isalpha())
            and not TAXON.match(lemma)
        }
    )


def slang_senses(folder: Path) -> Iterator[tuple[str, str]]:
    """Yield (synset offset, lemma) for each slang sense of a noun, such as "bird" for a woman."""
    for row in rows(folder / "data.noun"):
        for mark in SLANG.finditer(row):
            lemmas = lemmas_of(row)
            marked = [lemmas[int(mark["lemma"], 16) - 1]] if mark["lemma"] else lemmas
            yield from ((row[:8], lemma) for lemma in marked)


def rarities(folder: Path) -> dict[str, dict[str, int]]:
    """Map each noun synset's offset to its lemmas, each with its rarity digit for kinds.txt.

    The digit is -log2 of the share of the lemma's uses that have this sense, rounded, at most 9.
    """
    counts, uses = Counter(), Counter()
    for key, number, count in map(str.split, rows(folder / "cntlist.rev")):
        lemma, _, sense = key.partition("%")
        uses[lemma] += int(count)
        # A sense key's type digit is 1 for a noun.
        counts[lemma, int(number)] += int(count) * sense.startswith("1")
    for part in PARTS:
        for lemma, _, count, *_ in map(str.split, rows(folder / f"index.{part}")):
            uses[lemma] += PSEUDOCOUNT * int(count)
    found, slang = defaultdict(dict), set(slang_senses(folder))
    for lemma, _, count, *rest in map(str.split, rows(folder / "index.noun")):
        for number, offset in enumerate(rest[-int(count) :], 1):
            bits = math.log2(uses[lemma] / (counts[lemma, number] + PSEUDOCOUNT))
            is_fit = (offset, lemma.replace("_", " ")) not in slang and not is_offensive(lemma)
            if re.fullmatch("[a-z]+([_-][a-z]+)*", lemma) and is_fit:
                found[offset][re.sub("[_-]", " ", lemma)] = min(9, round(bits))
    return found


def kinds(folder: Path) -> Iterator[str]:
    """Yield the lines of kinds.txt.

    A kind is a noun synset with at least `MIN_MEMBERS` of wordfreq's words below it, following
    hyponym and instance links.
    """
    names, written = rarities(folder), wordfreq.get_frequency_dict("en")
    below = {row[:8]: re.findall(r" ~i? (\d{8}) n", row) for row in rows(folder / "data.noun")}
    irregular = defaultdict(list)  # singular -> irregular plurals, such as mouse -> mice
    for plural, *singulars in map(str.split, rows(folder / "noun.exc")):
        for singular in singulars if plural.isalpha() else ():
            irregular[singular].append(plural)

    def members(sense: str, deep: bool) -> Iterator[tuple[str, int]]:
        for child in below[sense]:
            yield from (pair for pair in names[child].items() if pair[0] in written)
            if deep or not is_kind(child):
                yield from members(child, deep)

    @cache
    def is_kind(sense: str) -> bool:
        return len(dict(members(sense, deep=True))) >= MIN_MEMBERS

    def cell(words: dict[str, int]) -> str:
        return ",".join(f"{word}{rarity or ''}" for word, rarity in sorted(words.items()))

    lines = {sense: line for line, sense in enumerate(filter(is_kind, below))}
    for sense in lines:
        plurals = {form: n for name, n in names[sense].items() for form in irregular[name]}
        narrower = ",".join(str(lines[child]) for child in below[sense] if child in lines)
        commonest = dict(sorted(members(sense, deep=False), reverse=True))
        yield "\t".join([cell(plurals | names[sense]), narrower, cell(commonest)])


def main(folder: str = "/usr/share/wordnet") -> None:
    for name, lines in ("entries.txt", entries), ("kinds.txt", kinds):
        text = "".join(f"{line}\n" for line in lines(Path(folder)))
        (TARGET / name).write_text(text, "ascii", newline="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
