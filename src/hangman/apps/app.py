"""The `hangman` entry point. It registers every command, and defines serve, benchmark and train."""

import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NoReturn

from typer import BadParameter, Context, Exit, Option, Typer

from hangman import __version__
from hangman.apps.arguments import GuesserOptions, plays
from hangman.apps.commands import Clues, Json, Lives, hint, pick, play, rate, solve, words
from hangman.apps.display import command_line
from hangman.apps.evaluate import evaluate
from hangman.runtime.console import print_err, print_out, show_json, show_table
from hangman.runtime.errors import HangmanError
from hangman.runtime.limits import USUAL_LIVES
from hangman.runtime.shipped import CONFIGS

# The base of all errors in a command's arguments, which Colab's Typer does not export by name.
UsageError: Any = BadParameter.__base__


@plays
def serve(
    port: Annotated[int, Option(min=0, max=65_535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, Option(help="0.0.0.0 opens it to your network.")] = "127.0.0.1",
    lives: Lives = USUAL_LIVES,
    clues: Clues = None,
    *,
    options: GuesserOptions,
) -> None:
    """A page to play on, and its JSON API. With --words, visitors guess that list's secrets."""
    try:
        from hangman.apps.web.server import serve
    except ModuleNotFoundError as error:
        raise HangmanError(
            f"serve needs {error.name}, from the [web] extra: pip install fastapi uvicorn"
        ) from None
    serve(options, lives, clues, host, port)


def benchmark(
    words: Annotated[str | None, Option(help="A list; the English one if not given.")] = None,
    test: Annotated[str | None, Option(help="A list of secrets; else held-out words.")] = None,
    model: Annotated[str, Option(metavar="NAME|PATH")] = "english",
    games: Annotated[int, Option(min=1, help="Played for each figure.")] = 20_000,
    starts: Annotated[bool, Option(help="Also time a first and a warm `hangman hint`.")] = True,
    json: Json = False,
) -> None:
    """Measure speed beside plain-Python baselines. With a GPU, check it against the CPU too."""
    from hangman.apps.benchmark import measure

    findings = measure(words, test, model, games, starts)
    if json:
        return show_json(findings)
    print_out(f"{findings['hardware']}\n")
    rows = ([r["what"], r["measured"], r["against"], f"{r['ratio']:.3g}"] for r in findings["rows"])
    show_table(["What", "Measured", "Against", "Ratio"], rows, left=3)
    return print_out(f"\nPeak memory {findings['peak_bytes'] / 1e9:.1f} GB. {findings['cuda']}")


def train(keys: Any) -> float:
    """Train a model."""
    from hangman.training.train import train

    return train(keys)


# Hydra, not Typer, parses these commands' arguments, as it does for train.py and evaluate.py.
PROGRAMS: dict[str, Callable[[Any], Any]] = {"train": train, "evaluate": evaluate}

app = Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (hint, solve, play, rate, pick, words, serve):
    app.command()(command)
for name, program in PROGRAMS.items():
    app.command(name, help=program.__doc__)(lambda: None)  # a stub, so that --help lists it
app.command()(benchmark)


@app.callback(invoke_without_command=True)
def hangman(
    context: Context, version: Annotated[bool, Option("--version", help="Print it.")] = False
) -> None:
    """A Hangman guesser: a bidirectional LSTM that reads an n-gram search."""
    if version or context.invoked_subcommand is None:
        print_out(f"hangman {__version__}" if version else context.get_help())
        raise Exit


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] in PROGRAMS:
        import hydra

        from hangman.apps.launch import launch

        name, *keys = arguments
        launch(hydra.main(str(CONFIGS), name, "1.3")(PROGRAMS[name]), name, keys)
    with command_line():
        try:
            status = app(arguments, prog_name="hangman", standalone_mode=False)
        except UsageError as error:
            print_err(f"Error: {error.format_message().rstrip('.')}. See --help.", "red")
            status = 2
    sys.exit(status)
