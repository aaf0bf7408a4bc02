"""Tells whether an entrant keeps anything from one game to the next."""

import gc
import sys
from collections.abc import Callable, Iterable
from types import FunctionType, ModuleType
from typing import Any


def fingerprint(value: Any, is_own: Callable[[str], bool], seen: dict[int, list]) -> int:
    """A hash of all that the entrant can reach through `value`, other libraries' globals aside.

    What is empty or zero hashes to zero and counts as absent, since merely to read a defaultdict
    adds such entries.
    """
    if value is None or isinstance(value, str | bytes | int | float | complex):
        return hash(value) * 2 + 1 if value else 0
    if id(value) not in seen:
        entry = seen[id(value)] = [0, value]  # holding the value keeps its id from being reused
        hashes = ((key, fingerprint(part, is_own, seen)) for key, part in _parts(value, is_own))
        entry[0] = sum(hash(pair) for pair in hashes if pair[1])
    return seen[id(value)][0]


def _parts(value: Any, is_own: Callable[[str], bool]) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict):
        return [*value.items(), (dict, getattr(value, "__dict__", None))]
    if isinstance(value, list | tuple):
        return [*enumerate(value), (list, len(value))]
    if isinstance(value, set | frozenset):
        return ((each, 1) for each in value)
    if isinstance(value, ModuleType | type | FunctionType):
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        if not is_own(getattr(module, "__dict__", {}).get("__file__") or ""):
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
