"""Hydra, started for one command line, with each of its errors put in one line.

This uses Hydra's compose and plug-in interfaces. `@hydra.main` would take over the parsing and the
exit status, and crashes on Python 3.14.
"""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

from hydra import initialize_config_dir
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from hangman.config.overrides import GROUPS, prepare
from hangman.errors import HangmanError
from hangman.storage.files import expand
from hangman.storage.shipped import CONFIGS

EXTENSIBLE = ("trainer.", "callbacks.", "logger.", "optimizer.", "loss.", "model.encoder.")


@dataclass(frozen=True)
class Sources:
    """Where the configs are: Hydra's flags of the same names."""

    config_dir: str | None = None  # searched after the main folder
    config_name: str | None = None
    config_path: str | None = None  # in place of the main folder


class ConfigDirPlugin(SearchPathPlugin):
    """Adds the folder of --config-dir. Hydra makes the instances, so the class holds it."""

    folder: str | None = None

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if self.folder:
            search_path.append("command-line", f"file://{self.folder}")


@dataclass(frozen=True)
class Launch:
    """A started Hydra, and the primary config that it composes."""

    name: str
    loader: ConfigLoader
    # For --multirun, --cfg and --info, which Hydra's public interface offers only through
    # `@hydra.main`. Its class is internal, so pyproject.toml bounds the version.
    hydra: Any

    def overrides(self, arguments: Sequence[str], sweep: bool = False) -> list[str]:
        return prepare(arguments, lambda key: bool(self.options(key)), sweep)

    def options(self, group: str) -> list[str]:
        return sorted(self.loader.get_group_options(group))

    def compose(self, overrides: list[str], mode: RunMode = RunMode.RUN) -> DictConfig:
        return self.loader.load_configuration(self.name, overrides, mode)

    def asks_for_sweep(self, arguments: Sequence[str]) -> bool:
        """Whether a config, or an argument, sets hydra.mode=MULTIRUN."""
        config = self.compose(self.overrides(arguments, sweep=True), RunMode.MULTIRUN)
        return config.hydra.mode == RunMode.MULTIRUN

    def values(self, overrides: list[str]) -> dict[str, Any]:
        """The job's config, with every interpolation resolved."""
        return resolved(self.compose(overrides))


def resolved(config: DictConfig) -> dict[str, Any]:
    """The config as plain values, without Hydra's own section."""
    # ${hydra:…} reads HydraConfig. Left set, it would change how Lightning starts its ranks.
    shared = HydraConfig.instance()
    before = shared.cfg
    shared.set_config(config)
    try:
        job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        return cast(
            dict[str, Any], OmegaConf.to_container(job, resolve=True, throw_on_missing=True)
        )
    finally:
        shared.cfg = before


@contextmanager
def launch(command: str, sources: Sources) -> Iterator[Launch]:
    main_folder = _folder(sources.config_path or str(CONFIGS))
    ConfigDirPlugin.folder = sources.config_dir and _folder(sources.config_dir)
    Plugins.instance().register(ConfigDirPlugin)
    initialize_config_dir(main_folder, command, version_base="1.3")
    ConfigDirPlugin.folder = None
    started = GlobalHydra.instance()
    session = Launch(sources.config_name or command, started.config_loader(), started.hydra)
    try:
        with brief_errors():
            yield session
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if group and (options := ", ".join(session.options(group))):
            raise HangmanError(f"There is no {group} {name!r}, only {options}.") from None
        raise HangmanError(f"{str(error).splitlines()[0].rstrip('.')}.") from None
    except HydraException as error:
        raise HangmanError(_explained(error, session)) from None
    finally:
        GlobalHydra.instance().clear()  # not `started`: a launcher may have replaced it


@contextmanager
def brief_errors() -> Iterator[None]:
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


def flatten(tree: Mapping[Any, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": leaf for inner, leaf in flatten(value).items()}
        else:
            flat[key] = value
    return flat


def _explained(error: HydraException, session: Launch) -> str:
    message = str(error).splitlines()[0].rstrip(".")
    if unknown := re.match("Could not override '([^']*)'", message):
        key = unknown[1]
        defaults = cast(dict[str, Any], OmegaConf.to_container(session.compose([])))
        known = [*flatten(defaults), *filter(session.options, GROUPS)]
        advice = [f"Did you mean {near}?" for near in difflib.get_close_matches(key, known, 1)]
        if session.options(key) or key.startswith(EXTENSIBLE):
            advice.append(f"A new one is added with +{key}=.")
        return f"There is no config key {key!r}. {' '.join(advice) or 'See --help.'}"
    if "Ambiguous value" in message:
        return f"{message}. Add --multirun to sweep it."
    return (
        f"{message}: {str(error.__cause__).splitlines()[0]}" if error.__cause__ else f"{message}."
    )


def _folder(path: str) -> str:
    if not expand(path).is_dir():
        raise HangmanError(f"There is no folder of configs at {path}.")
    return str(expand(path).absolute())
