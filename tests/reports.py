"""What the tests of evaluation share."""

import csv
import io
import json
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from conftest import call, evaluate_config

from hangman.apps.lineup import lineup_of
from hangman.evaluation import outputs
from hangman.grading.match import Terms
from hangman.words.alphabet import Alphabet

ORDER = "esianrtolcdupmghbyfvkwzxqj"
ALPHABET = Alphabet("".join(sorted(ORDER)))
STEADY = f"next(c for c in {ORDER!r} if c not in guessed)"
NO_CHARTS = dict.fromkeys(["win_rate", "by_length", "by_turn", "misses"], b"")


@dataclass
class Evaluation:
    folder: Path
    terminal: str
    report: dict

    def rows(self, table):
        with (self.folder / f"{table}.csv").open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def page(self, name="report.html"):
        return (self.folder / name).read_text("utf-8")

    def pairs(self):
        return [(each["guesser"], each["against"]) for each in self.report["comparisons"]]


def evaluated(home, *keys, charts=False):
    """Runs the command in `home`. Charts are slow to draw, so a test must ask for them."""
    folder = home / f"out{len(list(home.glob('out*')))}"
    draw = outputs.draw if charts else lambda report: NO_CHARTS
    printed = io.StringIO()
    with chdir(home), redirect_stdout(printed), redirect_stderr(printed):  # noqa: SIM117
        with patch.object(outputs, "draw", draw):
            assert call("evaluate", "device=cpu", *keys, f"out={folder}") == 0, printed.getvalue()
    return Evaluation(folder, printed.getvalue(), json.loads((folder / "report.json").read_text()))


def lineup_and_course(*keys):
    return lineup_of(evaluate_config(["device=cpu", *keys]))


def players_of(*keys):
    return lineup_and_course(*keys)[0]


def secrets_of(*keys):
    return players_of(*keys).test_set()


def guesser(*body, top=""):
    """A user's file whose first line is `top`, and whose function's body starts on line 3."""
    lines = [top, "def guess(mask, guessed, **kwargs):", *(f"    {line}" for line in body)]
    return "\n".join([*lines, f"    return {STEADY}\n"])


def terms(secrets, lives=26, seed=0, timeout=60, load_timeout=60, known=(), withheld=None):
    return Terms(secrets, ALPHABET, known, lives, seed, timeout, load_timeout, withheld)
