"""The API's requests and replies."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from hangman import limits


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt field must not pass in silence


class Info(BaseModel):
    version: str
    alphabet: str
    words: int = Field(description="How many words are listed.")
    lives: int


class HintRequest(Request):
    pattern: str | list[str] = Field(examples=["_pp_e"])
    guessed: str | list[str] | None = Field(None, examples=["st"], description="Hits and misses.")
    lives: int | None = Field(
        None, description="Lives left; by default, the start less the misses."
    )


class HintReply(BaseModel):
    board: str
    guess: str
    letters: list[tuple[str, float]] = Field(description="The guess first, then by chance.")
    words: list[str]
    word_chances: list[float]
    slots: list[dict[str, float]] = Field(description="Each blank's letter distribution.")


class Answer(Request):
    letter: str
    slots: list[int] = Field(description="Where it stands, from 0; empty for a miss.")


class TurnRequest(Request):
    length: int = Field(ge=1, le=limits.WORD_LETTERS)
    answers: list[Answer] = []


class TurnReply(BaseModel):
    board: str
    lives: int
    misses: str
    status: Literal["playing", "solved", "stumped"]
    hint: HintReply | None = Field(description="The next guess, while the game goes on.")


class RaceRequest(Request):
    number: int = Field(ge=0, lt=2**53, description="Picks the secret.")
    guesses: str = ""


class Refusal(BaseModel):
    detail: str
