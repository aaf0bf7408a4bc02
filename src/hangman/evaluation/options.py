"""The type and range of evaluate's keys. The defaults are in configs/."""

from dataclasses import dataclass, fields
from typing import Any

import yaml

from hangman.ngram.tables import SearchConfig
from hangman.runtime import limits, shipped
from hangman.runtime.errors import HangmanError, require_choice, require_range
from hangman.runtime.limits import MANY, SEEDS
from hangman.words.languages.catalogue import ENGLISH, language_of
from hangman.words.wordlist import SPLIT, Data

AUTO = "auto"  # as ckpt: challenge for the challenge's list, and otherwise english
SHORTEST_TIMEOUT = 0.001
MOST_WORKERS = 256


@dataclass
class TestData(Data):
    test: str | None
    split: str = "test"
    clues: str | None = None


@dataclass
class EvaluateConfig:
    ckpt: Any  # one text, a list of them, or None; so is guessers
    guessers: Any
    baseline: str | None
    secrets: str
    lives: int
    games: int | None
    seed: int
    device: str
    out: str | None
    data: TestData
    search: dict[str, Any]  # changes to SearchConfig
    trust_code: bool
    timeout: float
    load_timeout: float | None
    workers: int | None
    language: str | None
    measure: str | None = None
    ablate: bool = False
    isolate: bool = True

    def __post_init__(self) -> None:
        self.ckpt, self.guessers = _names(self.ckpt), _names(self.guessers)
        require_choice("secrets", self.secrets, ("unseen", "listed", "people"))
        require_choice("device", self.device, ("auto", "cpu", "cuda"))
        require_choice("data.split", self.data.split, tuple(SPLIT))
        if self.measure is not None:
            require_choice("measure", self.measure, ("win_rate", "mean_misses"))
        require_range("lives", self.lives, 1, limits.LIVES)
        require_range("games", self.games, 1, MANY)
        require_range("seed", self.seed, *SEEDS)
        require_range("timeout", self.timeout, SHORTEST_TIMEOUT, MANY)
        require_range("load_timeout", self.load_timeout, SHORTEST_TIMEOUT, MANY)
        require_range("workers", self.workers, 1, MOST_WORKERS)
        SearchConfig().changed(**self.search)
        self._check_data()
        if self.language is not None:
            self._take_language(self.language)

    @classmethod
    def of(cls, data: dict[str, Any], **keys: Any) -> "EvaluateConfig":
        """The YAML's defaults with these changes. Not through Hydra, which a caller may be in."""
        usual = yaml.safe_load((shipped.CONFIGS / "evaluate.yaml").read_text("utf-8"))
        keys["data"] = TestData(**usual["data"] | data)
        return cls(**{field.name: usual[field.name] for field in fields(cls)} | keys)

    def seconds_to_load(self) -> float:
        return self.load_timeout or max(60, 10 * self.timeout)

    def _check_data(self) -> None:
        if self.data.split != "test" and self.data.test is not None:
            raise HangmanError("data.split= and data.test= both choose the secrets: give only one.")
        if self.data.clues is not None and self.secrets != "people":
            raise HangmanError("data.clues= needs secrets=people, and a file in data.test=.")
        if self.secrets == "people" and self.data.test is None:
            raise HangmanError("secrets=people needs a file of secrets: give one with data.test=.")
        without_a_file = (None,) if self.secrets == "people" else (None, "none")
        if self.data.path is None and self.data.weights not in without_a_file:
            raise HangmanError("data.weights= picks a column of the list: give it with data.path=.")

    def _take_language(self, code: str) -> None:
        if self.secrets != "people":
            raise HangmanError("language= plays with wordfreq's words, so it needs secrets=people.")
        if self.data.path is not None or self.ckpt not in ([], [AUTO], ["english"]):
            raise HangmanError("language= brings its own words: leave out data.path= and ckpt=.")
        if language_of(code) != ENGLISH:
            self.ckpt = []  # the default model is for English alone


def _names(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return list(dict.fromkeys(str(item) for item in items if item is not None))
