"""What an evaluation found, as the plain data of report.json. docs/evaluating.md describes it."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from hangman import __version__
from hangman.config.evaluate import EvaluateConfig
from hangman.evaluation.about import about
from hangman.evaluation.calibration import calibration
from hangman.evaluation.cautions import left_out, warnings_of
from hangman.evaluation.contest import Contest
from hangman.evaluation.entrants import Entrant, Lineup
from hangman.evaluation.ranking import Report, rank
from hangman.evaluation.statistics import Comparison, wilson
from hangman.game import Results
from hangman.grading.match import Match
from hangman.networks.modelfile import file_digest
from hangman.words.alphabet import is_letter, is_word
from hangman.words.wordlist import SPLIT_RULE


def summarise(entrant: Entrant, results: Results, lives: int) -> Report:
    summary: Report = _figures(results, lives) | {"device": entrant.device.type}
    if entrant.bayes:
        summary["settings"] = asdict(entrant.bayes.settings)
        if not entrant.model:  # a switch is shown only where there is a network to turn off
            del summary["settings"]["network"]
        if not (entrant.model and entrant.model.speller):
            del summary["settings"]["speller"]
        if words := list(filter(is_word, results.words)):
            summary["calibration"] = calibration(entrant, entrant.bayes, words, lives)
    return summary


def summarise_match(match: Match, results: Results, folder: Path) -> Report:
    terms = match.terms
    return _figures(results, terms.lives) | {
        "device": "cpu",
        "limits": {"timeout": terms.timeout, "load_timeout": terms.load_timeout},
        "forfeits": dict(match.forfeits),
        "first_error": match.first_error,
        "log": match.log.relative_to(folder).as_posix(),
    }


def assemble(
    lineup: Lineup, contest: Contest, results: dict[str, Results], summaries: dict[str, Report]
) -> Report:
    config = lineup.config
    comparisons = [Comparison.of(a, results[a], b, results[b]) for a, b in lineup.pairs()]
    ranks, libraries = rank(summaries), ["torch", "numpy", "numba", "scipy"]
    if contest.knowledge and contest.knowledge.vocabulary:
        libraries.append("wordfreq")
    report = {
        "description": _description(config, contest),
        "secrets": config.secrets,
        "lives": config.lives,
        "seed": config.seed,
        "baseline": lineup.baseline,
        "guessers": {
            name: {"rank": ranks[name], "about": about(name, lineup, summaries[name])}
            | summaries[name]
            for name in lineup.names
        },
        "comparisons": [asdict(c) | {"real": c.real, "verdict": c.verdict()} for c in comparisons],
        "data": {
            "list": contest.name,
            "list_sha256": contest.words.digest,
            "list_words": len(contest.words),
            "known_words": len(contest.known),
            "split": SPLIT_RULE if config.data.test is None else f"test file {config.data.test}",
            "test_sha256": contest.test.digest,
            "test_words": len(contest.test),
            "test_words_in_list": 0 if config.data.test is None else len(contest.overlap()),
        },
        "models": {
            name: {
                "ckpt": ckpt,
                "sha256": file_digest(ckpt),
                "list_sha256": lineup.models[ckpt].digest,
                "test_words_trained_on": contest.trained_on(lineup.models[ckpt]),
                "origin": lineup.models[ckpt].origin,
            }
            for name, ckpt in lineup.networks.items()
        },
        "config": asdict(config),
        "versions": {"hangman": __version__, "python": platform.python_version()}
        | {name: version(name) for name in libraries},
        "threads": torch.get_num_threads(),
    }
    return {"warnings": [*left_out(config, contest), *warnings_of(report)]} | report


def _figures(results: Results, lives: int) -> Report:
    won, misses = results.won, results.misses
    lengths = np.array([sum(map(is_letter, word)) for word in results.words])
    by_misses = np.bincount(misses[won], minlength=min(lives, len(results.alphabet)))
    return _tally(won, misses) | {
        "accuracy": results.accuracy(),
        "by_length": {
            str(n): _tally(won[lengths == n], misses[lengths == n]) for n in np.unique(lengths)
        },
        "won_within_misses": (by_misses.cumsum() / len(won)).tolist(),
        "seconds": results.seconds,
        "unspellable": sum(bool(results.alphabet.lacks(word)) for word in results.words),
    }


def _tally(won: np.ndarray, misses: np.ndarray) -> Report:
    games, wins = len(won), int(won.sum())
    return {
        "games": games,
        "wins": wins,
        "win_rate": wins / games,
        "interval": wilson(wins, games),
        "mean_misses": float(misses.mean()),
    }


def _description(config: EvaluateConfig, contest: Contest) -> str:
    source = config.data.test or f"the test split of {contest.name}"
    known = contest.name if config.data.test else "that list"
    kind = "people's" if config.secrets == "people" else config.secrets
    return (
        f"{len(contest.secrets):,} {kind} secrets from {source}, with {config.lives} "
        f"lives. The guessers know {len(contest.known):,} words of {known}."
    )
