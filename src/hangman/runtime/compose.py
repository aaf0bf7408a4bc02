"""Turn command-line overrides into typed configs through Hydra, with one-line errors."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar, cast

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from hangman.runtime.errors import HangmanError
from hangman.runtime.files import expand
from hangman.runtime.shipped import CONFIGS

Config = TypeVar("Config")

# Hydra's grammar would reject these keys' values, or read them as numbers, lists or sweeps.
TEXT_KEYS = {"out", "resume", "init", "ckpt", "baseline", "hydra.run.dir", "hydra.sweep.dir"}
TEXT_KEYS |= {
    "data.path",
    "data.teacher",
    "data.test",
    "data.column",
    "data.encoding",
    "data.weights",
    "data.clues",
}
LIST_KEYS = {"ckpt", "guessers"}
SWEPT_PATHS = {"data.path", "data.teacher", "init"}  # split at commas, unless that file exists
LIST_ITEM = re.compile(r"""\s*('[^']*'|"[^"]*"|[^,]*[^,\s])\s*(?:,|$)""")
BUDGETS = {"trainer.max_time", "trainer.max_steps"}
GROUPS = {"model", "model/encoder", "optimizer", "trainer", "logger", "callbacks", "experiment"}
# What follows `${` in an interpolation: a resolver or a config key. Any other `${` is literal text.
INTERPOLATED = r"[\w.]+:|\w+\.[\w.]+\}|(?:seed|out|init|lives|games|secrets)\}"

# Hydra 1.4, which Python 3.14 needs, deprecates three things that Hydra 1.3 requires.
warnings.filterwarnings(
    "ignore", "The version_base parameter|register_new_resolver|.*_target_='hangman.training.sweep"
)
# configs/train.yaml picks a sweep's folder with this resolver: `out`, or a default if that is null.
OmegaConf.register_new_resolver(
    "folder", lambda out, usual: str(expand(out or usual)), replace=True
)


def key_of(argument: str) -> str:
    return argument.partition("=")[0].lstrip("+~")


def for_hydra(arguments: Sequence[str], sweep: bool = False) -> list[str]:
    """Quote text values for Hydra. If only one of `BUDGETS` is given, set the other to null."""
    budgets = {key_of(a) for a in arguments if not a.endswith("=null")} & BUDGETS
    cleared = [f"{key}=null" for key in BUDGETS - set(map(key_of, arguments))] if budgets else []
    return [*cleared, *(_override(argument, sweep) for argument in arguments)]


def _override(argument: str, sweep: bool) -> str:
    key, (typed, _, value) = key_of(argument), argument.partition("=")
    if typed.startswith("~"):
        return argument
    if not value:
        raise HangmanError(f"Arguments take the form key=value, not {argument!r}. See --help.")
    if value == "null":  # Hydra takes no null for a group
        return f"{key}=none" if key in GROUPS else argument
    if key in GROUPS - {"callbacks", "experiment"} and value[0] == "[" and "," in value:
        raise HangmanError(f"{key} takes one choice, not {value}. --multirun {key}=A,B tries each.")
    if key in LIST_KEYS and value[0] + value[-1] == "[]":
        return f"{key}=[{','.join(map(_quoted, LIST_ITEM.findall(value[1:-1])))}]"
    if key == "guessers":
        raise HangmanError(f"guessers takes a list, as in 'guessers=[{value}]'.")
    if sweep and key in SWEPT_PATHS and not expand(value).exists():
        items = LIST_ITEM.findall(value)
        return f"{key}={','.join(item if item == 'null' else _quoted(item) for item in items)}"
    return f"{key}={_quoted(value)}" if key in TEXT_KEYS else argument


def _quoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    return QuotedString(literal(text, INTERPOLATED), Quote.single).with_quotes()


def literal(value: Any, but: str = "(?!)") -> Any:
    """Escape OmegaConf's ${interpolation} in `value`, unless the regex `but` matches after ${."""
    if isinstance(value, dict):
        return {key: literal(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [literal(inner) for inner in value]

    def escape(match: re.Match[str]) -> str:
        return match[1] * 2 + ("${" if re.match(but, value[match.end() :]) else "\\${")

    return re.sub(r"(\\*)\$\{", escape, value) if isinstance(value, str) else value


def composed(name: str, arguments: Sequence[str] = ()) -> DictConfig:
    """Return the config that `@hydra.main` would compose from these arguments."""
    with ExitStack() as stack:
        if not GlobalHydra.instance().is_initialized():
            stack.enter_context(initialize_config_dir(str(CONFIGS), version_base="1.3"))
        return compose(name, for_hydra(arguments))


def job_arguments() -> list[str]:
    """Return the overrides of the running `@hydra.main` program, if there is one."""
    return list(HydraConfig.get().overrides.task) if HydraConfig.initialized() else []


def resolved(keys: DictConfig) -> dict[str, Any]:
    """Resolve the config to plain values. `hydra.run.dir` on the command line sets `out`."""
    with brief_errors():
        values = cast(
            dict[str, Any], OmegaConf.to_container(keys, resolve=True, throw_on_missing=True)
        )
    if HydraConfig.initialized() and not (values.get("out") or values.get("resume")):
        hydra = HydraConfig.get()
        if "hydra.run.dir" in map(key_of, hydra.overrides.hydra) and hydra.run.dir != ".":
            values["out"] = hydra.run.dir
    return values


def typed(schema: type[Config], values: dict[str, Any]) -> Config:
    """Convert `values` to the dataclass `schema`, rejecting unknown keys and wrong types."""
    with brief_errors():
        return cast(Config, OmegaConf.to_object(OmegaConf.merge(schema, literal(values))))


@contextmanager
def brief_errors() -> Iterator[None]:
    """Convert Hydra, OmegaConf and YAML errors to a one-line `HangmanError`."""
    try:
        yield
    except OverrideParseException as error:
        raise HangmanError(f"Cannot read the argument {error.override!r}.") from None
    except OmegaConfBaseException as error:
        if isinstance(error, ConfigKeyError):
            raise HangmanError(f"There is no config key {error.full_key!r}. See --help.") from None
        raise HangmanError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    except YAMLError as error:
        raise HangmanError(f"Cannot read a config: {' '.join(str(error).split())}") from None
