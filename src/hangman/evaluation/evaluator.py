"""The evaluator: every guesser plays the same secrets, and the report compares them."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn

from hangman.api.board_text import as_played
from hangman.api.guesser import Guesser, Words
from hangman.engine import Engine, build_engine
from hangman.evaluation.entrants.match import Match, play_all
from hangman.evaluation.entrants.names import printable
from hangman.evaluation.measures import Summary, calibration, summary_of
from hangman.evaluation.options import EvaluateConfig
from hangman.evaluation.players import (
    GIVE_WORDS,
    AnyGuesser,
    ModulePolicy,
    Player,
    Players,
    WordByWord,
    brings_no_list,
    play_function,
)
from hangman.evaluation.report import Report, assemble
from hangman.evaluation.statistics import t_test
from hangman.evaluation.testset import TestSet
from hangman.game import Policy, Results, play
from hangman.ngram.baselines import Length, Ngram, Pattern, Random, Unigram
from hangman.ngram.tables import QUICK, Tables
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, whole_number
from hangman.runtime.files import claim_folder
from hangman.words.alphabet import Alphabet
from hangman.words.files.reader import load_words
from hangman.words.wordlist import WordList

COUNTING = {
    "unigram": Unigram,
    "length": Length,
    "pattern": Pattern,
    "ngram": Ngram,
}
WARM_UP_GAMES = 4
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
        games=None if games is None else whole_number("games", games, 1, limits.MANY),
        seed=whole_number("seed", seed, *limits.SEEDS),
        out=None if out is None else os.fspath(out),
        data={"path": _title(words, "the given list"), "test": _title(test, "the given test set")},
    )
    lists = (None if given is None else load_words(given) for given in (words, test))
    evaluator = Evaluator(config, named, *lists)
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
        self.config = self.players.config
        self.test_set = TestSet.of(self.players, test)

    def run(self, folder: Path | None, bar: Progress) -> Report:
        """Entrants need a folder, for their logs."""
        players, test_set = self.players, self.test_set
        results: dict[str, Results] = {}
        summaries: dict[str, Summary] = {}
        with bar:
            # These go first and alone: they use every core, which would slow a timed entrant.
            for name, player in players.items():
                if name not in players.submissions:
                    results[name], summaries[name] = self.play(player, bar)
            if (entrants := list(players.submissions.values())) and folder:
                matches = play_all(entrants, test_set.terms(), self.config.workers, folder, bar)
                for name, match in matches.items():
                    results[name] = match.results()
                    summaries[name] = _summary_of_match(match, results[name], folder)
            if not results:  # it was stopped before anybody had finished
                raise KeyboardInterrupt
            self._mark_leaks(results, summaries, bar)
        results = {name: results[name] for name in players if name in results}
        report = json.loads(json.dumps(assemble(players, test_set, results, summaries)))
        if folder:
            from hangman.evaluation.outputs import write_outputs  # matplotlib is slow to import

            write_outputs(folder, report, test_set, results)
        return report

    def play(self, player: Player, bar: Progress) -> tuple[Results, Summary]:
        """Its games, in this process. Its tables are freed before the next one's are read."""
        test_set, lives = self.test_set, self.config.lives
        if callable(player.guesser) and not isinstance(player.guesser, Guesser | nn.Module):
            terms = test_set.spelt, test_set.answers, lives, self.config.seed
            results = play_function(player.name, player.guesser, *terms)
            return results, summary_of(results, lives, "function")

        policy, alphabet, clues = self.policy_of(player)
        results = self._games(policy, alphabet, clues, player.name, bar)
        summary = summary_of(results, lives, "built_in") | {"used_clues": clues is not None}
        if isinstance(policy, ModulePolicy):
            summary |= {"kind": "module", "device": policy.device.type}
        elif player.guesser == "neural" and player.model and not test_set.spec:
            summary["device"] = self.players.device_of(player.model).type
        if engine := policy if isinstance(policy, Engine) else getattr(policy, "engine", None):
            summary["settings"] = settings = asdict(engine.settings)
            summary["network_alone"] = engine.network_decides
            if not player.model:  # a switch is shown only where there is a network to turn off
                del settings["network"]
            if not (player.model and player.model.speller):
                del settings["speller"], settings["least_weight"]
            if calibrated := calibration(engine, results, lives, clues):
                summary["calibration"] = calibrated
        return results, summary

    def policy_of(self, player: Player) -> tuple[Policy, Alphabet, Tensor | None]:
        """What plays its boards, in which letters, and the secrets' clues if it can use them."""
        players, test_set, guesser, model = (
            self.players,
            self.test_set,
            player.guesser,
            player.model,
        )
        known, alphabet = test_set.known, model.alphabet if model else test_set.alphabet
        if isinstance(guesser, Guesser):
            return guesser._policy, guesser._spec.alphabet, None
        if isinstance(guesser, nn.Module):
            module = ModulePolicy(player.name, guesser)
            return module, module.alphabet(alphabet), None
        if guesser == "random":
            return Random(self.config.seed), alphabet, None
        if guesser in COUNTING:
            baseline: Any = COUNTING[str(guesser)](known, alphabet)
            return WordByWord(baseline) if test_set.spec else baseline, alphabet, None

        if spec := test_set.spec:  # people's secrets, which are played as for a player
            if not model:
                spec = replace(spec, model=None)
            elif player.ckpt != players.main_ckpt:
                spec = players.spec_of(player.ckpt)
            spec = replace(spec, settings=players.settings(spec.settings, player.without))
            return spec.policy(), spec.alphabet, None if spec.why_no_clues else test_set.clues

        unseen = self.config.secrets == "unseen"
        if not model:
            # Beside a model, search takes its settings, so that the networks are all that differs.
            beside = (each.model for each in players.values() if each.guesser == "neural")
            settings = players.settings(next((each.settings for each in beside if each), QUICK))
            return build_engine(Tables(known, alphabet), settings, unseen=unseen), alphabet, None
        if not player.without and (self.config.data.path or not brings_no_list(model)):
            # This warns if the list is not the model's.
            model.words_to_play(test_set.words, player.ckpt or player.name, GIVE_WORDS)
        tables = None if players.plays_alone(model) else Tables(known, alphabet)
        settings = players.settings(model.settings, player.without)
        engine = build_engine(
            tables, settings, model, unseen=unseen, device=players.device_of(model)
        )
        return engine, alphabet, None

    def _games(
        self, policy: Policy, alphabet: Alphabet, clues: Tensor | None, label: str, bar: Progress
    ) -> Results:
        words, lives = self.test_set.spelt, self.config.lives
        advance = partial(bar.advance, bar.add_task(label, total=len(words)))
        played = [word if word.isalpha() else as_played(word, alphabet) for word in words]
        # A few games first, so that compiling is not timed as play.
        first_clues = None if clues is None else clues[:WARM_UP_GAMES]
        play(policy, played[:WARM_UP_GAMES], alphabet, lives, clues=first_clues)
        results = play(policy, played, alphabet, lives, advance=advance, clues=clues)
        return replace(results, words=words)

    def _mark_leaks(
        self, results: dict[str, Results], summaries: dict[str, Summary], bar: Progress
    ) -> None:
        """Users' functions that did too well to have learnt from the list alone."""

        def results_of(ours: str) -> Results:
            if named := self.players.named(ours):
                return results[named[0]]
            label = f"{ours}, to look for leaks"
            return self._games(*self.policy_of(Player(ours, ours)), label, bar)

        kinds = "function", "entrant"
        users = {name: results[name] for name in results if summaries[name]["kind"] in kinds}
        can_leak = self.test_set.is_unseen and self.players.has_list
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


def _summary_of_match(match: Match, results: Results, folder: Path) -> Summary:
    """The figures of an entrant, with the first error of each cause and line."""
    errors: dict[tuple[str, str | None], Report] = {}
    for forfeit in match.forfeits.values():
        first = {"cause": forfeit.cause, "error": forfeit.error, "games": 0}
        errors.setdefault((forfeit.cause, forfeit.place), first)["games"] += 1
    terms = match.terms
    return {
        **summary_of(results, terms.lives, "entrant"),
        "limits": {"timeout": terms.timeout, "load_timeout": terms.load_timeout},
        "forfeits": dict(match.causes()),
        "forfeit_misses": terms.forfeit_misses,
        "first_error": next((each["error"] for each in errors.values()), None),
        "errors": list(errors.values()),
        "log": match.log.relative_to(folder).as_posix(),
        **match.facts,
    }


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
