"""One language's answers to the API's requests.

The methods run on the event loop, and send whatever needs a guesser to a thread. So a visitor's
own move never waits for a guesser, and a request that waits its turn holds no thread.
"""

import asyncio
import unicodedata
from collections.abc import Callable
from typing import TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from hangman import __version__
from hangman.api.board_text import Position
from hangman.api.guesser import Guesser
from hangman.api.pick import Secret
from hangman.api.round import Dialogue
from hangman.apps.race import Deck, Rival, Solo, Standing
from hangman.apps.web.schemas import (
    HintReply,
    HintRequest,
    Info,
    RaceRequest,
    RoundRequest,
    TurnReply,
    TurnRequest,
)
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, whole_number
from hangman.words.alphabet import Alphabet

T = TypeVar("T")

THREADS = 3  # that think at once. More would only take the interpreter from the event loop.


class Host:
    """`guesser` asks and advises, and `rival` races. A list in no known language may have none."""

    def __init__(
        self,
        deck: Deck,
        guesser: Guesser | None,
        rival: Guesser | None,
        *,
        hosts_list: bool = False,
        lesson: bool = False,
    ) -> None:
        self._deck, self._guesser = deck, guesser
        self._rival = Rival(rival, deck) if rival else None
        # A clue can take many seconds, so requests with one have threads of their own.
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
            hosts_list=hosts_list,
            lesson=lesson,
            secrets=len(deck.secrets),
            deck=deck.id,
        )

    @classmethod
    def of(cls, guesser: Guesser, lives: int = limits.USUAL_LIVES) -> "Host":
        """Where one guesser does it all."""
        return cls(Deck.of_guesser(guesser, lives), guesser, guesser)

    async def hint(self, request: HintRequest) -> HintReply:
        guesser, pattern, guessed = _required(self._guesser), request.pattern, request.guessed
        start = self._deck.lives if request.starting_lives is None else request.starting_lives
        # The limit is on the lives that are left, and the misses come on top.
        whole_number("starting_lives", start, 1, limits.LIVES + limits.ALPHABET_LETTERS)

        def advise() -> HintReply:
            read = Position.read(pattern, guessed, Alphabet(guesser.alphabet), request.lives, start)
            hint = guesser.hint(pattern, guessed, read.lives, clue=request.clue)
            reply = HintReply(**hint.to_json(), misses=read.misses)
            if read.lost:
                reply.lives, reply.wins = 0, []
            return reply

        return await self._think(advise, request.clue)

    async def turn(self, request: TurnRequest) -> TurnReply:
        guesser = _required(self._guesser)

        def ask() -> TurnReply:
            game = Dialogue.begin(request.shape or str(request.length), self._deck.lives)
            for answer in request.answers:
                game = game.answered(answer.letter, answer.slots)
            status, advice = game.status(guesser.alphabet), None
            if status == "playing":
                # Not as an exact board: the visitor filled it in, and may have overlooked a letter.
                mask = game.board.replace(" ", "/")
                hint = guesser.hint(mask, list(game.guessed), game.lives, clue=request.clue)
                advice = HintReply(**hint.to_json(), misses=len(game.misses))
            board = Alphabet(guesser.alphabet).lower(game.board)  # a Greek word ends in ς
            return TurnReply(
                board=board, lives=game.lives, misses=game.misses, status=status, hint=advice
            )

        return await self._think(ask, request.clue)

    async def round(self, request: RoundRequest) -> Solo:
        secret, guesses = self._game(request)

        def play() -> Solo:
            return self._deck.solo(secret, guesses, request.hint, self._guesser)

        return await self._think(play) if request.hint else play()

    async def race(self, request: RaceRequest) -> Standing:
        secret, guesses = self._game(request)
        rival = await asyncio.wrap_future(_required(self._rival).game(secret))
        return self._deck.race(secret, guesses, rival)

    async def _think(self, work: Callable[[], T], clue: str | None = None) -> T:
        async with self._threads[bool(clue)]:
            return await run_in_threadpool(work)

    def _game(self, request: RaceRequest) -> tuple[Secret, list[str]]:
        deck, guesses = self._deck, request.guesses
        if request.deck not in (None, deck.id):
            raise HTTPException(409, "The list has changed since this game began.")
        if not deck.secrets:
            raise HangmanError("This server has no secret that is fit to deal.")
        # Composing is kept to a run that needs it: two guesses of Hindi could join into one.
        if isinstance(guesses, str) and Alphabet(deck.keyboard).lacks(guesses):
            guesses = unicodedata.normalize("NFC", guesses)
        return deck[request.number], list(dict.fromkeys(guesses))


def _required(player: T | None) -> T:
    if player is None:
        raise HangmanError("No guesser knows this list's language, so the server only deals it.")
    return player
