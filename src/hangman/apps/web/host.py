"""The API's request and reply models, and `Host`, which handles the requests for one language.

A host runs on the event loop, and moves every call of a guesser to a worker thread. So a visitor's
own move never waits for a guesser, and a queued request does not occupy a thread.
"""

import asyncio
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from hangman import __version__
from hangman.apps.web.deck import Deck, Rival, Solo, Standing
from hangman.play.board_text import Position
from hangman.play.guesser import Guesser
from hangman.play.pick import Secret
from hangman.play.round import Dialogue
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, whole_number
from hangman.words.alphabet import Alphabet

T = TypeVar("T")

# The limit on concurrent guesser calls. More would only compete with the event loop for the GIL.
THREADS = 3


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")  # reject a misspelt field instead of ignoring it


class PlayRequest(Strict):
    language: str | None = Field(None, description="One of info's; by default, the server's own.")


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
    languages: dict[str, str] = Field(default={}, description="Those on offer, with their names.")
    clean: bool = Field(description="Whether offensive words are left out of hints and races.")
    takes_clues: bool = Field(description="Whether a hint or a turn may have a clue.")
    hosts_list: bool = Field(description="Whether the secrets come from a list given by --words.")
    lesson: bool = Field(description="Whether that list is dealt whole, and no guesser knows it.")
    secrets: int = Field(description="How many are dealt.")
    deck: str = Field(description="It changes when the secrets or the rules do.")


class HintRequest(ClueRequest):
    pattern: str | list[str | None] = Field(examples=["_pp_e"])
    guessed: str | list[str] | None = Field(None, examples=["st"], description="Hits and misses.")
    lives: int | None = Field(None, description="Those left; by default, the start less misses.")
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


class Answer(Strict):
    letter: str
    slots: list[int] = Field(description="Where it stands, from 0; empty for a miss.")


class TurnRequest(ClueRequest):
    length: int | None = Field(None, ge=1, le=limits.WORD_LETTERS, description="Of one word.")
    shape: str | None = Field(None, min_length=1, description="Or a phrase's lengths, as in 3 5.")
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
    guesses: str | list[str] = Field("", description="Letters, or a list of letters and calls.")


class RoundRequest(RaceRequest):
    hint: bool = Field(False, description="Whether to name a letter that is still hidden.")


class Host:
    """The request handlers for one language or word list.

    `guesser` guesses the visitor's word and gives hints, and `rival` is the opponent in races.
    Both may be None for a list in no known language.
    """

    def __init__(self, deck: Deck, guesser: Guesser | None, rival: Guesser | None) -> None:
        self._deck, self._guesser = deck, guesser
        self._rival = Rival(rival, deck) if rival else None
        # A clue can take many seconds, so requests with a clue have a separate thread limit.
        self._threads = {has_clue: asyncio.Semaphore(THREADS) for has_clue in (False, True)}
        deals = bool(deck.secrets)
        modes = {"guess": guesser, "play": deals, "race": deals and rival, "hints": guesser}
        self.info = Info(
            version=__version__,
            modes=[mode for mode, works in modes.items() if works],
            alphabet=guesser.alphabet if guesser else deck.keyboard,
            keyboard=deck.keyboard,
            words=guesser.word_count if guesser else 0,
            lives=deck.lives,
            language=deck.language,
            clean=guesser.clean if guesser else True,
            takes_clues=bool(guesser and guesser.takes_clues),
            hosts_list=deck.source != "guesser",
            lesson=deck.source == "lesson",
            secrets=len(deck.secrets),
            deck=deck.id,
        )

    @classmethod
    def of(cls, guesser: Guesser, lives: int = limits.USUAL_LIVES) -> "Host":
        """Return a host whose secrets, hints and races all come from one guesser."""
        return cls(Deck.of_guesser(guesser, lives), guesser, guesser)

    async def hint(self, request: HintRequest) -> HintReply:
        guesser, pattern, guessed = _required(self._guesser), request.pattern, request.guessed
        start = self._deck.lives if request.starting_lives is None else request.starting_lives
        # `limits.LIVES` bounds the lives left, so the starting lives may exceed it by the misses.
        whole_number("starting_lives", start, 1, limits.LIVES + limits.ALPHABET_LETTERS)

        def advise() -> HintReply:
            read = Position.read(pattern, guessed, Alphabet(guesser.alphabet), request.lives, start)
            hint = guesser.hint(pattern, guessed, read.lives, clue=request.clue)
            reply = HintReply(**hint.to_json(), misses=read.misses)
            if read.lost:
                reply.lives, reply.wins = 0, []
            return reply

        return await self._run_in_thread(advise, request.clue)

    async def turn(self, request: TurnRequest) -> TurnReply:
        guesser = _required(self._guesser)

        def ask() -> TurnReply:
            game = Dialogue.begin(request.shape or str(request.length), self._deck.lives)
            for answer in request.answers:
                game = game.answered(answer.letter, answer.slots)
            status, advice = game.status(guesser.alphabet), None
            if status == "playing":
                hint = guesser.hint(game.mask, list(game.guessed), game.lives, clue=request.clue)
                advice = HintReply(**hint.to_json(), misses=len(game.misses))
            board = Alphabet(guesser.alphabet).lower(game.board)  # restores Greek final sigma, ς
            return TurnReply(
                board=board, lives=game.lives, misses=game.misses, status=status, hint=advice
            )

        return await self._run_in_thread(ask, request.clue)

    async def round(self, request: RoundRequest) -> Solo:
        secret, guesses = self._secret_and_guesses(request)
        play = partial(self._deck.solo, secret, guesses, request.hint, self._guesser)
        return await self._run_in_thread(play) if request.hint else play()

    async def race(self, request: RaceRequest) -> Standing:
        secret, guesses = self._secret_and_guesses(request)
        rival = await asyncio.wrap_future(_required(self._rival).game(secret))
        return self._deck.race(secret, guesses, rival)

    async def _run_in_thread(self, work: Callable[[], T], clue: str | None = None) -> T:
        async with self._threads[bool(clue)]:
            return await run_in_threadpool(work)

    def _secret_and_guesses(self, request: RaceRequest) -> tuple[Secret, list[str]]:
        """Return the request's secret, and its guesses without repeats."""
        deck, guesses = self._deck, request.guesses
        if request.deck not in (None, deck.id):
            raise HTTPException(409, "The list has changed since this game began.")
        if not deck.secrets:
            raise HangmanError("This server has no secret that is fit to deal.")
        # Normalize to NFC only if the string has letters that the keyboard lacks. Otherwise NFC
        # could merge two separate guesses into one character, as in Hindi.
        if isinstance(guesses, str) and Alphabet(deck.keyboard).lacks(guesses):
            guesses = unicodedata.normalize("NFC", guesses)
        return deck[request.number], list(dict.fromkeys(guesses))


def _required(player: T | None) -> T:
    if player is None:
        raise HangmanError("No guesser knows this list's language, so the server only deals it.")
    return player
