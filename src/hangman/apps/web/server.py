"""The HTTP server: its routes, the page's files, and its port.

It keeps no games: each request carries all of one.
"""

import asyncio
import logging
import socket
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hangman import __version__
from hangman.api.guesser import Guesser
from hangman.apps.race import Solo, Standing
from hangman.apps.web.host import Host
from hangman.apps.web.schemas import (
    HintReply,
    HintRequest,
    Info,
    RaceRequest,
    Refusal,
    RoundRequest,
    TurnReply,
    TurnRequest,
)
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, HangmanWarning
from hangman.words.languages.catalogue import language_of

Prepare = Callable[[str], Guesser]  # makes a language's guesser, from its code

GRACE_SECONDS = 2  # for open requests, once the server is told to stop
# Python would ask the Windows registry, where .js is often text/plain: no browser runs that.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def create_app(own: Host, prepare: Prepare | None = None) -> FastAPI:
    """With `prepare`, visitors may choose another language than that of `own`."""
    app = FastAPI(
        title="Hangman",
        version=__version__,
        responses={status: {"model": Refusal} for status in (400, 409, 413, 422)},
        docs_url=None,  # both viewers load their scripts from the network
        redoc_url=None,
    )
    app.add_middleware(BodyLimit)
    languages = Languages(own, prepare)

    @app.get("/api/info")
    async def info(asker: Request, language: str | None = None) -> Info:
        """The guesser of a language. It answers once that language is ready to play."""
        host = await languages.host(language, asker)
        return host.info.model_copy(update={"languages": Guesser.languages() if prepare else {}})

    @app.post("/api/hint")
    async def hint(request: HintRequest, asker: Request) -> HintReply:
        """The best letters for a board, the likeliest words, and each blank's letters."""
        host = await languages.host(request.language, asker)
        return await host.hint(request)

    @app.post("/api/turn")
    async def turn(request: TurnRequest, asker: Request) -> TurnReply:
        """It guesses your word: the game after your answers so far. To undo, leave one out."""
        host = await languages.host(request.language, asker)
        return await host.turn(request)

    @app.post("/api/round")
    async def round_(request: RoundRequest, asker: Request) -> Solo:
        """You guess its word: the game after your guesses so far."""
        host = await languages.host(request.language, asker)
        return await host.round(request)

    @app.post("/api/race")
    async def race(request: RaceRequest, asker: Request) -> Standing:
        """Race it: both games after your guesses so far."""
        host = await languages.host(request.language, asker)
        return await host.race(request)

    @app.exception_handler(HangmanError)
    def refuse(_: Request, error: HangmanError) -> JSONResponse:
        return _refusal(str(error), 400)

    @app.exception_handler(RequestValidationError)
    def refuse_shape(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
        return _refusal("; ".join(faults), 422)

    app.mount("/", PageFiles())
    return app


class Languages:
    """A host for each language that was asked for. All are kept, since their tables are on disk."""

    def __init__(self, own: Host, prepare: Prepare | None) -> None:
        self._own, self._prepare = own, prepare
        self._hosts = {own.info.language: own}
        self._one_at_a_time = asyncio.Lock()

    async def host(self, language: str | None, asker: Request) -> Host:
        if language is None:
            return self._own
        if (code := language_of(language).code) not in self._hosts:
            async with self._one_at_a_time:
                if await asker.is_disconnected():  # someone who tries one language after another
                    raise HangmanError("Nobody waits for this language any more.")
                if code not in self._hosts:
                    self._hosts[code] = await run_in_threadpool(self._new_host, code)
        return self._hosts[code]

    def _new_host(self, code: str) -> Host:
        if self._prepare is None:
            raise HangmanError(
                "This server plays the list or the model that it was started with, "
                "and offers no other language."
            )
        return Host.of(self._prepare(code), self._own.info.lives)


class PageFiles(StaticFiles):
    def __init__(self) -> None:
        super().__init__(directory=Path(__file__).parent / "static", html=True)

    def file_response(self, full_path: Any, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *arguments, **options)
        if media_type := MEDIA_TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = f"{media_type}; charset=utf-8"
        response.headers["Cache-Control"] = "no-cache"  # or an upgrade mixes old scripts with new
        return response


class BodyLimit:
    """Counts what arrives, because a request need not state its length, or state it truly."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limits.REQUEST_BYTES:
                raise HTTPException(413, f"A request may not pass {limits.REQUEST_BYTES:,} bytes.")
            return message

        await self.app(scope, counted, send)


def listen(host: str, port: int) -> socket.socket:
    """Called before the model is loaded, so that a port in use is refused at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise HangmanError(f"Cannot listen on {host} port {port}: {reason}.") from None
    # Connections inherit it. Without it, a reply's body waits 40 ms for its head's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket) -> None:
    warnings.simplefilter("ignore", HangmanWarning)  # a visitor's, who gets it in the reply
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=GRACE_SECONDS)
    logging.getLogger("uvicorn.error").addFilter(_is_a_fault)
    host, port = listener.getsockname()[:2]
    shown = f"[{host}]" if ":" in host else host
    print(f"Open http://{shown}:{port} to play. Ctrl-C stops it.", flush=True)
    uvicorn.Server(config).run([listener])


def _is_a_fault(record: logging.LogRecord) -> bool:
    """A request that is cut off by the server's end needs no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _refusal(cause: str, status: int) -> JSONResponse:
    return JSONResponse({"detail": cause.encode(errors="replace").decode()}, status)
