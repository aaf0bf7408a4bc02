"""The API's requests and replies."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from hangman.runtime import limits


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt field must not pass in silence


class PlayRequest(Request):
    language: str | None = Field(
        None, examples=["de"], description="One of info's languages; by default, the server's own."
    )


class ClueRequest(PlayRequest):
    clue: str | None = Field(None, examples=["Fruit"], description="A category, or any text.")


class Info(BaseModel):
    version: str
    modes: list[str] = Field(description="Those that work here, of guess, play, race and hints.")
    alphabet: str = Field(description="The letters that the guesser knows.")
    keyboard: str = Field(description="The letters that a visitor may guess.")
    words: int = Field(description="How many words are listed.")
    lives: int
    language: str | None = Field(description="Its code, if that is known.")
    languages: dict[str, str] = Field(
        default_factory=dict, description="The name of each that a request may ask for."
    )
    clean: bool = Field(description="Whether offensive words are left out of hints and races.")
    takes_clues: bool = Field(description="Whether a hint or a turn may have a clue.")
    hosts_list: bool = Field(description="Whether the secrets come from a list given by --words.")
    lesson: bool = Field(description="Whether that list is dealt whole, and no guesser knows it.")
    secrets: int = Field(description="How many are dealt.")
    deck: str = Field(description="It changes when the secrets or the rules do.")


class HintRequest(ClueRequest):
    pattern: str | list[str | None] = Field(examples=["_pp_e"])
    guessed: str | list[str] | None = Field(None, examples=["st"], description="Hits and misses.")
    lives: int | None = Field(
        None, description="Lives left; by default, the start less the misses."
    )
    starting_lives: int | None = Field(None, description="By default, the server's.")


class HintReply(BaseModel):
    board: str
    guess: str
    lives: int = Field(description="Those left; 0 if the misses have lost the game.")
    misses: int = Field(description="Wrong letters and wrong calls.")
    letters: list[tuple[str, float]] = Field(description="The guess first, then by chance.")
    wins: list[tuple[str, float]] = Field(description="The chance of winning, by letter weighed.")
    words: list[str]
    word_chances: list[float]
    listed: list[bool] = Field(description="For each word; false if the guesser invented it.")
    slots: list[dict[str, float]] = Field(description="Each blank's letter distribution.")
    warnings: list[str] = Field(description="Why the board may not be what was meant.")


class Answer(Request):
    letter: str
    slots: list[int] = Field(description="Where it stands, from 0; empty for a miss.")


class TurnRequest(ClueRequest):
    length: int | None = Field(None, ge=1, le=limits.WORD_LETTERS, description="Of one word.")
    shape: str | None = Field(
        None, min_length=1, examples=["3 5"], description="In place of length: a phrase's lengths."
    )
    answers: list[Answer] = []

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if (self.length is None) == (self.shape is None):
            raise ValueError("give either length or shape")
        return self


class TurnReply(BaseModel):
    board: str
    lives: int
    misses: str
    status: Literal["playing", "solved", "stumped"]
    hint: HintReply | None = Field(description="The next guess, while the game goes on.")


class RaceRequest(PlayRequest):
    number: int = Field(ge=0, lt=2**53, description="Picks the secret; those in a row differ.")
    deck: str | None = Field(None, description="Info's, as the game began. Another gets a 409.")
    guesses: str | list[str] = Field(
        "", description="A run of letters, or a list of letters and calls of the whole secret."
    )


class RoundRequest(RaceRequest):
    hint: bool = Field(False, description="Whether to name a letter that is still hidden.")


class Refusal(BaseModel):
    detail: str
