"""Assembles an evaluation's results as the data of report.json. See docs/evaluating.md."""

import platform
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from itertools import combinations, pairwise, product
from pathlib import Path
from typing import Any

import torch

from hangman.evaluation.lineup import PARTS, Lineup
from hangman.evaluation.measures import MEAN_MISSES, WIN_RATE, Measure, Summary, forfeited
from hangman.evaluation.player import NEURAL, USERS, Player
from hangman.evaluation.players import PART_NAMES
from hangman.evaluation.statistics import Comparison
from hangman.evaluation.testset import TestSet
from hangman.game import Results
from hangman.models.modelfile import file_digest
from hangman.runtime.shipped import VERSION

Report = dict[str, Any]

MAX_SUBJECTS = 4  # The verdict describes at most this many users' guessers and models.


class Section:
    """Hooks by which a kind of player extends the report. The defaults do nothing."""

    def amend(self, report: Report, lineup: Lineup) -> None:
        """Change the report in place, before its warnings are gathered."""

    def warnings(self, report: Report, lineup: Lineup) -> Iterator[str]:
        yield from ()

    def write(
        self, folder: Path, report: Report, test_set: TestSet, results: dict[str, Results]
    ) -> None:
        """Write the section's own files, if any, into `folder`."""


def assemble(
    players: Lineup,
    test_set: TestSet,
    results: dict[str, Results],
    summaries: dict[str, Summary],
    sections: Sequence[Section] = (),
) -> Report:
    """Build the report. A player with no summary did not finish, so it is listed but not ranked."""
    config, measure = players.config, test_set.measure
    label = distinct({name: each.label or name for name, each in players.items()})
    ranks = rank(summaries, measure)
    guessers = {
        name: summaries[name] | {"label": label[name], "rank": ranks[name]}
        for name in players
        if name in summaries
    }

    def compare(first: str, second: str) -> Comparison:
        ours, theirs = results[first], results[second]
        by_wins = measure == WIN_RATE.key
        gaps = ours.won.astype(int) - theirs.won if by_wins else ours.misses - theirs.misses
        return Comparison.of(first, second, gaps, measure, config.lives)

    def what_it_adds(ablation: Player) -> Report:
        part, whole = PART_NAMES[ablation.without], compare(ablation.whole, ablation.name)
        sentence = whole.sentence(f"What its {part} adds to {label[ablation.whole]}")
        return {"part": part} | whole.record(sentence)

    # Compare only guessers that made a guess: beating one that made none proves nothing.
    played = {name: ranks[name] for name, summary in guessers.items() if summary["by_turn"]}
    comparisons = [compare(*pair) for pair in pairs_to_compare(players, played)]
    libraries = ["torch", "numpy", "numba", "scipy", *test_set.libraries]
    report: Report = {
        "description": _description(players, test_set, guessers),
        "subject": _subject(test_set),
        "secrets": config.secrets,
        "lives": config.lives,
        "measure": measure,
        "seed": config.seed,
        "baseline": players.baseline,
        "guessers": guessers,
        "unfinished": [name for name in players if name not in guessers],
        "comparisons": [each.record(each.verdict(label)) for each in comparisons],
        "parts": [what_it_adds(each) for each in players.values() if each.without],
        "data": test_set.record(),
        "models": {
            name: {
                "ckpt": each.ckpt,
                "sha256": each.ckpt and file_digest(each.ckpt),
                "list_sha256": each.model.digest,
                "test_words_trained_on": test_set.trained_on(each.model),
                "origin": each.model.origin,
            }
            for name, each in players.items()
            if each.model and not each.without
        },
        "config": asdict(config),
        "versions": {"hangman": VERSION, "python": platform.python_version()}
        | {name: version(name) for name in libraries},
        "threads": torch.get_num_threads(),
    }
    ranked = [name for name in best_first(report) if name in played]
    verdict = ["Nobody made a guess."]
    if ranked:
        # Reuse each pair's sentence from the comparisons, so that the report words it only one way.
        verdicts = {
            frozenset([c["guesser"], c["against"]]): c["verdict"]
            for c in report["comparisons"] + report["parts"]
        }
        verdict, pairs = _standings(report, players, ranked)
        verdict += (
            verdicts.get(frozenset(pair)) or compare(*pair).verdict(label) for pair in pairs
        )
    report = {"verdict": verdict, "warnings": []} | report
    for section in sections:
        section.amend(report, players)
    return report | {"warnings": list(_warnings(report, players, test_set, sections))}


def _standings(
    report: Report, players: Lineup, ranked: list[str]
) -> tuple[list[str], list[tuple[str, str]]]:
    """Return sentences on the winner and the evaluated guessers, and the pairs to test them by."""
    whole = [name for name in ranked if not players[name].without]
    subjects = [name for role in (USERS, NEURAL) for name in whole if players[name].role == role]
    sentences = [leader(report, ranked, "did best" if ranked[1:] else "played")]
    pairs, measure = list(pairwise(ranked[:2])), measure_of(report)
    for name in subjects[:MAX_SUBJECTS] or ranked[:1]:
        summary = report["guessers"][name]
        if name != ranked[0]:
            place = f"ranks {summary['rank']} of {len(report['guessers'])}"
            sentences.append(f"{summary['label']} {place}, with {_score(summary, measure)}.")
        pairs.append((name, players.baseline))
    return sentences, _distinct_pairs(pairs, ranked)


def measure_of(report: Report) -> Measure:
    return WIN_RATE if report["measure"] == WIN_RATE.key else MEAN_MISSES


def best_first(report: Report) -> dict[str, Summary]:
    return dict(sorted(report["guessers"].items(), key=lambda item: item[1]["rank"]))


def has_class(report: Report) -> bool:
    """Return whether several students were graded, in which case the class rank is shown."""
    return sum(bool(summary["class_rank"]) for summary in report["guessers"].values()) > 1


def rank(summaries: Mapping[str, Summary], measure: str) -> dict[str, int]:
    """Rank by `measure`, then by the other measure. Guessers equal in both share a rank."""

    def score(tally: Summary) -> tuple[float, float]:
        losses, misses = -tally["wins"], tally["mean_misses"]
        return (losses, misses) if measure == WIN_RATE.key else (misses, losses)

    ordered = sorted(map(score, summaries.values()))
    return {name: ordered.index(score(tally)) + 1 for name, tally in summaries.items()}


def pairs_to_compare(players: Lineup, ranks: dict[str, int]) -> list[tuple[str, str]]:
    """Return the pairs of ranked guessers that a reader would want compared, and no others."""
    # Compare an ablation with its full model, and with the baseline only if the user set one.
    whole = [name for name in ranks if not players[name].without]
    ungrouped = [name for name in whole if not players[name].in_group]
    models = players.named(NEURAL)

    pairs = [(name, each.whole) for name, each in players.items() if each.without]
    pairs += product(ranks if players.config.baseline else whole, [players.baseline])
    pairs += [
        (model, search) for search in players.named("search") for model in players[search].beside
    ]
    pairs += [(later, earlier) for earlier, later in combinations(models, 2)]
    pairs += product([name for name in ungrouped if players[name].role == USERS], ungrouped)
    pairs += pairwise(sorted(ungrouped, key=ranks.__getitem__))  # neighbours in the ranking
    return _distinct_pairs(pairs, ranks)


def _distinct_pairs(pairs: list[tuple[str, str]], among: Collection[str]) -> list[tuple[str, str]]:
    """Keep the first occurrence of each unordered pair of two different guessers in `among`."""
    first: dict[frozenset[str], tuple[str, str]] = {}
    for pair in pairs:
        first.setdefault(frozenset(pair), pair)
    return [pair for both, pair in first.items() if len(both.intersection(among)) == 2]


def leader(report: Report, ranked: list[str], did: str) -> str:
    """Return the sentence on the top-ranked guesser and any ties. `did` is its verb phrase."""
    best, *rest = (report["guessers"][name] for name in ranked)
    ties, measure = sum(each["rank"] == best["rank"] for each in rest), measure_of(report)
    who = best["label"] + ", a likely leak," * best.get("likely_leak", False)
    who += f" and {ties} other{'s' * (ties > 1)}" * bool(ties)
    return f"{who} {did}, with {_score(best, measure)}."


def _score(summary: Summary, measure: Measure) -> str:
    unit = "of games won" if measure == WIN_RATE else "misses a game"
    return f"{measure.score(summary)} {unit} (95% interval {measure.interval(summary)})"


def _description(players: Lineup, test_set: TestSet, summaries: dict[str, Summary]) -> str:
    """Return the sentences at the top of the report."""
    data = players.config.data
    source = data.test or f"the {data.split} split of {test_set.name}"
    sentences = [_subject(test_set, f" from {source}") + "."]
    is_mixed = any(each.role == USERS and not each.is_outside for each in players.values())
    who = "The built-in guessers" if is_mixed else "The guessers"
    if test_set.name is None:
        sentences.append(f"{who} play with no word list.")
    else:
        known = test_set.name if data.test else "that list"
        sentences.append(f"{who} know {len(test_set.known):,} words of {known}.")
    sentences += test_set.notes(summaries)
    for ckpt, model in players.models.items() if players.named(NEURAL) else []:
        is_other = model.digest not in ("", test_set.words.digest)  # A new network has no digest.
        if not data.test and is_other and model.lacks_word_list():
            sentences.append(
                f"The model {ckpt} learnt from another list, which may hold some of these words."
            )
    for name, each in players.items():
        if each.model and each.model.has_unknown_training() and not each.without:
            sentences.append(f"What {name} has learnt is not all known, so it may have seen them.")
    return " ".join(sentences)


def _subject(test_set: TestSet, source: str = "") -> str:
    """Return a phrase such as "2,000 unseen secrets, with 6 lives"."""
    count, lives = len(test_set.secrets), test_set.config.lives
    secrets = f"{count:,} {test_set.kind} secret{'s' * (count > 1)}{source}"
    return f"{secrets}, with {'1 life' if lives == 1 else f'{lives} lives'}"


def settings_text(summary: Summary) -> str:
    """Return text such as "order 7, beam 256, lookahead 5", or "" if there are no settings."""
    parts = []
    settings = summary.get("settings", {})
    if summary.get("network_alone"):
        parts, settings = ["the network alone, with no search"], {}
    for key, value in settings.items():
        shown = ("on" if value else "off") if isinstance(value, bool) else value
        parts.append(f"{key.replace('_', ' ')} {shown}")
    if summary["used_clues"]:
        parts.append("with clues")
    if limits := summary.get("limits"):
        parts.append("{timeout:g} s for a guess, {load_timeout:g} s to load".format(**limits))
    return ", ".join(parts)


def _warnings(
    report: Report, players: Lineup, test_set: TestSet, sections: Sequence[Section]
) -> Iterator[str]:
    """Yield a warning for anything that should make a reader doubt one of the figures."""
    if unfinished := report["unfinished"]:
        yield f"The evaluation was stopped, so these have no grade: {', '.join(unfinished)}."
    for name in players.named(NEURAL) if players.config.ablate else []:
        ablated = {each.without for each in players.values() if each.whole == name}
        if skipped := " or ".join(f"neural-{part}" for part in PARTS if part not in ablated):
            yield f"{name} has no such part to do without, so it was not played as {skipped}."
    yield from test_set.warnings()
    for name, player in players.items():
        if player.model and not player.without:
            yield from test_set.warnings_of_training(name, player.model)
            yield from test_set.warnings_of_origin(name, player.model)
    for name, summary in report["guessers"].items():
        yield from _guesser_warnings(players[name], summary)
    for section in sections:
        yield from section.warnings(report, players)
    yield from _sample_size_warnings(report)


def _guesser_warnings(player: Player, summary: Summary) -> Iterator[str]:
    name = player.name if player.is_outside else summary["label"]  # an entrant's name is its path
    if summary.get("likely_leak"):
        yield (
            f"{name} is a likely leak: it did far better than search, which knew the same words. "
            "It may have seen the secrets, or an outside dictionary that holds them."
        )
    if count := summary["unspellable"]:
        yield f"{name} lost {count:,} of its games to letters outside its alphabet."
    forfeits = summary.get("forfeits", {})
    if player.absent:
        yield f"{summary['first_error']}, and forfeits every game."
    elif forfeits:
        causes = [f"{count:,} of its games because it {cause}" for cause, count in forfeits.items()]
        yield f"{name} lost {', and '.join(causes)}. Its first error: {summary['first_error']}"


def _sample_size_warnings(report: Report) -> Iterator[str]:
    comparisons = report["comparisons"]
    if not (unsure := [each for each in comparisons if not each["real"]]):
        return
    if len(unsure) == 1:
        first, second = (
            report["guessers"][unsure[0][key]]["label"] for key in ("guesser", "against")
        )
        warning = f"The sample is too small to tell {first} from {second}."
    else:
        warning = (
            f"The sample is too small to tell {len(unsure)} of the {len(comparisons)} pairs apart."
        )
    all_finished = all(
        each["wins"] + forfeited(each) + each["unspellable"] >= each["games"]
        for each in report["guessers"].values()
    )
    if all_finished and report["measure"] == WIN_RATE.key:
        warning += " No game ran out of lives, so measure=mean_misses would tell more."
    yield warning


def distinct(wanted: dict[str, str]) -> dict[str, str]:
    """Return each name's wanted label, or the name itself if that label is empty or shared."""
    uses = Counter(wanted.values())
    return {name: label if label and uses[label] == 1 else name for name, label in wanted.items()}
