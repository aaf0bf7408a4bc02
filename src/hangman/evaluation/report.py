"""What an evaluation found, as the plain data of report.json. docs/evaluating.md describes it."""

import platform
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict
from importlib.metadata import version
from itertools import combinations, pairwise, product
from pathlib import Path

import torch

from hangman import __version__
from hangman.evaluation.adapters import ModulePolicy
from hangman.evaluation.built_in import Entrant
from hangman.evaluation.descriptions import PART_NAMES, about, description, labels_of, subject
from hangman.evaluation.entrants.match import Match
from hangman.evaluation.measures import WIN_RATE, calibration
from hangman.evaluation.players import Players
from hangman.evaluation.statistics import Comparison
from hangman.evaluation.summary import (
    Report,
    Summary,
    best_first,
    feedback_files,
    labels,
    measure_of,
    rank,
    summary_of,
)
from hangman.evaluation.testset import TestSet
from hangman.evaluation.warnings import warnings_of
from hangman.game import Results
from hangman.models.modelfile import file_digest
from hangman.words.alphabet import is_word

FEW = 4  # entrants; more of them are a class, as are any that a pattern found


def summarise(guesser: Entrant, results: Results, lives: int) -> Summary:
    """The figures of a guesser that plays batches of boards in this process."""
    is_module = isinstance(guesser.policy, ModulePolicy)
    summary = summary_of(results, lives, "module" if is_module else "built_in")
    summary["device"], summary["used_clues"] = guesser.device.type, guesser.clues is not None
    if engine := guesser.engine:
        summary["settings"] = settings = asdict(engine.settings)
        summary["network_alone"] = engine.network_decides
        if not guesser.model:  # a switch is shown only where there is a network to turn off
            del settings["network"]
        if not (guesser.model and guesser.model.speller):
            del settings["speller"], settings["least_weight"]
        if rows := [row for row, word in enumerate(results.words) if is_word(word)]:
            summary["calibration"] = calibration(engine, results, rows, lives, guesser.clues)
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
        **match.facts,  # type: ignore[typeddict-item]
    }


def assemble(
    players: Players, test_set: TestSet, results: dict[str, Results], summaries: dict[str, Summary]
) -> Report:
    """Whoever has no summary did not finish, and is named but not ranked."""
    config, measure, label = players.config, test_set.measure, labels_of(players)
    guessers = {name: summaries[name].copy() for name in players.names if name in summaries}
    students = {name: guessers[name] for name in players.students() if name in guessers}
    ranks, class_ranks = rank(guessers, measure), rank(students, measure)
    for name, summary in guessers.items():
        summary["label"], summary["about"] = label[name], about(name, players, summary)
        summary["rank"], summary["class_rank"] = ranks[name], class_ranks.get(name)
    for name, path in feedback_files({name: label[name] for name in students}).items():
        guessers[name]["feedback"] = path

    def compared(first: str, second: str) -> Comparison:
        return Comparison.of(first, second, results, measure, config.lives)

    # To beat a guesser that never made a guess proves nothing.
    played = {name: ranks[name] for name, summary in guessers.items() if summary["by_turn"]}
    comparisons = [compared(*pair) for pair in pairs_to_compare(players, played)]
    parts = [
        (PART_NAMES[ablation.part], compared(ablation.of, name))
        for name, ablation in players.ablations.items()
        if {name, ablation.of} <= guessers.keys()
    ]
    report: Report = {
        "description": description(players, test_set, guessers),
        "subject": subject(test_set),
        "secrets": config.secrets,
        "lives": config.lives,
        "measure": measure,
        "seed": config.seed,
        "baseline": players.baseline,
        "guessers": guessers,
        "unfinished": [name for name in players.names if name not in guessers],
        "comparisons": [each.record(each.verdict(label)) for each in comparisons],
        "parts": [
            {"part": part}
            | each.record(each.sentence(f"What its {part} adds to {label[each.guesser]}"))
            for part, each in parts
        ],
        "data": test_set.record(),
        "models": _models(players, test_set),
        "config": asdict(config),
        "versions": _versions(test_set),
        "threads": torch.get_num_threads(),
    }
    if not played:
        verdict = ["Nobody made a guess."]
    elif len(in_class := _in_class(players) & students.keys()) > 1:
        verdict = _class_verdict(report, in_class, comparisons)
    else:
        verdict = _verdict(report, players, results)
    return {"verdict": verdict, "warnings": list(warnings_of(report, players, test_set))} | report


def _in_class(players: Players) -> set[str]:
    entrants = players.submissions
    return {name for name, each in entrants.items() if each.by_pattern or len(entrants) > FEW}


def pairs_to_compare(players: Players, ranks: dict[str, int]) -> list[tuple[str, str]]:
    """Of those who have a rank, the pairs that a reader would ask about, and no others."""
    own, played = {*players.submissions, *players.callables}, list(ranks)
    # An ablation answers one question, so it meets a baseline only if the user chose that.
    whole = [name for name in played if name not in players.ablations]
    outside_class = [name for name in whole if name not in _in_class(players)]
    models = [name for name in whole if name in players.networks]

    pairs = [(name, ablation.of) for name, ablation in players.ablations.items()]
    pairs += product(played if players.config.baseline else whole, [players.baseline])
    pairs += product(models, filter(None, [players.named("search")]))
    pairs += [(later, earlier) for earlier, later in combinations(models, 2)]
    pairs += product([name for name in outside_class if name in own], outside_class)
    pairs += pairwise(sorted(outside_class, key=ranks.__getitem__))  # is the order real?
    return _distinct(pairs, ranks)


def _distinct(pairs: list[tuple[str, str]], among: Collection[str]) -> list[tuple[str, str]]:
    """The first mention of each pair of two different guessers."""
    distinct: dict[frozenset[str], tuple[str, str]] = {}
    for pair in pairs:
        distinct.setdefault(frozenset(pair), pair)
    return [pair for both, pair in distinct.items() if len(both.intersection(among)) == 2]


def _verdict(report: Report, players: Players, results: dict[str, Results]) -> list[str]:
    """Who won, whether that lead is real, and how the user's own guesser met the baseline."""
    ranked = [
        n for n, s in best_first(report).items() if s["by_turn"] and n not in players.ablations
    ]
    own = next(
        (name for name in ranked if name in players.submissions | players.callables), ranked[0]
    )
    pairs = _distinct([*pairwise(ranked[:2]), (own, players.baseline)], ranked)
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


def _models(players: Players, test_set: TestSet) -> Report:
    return {
        name: {
            "ckpt": (ckpt := players.ckpt_of(name)),
            "sha256": ckpt and file_digest(ckpt),
            "list_sha256": model.digest,
            "test_words_trained_on": test_set.trained_on(model),
            "origin": model.origin,
        }
        for name, model in players.model_of_each().items()
    }


def _versions(test_set: TestSet) -> dict[str, str]:
    libraries = ["torch", "numpy", "numba", "scipy"]
    if test_set.knowledge and test_set.knowledge.vocabulary:
        libraries.append("wordfreq")
    own = {"hangman": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in libraries}
