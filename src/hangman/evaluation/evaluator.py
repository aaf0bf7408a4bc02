"""The evaluator: every guesser plays the same secrets, and the report compares them."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress
from torch import nn

from hangman.api.board_text import as_played
from hangman.api.guesser import Guesser, Words
from hangman.evaluation.adapters import ModulePolicy, play_function
from hangman.evaluation.built_in import Entrant, built_in_of, network_of
from hangman.evaluation.entrants.match import play_all
from hangman.evaluation.entrants.names import printable
from hangman.evaluation.leaks import likely_leaks
from hangman.evaluation.options import EvaluateConfig
from hangman.evaluation.players import AnyGuesser, Players
from hangman.evaluation.report import assemble, summarise, summarise_match
from hangman.evaluation.summary import Report, Summary, summary_of
from hangman.evaluation.testset import TestSet
from hangman.game import Results, play
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, whole_number
from hangman.runtime.files import claim_folder
from hangman.runtime.limits import MANY, SEEDS
from hangman.words.files.reader import load_words, words_from
from hangman.words.wordlist import WordList

WARM_UP_GAMES = 4


def evaluate(
    guessers: Mapping[str, AnyGuesser] | Iterable[AnyGuesser] | AnyGuesser,
    words: Words | None = None,
    *,
    test: Words | None = None,
    lives: int = limits.USUAL_LIVES,
    games: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
) -> Report:
    """Play the guessers on the same unseen words, and return what report.json holds.

    A guesser is a built-in name, a model's name or path, a module that is called as a `BiLSTM` is,
    a `Guesser`, or a function of `(mask, guessed)`. All play in this process. The secrets are
    `test`, or else the test split of `words`; `games` and `seed` take a sample of them. `words` is
    by default the model's own list, or else the English one. Nothing is written but to `out`.
    """
    if not isinstance(out, str | os.PathLike | None):
        raise HangmanError(f"out must be a folder's path, not {type(out).__name__}.")
    named = _named(guessers)
    config = EvaluateConfig.of(
        ckpt=None,
        guessers=list(named),
        lives=whole_number("lives", lives, 1, limits.LIVES),
        games=None if games is None else whole_number("games", games, 1, MANY),
        seed=whole_number("seed", seed, *SEEDS),
        out=None if out is None else os.fspath(out),
        data={"path": _title(words, "the given list"), "test": _title(test, "the given test set")},
    )
    evaluator = Evaluator(config, named, _read("words", words), _read("test", test))
    folder = None if out is None else claim_folder(config.out, "reports")
    return evaluator.run(folder, Progress(console=Console(quiet=True), disable=True))


class Evaluator:
    """Making one reads and checks everything, so that a refusal comes before any play or folder.

    `guessers`, `words` and `test` are in memory, and take the place of what the config names.
    """

    def __init__(
        self,
        config: EvaluateConfig,
        guessers: Mapping[str, AnyGuesser] | None = None,
        words: WordList | None = None,
        test: WordList | None = None,
    ) -> None:
        self.players = Players(config, guessers, words)
        self.test_set = TestSet.of(self.players, test)
        self.results: dict[str, Results] = {}
        self.summaries: dict[str, Summary] = {}

    def run(self, folder: Path | None, bar: Progress) -> Report:
        """Entrants need a folder, for their logs."""
        players = self.players
        with bar:
            # These go first and alone: they use every core, which would slow a timed entrant.
            for name in players.names:
                if name not in players.submissions:
                    self._play_here(name, bar)
            if players.submissions and folder:
                self._play_entrants(folder, bar)
            self._mark_leaks(bar)
        results = {name: self.results[name] for name in players.names if name in self.results}
        report = json.loads(json.dumps(assemble(players, self.test_set, results, self.summaries)))
        if folder:
            from hangman.evaluation.outputs import write_outputs  # matplotlib is slow to import

            write_outputs(folder, report, self.test_set, results)
        return report

    def _play_here(self, name: str, bar: Progress) -> None:
        """Each guesser's tables are freed before the next one's are read."""
        players, test_set, config = self.players, self.test_set, self.players.config
        match players.callables.get(name):
            case None if name in players.built_in:
                ready = built_in_of(players.built_in[name], players, test_set)
            case None:
                ready = network_of(name, players, test_set)
            case Guesser(_policy=policy, _spec=knowledge):
                ready = Entrant(policy, knowledge.alphabet, policy.engine, knowledge.model)
            case nn.Module() as module:
                own = ModulePolicy(name, module)
                ready = Entrant(own, own.alphabet(test_set.alphabet), device=own.device)
            case function:
                terms = test_set.spelt, test_set.answers, config.lives, config.seed
                self.results[name] = play_function(name, function, *terms)
                self.summaries[name] = summary_of(self.results[name], config.lives, "function")
                return
        self.results[name] = self._play(ready, name, bar)
        self.summaries[name] = summarise(ready, self.results[name], config.lives)

    def _play(self, ready: Entrant, label: str, bar: Progress) -> Results:
        words, lives = self.test_set.spelt, self.players.config.lives
        policy, alphabet, clues = ready.policy, ready.alphabet, ready.clues
        advance = partial(bar.advance, bar.add_task(label, total=len(words)))
        played = [word if word.isalpha() else as_played(word, alphabet) for word in words]
        # A few games first, so that compiling is not timed as play.
        first_clues = None if clues is None else clues[:WARM_UP_GAMES]
        play(policy, played[:WARM_UP_GAMES], alphabet, lives, clues=first_clues)
        results = play(policy, played, alphabet, lives, advance=advance, clues=clues)
        return replace(results, words=words)

    def _play_entrants(self, folder: Path, bar: Progress) -> None:
        submissions, workers = list(self.players.submissions.values()), self.players.config.workers
        matches = play_all(submissions, self.test_set.terms(), workers, folder, bar)
        if not (matches or self.results):  # it was stopped before anybody had finished
            raise KeyboardInterrupt
        for name, match in matches.items():
            self.results[name] = match.results()
            self.summaries[name] = summarise_match(match, self.results[name], folder)

    def _mark_leaks(self, bar: Progress) -> None:
        """Of users' functions, since nobody can tell what those have read."""
        players = self.players

        def results_of(built_in: str) -> Results:
            if name := players.named(built_in):
                return self.results[name]
            ready = built_in_of(built_in, players, self.test_set)
            return self._play(ready, f"{built_in}, to look for leaks", bar)

        users = {
            name: self.results[name]
            for name, summary in self.summaries.items()
            if summary["kind"] in ("function", "entrant")
        }
        can_leak = self.test_set.is_unseen and players.has_list
        leaks = likely_leaks(users, results_of) if can_leak else set()
        for name in users:
            self.summaries[name]["likely_leak"] = name in leaks


def _named(guessers: Any) -> dict[str, AnyGuesser]:
    """A guesser that comes without a name goes by its own."""
    if isinstance(guessers, Mapping):
        pairs = [(str(name), each) for name, each in guessers.items()]
    else:
        is_one = isinstance(guessers, str | nn.Module) or not isinstance(guessers, Iterable)
        pairs = [(_own_name(each), each) for each in ([guessers] if is_one else guessers)]
    named = {printable(name): each for name, each in pairs if name}
    if not named or len(named) < len(pairs):
        raise HangmanError(
            'Give each guesser a name of its own, as in {"mine": network, "old": "ngram"}.'
        )
    return named


def _own_name(guesser: object) -> str:
    return _title(guesser, getattr(guesser, "__name__", type(guesser).__name__)) or ""


def _title(given: object, otherwise: str) -> str | None:
    """A path as text, or `otherwise` for what is in memory."""
    if given is None:
        return None
    return os.fspath(given) if isinstance(given, str | os.PathLike) else otherwise


def _read(argument: str, words: Words | None) -> WordList | None:
    if words is None or isinstance(words, WordList):
        return words
    if isinstance(words, str | os.PathLike):
        return load_words(words)
    if not isinstance(words, Iterable):
        raise HangmanError(f"{argument} must be a file's path or some words, not {words!r:.40}.")
    return words_from(words)
