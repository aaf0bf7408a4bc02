"""What the evaluator knows of whoever plays: a player turns a test set into `Results`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from rich.progress import Progress

from hangman.evaluation.testset import TestSet
from hangman.game import Results
from hangman.models.modelfile import ModelFile

NEURAL, USERS = "neural", "user's"  # roles, beside the names of the built-in guessers


@dataclass(frozen=True)
class Venue:
    """Where an evaluation shows its progress, and the folder of its report if it has one."""

    bar: Progress
    folder: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Player(ABC):
    """The fields say how the report names and compares it."""

    name: str
    label: str = ""  # what a reader sees, if that is not the name
    role: str = USERS
    model: ModelFile | None = None
    ckpt: str | None = None  # where the model was loaded from, unless it came in memory
    # Of an ablation: the whole model's name, and the part that it plays without.
    whole: str = ""
    without: str = ""
    beside: tuple[str, ...] = ()  # of a search: the models whose settings it has, by name
    in_group: bool = False  # one of many of a kind, each of which meets only the baseline
    absent: bool = False  # it is named, but has nothing to play with
    is_outside: bool = False  # it runs in processes of its own, after all the others

    def check(self, test_set: TestSet) -> None:  # noqa: B027 (most players can play any)
        """Refuse a test set that it must not play. This comes before anybody plays."""

    @abstractmethod
    def play(self, test_set: TestSet, venue: Venue) -> Results | None:
        """Its games, or None if it was stopped. The results' `facts` need `kind` and `about`."""
