"""The list of commands, and how a mistake is shown."""

import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NoReturn

import typer

from hangman import __version__
from hangman.apps.benchmark.command import benchmark
from hangman.apps.display import command_line
from hangman.apps.evaluate import evaluate
from hangman.apps.guessing import hint, rate, solve
from hangman.apps.pick import pick
from hangman.apps.play import play
from hangman.apps.serve import serve
from hangman.apps.words import words
from hangman.runtime.console import say, tell
from hangman.runtime.shipped import CONFIGS


def train(keys: Any) -> float:
    """Train a model."""
    from hangman.training.train import train

    return train(keys)


# Hydra parses the arguments of these, as it does for train.py and evaluate.py.
PROGRAMS: dict[str, Callable[[Any], Any]] = {
    "train": train,
    "evaluate": evaluate,
}

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (hint, solve, play, rate, pick, words, serve):
    app.command()(command)
for name, program in PROGRAMS.items():
    app.command(name, help=program.__doc__)(lambda: None)  # for the list in --help
app.command()(benchmark)


@app.callback(invoke_without_command=True)
def hangman(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A Hangman guesser: a bidirectional LSTM that reads an n-gram search."""
    if version or context.invoked_subcommand is None:
        say(f"hangman {__version__}" if version else context.get_help())
        raise typer.Exit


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
        except typer.TyperException as error:
            tell(f"Error: {error.format_message().rstrip('.')}. See --help.", "red")
            status = 2
    sys.exit(status)
