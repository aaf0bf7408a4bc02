"""The config of the `evaluate` command, and the functions that build an `Evaluator` from it."""

from dataclasses import dataclass

from hangman.evaluation.evaluator import Evaluator
from hangman.evaluation.lineup import Lineup
from hangman.evaluation.options import AUTO, EvaluateConfig, TestData
from hangman.grading.course import Course, Rules
from hangman.play.languages.catalogue import ENGLISH, language_of
from hangman.play.people import PeoplesLineup
from hangman.runtime.errors import HangmanError, require_range
from hangman.runtime.limits import MANY

SHORTEST_TIMEOUT = 0.001
MOST_WORKERS = 256


@dataclass
class CommandData(TestData):
    """The `data.*` keys: those of `TestData`, plus the column of clues for `secrets=people`."""

    clues: str | None = None


@dataclass(kw_only=True)
class CommandConfig(EvaluateConfig):
    """`EvaluateConfig`, plus the keys for `secrets=people` and for running users' own guessers."""

    SECRETS = (*EvaluateConfig.SECRETS, "people")

    data: CommandData
    language: str | None
    isolate: bool
    timeout: float
    load_timeout: float | None
    workers: int | None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("timeout", self.timeout, SHORTEST_TIMEOUT, MANY)
        require_range("load_timeout", self.load_timeout, SHORTEST_TIMEOUT, MANY)
        require_range("workers", self.workers, 1, MOST_WORKERS)
        data, is_peoples = self.data, self.secrets == "people"
        if data.clues is not None and not is_peoples:
            raise HangmanError("data.clues= needs secrets=people, and a file in data.test=.")
        if is_peoples and data.test is None:
            raise HangmanError("secrets=people needs a file of secrets: give one with data.test=.")
        if data.path is None and data.weights not in ((None,) if is_peoples else (None, "none")):
            raise HangmanError("data.weights= picks a column of the list: give it with data.path=.")
        if self.language is not None:
            self._apply_language(self.language)

    def _apply_language(self, code: str) -> None:
        """Check that `language=` fits the other keys, and clear `ckpt` unless it is English."""
        if self.secrets != "people":
            raise HangmanError("language= plays with wordfreq's words, so it needs secrets=people.")
        if self.data.path is not None or self.ckpt not in ([], [AUTO], ["english"]):
            raise HangmanError("language= brings its own words: leave out data.path= and ckpt=.")
        if language_of(code) != ENGLISH:
            self.ckpt = []  # the default model plays only English


def lineup_of(config: CommandConfig) -> tuple[Lineup, Course]:
    """Return the players to evaluate, and the `Course` that runs users' own guessers among them."""
    load_timeout = config.load_timeout or max(60, 10 * config.timeout)
    rules = Rules(config.isolate, config.timeout, load_timeout, config.workers)
    course = Course(config.guessers, rules)
    if config.secrets != "people":
        return Lineup(config, others=course.players), course
    keys = {"language": config.language, "clues": config.data.clues}
    return PeoplesLineup(config, others=course.players, **keys), course


def evaluator_of(config: CommandConfig) -> Evaluator:
    lineup, course = lineup_of(config)
    return Evaluator(lineup, lineup.test_set(), [course])
