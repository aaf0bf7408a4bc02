"""Putting the app on a port."""

import asyncio
import logging
import socket
import warnings

import uvicorn

from hangman.errors import HangmanError, HangmanWarning
from hangman.play.guesser import Guesser
from hangman.web.api import create_app
from hangman.web.host import HostedList, Prepare

GRACE_SECONDS = 2  # for open requests, once the server is told to stop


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


def run(
    guesser: Guesser,
    lives: int,
    listener: socket.socket,
    prepare: Prepare | None,
    hosted: HostedList | None,
) -> None:
    app = create_app(guesser, lives, prepare, hosted)
    guesser.hint("____")  # loads the kernels before the first visitor comes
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
