"""Tells whether an entrant keeps anything from one game to the next."""

import gc
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

LIBRARIES = (Path(os.__file__).parent, Path(__file__).parents[__name__.count(".") - 1])


def fingerprint(player: object) -> int:
    """A hash of `player`, and of all that the entrant's own modules can reach."""
    return _hash([player, {n: m for n, m in sys.modules.copy().items() if _is_own(m)}], {})


def is_library(file: str) -> bool:
    path = Path(file)
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return is_installed or any(map(path.is_relative_to, LIBRARIES))


def _is_own(module: object) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(file, str) and Path(file).is_absolute() and not is_library(file)


def _hash(value: Any, seen: dict[int, list]) -> int:
    """What is empty or zero counts as absent, since merely to read a defaultdict adds it."""
    if value is None or isinstance(value, str | bytes | int | float | complex):
        return hash(value) * 2 + 1 if value else 0
    if id(value) not in seen:
        entry = seen[id(value)] = [0, value]  # holding the value keeps its id from being reused
        hashes = ((key, _hash(part, seen)) for key, part in _parts(value))
        entry[0] = sum(hash(pair) for pair in hashes if pair[1])
    return seen[id(value)][0]


def _parts(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict):
        return [*value.items(), (dict, getattr(value, "__dict__", None))]
    if isinstance(value, list | tuple):
        return [*enumerate(value), (list, len(value))]
    if isinstance(value, set | frozenset):
        return ((each, 1) for each in value)
    if isinstance(value, ModuleType | type | FunctionType):
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        if not _is_own(module):
            return []
        kept = ("__closure__", "__defaults__", "__kwdefaults__") * isinstance(value, FunctionType)
        names = [(name, part) for name, part in vars(value).items() if not name.startswith("__")]
        return [*names, *((name, getattr(value, name)) for name in kept)]
    try:
        # What pickle would store, which includes the state of arrays and random generators.
        reduced = value.__reduce_ex__(4)
        parts = [type(value), *reduced[1:3], *(list(items or ()) for items in reduced[3:5])]
    except Exception:
        frame = getattr(value, "gi_frame", None)  # a generator's place is its state
        parts = [frame.f_lasti, dict(frame.f_locals)] if frame else gc.get_referents(value)
    return enumerate(parts)
