"""The guessers that a server holds: its own, and the few other languages last asked for."""

import asyncio
from collections import OrderedDict

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from hangman.errors import HangmanError
from hangman.languages.catalogue import language_of
from hangman.play.guesser import Guesser
from hangman.web.host import Host, HostedList, Prepare

OTHER_LANGUAGES = 3  # in memory at once, beside the server's own


class Languages:
    """Used on the event loop alone, so that a request that waits holds no thread."""

    def __init__(
        self, guesser: Guesser, lives: int, prepare: Prepare | None, hosted: HostedList | None
    ) -> None:
        self._lives, self._prepare = lives, prepare
        self._offered = Guesser.languages() if prepare else {}
        self._own = Host(guesser, lives, self._offered, hosted)
        self._others: OrderedDict[str, Host] = OrderedDict()  # the longest unused first
        self._one_at_a_time = asyncio.Lock()

    async def host(self, language: str | None, asker: Request) -> Host:
        code = None if language is None else language_of(language).code
        if code is None or code == self._own.info.language:
            return self._own
        if self._prepare is None:
            raise HangmanError(
                "This server plays the list or the model that it was started with, "
                "and offers no other language."
            )
        if code not in self._others:
            async with self._one_at_a_time:
                if code not in self._others:
                    await self._add(code, self._prepare, asker)
        self._others.move_to_end(code)
        return self._others[code]

    async def _add(self, code: str, prepare: Prepare, asker: Request) -> None:
        if await asker.is_disconnected():  # someone who tries one language after another
            raise HangmanError("Nobody waits for this language any more.")
        if len(self._others) == OTHER_LANGUAGES:
            self._others.popitem(last=False)  # first, so that the new one can use its memory
        guesser = await run_in_threadpool(prepare, code)
        self._others[code] = Host(guesser, self._lives, self._offered)
