"""The list of commands, and how a mistake is shown."""

import io
import logging
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any, NoReturn

import typer

from hangman import __version__
from hangman.cli.benchmark import benchmark
from hangman.cli.evaluate import evaluate
from hangman.cli.guessing import hint, rate, solve
from hangman.cli.keys import keys_help
from hangman.cli.output import say, tell
from hangman.cli.pick import pick
from hangman.cli.play import play
from hangman.cli.progress import showing_progress
from hangman.cli.serve import serve
from hangman.cli.train import train
from hangman.cli.words import words
from hangman.errors import HangmanError, HangmanWarning

OUT_OF_MEMORY = (
    "The GPU or the machine ran out of memory. Use a shorter list or a narrower beam "
    "(search.beam=, or --beam), or evaluate with device=cpu."
)

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (hint, solve, play, rate, pick, words, serve):
    app.command()(command)
app.command(epilog=keys_help("train"))(train)
app.command(epilog=keys_help("evaluate"))(evaluate)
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


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage(), "dim")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    log, usual = logging.getLogger("hangman"), warnings.showwarning
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a list's letters
        sys.stdout.reconfigure(errors="backslashreplace")

    def show(message: Any, category: type[Warning], *place: Any) -> None:
        if category is HangmanWarning:
            tell(f"Warning: {message}", "yellow")
        else:
            usual(message, category, *place)

    with warnings.catch_warnings(), showing_progress():
        warnings.showwarning = show  # type: ignore[assignment]
        try:
            status = app(arguments, prog_name="hangman", standalone_mode=False)
        except HangmanError as error:
            tell(f"Error: {error}", "red")
            status = 1
        except (RuntimeError, MemoryError) as error:
            from hangman.devices.gpu import is_out_of_memory

            if not is_out_of_memory(error):
                raise
            tell(f"Error: {OUT_OF_MEMORY}", "red")
            status = 1
        except typer.TyperException as error:
            tell(f"Error: {error.format_message().rstrip('.')}. See --help.", "red")
            status = 2
    sys.exit(status)
