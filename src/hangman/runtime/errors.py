"""The exception and the warning for a user's mistakes, and checks of arguments."""

from contextlib import suppress
from typing import Any


class HangmanError(ValueError):
    """The `ValueError` raised for bad input. Its message names the cause; commands print only that.

    Example:
        >>> try:
        ...     hangman.Round("ladder", lives=0)
        ... except hangman.HangmanError as error:
        ...     print(error)
        lives must be a whole number from 1 to 256, not 0.
    """


class HangmanWarning(UserWarning):
    """The warning for input that works, but probably not as the user intends.

    Example:
        >>> warnings.simplefilter("error", hangman.HangmanWarning)  # raise instead of warning
    """


def require_range(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise HangmanError(f"{name} must be from {low:,} to {high:,}, not {value}.")


def require_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise HangmanError(f"{name} must be one of {', '.join(choices)}; not {value!r}.")


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an int from `low` to `high`. 6, 6.0 and "6" are accepted; True is not."""
    with suppress(TypeError, ValueError, OverflowError):
        number = float(value)
        if number.is_integer() and low <= number <= high and not isinstance(value, bool):
            return int(number)
    raise HangmanError(
        f"{name} must be a whole number from {low:,} to {high:,}, not {value!r:.40}."
    )


def flag(name: str, value: Any, default: bool) -> bool:
    """Return `value` as a bool, or `default` for None. Reject strings, since "false" is truthy."""
    if value is None:
        return default
    if not isinstance(value, str) and value in (True, False):
        return bool(value)
    raise HangmanError(f"{name} must be True or False, not {value!r:.40}.")
