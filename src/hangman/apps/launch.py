"""Starting a `@hydra.main` program: its arguments as people type them, and its errors in a line."""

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

TAKES_A_VALUE = re.compile("-(c|p|i|cp|cd|cn)|--(cfg|package|info|config-(path|dir|name))")
EXTENSIBLE = ("trainer.", "callbacks.", "logger.", "optimizer.", "loss.", "model.")
# What other projects call our keys of train.
ELSEWHERE = {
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
    """Run `main`, whose primary config is `name`, on `arguments` or else the command line's."""
    arguments, typed = sys.argv[1:] if arguments is None else arguments, sys.argv
    if {"-h", "--help"} & set(arguments):
        _show_help(name)
        sys.exit(0)
    if name == "train":
        yield_idle_cores()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that it raises an error, and leaves it to us
    with command_line(), brief_errors():
        for key in ELSEWHERE.keys() & set(map(key_of, arguments)) if name == "train" else []:
            raise HangmanError(f"There is no config key {key!r}. Did you mean {ELSEWHERE[key]}=?")
        try:
            sys.argv = [typed[0], *_hydra_arguments(arguments)]
            main()
        except HydraException as error:
            raise HangmanError(_explained(error, name)) from None
        finally:
            sys.argv = typed
    sys.exit(0)


def _hydra_arguments(arguments: Sequence[str]) -> list[str]:
    """The keys first: Hydra's parser takes none after a flag that follows a key."""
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
    """The config itself, comments and all, which Hydra's own help would drop."""
    print_out("Set keys as in seed=1 or data.path=words.txt. --hydra-help lists Hydra's flags.\n")
    print_out((CONFIGS / f"{name}.yaml").read_text("utf-8"))
    if name == "train":
        print_out(f"# trainer\n{(CONFIGS / 'trainer' / 'default.yaml').read_text('utf-8')}")
        for group in sorted(GROUPS):
            print_out(
                f"{group}={'|'.join(sorted(path.stem for path in CONFIGS.glob(f'{group}/*.yaml')))}"
            )


def _explained(error: HydraException, name: str) -> str:
    message = str(error).splitlines()[0].rstrip(".")
    if override := getattr(error, "override", None):
        return f"Cannot read the argument {override!r}."
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = (error.missing_cfg_file or "").rpartition("/")
        return f"There is no {group} {option!r}, only {', '.join(error.options)}."
    if unknown := re.match("Could not override '([^']*)'", message):
        key, usual = unknown[1], cast(dict[str, Any], OmegaConf.to_container(composed(name)))
        near = difflib.get_close_matches(key, [*flatten(usual), *GROUPS], 1)
        advice = [f"Did you mean {each}?" for each in near]
        if key.startswith(EXTENSIBLE):
            advice.append(f"A new one is added with +{key}=.")
        return f"There is no config key {key!r}. {' '.join(advice) or 'See --help.'}"
    if "Ambiguous value" in message:
        return f"{message}. Add --multirun to sweep it."
    cause = str(error.__cause__).splitlines()[0] if error.__cause__ else ""
    return f"{message}: {cause}" if cause else f"{message}."
