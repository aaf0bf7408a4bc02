"""What an evaluation found, as the plain data of report.json. docs/evaluating.md describes it."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from hangman import __version__
from hangman.evaluation.about import about, description
from hangman.evaluation.calibration import calibration
from hangman.evaluation.cautions import warnings_of
from hangman.evaluation.contest import Contest
from hangman.evaluation.entrants import Entrant
from hangman.evaluation.lineup import Lineup
from hangman.evaluation.measures import Report
from hangman.evaluation.pairs import pairs_to_compare
from hangman.evaluation.ranking import feedback_files, rank
from hangman.evaluation.statistics import Comparison, t_test, wilson
from hangman.game import Results
from hangman.grading.match import Match
from hangman.networks.modelfile import file_digest
from hangman.words.alphabet import is_letter, is_word
from hangman.words.wordlist import SPLIT_RULE


def summarise(entrant: Entrant, results: Results, lives: int) -> Report:
    """The figures of one of our guessers."""
    summary: Report = _figures(results, lives) | {
        "device": entrant.device.type,
        "used_clues": entrant.clues is not None,
    }
    if entrant.engine:
        summary["settings"] = asdict(entrant.engine.settings)
        summary["network_alone"] = entrant.engine.network_decides
        if not entrant.model:  # a switch is shown only where there is a network to turn off
            del summary["settings"]["network"]
        if not (entrant.model and entrant.model.speller):
            del summary["settings"]["speller"], summary["settings"]["least_weight"]
        if rows := [row for row, word in enumerate(results.words) if is_word(word)]:
            summary["calibration"] = calibration(
                entrant.engine, results, rows, lives, entrant.clues
            )
    return summary


def summarise_match(match: Match, results: Results, folder: Path) -> Report:
    """The figures of a user's guesser."""
    terms, errors = match.terms, _errors(match)
    return _figures(results, terms.lives) | {
        "device": "cpu",
        "used_clues": False,
        "limits": {"timeout": terms.timeout, "load_timeout": terms.load_timeout},
        "forfeits": dict(match.causes()),
        "forfeit_misses": terms.forfeit_misses,
        "first_error": errors[0]["error"] if errors else None,
        "errors": errors,
        "log": match.log.relative_to(folder).as_posix(),
    }


def assemble(
    lineup: Lineup, contest: Contest, results: dict[str, Results], summaries: dict[str, Report]
) -> Report:
    config, measure = lineup.config, contest.measure
    ranks = rank(summaries, measure)
    class_ranks = rank({name: summaries[name] for name in lineup.students()}, measure)
    comparisons = [
        Comparison.of(*pair, results, measure, config.lives)
        for pair in pairs_to_compare(lineup, ranks)
    ]
    report: Report = {
        "description": description(lineup, contest, summaries),
        "secrets": config.secrets,
        "lives": config.lives,
        "measure": measure,
        "seed": config.seed,
        "baseline": lineup.baseline,
        "guessers": {
            name: {
                "rank": ranks[name],
                "class_rank": class_ranks.get(name),
                "about": about(name, lineup, summaries[name]),
            }
            | summaries[name]
            for name in lineup.names
        },
        "comparisons": [asdict(c) | {"real": c.real, "verdict": c.verdict()} for c in comparisons],
        "data": _data(contest),
        "models": _models(lineup, contest),
        "config": asdict(config),
        "versions": _versions(contest),
        "threads": torch.get_num_threads(),
    }
    for name, path in feedback_files(report).items():
        report["guessers"][name]["feedback"] = path
    return {"warnings": list(warnings_of(report, lineup, contest))} | report


def _figures(results: Results, lives: int) -> Report:
    won, misses = results.won, results.misses
    lengths = np.array([sum(map(is_letter, word)) for word in results.words])
    by_misses = np.bincount(misses[won], minlength=min(lives, len(results.alphabet)))
    return _tally(won, misses, lives) | {
        "accuracy": results.accuracy(),
        "by_length": {
            str(n): _tally(won[lengths == n], misses[lengths == n], lives)
            for n in np.unique(lengths)
        },
        "won_within_misses": (by_misses.cumsum() / len(won)).tolist(),
        "seconds": results.seconds,
        "unspellable": sum(bool(results.alphabet.lacks(word)) for word in results.words),
    }


def _tally(won: np.ndarray, misses: np.ndarray, lives: int) -> Report:
    games, wins = len(won), int(won.sum())
    misses_interval, _ = t_test(misses, 0, lives)
    return {
        "games": games,
        "wins": wins,
        "win_rate": wins / games,
        "interval": wilson(wins, games),
        "mean_misses": float(misses.mean()),
        "misses_interval": misses_interval,
    }


def _errors(match: Match) -> list[Report]:
    """The first error of each cause and line, and how many games such errors cost."""
    errors: dict[tuple[str, str | None], Report] = {}
    for forfeit in match.forfeits.values():
        first = {"cause": forfeit.cause, "error": forfeit.error, "games": 0}
        errors.setdefault((forfeit.cause, forfeit.place), first)["games"] += 1
    return list(errors.values())


def _data(contest: Contest) -> Report:
    file = contest.config.data.test
    return {
        "list": contest.name,
        "list_sha256": contest.words.digest,
        "list_words": len(contest.words),
        "known_words": len(contest.known),
        "split": SPLIT_RULE if file is None else f"test file {file}",
        "test_sha256": contest.test.digest,
        "test_words": len(contest.test),
        "test_words_in_list": 0 if file is None else len(contest.test.within(contest.words)),
    }


def _models(lineup: Lineup, contest: Contest) -> Report:
    return {
        name: {
            "ckpt": ckpt,
            "sha256": file_digest(ckpt),
            "list_sha256": lineup.models[ckpt].digest,
            "test_words_trained_on": contest.trained_on(lineup.models[ckpt]),
            "origin": lineup.models[ckpt].origin,
        }
        for name, ckpt in lineup.networks.items()
        if name not in lineup.ablations
    }


def _versions(contest: Contest) -> dict[str, str]:
    libraries = ["torch", "numpy", "numba", "scipy"]
    if contest.knowledge and contest.knowledge.vocabulary:
        libraries.append("wordfreq")
    own = {"hangman": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in libraries}
