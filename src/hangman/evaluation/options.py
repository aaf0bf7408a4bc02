"""The types and valid ranges of the evaluation's config keys. The defaults are in configs/."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import yaml

from hangman.ngram.tables import SearchConfig
from hangman.runtime import limits, shipped
from hangman.runtime.errors import HangmanError, require_choice, require_range
from hangman.runtime.limits import MANY, SEEDS
from hangman.words.wordlist import SPLIT, Data

# ckpt=auto picks the model `challenge` for the challenge's list, and otherwise `english`.
AUTO = "auto"


@dataclass
class TestData(Data):
    test: str | None
    split: str = "test"


@dataclass
class EvaluateConfig:
    SECRETS: ClassVar[tuple[str, ...]] = ("unseen", "listed")

    ckpt: Any  # This and `guessers` take a string, a list of strings, or None.
    guessers: Any
    baseline: str | None
    secrets: str
    lives: int
    games: int | None
    seed: int
    device: str
    out: str | None
    data: TestData
    search: dict[str, Any]  # overrides of SearchConfig's fields
    trust_code: bool
    measure: str | None = None
    ablate: bool = False

    def __post_init__(self) -> None:
        self.ckpt, self.guessers = _names(self.ckpt), _names(self.guessers)
        require_choice("secrets", self.secrets, self.SECRETS)
        require_choice("device", self.device, ("auto", "cpu", "cuda"))
        require_choice("data.split", self.data.split, tuple(SPLIT))
        if self.measure is not None:
            require_choice("measure", self.measure, ("win_rate", "mean_misses"))
        require_range("lives", self.lives, 1, limits.LIVES)
        require_range("games", self.games, 1, MANY)
        require_range("seed", self.seed, *SEEDS)
        SearchConfig().changed(**self.search)
        if self.data.split != "test" and self.data.test is not None:
            raise HangmanError("data.split= and data.test= both choose the secrets: give only one.")

    @classmethod
    def of(cls, data: dict[str, Any], **keys: Any) -> "EvaluateConfig":
        """Override the YAML's defaults. This avoids Hydra, which the caller may be running."""
        base = yaml.safe_load((shipped.CONFIGS / "evaluate.yaml").read_text("utf-8"))
        keys["data"] = TestData(**{f.name: base["data"][f.name] for f in fields(TestData)} | data)
        return cls(**{field.name: base[field.name] for field in fields(cls)} | keys)


def _names(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return list(dict.fromkeys(str(item) for item in items if item is not None))
