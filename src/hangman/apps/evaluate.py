"""The `evaluate` command, which prints the ranking, the verdicts and the warnings."""

import signal
from typing import TYPE_CHECKING, Any

from hangman.runtime.console import plain_errors, print_out, progress_bar, show_table

if TYPE_CHECKING:
    from hangman.apps.lineup import CommandConfig

MOST_VERDICTS = 15  # a class's would push the table off the screen


@plain_errors()
def evaluate(keys: Any) -> None:
    """Play guessers on the same held-out words, and write a report."""
    from hangman.apps.lineup import CommandConfig
    from hangman.runtime.compose import resolved, typed

    run(typed(CommandConfig, resolved(keys)))


def run(config: "CommandConfig") -> None:
    """Evaluate, write the report, and print its gist."""
    from hangman.apps.lineup import evaluator_of
    from hangman.evaluation.outputs import written_logs
    from hangman.evaluation.report import settings_text
    from hangman.grading.notices import isolation_lines
    from hangman.runtime.files import claim_folder

    evaluator = evaluator_of(config)
    folder = claim_folder(config.out, "reports")
    # A scheduler's SIGTERM keeps the finished grades, as Ctrl-C does.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        report = evaluator.run(folder, progress_bar())
    finally:
        signal.signal(signal.SIGTERM, usual)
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
        raise SystemExit(130)  # as after any other Ctrl-C


def _verdicts(report: dict[str, Any]) -> list[str]:
    """The verdict, what each part adds, and the other comparisons if they are few."""
    parts = {(part["against"], part["guesser"]) for part in report["parts"]}
    others = [
        c["verdict"] for c in report["comparisons"] if (c["guesser"], c["against"]) not in parts
    ]
    if len(others) > MOST_VERDICTS:
        others = [f"The report has {len(others)} comparisons, among them each with the baseline."]
    added = [part["verdict"] for part in report["parts"]]
    return list(dict.fromkeys([*report["verdict"], *added, *others]))


def _show_seeds(report: dict[str, Any]) -> None:
    """Where runs of a sweep differ only in their seed, each setting's mean and spread."""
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
    # An entrant is timed with its pipes, and what its owner wants to know is the forfeits.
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
