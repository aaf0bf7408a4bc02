"""What the package raises when the mistake is the user's."""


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
