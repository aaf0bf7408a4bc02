"""The HTTP server: its start-up, the API's routes and the page's static files.

The server is stateless: each request carries the whole game so far.
"""

import asyncio
import logging
import socket
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hangman import __version__
from hangman.apps.arguments import GuesserOptions
from hangman.apps.web import host as api
from hangman.apps.web.deck import MOST_SECRETS, Deck, Solo, Standing, best_secrets
from hangman.apps.web.host import Host
from hangman.play.guesser import Guesser
from hangman.play.languages.catalogue import language_of, likeliest_language
from hangman.play.languages.vocabulary import is_written_in
from hangman.play.pick import Secret
from hangman.runtime import limits
from hangman.runtime.console import print_err
from hangman.runtime.errors import HangmanError, HangmanWarning
from hangman.words.files.reader import load_list

Prepare = Callable[[str], Guesser]  # builds the guesser for a language code

GRACE_SECONDS = 2  # how long open requests may still run at shutdown
# Set explicitly because, on Windows, Python reads media types from the registry. There .js is often
# text/plain, which browsers refuse to run.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def serve(options: GuesserOptions, lives: int, clues: str | None, host: str, port: int) -> None:
    if clues is not None and options.words is None:
        raise HangmanError("--clues names a column of your list. Give --words too.")
    prepare = partial(Guesser.from_language, clean=options.clean, fold_accents=options.fold_accents)
    # Each language brings in an outside dictionary, so offer no language menu with --unseen or with
    # the user's own list or model.
    has_menu = options.words is None and not options.unseen and options.model in (None, "english")
    with listen(host, port) as listener:
        if options.words is None:
            own = Host.of(_warm_guesser(options), lives)
        else:
            own = _host_of_list(options.words, clues, lives, options)
        run(create_app(own, prepare if has_menu else None), listener)


def _host_of_list(path: str, clues: str | None, lives: int, options: GuesserOptions) -> Host:
    """Build the host for --words: a lesson if the list is short, or else a dictionary."""
    reading = load_list(path, options.encoding, options.column, options.weights, clues)
    print_err(reading.summary())
    listed = reading.words
    entries = dict(zip(listed.words, listed.weights.tolist(), strict=True)) | listed.phrases
    language = language_of(options.language) if options.language else None
    if not language:
        language = likeliest_language(entries)
        language = language if language and is_written_in(language, entries) else None
        played = f"as {language.name}" if language else "with its own letters, in no known language"
        print_err(f"The list is played {played}. --language names another.")
    if language and options.fold_accents:
        language = language.without_accents()
    # If --extra names the same file, reuse its entries, which were read with the chosen columns.
    extra: Any = entries if options.extra == path else options.extra
    options = replace(options, words=None, extra=extra, column=None, weights=None)
    if language and options.model is None:  # a model has its own language
        options = replace(options, language=language.code)

    if is_lesson := len(entries) <= MOST_SECRETS:
        # Deal every entry unfiltered, since a teacher chose them. Keep the list from the guesser,
        # whose hints would otherwise give the secrets away.
        secrets = list(entries)
        options = replace(options, unseen=options.unseen and options.model is not None)
        if not language and options.model is None:
            options = replace(options, words=options.extra, extra=None)
        guesser = rival = (
            _warm_guesser(options) if language or options.model or options.words else None
        )
    else:
        guesser = _warm_guesser(replace(options, words=entries))  # type: ignore[arg-type]
        rival = Guesser.from_language(language.code) if language else guesser
        secrets = [secret.text for secret in best_secrets(guesser)]
    dealt = [Secret(text, reading.clues.get(text)) for text in secrets]
    deck = Deck(
        dealt, language, lives, "lesson" if is_lesson else "dictionary", None, reading.written
    )
    return Host(deck, guesser, rival)


def _warm_guesser(options: GuesserOptions) -> Guesser:
    guesser = options.guesser()
    guesser.hint("____")  # load the compiled kernels before the first request
    return guesser


class Refusal(BaseModel):
    detail: str


def create_app(own: Host, prepare: Prepare | None = None) -> FastAPI:
    """Build the app that serves the host `own`.

    If `prepare` is given, visitors may choose other languages, each built on first use.
    """
    app = FastAPI(
        title="Hangman",
        version=__version__,
        responses={status: {"model": Refusal} for status in (400, 409, 413, 422)},
        docs_url=None,  # Swagger UI and ReDoc would load their scripts from the network
        redoc_url=None,
    )
    app.add_middleware(limit_bodies)
    hosts = {own.info.language: own}  # never evicted, since their tables live on disk
    prepare_lock = asyncio.Lock()

    async def host_of(language: str | None, connection: Request) -> Host:
        code = own.info.language if language is None else language_of(language).code
        if code in hosts:
            return hosts[code]
        if code is None or prepare is None:
            raise HangmanError("This server plays its list or model, and offers no other language.")
        async with prepare_lock:
            # A visitor who steps through the menu abandons requests. Skip building those languages.
            if await connection.is_disconnected():
                raise HangmanError("Nobody waits for this language any more.")
            if code not in hosts:
                guesser = await run_in_threadpool(prepare, code)
                hosts[code] = await run_in_threadpool(Host.of, guesser, own.info.lives)
        return hosts[code]

    @app.get("/api/info")
    async def info(connection: Request, language: str | None = None) -> api.Info:
        """The guesser of a language. It answers once that language is ready to play."""
        host = await host_of(language, connection)
        return host.info.model_copy(update={"languages": Guesser.languages() if prepare else {}})

    @app.post("/api/hint")
    async def hint(request: api.HintRequest, connection: Request) -> api.HintReply:
        """The best letters for a board, the likeliest words, and each blank's letters."""
        host = await host_of(request.language, connection)
        return await host.hint(request)

    @app.post("/api/turn")
    async def turn(request: api.TurnRequest, connection: Request) -> api.TurnReply:
        """It guesses your word: the game after your answers so far. To undo, leave one out."""
        host = await host_of(request.language, connection)
        return await host.turn(request)

    @app.post("/api/round")
    async def round_(request: api.RoundRequest, connection: Request) -> Solo:
        """You guess its word: the game after your guesses so far."""
        host = await host_of(request.language, connection)
        return await host.round(request)

    @app.post("/api/race")
    async def race(request: api.RaceRequest, connection: Request) -> Standing:
        """Race it: both games after your guesses so far."""
        host = await host_of(request.language, connection)
        return await host.race(request)

    @app.exception_handler(HangmanError)
    def refuse(_: Request, error: HangmanError) -> JSONResponse:
        return _refusal(str(error), 400)

    @app.exception_handler(RequestValidationError)
    def refuse_shape(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
        return _refusal("; ".join(faults), 422)

    app.mount("/", PageFiles(directory=Path(__file__).parent / "static", html=True))
    return app


class PageFiles(StaticFiles):
    def file_response(self, full_path: Any, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *arguments, **options)
        if media_type := MEDIA_TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = f"{media_type}; charset=utf-8"
        # Make browsers revalidate, or they could mix old and new scripts after an upgrade.
        response.headers["Cache-Control"] = "no-cache"
        return response


def limit_bodies(app: ASGIApp) -> ASGIApp:
    """Wrap `app` so that an oversized request body gets a 413.

    The bytes are counted as they arrive, because Content-Length may be missing or false.
    """

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limits.REQUEST_BYTES:
                raise HTTPException(413, f"A request may not pass {limits.REQUEST_BYTES:,} bytes.")
            return message

        await app(scope, counted, send)

    return limited


def listen(host: str, port: int) -> socket.socket:
    """Open the listening socket. Call this before loading a model, so a busy port fails at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise HangmanError(f"Cannot listen on {host} port {port}: {reason}.") from None
    # Accepted connections inherit TCP_NODELAY. Without it, a reply's body waits 40 ms for the
    # delayed ACK of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket) -> None:
    # These warnings are about a visitor's input, and the visitor gets them in the reply.
    warnings.simplefilter("ignore", HangmanWarning)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=GRACE_SECONDS)
    logging.getLogger("uvicorn.error").addFilter(_should_log)
    host, port = listener.getsockname()[:2]
    shown = f"[{host}]" if ":" in host else host
    print(f"Open http://{shown}:{port} to play. Ctrl-C stops it.", flush=True)
    uvicorn.Server(config).run([listener])


def _should_log(record: logging.LogRecord) -> bool:
    """Return False for the traceback of a request that was cancelled by the server's shutdown."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _refusal(cause: str, status: int) -> JSONResponse:
    return JSONResponse({"detail": cause.encode(errors="replace").decode()}, status)
