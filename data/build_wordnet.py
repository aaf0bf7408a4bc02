"""Rebuild src/hangman/languages/wordnet/entries.txt from Debian's `wordnet-base`, WordNet 3.0.

python data/build_wordnet.py [FOLDER]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TARGET = Path(__file__).parents[1] / "src/hangman/languages/wordnet/entries.txt"
# WordNet's files of animals, artifacts, the body, food, places, natural objects, plants, substances
THINGS = {5, 6, 8, 13, 15, 17, 20, 27}
TAXON = re.compile(r"(sub|super)?(genus|family|order|class|phylum|division) ")


def senses(folder: Path) -> Iterator[tuple[str, int, str]]:
    """Each sense of each lemma, with the number of its lexicographer's file and its definition."""
    for part in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part}").read_text("latin-1").splitlines():
            if not line.startswith(" "):  # the licence
                _, kind, _, count, *rest = line.split()
                definition = line.partition("| ")[2].partition('"')[0]  # examples are quoted
                for lemma in rest[: 2 * int(count, 16) : 2]:
                    text = re.sub(r"\(.*", "", lemma).lower().replace("_", " ")
                    yield text, int(kind), definition


def main(folder: str = "/usr/share/wordnet") -> None:
    entries = {
        lemma
        for lemma, kind, _ in senses(Path(folder))
        if re.fullmatch("[a-z]+([ -][a-z]+)*", lemma)
        and (kind in THINGS or not lemma.isalpha())
        and not TAXON.match(lemma)
    }
    TARGET.write_text("".join(f"{entry}\n" for entry in sorted(entries)), "ascii", newline="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
