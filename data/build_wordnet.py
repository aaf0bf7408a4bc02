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


def lemmas(folder: Path) -> Iterator[tuple[str, int]]:
    """Each with the number of its lexicographer's file."""
    for part in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part}").read_text("latin-1").splitlines():
            if not line.startswith(" "):  # the licence
                _, kind, _, count, *rest = line.split()
                for lemma in rest[: 2 * int(count, 16) : 2]:
                    yield re.sub(r"\(.*", "", lemma).lower().replace("_", " "), int(kind)


def main(folder: str = "/usr/share/wordnet") -> None:
    entries = {
        lemma
        for lemma, kind in lemmas(Path(folder))
        if re.fullmatch("[a-z]+([ -][a-z]+)*", lemma)
        and (kind in THINGS or not lemma.isalpha())
        and not TAXON.match(lemma)
    }
    TARGET.write_text("".join(f"{entry}\n" for entry in sorted(entries)), "ascii", newline="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
