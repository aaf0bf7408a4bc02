"""The evaluator: every guesser plays the same secrets, and the report compares them."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress
from torch import nn

from hangman.evaluation.lineup import AnyGuesser, Lineup
from hangman.evaluation.measures import Summary, summary_of
from hangman.evaluation.options import EvaluateConfig
from hangman.evaluation.player import Venue
from hangman.evaluation.report import Report, Section, assemble
from hangman.evaluation.statistics import t_test
from hangman.evaluation.testset import TestSet
from hangman.game import Results
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, flag, whole_number
from hangman.runtime.files import claim_folder
from hangman.runtime.text import printable
from hangman.words.loading import Words, load_words

LEAK_SHARE = 0.9  # of search's misses. A list that holds the secrets makes 0.8 to 0.86 of them.
LEAK_SIGNIFICANCE = 0.01


def evaluate(
    guessers: Mapping[str, AnyGuesser] | Iterable[AnyGuesser] | AnyGuesser,
    words: Words | None = None,
    *,
    test: Words | None = None,
    lives: int = limits.USUAL_LIVES,
    games: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    trust_code: bool = False,
) -> Report:
    """Play the guessers on the same unseen words, and return what report.json holds.

    A guesser is a built-in name, a model's name or path, a network, a `Guesser`, a function of
    `(mask, guessed)` that may also take `lives`, or a `guess_many(boards)`. All play in this
    process. The secrets are `test`, or else the test split of `words`; `games` and `seed` take a
    sample of them. `words` is by default the model's own list, or else the English one. Nothing is
    written but to `out`. `trust_code` lets a model file import the outside classes that it names.
    """
    if not isinstance(out, str | os.PathLike | None):
        raise HangmanError(f"out must be a folder's path, not {type(out).__name__}.")
    named = _named(guessers)
    config = EvaluateConfig.of(
        ckpt=None,
        guessers=list(named),
        lives=whole_number("lives", lives, 1, limits.LIVES),
        games=None if games is None else whole_number("games", games, 1, limits.MANY),
        seed=whole_number("seed", seed, *limits.SEEDS),
        out=None if out is None else os.fspath(out),
        trust_code=flag("trust_code", trust_code, False),
        data={"path": _title(words, "the given list"), "test": _title(test, "the given test set")},
    )
    listed, secrets = (None if given is None else load_words(given) for given in (words, test))
    lineup = Lineup(config, named, listed)
    evaluator = Evaluator(lineup, lineup.test_set(secrets))
    folder = None if out is None else claim_folder(config.out, "reports")
    return evaluator.run(folder, Progress(console=Console(quiet=True), disable=True))


class Evaluator:
    """Making one checks everything, so that a refusal comes before any play or folder."""

    def __init__(self, lineup: Lineup, test_set: TestSet, sections: Sequence[Section] = ()) -> None:
        self.lineup, self.test_set, self.sections = lineup, test_set, sections
        for player in lineup.values():
            player.check(test_set)

    def run(self, folder: Path | None, bar: Progress) -> Report:
        lineup, test_set, venue = self.lineup, self.test_set, Venue(bar, folder)
        with bar:
            order = sorted(lineup.values(), key=lambda player: player.is_outside)
            played = {player.name: player.play(test_set, venue) for player in order}
            results = {name: games for name in lineup if (games := played[name])}
            if not results:  # it was stopped before anybody had finished
                raise KeyboardInterrupt
            summaries = {name: summary_of(r, lineup.config.lives) for name, r in results.items()}
            self._mark_leaks(results, summaries, venue)
        report = assemble(lineup, test_set, results, summaries, self.sections)
        report = json.loads(json.dumps(report))
        if folder:
            from hangman.evaluation.outputs import write_outputs  # matplotlib is slow to import

            write_outputs(folder, report, test_set, results)
            for section in self.sections:
                section.write(folder, report, test_set, results)
        return report

    def _mark_leaks(
        self, results: dict[str, Results], summaries: dict[str, Summary], venue: Venue
    ) -> None:
        """Users' functions that did too well to have learnt from the list alone."""

        def results_of(ours: str) -> Results:
            if named := self.lineup.named(ours):
                return results[named[0]]
            return self.lineup.ours(f"{ours}, to look for leaks", ours).play(self.test_set, venue)

        kinds = "function", "entrant"
        users = {name: results[name] for name in results if summaries[name]["kind"] in kinds}
        can_leak = self.test_set.is_unseen and self.lineup.has_list
        leaks = likely_leaks(users if can_leak else {}, results_of)
        for name in users:
            summaries[name]["likely_leak"] = name in leaks


def likely_leaks(users: dict[str, Results], results_of: Callable[[str], Results]) -> set[str]:
    """`results_of` plays one of our guessers. search is slow to build, so unigram sifts first."""
    for ours in ("unigram", "search"):
        if users:
            reference = results_of(ours)
            users = {name: r for name, r in users.items() if _far_above(r, reference)}
    return set(users)


def _far_above(played: Results, reference: Results) -> bool:
    # A word that our alphabet cannot spell costs us every life, and shows nothing.
    fair = np.array([not reference.alphabet.lacks(word) for word in reference.words])
    ours, theirs = reference.misses[fair].astype(int), played.misses[fair].astype(int)
    if theirs.sum() >= LEAK_SHARE * ours.sum():
        return False
    _, p_value = t_test(theirs - ours, -limits.LIVES, limits.LIVES)
    return p_value < LEAK_SIGNIFICANCE


def _named(guessers: Any) -> dict[str, AnyGuesser]:
    """A guesser that comes without a name goes by its own."""
    if isinstance(guessers, Mapping):
        pairs = list(guessers.items())
    else:
        is_one = isinstance(guessers, str | nn.Module) or not isinstance(guessers, Iterable)
        listed = [guessers] if is_one else guessers
        pairs = [(_title(x, getattr(x, "__name__", type(x).__name__)), x) for x in listed]
    named = {printable(str(name)): each for name, each in pairs if name not in ("", None)}
    if not named or len(named) < len(pairs):
        raise HangmanError(
            'Give each guesser a name of its own, as in {"mine": network, "old": "ngram"}.'
        )
    return named


def _title(given: object, otherwise: str) -> str | None:
    """A path as text, or `otherwise` for what is in memory."""
    if given is None:
        return None
    return os.fspath(given) if isinstance(given, str | os.PathLike) else otherwise
