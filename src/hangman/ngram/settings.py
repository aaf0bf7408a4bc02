"""How hard the search works. A model file records these, and `search.*` keys change them."""

from dataclasses import asdict, dataclass, replace
from numbers import Integral, Real
from typing import Any

from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, require_range


@dataclass(frozen=True)
class Settings:
    order: int = 7  # of the letter models
    beam: int = 256  # spellings kept in each direction
    lookahead: int = 5  # letters whose games are played out; 0 plays the likeliest
    speller: bool = True  # whether a model that has a speller uses it
    network: bool = True  # whether it uses its board network
    least_weight: float = 0.01  # the speller weighs the spellings with this chance or more

    def __post_init__(self) -> None:
        for name in ("order", "beam", "lookahead"):
            if not isinstance(value := getattr(self, name), Integral):
                raise HangmanError(f"search.{name} must be a whole number, not {value!r}.")
        require_range("search.order", self.order, 2, 12)
        require_range("search.beam", self.beam, 1, limits.BEAM)
        require_range("search.lookahead", self.lookahead, 0, limits.ALPHABET_LETTERS)
        if not isinstance(self.least_weight, Real):
            raise HangmanError(f"search.least_weight must be a number, not {self.least_weight!r}.")
        require_range("search.least_weight", self.least_weight, 0, 0.25)
        for name in ("speller", "network"):
            if (value := getattr(self, name)) not in (True, False):
                raise HangmanError(f"search.{name} must be true or false, not {value!r}.")

    def changed(self, **changes: Any) -> "Settings":
        """With the changes that are not None."""
        if unknown := changes.keys() - asdict(self).keys():
            raise HangmanError(f"There is no config key 'search.{min(unknown)}'.")
        return replace(self, **{key: value for key, value in changes.items() if value is not None})


QUICK = Settings(beam=48, lookahead=0)
