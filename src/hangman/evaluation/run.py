"""One evaluation: every guesser plays the same words, and the report is written."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.progress import Progress

from hangman.config.evaluate import EvaluateConfig
from hangman.evaluation.contest import Contest
from hangman.evaluation.entrants import Entrant, entrant_of
from hangman.evaluation.leaks import likely_leaks
from hangman.evaluation.lineup import Lineup
from hangman.evaluation.outputs import write_outputs
from hangman.evaluation.report import assemble, summarise, summarise_match
from hangman.evaluation.summary import Report
from hangman.game import Results, play
from hangman.grading.pool import play_all
from hangman.play.notation import as_played
from hangman.storage.files import claim_folder

WARM_UP_GAMES = 4


def evaluate(config: EvaluateConfig, bar: Progress) -> tuple[Report, Path]:
    lineup = Lineup(config)
    contest = Contest.of(lineup)
    folder = claim_folder(config.out, "reports")
    results, summaries = {}, {}

    def results_of(name: str) -> Results:
        """Plays one of ours. Its tables are freed before the next one's are read."""
        if name not in results:
            entrant, asked = entrant_of(name, lineup, contest), name in lineup.names
            label = name if asked else f"{name}, to look for leaks"
            results[name] = _play(entrant, label, contest.spelt, config.lives, bar)
            if asked:
                summaries[name] = summarise(entrant, results[name], config.lives)
        return results[name]

    with bar:
        # Ours go first and alone: they use every core, which would slow a guesser that is timed.
        for name in lineup.names:
            if name not in lineup.submissions:
                results_of(name)
        matches = {}
        if submissions := list(lineup.submissions.values()):
            matches = play_all(submissions, contest.terms(), config.workers, folder, bar)
        users = {name: match.results() for name, match in matches.items()}
        can_leak = contest.is_unseen and lineup.has_list
        leaks = likely_leaks(users, results_of) if can_leak else set()
    for name, played in users.items():
        results[name] = played
        summaries[name] = summarise_match(matches[name], played, folder)
        summaries[name]["likely_leak"] = name in leaks
    in_order = {name: results[name] for name in lineup.names}
    report = assemble(lineup, contest, in_order, summaries)
    write_outputs(folder, report, contest, in_order)
    return report, folder


def _play(entrant: Entrant, label: str, words: list[str], lives: int, bar: Progress) -> Results:
    task = bar.add_task(label, total=len(words))
    played = [word if word.isalpha() else as_played(word, entrant.alphabet) for word in words]
    policy, alphabet, clues = entrant.policy, entrant.alphabet, entrant.clues
    # A few games first, so that compiling is not timed as play.
    first_clues = None if clues is None else clues[:WARM_UP_GAMES]
    play(policy, played[:WARM_UP_GAMES], alphabet, lives, clues=first_clues)
    advance = partial(bar.advance, task)
    results = play(policy, played, alphabet, lives, advance=advance, clues=clues)
    return replace(results, words=words)
