"""Copy the lists of offensive words out of their two sources.

npm install cuss@2.2.0 naughty-words@1.2.0
python data/build_offensive.py node_modules
"""

import json
import re
import sys
from pathlib import Path

OUT = Path(__file__).parents[1] / "src/hangman/play/languages/offensive_lists"
LANGUAGES = "ar cs da de en es fa fi fil fr hi hu it nl no pl pt ru sv tr"
# cuss rates a word 0 if it is unlikely to be meant as an offence, 1 if it may be, and 2 if likely.
RATED_OFFENSIVE = re.compile(r"""^\s+['"]?(.+?)['"]?: [12],?$""", re.MULTILINE)


def main(packages: Path) -> None:
    naughty, cuss = packages / "naughty-words", packages / "cuss"
    for language in LANGUAGES.split():
        entries = json.loads((naughty / f"{language}.json").read_text("utf-8"))
        if language == "en":  # cuss's other languages rate everyday words as offensive
            entries += RATED_OFFENSIVE.findall((cuss / "index.js").read_text("utf-8"))
        lines = sorted({entry.lower().strip() for entry in entries})
        name = "nb" if language == "no" else language
        (OUT / f"{name}.txt").write_text("\n".join(lines) + "\n", "utf-8")
    (OUT / "LICENSE-cuss").write_bytes((cuss / "license").read_bytes())
    (OUT / "LICENSE-LDNOOBW").write_bytes((naughty / "LICENSE").read_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
