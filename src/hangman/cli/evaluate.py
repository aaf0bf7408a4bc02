"""The `evaluate` command, which prints the ranking, the verdicts and the warnings."""

from typing import Any

from hangman.cli.output import plain_errors, progress_bar, say, show_table

MOST_VERDICTS = 15  # a class's would push the table off the screen


@plain_errors()
def evaluate(keys: Any) -> None:
    """Play guessers on the same held-out words, and write a report."""
    from hangman.config.compose import resolved, typed
    from hangman.config.evaluate import EvaluateConfig
    from hangman.evaluation.descriptions import settings_text
    from hangman.evaluation.outputs import written_logs
    from hangman.evaluation.run import evaluate
    from hangman.evaluation.summary import is_entrant

    report, folder = evaluate(typed(EvaluateConfig, resolved(keys)), progress_bar())
    say(f"{report['description']}\n")
    _show_ranking(report)
    say()
    for name, summary in report["guessers"].items():
        if "settings" in summary:
            say(f"{name}: {settings_text(summary)}", "dim")
    comparisons = report["comparisons"]
    if len(comparisons) > MOST_VERDICTS:
        say(f"The report has {len(comparisons)} comparisons, among them each with the baseline.")
    else:
        for comparison in comparisons:
            say(comparison["verdict"])
    for warning in report["warnings"]:
        say(f"Warning: {warning}", "yellow")
    if any(map(is_entrant, report["guessers"].values())):
        say(f"The ranking is {folder / 'ranking.csv'}")
    if any("feedback" in summary for summary in report["guessers"].values()):
        say(f"A page for each guesser of yours is in {folder / 'feedback'}")
    if written_logs(report, folder):
        say(f"What they printed is in {folder / 'logs'}")
    say(f"The report is {folder / 'report.html'}")


def _show_ranking(report: dict[str, Any]) -> None:
    from hangman.evaluation.summary import best_first, forfeited, is_entrant, measure_of

    ranked, measure = best_first(report), measure_of(report)
    # A user's guesser is timed with its pipes, and what its owner wants to know is the forfeits.
    graded = any(map(is_entrant, ranked.values()))
    rows = (
        [
            name,
            measure.score(summary),
            measure.interval(summary),
            measure.other.score(summary),
            *([] if graded else [f"{summary['games']:,}"]),
            f"{forfeited(summary) if graded else summary['games'] / summary['seconds']:,.0f}",
        ]
        for name, summary in ranked.items()
    )
    last = ["Forfeits"] if graded else ["Games", "Games/s"]
    show_table(["Guesser", measure.title, "95% interval", measure.other.title, *last], rows)
