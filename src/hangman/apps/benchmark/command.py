"""benchmark: the speed table."""

from typing import Annotated

from typer import Option

from hangman.apps.arguments import Json
from hangman.runtime.console import say, show_json, show_table


def benchmark(
    words: Annotated[
        str | None, Option(metavar="FILE", help="The English list if not given.")
    ] = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Secrets; else held-out words.")
    ] = None,
    model: Annotated[str, Option(metavar="NAME|PATH")] = "english",
    games: Annotated[int, Option(min=1, help="Played for each figure.")] = 20_000,
    starts: Annotated[bool, Option(help="Also time a first and a warm `hangman hint`.")] = True,
    json: Json = False,
) -> None:
    """Measure speed beside plain-Python baselines. With a GPU, check it against the CPU too."""
    from hangman.apps.benchmark.speeds import benchmark

    findings = benchmark(words, test, model, games, starts)
    if json:
        return show_json(findings)
    say(f"{findings['hardware']}\n")
    rows = ([r["what"], r["measured"], r["against"], f"{r['ratio']:.3g}"] for r in findings["rows"])
    show_table(["What", "Measured", "Against", "Ratio"], rows, left=3)
    return say(f"\nPeak memory {findings['peak_bytes'] / 1e9:.1f} GB. {findings['cuda']}")
