"""Rebuild english.txt and SCOWL-LICENSE from Debian's `wamerican-huge` and `scowl`, 2020.12.07.

Model files name this list by its hash, so the result must never change.
"""

import re
import shutil
from pathlib import Path

HERE = Path(__file__).parent
DICTIONARIES = Path("/usr/share/dict")
# The familiarity weight of the words up to each SCOWL size. Rarer words have weight 1.
WEIGHTS = {20: 100, 35: 20, 50: 5, 60: 2}


def plain_words(path: Path) -> set[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return {line for line in lines if re.fullmatch("[a-z]+", line)}


def main() -> None:
    weights = dict.fromkeys(sorted(plain_words(DICTIONARIES / "american-english-huge")), 1)
    for spelling in ("english", "american"):
        for path in (DICTIONARIES / "scowl").glob(f"{spelling}-words.*"):
            size = int(path.suffix[1:])
            weight = next((weight for top, weight in WEIGHTS.items() if size <= top), 1)
            for word in plain_words(path) & weights.keys():
                weights[word] = max(weights[word], weight)
    rows = "".join(f"{word}\t{weight}\n" for word, weight in weights.items())
    (HERE / "english.txt").write_text(rows, encoding="utf-8", newline="\n")
    shutil.copyfile("/usr/share/doc/wamerican-huge/copyright", HERE / "SCOWL-LICENSE")


if __name__ == "__main__":
    main()
