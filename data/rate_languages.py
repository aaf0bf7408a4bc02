"""Measure the languages' win rates for docs/results.md. An unplayable secret counts as lost.

python data/rate_languages.py FILE      # tab-separated, with the columns language and word
python data/rate_languages.py [FOLDER]  # KHangMan's secrets, from Debian's `kdeedu-kvtml-data`
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

from scipy.stats import binomtest

from hangman import Guesser
from hangman.play.pick import rate_words


def table_secrets(path: Path) -> dict[str, list[str]]:
    secrets = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            secrets[row["language"]].append(row["word"])
    return secrets


def khangman_secrets(folder: Path) -> dict[str, list[str]]:
    secrets = {}
    for code in ("de", "fr", "es", "pl", "ru"):
        files = (ElementTree.parse(path) for path in (folder / code).glob("*.kvtml"))
        entries = (entry for file in files for entry in file.iterfind(".//translation[@id='0']"))
        secrets[code] = sorted({e.findtext("text", "").strip().lower() for e in entries} - {""})
    return secrets


def main(source: str = "/usr/share/apps/kvtml") -> None:
    read = khangman_secrets if Path(source).is_dir() else table_secrets
    for code, secrets in read(Path(source)).items():
        ratings, _ = rate_words(Guesser.from_language(code), secrets, lives=6)
        result = binomtest(sum(game.won for game, _ in ratings), len(secrets))
        low, high = result.proportion_ci(method="wilson")
        print(f"{code}  {len(secrets):,} games  {result.statistic:.1%} ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    main(*sys.argv[1:])
