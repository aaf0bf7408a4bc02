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
from hangman.evaluation.player import RunContext
from hangman.evaluation.report import Report, Section, assemble
from hangman.evaluation.statistics import t_test
from hangman.evaluation.testset import TestSet
from hangman.game import Results
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, flag, whole_number
from hangman.runtime.files import claim_folder
from hangman.runtime.text import printable
from hangman.words.loading import Words, load_words

# A guesser with less than this fraction of search's misses may have seen the secrets. One whose
# word list holds the secrets makes 0.8 to 0.86 as many misses as search.
LEAK_MISS_RATIO = 0.9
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
    """Play every guesser on the same held-out words, in this process, and compare the results.

    Args:
        guessers: One guesser, several, or a mapping from names to guessers. Each is a built-in
            name such as "ngram", a model's name or path, a network, a `Guesser`, a function of
            `(mask, guessed)` that may also take `lives`, or a batched `guess_many(boards)`.
        words: The word list, as a file or the words; by default the model's own, or else English.
        test: The secrets, as a file or the words; by default the test split of `words`.
        lives: The lives that each game starts with.
        games: The number of secrets to sample. None plays them all.
        seed: The seed of that sample, of the "random" guesser, and of a function's game order.
        out: A new or empty folder for the report's files. None writes no report.
        trust_code: Whether a model file may import the outside classes that it names.

    Returns:
        The contents of report.json as a dict, whose keys docs/evaluating.md lists.

    Example:
        >>> report = evaluate(["unigram", "ngram"], games=100)
        >>> win_rate = report["guessers"]["ngram"]["win_rate"]
    """
    if not isinstance(out, str | os.PathLike | None):
        raise HangmanError(f"out must be a folder's path, not {type(out).__name__}.")
    named = _by_name(guessers)
    config = EvaluateConfig.of(
        ckpt=None,
        guessers=list(named),
        lives=whole_number("lives", lives, 1, limits.LIVES),
        games=None if games is None else whole_number("games", games, 1, limits.MANY),
        seed=whole_number("seed", seed, *limits.SEEDS),
        out=None if out is None else os.fspath(out),
        trust_code=flag("trust_code", trust_code, False),
        data={
            "path": _path_or(words, "the given list"),
            "test": _path_or(test, "the given test set"),
        },
    )
    listed, secrets = (None if given is None else load_words(given) for given in (words, test))
    lineup = Lineup(config, named, listed)
    evaluator = Evaluator(lineup, lineup.test_set(secrets))
    folder = None if out is None else claim_folder(config.out, "reports")
    return evaluator.run(folder, Progress(console=Console(quiet=True), disable=True))


class Evaluator:
    """One evaluation. The constructor checks every player, before any play or output folder."""

    def __init__(self, lineup: Lineup, test_set: TestSet, sections: Sequence[Section] = ()) -> None:
        self.lineup, self.test_set, self.sections = lineup, test_set, sections
        for player in lineup.values():
            player.check(test_set)

    def run(self, folder: Path | None, bar: Progress) -> Report:
        """Play every player, and return the report. With a `folder`, also write its files there."""
        lineup, test_set, context = self.lineup, self.test_set, RunContext(bar, folder)
        with bar:
            order = sorted(lineup.values(), key=lambda player: player.is_outside)
            played = {player.name: player.play(test_set, context) for player in order}
            results = {name: games for name in lineup if (games := played[name])}
            if not results:  # The run was interrupted before any player finished.
                raise KeyboardInterrupt
            summaries = {name: summary_of(r, lineup.config.lives) for name, r in results.items()}
            self._mark_leaks(results, summaries, context)
        report = assemble(lineup, test_set, results, summaries, self.sections)
        report = json.loads(json.dumps(report))
        if folder:
            from hangman.evaluation.outputs import write_outputs  # matplotlib is slow to import

            write_outputs(folder, report, test_set, results)
            for section in self.sections:
                section.write(folder, report, test_set, results)
        return report

    def _mark_leaks(
        self, results: dict[str, Results], summaries: dict[str, Summary], context: RunContext
    ) -> None:
        """Flag users' functions that did too well to have learnt from the training words alone."""

        def results_of(role: str) -> Results:
            if named := self.lineup.named(role):
                return results[named[0]]
            return self.lineup.ours(f"{role}, to look for leaks", role).play(self.test_set, context)

        kinds = "function", "entrant"
        users = {name: results[name] for name in results if summaries[name]["kind"] in kinds}
        can_leak = self.test_set.is_unseen and self.lineup.has_list
        leaks = likely_leaks(users if can_leak else {}, results_of)
        for name in users:
            summaries[name]["likely_leak"] = name in leaks


def likely_leaks(users: dict[str, Results], results_of: Callable[[str], Results]) -> set[str]:
    """Return the names in `users` that did far better than both unigram and search.

    `results_of` plays a built-in guesser. Search is slow to build, so unigram filters first.
    """
    for role in ("unigram", "search"):
        if users:
            reference = results_of(role)
            users = {name: r for name, r in users.items() if _is_far_better(r, reference)}
    return set(users)


def _is_far_better(played: Results, reference: Results) -> bool:
    # Skip words outside the reference's alphabet: it always loses them, which is no sign of a leak.
    spellable = np.array([not reference.alphabet.lacks(word) for word in reference.words])
    expected, actual = reference.misses[spellable].astype(int), played.misses[spellable].astype(int)
    if actual.sum() >= LEAK_MISS_RATIO * expected.sum():
        return False
    _, p_value = t_test(actual - expected, -limits.LIVES, limits.LIVES)
    return p_value < LEAK_SIGNIFICANCE


def _by_name(guessers: Any) -> dict[str, AnyGuesser]:
    """Return the guessers by name. An unnamed one takes its path, function name or class name."""
    if isinstance(guessers, Mapping):
        pairs = list(guessers.items())
    else:
        is_one = isinstance(guessers, str | nn.Module) or not isinstance(guessers, Iterable)
        listed = [guessers] if is_one else guessers
        pairs = [(_path_or(x, getattr(x, "__name__", type(x).__name__)), x) for x in listed]
    named = {printable(str(name)): each for name, each in pairs if name not in ("", None)}
    if not named or len(named) < len(pairs):
        raise HangmanError(
            'Give each guesser a name of its own, as in {"mine": network, "old": "ngram"}.'
        )
    return named


def _path_or(given: object, otherwise: str) -> str | None:
    """Return a path as text, None for None, and `otherwise` for an object in memory."""
    if given is None:
        return None
    return os.fspath(given) if isinstance(given, str | os.PathLike) else otherwise
