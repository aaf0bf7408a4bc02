"""What the package raises when the mistake is the user's."""

from contextlib import suppress
from typing import Any


class HangmanError(ValueError):
    """Bad input. The message names the cause, and is all that a command prints."""


class HangmanWarning(UserWarning):
    """Input that works, but probably not as its user means it to."""


def require_range(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise HangmanError(f"{name} must be from {low:,} to {high:,}, not {value}.")


def require_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise HangmanError(f"{name} must be one of {', '.join(choices)}; not {value!r}.")


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """6, 6.0 and "6" all mean six. True does not mean one."""
    with suppress(TypeError, ValueError, OverflowError):
        number = float(value)
        if number.is_integer() and low <= number <= high and not isinstance(value, bool):
            return int(number)
    raise HangmanError(
        f"{name} must be a whole number from {low:,} to {high:,}, not {value!r:.40}."
    )


def flag(name: str, value: Any, default: bool) -> bool:
    """Refuses "false" and the like, which Python would take for true."""
    if value is None:
        return default
    if not isinstance(value, str) and value in (True, False):
        return bool(value)
    raise HangmanError(f"{name} must be True or False, not {value!r:.40}.")
