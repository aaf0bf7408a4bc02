"""The `evaluate` command, which prints the ranking, the verdicts and the warnings."""

import signal
from typing import TYPE_CHECKING, Any

from hangman.runtime.console import plain_errors, print_out, progress_bar, show_table

if TYPE_CHECKING:
    from hangman.apps.lineup import CommandConfig

# The most comparisons to print. Those of a whole class would push the ranking off the screen.
MOST_VERDICTS = 15


@plain_errors()
def evaluate(keys: Any) -> None:
    """Play guessers on the same held-out words, and write a report."""
    from hangman.apps.lineup import CommandConfig
    from hangman.runtime.compose import resolved, typed

    run(typed(CommandConfig, resolved(keys)))


def run(config: "CommandConfig") -> None:
    """Evaluate, write the report, and print a summary of it."""
    from hangman.apps.lineup import evaluator_of
    from hangman.evaluation.outputs import written_logs
    from hangman.evaluation.report import settings_text
    from hangman.grading.notices import isolation_lines
    from hangman.runtime.files import claim_folder

    evaluator = evaluator_of(config)
    folder = claim_folder(config.out, "reports")
    # Handle a job scheduler's SIGTERM like Ctrl-C, so that the finished grades are kept.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        report = evaluator.run(folder, progress_bar())
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    print_out(f"{report['description']}\n")
    _show_ranking(report)
    _show_seeds(report)
    print_out()
    for summary in report["guessers"].values():
        if "settings" in summary:
            print_out(f"{summary['label']}: {settings_text(summary)}", "dim")
    for line in isolation_lines(report["guessers"]):
        print_out(line, "dim")
    for sentence in _verdicts(report):
        print_out(sentence)
    for warning in report["warnings"]:
        print_out(f"Warning: {warning}", "yellow")
    if any(player.is_outside for player in evaluator.lineup.values()):
        print_out(f"The ranking is {folder / 'ranking.csv'}")
    if any("feedback" in summary for summary in report["guessers"].values()):
        print_out(f"A page for each guesser of yours is in {folder / 'feedback'}")
    if written_logs(report, folder):
        print_out(f"What they printed is in {folder / 'logs'}")
    print_out(f"The report is {folder / 'report.html'}")
    if report["unfinished"]:
        raise SystemExit(130)  # the conventional exit code after Ctrl-C


def _verdicts(report: dict[str, Any]) -> list[str]:
    """Return the main verdict, each component's gain, and the other comparisons if they are few."""
    parts = {(part["against"], part["guesser"]) for part in report["parts"]}
    others = [
        c["verdict"] for c in report["comparisons"] if (c["guesser"], c["against"]) not in parts
    ]
    if len(others) > MOST_VERDICTS:
        others = [f"The report has {len(others)} comparisons, among them each with the baseline."]
    added = [part["verdict"] for part in report["parts"]]
    return list(dict.fromkeys([*report["verdict"], *added, *others]))


def _show_seeds(report: dict[str, Any]) -> None:
    """Print the mean and standard deviation over a sweep's runs that differ only in their seed."""
    from hangman.evaluation.report import measure_of
    from hangman.runtime.sweeps import over_seeds, overrides_of

    measure = measure_of(report)
    jobs = {name: overrides_of(model["ckpt"]) for name, model in report["models"].items()}
    scores = [(keys, report["guessers"][name][measure.key]) for name, keys in jobs.items() if keys]
    if groups := over_seeds(scores):
        print_out()
        show_table(
            [
                "Overrides",
                "Seeds",
                f"Mean {measure.title.lower().removeprefix('mean ')}",
                "Standard deviation",
            ],
            (
                [keys or "(none)", str(count), *(format(each, measure.style) for each in figures)]
                for keys, (count, *figures) in groups.items()
            ),
        )


def _show_ranking(report: dict[str, Any]) -> None:
    from hangman.evaluation.measures import forfeited, is_entrant
    from hangman.evaluation.report import best_first, measure_of

    ranked, measure = best_first(report), measure_of(report)
    # If users' own guessers (entrants) play, show forfeits instead of speed. Their timings include
    # inter-process communication, and forfeits matter more to their authors.
    graded = any(map(is_entrant, ranked.values()))
    rows = (
        [
            summary["label"],
            measure.score(summary),
            measure.interval(summary),
            measure.other.score(summary),
            *([] if graded else [f"{summary['games']:,}"]),
            f"{forfeited(summary) if graded else summary['games'] / summary['seconds']:,.0f}",
        ]
        for summary in ranked.values()
    )
    last = ["Forfeits"] if graded else ["Games", "Games/s"]
    show_table(["Guesser", measure.title, "95% interval", measure.other.title, *last], rows)
