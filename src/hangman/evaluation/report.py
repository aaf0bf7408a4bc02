"""What an evaluation found, as the plain data of report.json. docs/evaluating.md describes it."""

import platform
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict
from importlib.metadata import version
from itertools import combinations, pairwise, product
from pathlib import Path

import numpy as np
import torch

from hangman import __version__
from hangman.engine import Engine
from hangman.evaluation.cautions import warnings_of
from hangman.evaluation.contest import Contest
from hangman.evaluation.descriptions import PART_NAMES, about, description, labels_of
from hangman.evaluation.entrants import Entrant
from hangman.evaluation.lineup import Lineup
from hangman.evaluation.statistics import Comparison
from hangman.evaluation.summary import (
    WIN_RATE,
    Report,
    Summary,
    best_first,
    feedback_files,
    labels,
    measure_of,
    rank,
    summary_of,
)
from hangman.game import Games, Results
from hangman.grading.match import Match
from hangman.networks.modelfile import file_digest
from hangman.words.alphabet import is_word
from hangman.words.wordlist import SPLIT_RULE

CALIBRATION_GAMES = 1000
CALIBRATION_BINS = 10
FEW = 4  # entrants; more of them are a class, as are any that a pattern found


def summarise(guesser: Entrant, results: Results, lives: int) -> Summary:
    """The figures of a built-in guesser."""
    summary = summary_of(results, lives, "built_in")
    summary["device"], summary["used_clues"] = guesser.device.type, guesser.clues is not None
    if engine := guesser.engine:
        summary["settings"] = settings = asdict(engine.settings)
        summary["network_alone"] = engine.network_decides
        if not guesser.model:  # a switch is shown only where there is a network to turn off
            del settings["network"]
        if not (guesser.model and guesser.model.speller):
            del settings["speller"], settings["least_weight"]
        if rows := [row for row, word in enumerate(results.words) if is_word(word)]:
            summary["calibration"] = _calibration(engine, results, rows, lives, guesser.clues)
    return summary


def summarise_match(match: Match, results: Results, folder: Path) -> Summary:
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
    }


def _calibration(
    engine: Engine, results: Results, rows: list[int], lives: int, clues: torch.Tensor | None
) -> Report:
    """Whether a letter that is given a chance of 70% is in the word 70% of the time.

    It counts every unguessed letter of every board, in an even sample of the games in `rows`.
    """
    alphabet, size = results.alphabet, min(CALIBRATION_GAMES, len(rows))
    sample = np.array(rows)[np.linspace(0, len(rows) - 1, size).astype(int)]
    secrets = torch.from_numpy(alphabet.encode([results.words[row] for row in sample]))
    games = Games.deal(secrets, len(alphabet), lives, None if clues is None else clues[sample])
    letters = torch.arange(len(alphabet))
    guesses = torch.from_numpy(results.letters[sample]).long()
    said, happened = [], []
    # The recorded guesses bring the boards back, so that no guess is worked out twice.
    while len(playing := (~games.over()).nonzero()[:, 0]):
        games, guesses = games.take(playing), guesses[playing]
        unguessed = ~games.board.guessed
        said.append(engine.chances(games.board)[unguessed])
        happened.append((games.secrets[..., None] == letters).any(1)[unguessed])
        games, guesses = games.step(guesses[:, 0]), guesses[:, 1:]

    chances, truths = torch.cat(said).double().numpy(), torch.cat(happened).numpy()
    places = (chances * CALIBRATION_BINS).astype(int).clip(0, CALIBRATION_BINS - 1)
    bins = [
        {"letters": int(its.sum()), "said": chances[its].mean(), "seen": truths[its].mean()}
        for its in (places == place for place in np.unique(places))
    ]
    error = sum(each["letters"] * abs(each["said"] - each["seen"]) for each in bins) / len(chances)
    return {"games": size, "expected_error": error, "bins": bins}


def assemble(
    lineup: Lineup, contest: Contest, results: dict[str, Results], summaries: dict[str, Summary]
) -> Report:
    """Whoever has no summary did not finish, and is named but not ranked."""
    config, measure, label = lineup.config, contest.measure, labels_of(lineup)
    guessers = {name: summaries[name].copy() for name in lineup.names if name in summaries}
    students = {name: guessers[name] for name in lineup.students() if name in guessers}
    ranks, class_ranks = rank(guessers, measure), rank(students, measure)
    for name, summary in guessers.items():
        summary["label"], summary["about"] = label[name], about(name, lineup, summary)
        summary["rank"], summary["class_rank"] = ranks[name], class_ranks.get(name)
    for name, path in feedback_files({name: label[name] for name in students}).items():
        guessers[name]["feedback"] = path

    def compared(first: str, second: str) -> Comparison:
        return Comparison.of(first, second, results, measure, config.lives)

    # To beat a guesser that never made a guess proves nothing.
    played = {name: ranks[name] for name, summary in guessers.items() if summary["by_turn"]}
    comparisons = [compared(*pair) for pair in pairs_to_compare(lineup, played)]
    parts = [
        (PART_NAMES[ablation.part], compared(ablation.of, name))
        for name, ablation in lineup.ablations.items()
        if {name, ablation.of} <= guessers.keys()
    ]
    report: Report = {
        "description": description(lineup, contest, guessers),
        "secrets": config.secrets,
        "lives": config.lives,
        "measure": measure,
        "seed": config.seed,
        "baseline": lineup.baseline,
        "guessers": guessers,
        "unfinished": [name for name in lineup.names if name not in guessers],
        "comparisons": [each.record(each.verdict(label)) for each in comparisons],
        "parts": [
            {"part": part}
            | each.record(each.sentence(f"What its {part} adds to {label[each.guesser]}"))
            for part, each in parts
        ],
        "data": _data(contest),
        "models": _models(lineup, contest),
        "config": asdict(config),
        "versions": _versions(contest),
        "threads": torch.get_num_threads(),
    }
    if not played:
        verdict = ["Nobody made a guess."]
    elif len(in_class := _in_class(lineup) & students.keys()) > 1:
        verdict = _class_verdict(report, in_class, comparisons)
    else:
        verdict = _verdict(report, lineup, results)
    return {"verdict": verdict, "warnings": list(warnings_of(report, lineup, contest))} | report


def _in_class(lineup: Lineup) -> set[str]:
    entrants = lineup.submissions
    return {name for name, each in entrants.items() if each.by_pattern or len(entrants) > FEW}


def pairs_to_compare(lineup: Lineup, ranks: dict[str, int]) -> list[tuple[str, str]]:
    """Of those who have a rank, the pairs that a reader would ask about, and no others."""
    entrants, played = lineup.submissions, list(ranks)
    # An ablation answers one question, so it meets a baseline only if the user chose that.
    whole = [name for name in played if name not in lineup.ablations]
    outside_class = [name for name in whole if name not in _in_class(lineup)]
    models = [name for name in whole if name in lineup.networks]

    pairs = [(name, ablation.of) for name, ablation in lineup.ablations.items()]
    pairs += product(played if lineup.config.baseline else whole, [lineup.baseline])
    pairs += product(models, ["search"])
    pairs += [(later, earlier) for earlier, later in combinations(models, 2)]
    pairs += product([name for name in outside_class if name in entrants], outside_class)
    pairs += pairwise(sorted(outside_class, key=ranks.__getitem__))  # is the order real?
    return _distinct(pairs, ranks)


def _distinct(pairs: list[tuple[str, str]], among: Collection[str]) -> list[tuple[str, str]]:
    """The first mention of each pair of two different guessers."""
    distinct: dict[frozenset[str], tuple[str, str]] = {}
    for pair in pairs:
        distinct.setdefault(frozenset(pair), pair)
    return [pair for both, pair in distinct.items() if len(both.intersection(among)) == 2]


def _verdict(report: Report, lineup: Lineup, results: dict[str, Results]) -> list[str]:
    """Who won, whether that lead is real, and how the user's own guesser met the baseline."""
    ranked = [
        n for n, s in best_first(report).items() if s["by_turn"] and n not in lineup.ablations
    ]
    own = next((name for name in ranked if name in lineup.submissions), ranked[0])
    pairs = _distinct([*pairwise(ranked[:2]), (own, lineup.baseline)], ranked)
    comparisons = (Comparison.of(*p, results, report["measure"], report["lives"]) for p in pairs)
    verdicts = [each.verdict(labels(report)) for each in comparisons]
    return [_leader(report, ranked, "did best" if ranked[1:] else "played"), *verdicts]


def _class_verdict(report: Report, in_class: set[str], comparisons: list[Comparison]) -> list[str]:
    students = {name: each for name, each in best_first(report).items() if name in in_class}
    honest = [name for name, each in students.items() if not each.get("likely_leak")]
    leaks = len(students) - len(honest) if honest else 0
    aside = f", {leaks} likely leak{'s' * (leaks > 1)} aside" * bool(leaks)
    did = f"did best in the class of {len(students)}{aside}"
    verdict = [_leader(report, honest or list(students), did)]
    outcomes = Counter(
        ("did better" if each.better else "did worse") if each.real else "cannot be told from it"
        for each in comparisons
        if each.guesser in students and each.against == report["baseline"]
    )
    if idle := sum(not each["by_turn"] for each in students.values()):
        outcomes["made no guess"] = idle
    if outcomes and report["baseline"] in report["guessers"]:
        counts = ", ".join(f"{number} {outcome}" for outcome, number in sorted(outcomes.items()))
        verdict.append(f"Against {labels(report)[report['baseline']]}: {counts}.")
    return verdict


def _leader(report: Report, ranked: list[str], did: str) -> str:
    best, *rest = (report["guessers"][name] for name in ranked)
    ties, measure = sum(each["rank"] == best["rank"] for each in rest), measure_of(report)
    who = best["label"] + ", a likely leak," * best.get("likely_leak", False)
    who += f" and {ties} other{'s' * (ties > 1)}" * bool(ties)
    unit = "of games won" if measure == WIN_RATE else "misses a game"
    return (
        f"{who} {did}, with {measure.score(best)} {unit} (95% interval {measure.interval(best)})."
    )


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
