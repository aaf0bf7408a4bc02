"""What the package raises when the mistake is the user's."""


class HangmanError(ValueError):
    """Bad input. The message names the cause, and is all that a command prints."""


class HangmanWarning(UserWarning):
    """Input that works, but probably not as its user means it to."""


def require_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise HangmanError(f"{name} must be from {low:,} to {high:,}, not {value}.")
