"""The routes. The server keeps no games: each request carries all of one."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hangman import __version__, limits
from hangman.errors import HangmanError
from hangman.play.guesser import Guesser
from hangman.play.race import Solo, Standing
from hangman.web.files import PageFiles
from hangman.web.host import HostedList, Prepare
from hangman.web.languages import Languages
from hangman.web.schemas import (
    HintReply,
    HintRequest,
    Info,
    RaceRequest,
    Refusal,
    RoundRequest,
    TurnReply,
    TurnRequest,
)


def create_app(
    guesser: Guesser,
    lives: int = limits.USUAL_LIVES,
    prepare: Prepare | None = None,
    hosted: HostedList | None = None,
) -> FastAPI:
    """`prepare` makes another language's guesser. Without it, `guesser` alone plays."""
    app = FastAPI(
        title="Hangman",
        version=__version__,
        responses={status: {"model": Refusal} for status in (400, 413, 422)},
        docs_url=None,  # both viewers load their scripts from the network
        redoc_url=None,
    )
    app.add_middleware(BodyLimit)
    languages = Languages(guesser, lives, prepare, hosted)

    @app.get("/api/info")
    async def info(asker: Request, language: str | None = None) -> Info:
        """The guesser of a language. It answers once that language is ready to play."""
        return (await languages.host(language, asker)).info

    @app.post("/api/hint")
    async def hint(request: HintRequest, asker: Request) -> HintReply:
        """The best letters for a board, the likeliest words, and each blank's letters."""
        host = await languages.host(request.language, asker)
        return await run_in_threadpool(host.hint, request)

    @app.post("/api/turn")
    async def turn(request: TurnRequest, asker: Request) -> TurnReply:
        """It guesses your word: the game after your answers so far. To undo, leave one out."""
        host = await languages.host(request.language, asker)
        return await run_in_threadpool(host.turn, request)

    @app.post("/api/round")
    async def round_(request: RoundRequest, asker: Request) -> Solo:
        """You guess its word: the game after your guesses so far."""
        host = await languages.host(request.language, asker)
        return await run_in_threadpool(host.round, request)

    @app.post("/api/race")
    async def race(request: RaceRequest, asker: Request) -> Standing:
        """Race it: both games after your guesses so far."""
        host = await languages.host(request.language, asker)
        return await run_in_threadpool(host.race, request)

    @app.exception_handler(HangmanError)
    def refuse(_: Request, error: HangmanError) -> JSONResponse:
        return _refusal(str(error), 400)

    @app.exception_handler(RequestValidationError)
    def refuse_shape(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
        return _refusal("; ".join(faults), 422)

    app.mount("/", PageFiles())
    return app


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


def _refusal(cause: str, status: int) -> JSONResponse:
    return JSONResponse({"detail": cause.encode(errors="replace").decode()}, status)
