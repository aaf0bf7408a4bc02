"""Classes that a config or a model file names with `_target_`. Importing a class runs its code."""

import pkgutil
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from hangman.runtime.errors import HangmanError

TARGET = "_target_"
# Built-in classes, which need no `trust_code`. Model files and older runs store these short names.
BUILT_IN = {
    "lstm": "hangman.models.bilstm.LSTMEncoder",
    "gru": "hangman.models.bilstm.GRUEncoder",
    "transformer": "hangman.models.encoders.Transformer",
    "muon": "hangman.training.optimizer.Muon",
    "adamw": "hangman.training.optimizer.AdamW",
    "tensorboard": "hangman.training.loggers.Dashboard",
    "csv": "hangman.training.loggers.Table",
}


class OutsideCodeError(HangmanError):
    """A custom class is untrusted, missing or faulty. The file that names it may be undamaged."""


def is_built_in(section: Mapping[str, Any]) -> bool:
    return section.get(TARGET) in BUILT_IN.values()


def kind_to_target(section: dict[str, Any]) -> dict[str, Any]:
    """Replace a stored section's short `kind` with a `_target_`. An existing `_target_` wins."""
    keys = {key: value for key, value in section.items() if key != "kind"}
    if "kind" not in section:
        return keys
    return keys | {TARGET: section.get(TARGET) or BUILT_IN[section["kind"]]}


def by_kind(section: dict[str, Any]) -> dict[str, Any]:
    """Replace a built-in `_target_` with its short `kind`, so that files survive a moved class."""
    kinds = {target: kind for kind, target in BUILT_IN.items()}
    keys = {key: value for key, value in section.items() if key != TARGET}
    return {"kind": kinds[section[TARGET]], **keys} if is_built_in(section) else section


def targets(tree: Any) -> Iterator[str]:
    """Yield the name of every custom class in a nested config, at any depth."""
    if isinstance(tree, Mapping):
        if tree.get(TARGET) is not None and not is_built_in(tree):
            yield str(tree[TARGET])
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from targets(branch)


def require_trust(tree: Any, source: Path, trust_code: bool) -> None:
    """Raise `OutsideCodeError` if `tree` names a custom class and `trust_code` is false."""
    if not trust_code and (names := ", ".join(dict.fromkeys(targets(tree)))):
        raise OutsideCodeError(
            f"{source} names outside code: {names}. If you trust it, allow it with "
            "trust_code=true (train, evaluate), --trust-code, or trust_code=True in Python."
        )


def instantiate(tree: Any, *arguments: Any, **keys: Any) -> Any:
    """Build the objects in a nested config, as Hydra does, so that play need not import Hydra."""
    if isinstance(tree, list):
        return [instantiate(branch) for branch in tree]
    if not isinstance(tree, Mapping):
        return tree
    own = {key: instantiate(value) for key, value in tree.items() if key != TARGET}
    if (name := tree.get(TARGET)) is None:
        return own
    if not is_built_in(tree) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # a console script lacks the working directory
    try:
        build = partial(pkgutil.resolve_name(name), *arguments, *own.pop("_args_", []))
        is_partial = own.pop("_partial_", False)
        return partial(build, **keys | own) if is_partial else build(**keys | own)
    except HangmanError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise OutsideCodeError(f"Cannot build {name}: {type(error).__name__}: {error}") from error
