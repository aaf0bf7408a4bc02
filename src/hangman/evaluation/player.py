"""The evaluator's interface to a guesser: a `Player` turns a test set into `Results`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from rich.progress import Progress

from hangman.evaluation.testset import TestSet
from hangman.game import Results
from hangman.models.modelfile import ModelFile

NEURAL, USERS = "neural", "user's"  # A player's role is one of these, or a built-in guesser's name.


@dataclass(frozen=True)
class RunContext:
    """The progress bar of an evaluation, and its output folder if it has one."""

    bar: Progress
    folder: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Player(ABC):
    """A guesser in an evaluation. The fields control how the report names and compares it."""

    name: str
    label: str = ""  # the display name, if it differs from `name`
    role: str = USERS
    model: ModelFile | None = None
    ckpt: str | None = None  # where the model was loaded from; None for a model given in memory
    # For an ablation: the name of the full model's player, and the part that is removed.
    whole: str = ""
    without: str = ""
    # For a search: the names of the models that it is compared with. It has the first's settings.
    beside: tuple[str, ...] = ()
    in_group: bool = False  # one of many, as in a class, so compared only with the baseline
    absent: bool = False  # listed in the report, but its code is missing
    is_outside: bool = False  # runs in subprocesses, after all the in-process players

    def check(self, test_set: TestSet) -> None:  # noqa: B027 (overriding is optional)
        """Raise if this player must not play `test_set`. This runs before any game is played."""

    @abstractmethod
    def play(self, test_set: TestSet, context: RunContext) -> Results | None:
        """Return the results, or None if interrupted. Their `facts` need `kind` and `about`."""
