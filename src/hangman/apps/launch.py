"""A launcher for `@hydra.main` programs, with lenient argument parsing and one-line errors."""

import difflib
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, cast

from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf

from hangman.apps.display import command_line
from hangman.runtime.compose import GROUPS, brief_errors, composed, for_hydra, key_of
from hangman.runtime.console import print_out
from hangman.runtime.cores import yield_idle_cores
from hangman.runtime.errors import HangmanError
from hangman.runtime.records import flatten
from hangman.runtime.shipped import CONFIGS

# Hydra's flags that consume the next argument.
TAKES_A_VALUE = re.compile("-(c|p|i|cp|cd|cn)|--(cfg|package|info|config-(path|dir|name))")
# The config sections that accept new keys, given as +key=value.
EXTENSIBLE = ("trainer.", "callbacks.", "logger.", "optimizer.", "loss.", "model.")
# Maps the names that other projects use for training keys to ours, for "Did you mean" errors.
KEY_SUGGESTIONS = {
    **dict.fromkeys(
        ["ckpt_path", "ckpt", "checkpoint", "trainer.ckpt_path", "trainer.resume_from_checkpoint"],
        "resume",
    ),
    **dict.fromkeys(
        ["batch_size", "data.batch_size", "datamodule.batch_size", "simulator.batch_size"],
        "simulator.games",
    ),
    **dict.fromkeys(["lr", "learning_rate", "model.optimizer.lr"], "optimizer.lr"),
    **dict.fromkeys(["epochs", "max_epochs"], "trainer.max_steps"),
}


def launch(main: Callable[[], Any], name: str, arguments: Sequence[str] | None = None) -> NoReturn:
    """Run `main`, whose primary config is `name`, and exit. `arguments` defaults to `sys.argv`."""
    arguments, original_argv = sys.argv[1:] if arguments is None else arguments, sys.argv
    if {"-h", "--help"} & set(arguments):
        _show_help(name)
        sys.exit(0)
    if name == "train":
        yield_idle_cores()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # make Hydra raise errors instead of printing them
    with command_line(), brief_errors():
        for key in KEY_SUGGESTIONS.keys() & set(map(key_of, arguments)) if name == "train" else []:
            raise HangmanError(
                f"There is no config key {key!r}. Did you mean {KEY_SUGGESTIONS[key]}=?"
            )
        try:
            sys.argv = [original_argv[0], *_hydra_arguments(arguments)]
            main()
        except HydraException as error:
            raise HangmanError(_error_message(error, name)) from None
        finally:
            sys.argv = original_argv
    sys.exit(0)


def _hydra_arguments(arguments: Sequence[str]) -> list[str]:
    """Return the arguments for Hydra, with all overrides moved before the flags.

    Hydra's parser rejects overrides that are split by a flag, as in `a=1 --multirun b=2`.
    """
    keys: list[str] = []
    flags: list[str] = []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        is_value = TAKES_A_VALUE.fullmatch(before) and not (
            before in ("-i", "--info") and "=" in argument
        )
        (flags if argument.startswith("-") or is_value else keys).append(argument)
    sweep = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(arguments))
    return [*for_hydra(keys, sweep), *flags]


def _show_help(name: str) -> None:
    """Print the config file verbatim, because Hydra's own help would drop its comments."""
    print_out("Set keys as in seed=1 or data.path=words.txt. --hydra-help lists Hydra's flags.\n")
    print_out((CONFIGS / f"{name}.yaml").read_text("utf-8"))
    if name == "train":
        print_out(f"# trainer\n{(CONFIGS / 'trainer' / 'default.yaml').read_text('utf-8')}")
        for group in sorted(GROUPS):
            print_out(
                f"{group}={'|'.join(sorted(path.stem for path in CONFIGS.glob(f'{group}/*.yaml')))}"
            )


def _error_message(error: HydraException, name: str) -> str:
    """Return a one-line message for a Hydra error, with a suggested fix where there is one."""
    message = str(error).splitlines()[0].rstrip(".")
    if override := getattr(error, "override", None):
        return f"Cannot read the argument {override!r}."
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = (error.missing_cfg_file or "").rpartition("/")
        return f"There is no {group} {option!r}, only {', '.join(error.options)}."
    if unknown := re.match("Could not override '([^']*)'", message):
        key, defaults = unknown[1], cast(dict[str, Any], OmegaConf.to_container(composed(name)))
        near = difflib.get_close_matches(key, [*flatten(defaults), *GROUPS], 1)
        advice = [f"Did you mean {each}?" for each in near]
        if key.startswith(EXTENSIBLE):
            advice.append(f"A new one is added with +{key}=.")
        return f"There is no config key {key!r}. {' '.join(advice) or 'See --help.'}"
    if "Ambiguous value" in message:
        return f"{message}. Add --multirun to sweep it."
    cause = str(error.__cause__).splitlines()[0] if error.__cause__ else ""
    return f"{message}: {cause}" if cause else f"{message}."
