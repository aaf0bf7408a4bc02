"""What an evaluation found, as the plain data of report.json. docs/evaluating.md describes it."""

import platform
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict
from importlib.metadata import version
from itertools import combinations, count, pairwise, product
from os.path import commonprefix
from typing import Any

import torch

from hangman import __version__
from hangman.evaluation.entrants.match import NOT_HANDED_IN
from hangman.evaluation.entrants.notices import entrants_warnings, isolation_sentence
from hangman.evaluation.measures import (
    MEAN_MISSES,
    WIN_RATE,
    Measure,
    Summary,
    forfeited,
    is_entrant,
)
from hangman.evaluation.players import BUILT_IN, PARTS, Player, Players, brings_no_list
from hangman.evaluation.statistics import Comparison
from hangman.evaluation.testset import TestSet
from hangman.game import Results
from hangman.models.modelfile import file_digest

Report = dict[str, Any]

FEW = 4  # entrants; more of them are a class, as are any that a pattern found
GIVEN = {
    "built_in": "A Guesser, with its own words. None of the secrets is among them.",
    "module": "A user's network, which played the letter with the highest logit.",
    "function": "A user's function, which played one game at a time.",
}
PART_NAMES = {"speller": "speller", "network": "board network", "lookahead": "lookahead"}
SPLIT_NOTES = {
    "train": "The secrets are training words: the networks learnt from them, and the baselines and "
    "the search's tables are made from them. A lead over the test split is what was memorised.",
    "validation": "No network learnt from the secrets, but training chose its best model by them, "
    "so the test split is the fairer one.",
}
FILE_NAME_BYTES = 200
MOODLE_ENDING = re.compile(r"_assignsubmission_[a-z]+_?")


def assemble(
    players: Players, test_set: TestSet, results: dict[str, Results], summaries: dict[str, Summary]
) -> Report:
    """Whoever has no summary did not finish, and is named but not ranked."""
    config, measure, label = players.config, test_set.measure, _labels(players)
    guessers = {name: summaries[name].copy() for name in players if name in summaries}
    students = {name: guessers[name] for name in players.students() if name in guessers}
    ranks, class_ranks = rank(guessers, measure), rank(students, measure)
    for name, summary in guessers.items():
        summary["label"], summary["about"] = label[name], _about(players[name], summary)
        summary["rank"], summary["class_rank"] = ranks[name], class_ranks.get(name)
    for name, path in feedback_files({name: label[name] for name in students}).items():
        guessers[name]["feedback"] = path

    def compare(first: str, second: str) -> Comparison:
        ours, theirs = results[first], results[second]
        by_wins = measure == WIN_RATE.key
        gaps = ours.won.astype(int) - theirs.won if by_wins else ours.misses - theirs.misses
        return Comparison.of(first, second, gaps, measure, config.lives)

    def what_it_adds(ablation: Player) -> Report:
        part, whole = PART_NAMES[ablation.without], compare(ablation.whole, ablation.name)
        sentence = whole.sentence(f"What its {part} adds to {label[ablation.whole]}")
        return {"part": part} | whole.record(sentence)

    # To beat a guesser that never made a guess proves nothing.
    played = {name: ranks[name] for name, summary in guessers.items() if summary["by_turn"]}
    comparisons = [compare(*pair) for pair in pairs_to_compare(players, played)]
    libraries = ["torch", "numpy", "numba", "scipy"]
    libraries += ["wordfreq"] if test_set.spec and test_set.spec.vocabulary else []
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
        "versions": {"hangman": __version__, "python": platform.python_version()}
        | {name: version(name) for name in libraries},
        "threads": torch.get_num_threads(),
    }
    ranked = [name for name in best_first(report) if name in played and not players[name].without]
    if not ranked:
        verdict = ["Nobody made a guess."]
    elif len(in_class := _in_class(players) & students.keys()) > 1:
        verdict = _class_verdict(report, in_class, comparisons)
    else:
        # Who won, whether that lead is real, and how the user's own guesser met the baseline.
        own = next((name for name in ranked if players[name].is_users), ranked[0])
        pairs = _distinct_pairs([*pairwise(ranked[:2]), (own, players.baseline)], ranked)
        verdict = [_leader(report, ranked, "did best" if ranked[1:] else "played")]
        verdict += (compare(*pair).verdict(label) for pair in pairs)
    return {"verdict": verdict, "warnings": list(_warnings(report, players, test_set))} | report


def measure_of(report: Report) -> Measure:
    return WIN_RATE if report["measure"] == WIN_RATE.key else MEAN_MISSES


def best_first(report: Report) -> dict[str, Summary]:
    return dict(sorted(report["guessers"].items(), key=lambda item: item[1]["rank"]))


def has_class(report: Report) -> bool:
    """If so, the rank that counts is the class rank."""
    return sum(bool(summary["class_rank"]) for summary in report["guessers"].values()) > 1


def rank(summaries: Mapping[str, Summary], measure: str) -> dict[str, int]:
    """By `measure`, and then by the other one. Guessers that are equal in both share a rank."""

    def score(tally: Summary) -> tuple[float, float]:
        losses, misses = -tally["wins"], tally["mean_misses"]
        return (losses, misses) if measure == WIN_RATE.key else (misses, losses)

    ordered = sorted(map(score, summaries.values()))
    return {name: ordered.index(score(tally)) + 1 for name, tally in summaries.items()}


def _in_class(players: Players) -> set[str]:
    entrants = players.submissions
    return {name for name, each in entrants.items() if each.by_pattern or len(entrants) > FEW}


def pairs_to_compare(players: Players, ranks: dict[str, int]) -> list[tuple[str, str]]:
    """Of those who have a rank, the pairs that a reader would ask about, and no others."""
    # An ablation answers one question, so it meets a baseline only if the user chose that.
    whole = [name for name in ranks if not players[name].without]
    outside_class = [name for name in whole if name not in _in_class(players)]
    models = players.named("neural")

    pairs = [(name, each.whole) for name, each in players.items() if each.without]
    pairs += product(ranks if players.config.baseline else whole, [players.baseline])
    pairs += product(models, players.named("search"))
    pairs += [(later, earlier) for earlier, later in combinations(models, 2)]
    pairs += product([name for name in outside_class if players[name].is_users], outside_class)
    pairs += pairwise(sorted(outside_class, key=ranks.__getitem__))  # is the order real?
    return _distinct_pairs(pairs, ranks)


def _distinct_pairs(pairs: list[tuple[str, str]], among: Collection[str]) -> list[tuple[str, str]]:
    """The first mention of each pair of two different guessers."""
    first: dict[frozenset[str], tuple[str, str]] = {}
    for pair in pairs:
        first.setdefault(frozenset(pair), pair)
    return [pair for both, pair in first.items() if len(both.intersection(among)) == 2]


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
    if outcomes and (baseline := report["guessers"].get(report["baseline"])):
        counts = ", ".join(f"{number} {outcome}" for outcome, number in sorted(outcomes.items()))
        verdict.append(f"Against {baseline['label']}: {counts}.")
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


def _description(players: Players, test_set: TestSet, summaries: dict[str, Summary]) -> str:
    """The sentences at the top of the report."""
    data = players.config.data
    source = data.test or f"the {data.split} split of {test_set.name}"
    sentences = [_subject(test_set, f" from {source}") + "."]
    is_mixed = any(callable(each.guesser) for each in players.values())
    who = "The built-in guessers" if is_mixed else "The guessers"
    if test_set.name is None:
        sentences.append(f"{who} play with no word list.")
    else:
        known = test_set.name if data.test else "that list"
        sentences.append(f"{who} know {len(test_set.known):,} words of {known}.")
    if test_set.clues is not None:
        users = [name for name, summary in summaries.items() if summary["used_clues"]]
        others = "; the others played without" if len(users) < len(summaries) else ""
        sentences.append(
            f"{int(test_set.clues.any(1).sum()):,} of the secrets have a clue. "
            f"The clues were given to {' and '.join(users)}{others}."
        )
    if data.split in SPLIT_NOTES:
        sentences.append(SPLIT_NOTES[data.split])
    for ckpt, model in players.models.items() if players.named("neural") else []:
        is_other = model.digest not in ("", test_set.words.digest)  # a new network names no list
        if not data.test and is_other and brings_no_list(model):
            sentences.append(
                f"The model {ckpt} learnt from another list, which may hold some of these words."
            )
    return " ".join(sentences)


def _subject(test_set: TestSet, source: str = "") -> str:
    """Such as "2,000 unseen secrets, with 6 lives"."""
    count, lives = len(test_set.secrets), test_set.config.lives
    secrets = f"{count:,} {test_set.kind} secret{'s' * (count > 1)}{source}"
    return f"{secrets}, with {'1 life' if lives == 1 else f'{lives} lives'}"


def _labels(players: Players) -> dict[str, str]:
    """What a reader sees in place of each name."""
    labels = {
        name: f"{each.whole} without its {PART_NAMES[each.without]}" if each.without else name
        for name, each in players.items()
    }
    for by_pattern in (True, False):  # a teacher's own solution shares no folder with the class
        paths = [n for n, each in players.submissions.items() if each.by_pattern == by_pattern]
        labels |= shortened([path for path in paths if by_pattern or "/" in path])
    return distinct(labels)


def _about(player: Player, summary: Summary) -> str:
    """What a guesser is, for a reader who has not seen the docs."""
    guesser, model = player.guesser, player.model
    if callable(guesser):
        return GIVEN[summary["kind"]]
    if not isinstance(guesser, str):
        if guesser.missing:
            return "A student's folder that lacks the file."
        manner = "many games at once" if guesser.batched else "one game at a time"
        return f"A user's function, which played {manner}. {isolation_sentence(summary)}".strip()
    if not model:
        return BUILT_IN[guesser]
    if player.without:
        return f"As {player.whole}, without its {PART_NAMES[player.without]}."
    job = "corrects the search's chances" if model.network.config.evidence else "reads the board"
    networks = {
        "network": f"its board network, which {job}",
        "speller": "its speller, which weighs whole spellings late in a game",
    }
    used = ", and ".join(text for key, text in networks.items() if summary["settings"].get(key))
    tuned = f" It was fine-tuned from {model.origin['name']}." if model.origin else ""
    name = player.ckpt or player.name
    return f"The model {name}, with {used or 'its networks turned off'}.{tuned}"


def settings_text(summary: Summary) -> str:
    """Such as "order 7, beam 256, lookahead 5". It is empty for a guesser with no settings."""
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


def _warnings(report: Report, players: Players, test_set: TestSet) -> Iterator[str]:
    """Whatever should make a reader doubt one of the figures."""
    if unfinished := report["unfinished"]:
        yield f"The evaluation was stopped, so these have no grade: {', '.join(unfinished)}."
    for name in players.named("neural") if players.config.ablate else []:
        ablated = {each.without for each in players.values() if each.whole == name}
        if skipped := " or ".join(f"neural-{part}" for part in PARTS if part not in ablated):
            yield f"{name} has no such part to do without, so it was not played as {skipped}."
    if players.submissions and not players.has_list:
        yield "There is no word list, so training_set was empty. Give one with data.path=."
    yield from test_set.warnings()
    for name, player in players.items():
        if player.model and not player.without:
            yield from test_set.warnings_about(name, player.model)
    for name, summary in report["guessers"].items():
        # An entrant's name is its path, by which its file is found.
        yield from _about_a_guesser(name if is_entrant(summary) else summary["label"], summary)
    yield from entrants_warnings(report["guessers"])
    yield from _about_the_sample(report)


def _about_a_guesser(name: str, summary: Summary) -> Iterator[str]:
    if summary.get("likely_leak"):
        yield (
            f"{name} is a likely leak: it did far better than search, which knew the same words. "
            "It may have seen the secrets, or an outside dictionary that holds them."
        )
    if count := summary["unspellable"]:
        yield f"{name} lost {count:,} of its games to letters outside its alphabet."
    forfeits = summary.get("forfeits", {})
    if NOT_HANDED_IN in forfeits:
        yield f"{summary['first_error']}, and forfeits every game."
    elif forfeits:
        causes = [f"{count:,} of its games because it {cause}" for cause, count in forfeits.items()]
        yield f"{name} lost {', and '.join(causes)}. Its first error: {summary['first_error']}"


def _about_the_sample(report: Report) -> Iterator[str]:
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


def shortened(paths: Collection[str]) -> dict[str, str]:
    """Each path less what they all share: "submissions/ada/main.py:guess" is "ada"."""
    if len(paths) < 2:
        return {}
    parts = [_cut(MOODLE_ENDING.sub("", path), "/:") for path in paths]
    # The folder names the student, unless it takes the file to tell them apart.
    for depth in range(1, max(map(len, parts)) + 1):
        heads = ["".join(each[:depth]) for each in parts]
        if len(set(heads)) == len(heads):
            break
    short = _without_shared([_cut(head, "/:_") for head in heads])
    if not all(any(map(str.isalpha, name)) for name in short):  # "team_7" says more than "7"
        short = _without_shared([_cut(head, "/:") for head in heads])
    return dict(zip(paths, short, strict=True))


def _cut(path: str, marks: str) -> list[str]:
    """Before each of `marks` and before the file's suffix, and so never inside a word."""
    return re.split(rf"(?=[{marks}]|\.(?:py|ipynb)(?::|$))", path)


def _without_shared(names: list[list[str]]) -> list[str]:
    start = len(commonprefix([name[:-1] for name in names]))
    end = len(commonprefix([name[:start:-1] for name in names]))
    return ["".join(name[start : len(name) - end]).strip("/:_") for name in names]


def distinct(wanted: dict[str, str]) -> dict[str, str]:
    """The label wanted for each name, or the name itself where that would be empty or shared."""
    uses = Counter(wanted.values())
    return {name: label if label and uses[label] == 1 else name for name, label in wanted.items()}


def feedback_files(labelled: dict[str, str]) -> dict[str, str]:
    """The path of each student's page. No two are equal, even where a disk ignores case."""
    files: dict[str, str] = {}
    for name, label in labelled.items():
        # Not \w, which leaves out the marks that many scripts write their vowels with.
        kept = "".join(
            c if unicodedata.category(c)[0] in "LMN" or c in "-\u200c\u200d" else " "
            for c in unicodedata.normalize("NFC", label)
        )
        stem = "_".join(kept.split()).encode()[:FILE_NAME_BYTES].decode(errors="ignore")
        taken = {file.casefold() for file in files.values()}
        choices = (f"feedback/{stem or 'student'}{f'_{n}' * (n > 1)}.html" for n in count(1))
        files[name] = next(file for file in choices if file.casefold() not in taken)
    return files
