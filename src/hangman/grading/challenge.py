"""Plays a solution to the Trexquant challenge through its own `start_game`.

A stand-in answers its `requests` calls inside the process, as the challenge's server would.
"""

import inspect
import io
import json
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any
from urllib.parse import parse_qsl, urlsplit

Board = tuple[str, str, int]  # the mask, the letters guessed, and the lives left

TEMPLATE = re.compile(r"\bHangmanAPI\b|/new_game['\"]")  # in the code of a solution
TEMPLATES_LIST = "words_250000_train.txt"  # which it opens in the working folder
# Under another name than access_token, only a long text counts: a model has tokens too.
TOKEN = re.compile(
    r"""(access_token['"]?\s*[=:]\s*['"]|(?:token['"]?\s*[=:]|HangmanAPI\()\s*['"](?=[\w-]{12}))"""
    r"""[\w.-]+(?=['"])""",
    re.IGNORECASE,
)
NO_TOKEN = "none"
NOTHING_IS_SENT = "a solution to the challenge plays against a stand-in, and sends nothing"
PAUSING = ("request", "start_game", "<module>")  # where the template sleeps


class PassedOver(BaseException):
    """Ends a statement that plays games. The template retries on any `Exception`, without end."""


def without_token(source: str) -> str:
    return TOKEN.sub(rf"\g<1>{NO_TOKEN}", source)


def is_solution(thing: object) -> bool:
    """Whether it is the template's class, or an instance, whatever its author has added."""
    kind = thing if isinstance(thing, type) else type(thing)
    is_named = any(base.__name__ == "HangmanAPI" for base in kind.__mro__)
    return hasattr(kind, "start_game") and (is_named or hasattr(kind, "request"))


def solution_in(names: dict[str, Any], named: object = None) -> Any:
    """The instance that its author would submit, or else a new one. `named` narrows the choice."""
    if is_solution(named) and not isinstance(named, type):
        return named
    found = list(filter(is_solution, [names.get("api"), *reversed(names.values())]))
    if isinstance(named, type):
        found = [*(each for each in found if isinstance(each, named)), named]
    if not found:
        return None
    chosen = next((each for each in found if not isinstance(each, type)), found[0])
    if not isinstance(chosen, type):
        return chosen
    return chosen(**_taken_by(chosen, access_token=NO_TOKEN))


def _taken_by(function: Callable[..., Any], **options: object) -> dict[str, object]:
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in options.items() if name in parameters}


class StandIn:
    def __init__(self, takes_all: bool) -> None:
        """It takes the calls to the challenge's own address, or with `takes_all` those to any."""
        self.takes_all = takes_all
        self.refused = 0  # calls that came while no game was open
        self.board: Board | None = None  # of the open game
        self.started = False
        self.move: Callable[[Any], Board]

    def take_over(self, requests: ModuleType) -> None:
        usual = requests.Session.send

        def send(session: Any, request: Any, **options: Any) -> Any:
            if not (self.takes_all or "trexsim" in request.url.partition("?")[0]):
                return usual(session, request, **options)
            response = requests.Response()
            response.status_code, response.url = 200, request.url.partition("?")[0]
            response.headers["content-type"] = "application/json"
            response.raw = io.BytesIO(json.dumps(self._reply(request)).encode())
            return response

        requests.Session.send = send

    def skip_pauses(self) -> None:
        usual = time.sleep

        def sleep(seconds: float) -> None:
            if sys._getframe(1).f_code.co_name not in PAUSING:
                usual(seconds)

        time.sleep = sleep  # type: ignore[assignment]

    def play(self, solution: Any, board: Board, move: Callable[[Any], Board]) -> None:
        """One game. `move` hands over a letter, and returns the board that follows."""
        self.board, self.started, self.move = board, False, move
        with suppress(PassedOver):
            solution.start_game(**_taken_by(solution.start_game, practice=1, verbose=False))
        if self.board:
            raise RuntimeError("start_game ended before its game did")

    def _reply(self, request: Any) -> object:
        address = urlsplit(request.url)
        command = address.path.rstrip("/").rpartition("/")[2]
        if command not in ("new_game", "guess_letter", "my_status"):
            return {}  # a ping
        if command == "my_status" and self.board:
            return [0, 0, 0, 0]
        if not self.board or self.started != (command == "guess_letter"):
            self.refused += 1
            raise PassedOver
        if command == "guess_letter":
            self.board = self.move(_arguments(address.query, request.body).get("letter"))
        mask, _, lives = self.board
        status = "ongoing" if self.started else "approved"
        self.started = True
        if not lives or "_" not in mask:
            status, self.board = "success" if lives else "failed", None
        word = "".join(f"{slot} " for slot in mask)
        return {"game_id": "local", "status": status, "tries_remains": lives, "word": word}


def _arguments(query: str, body: str | bytes | None) -> dict[str, Any]:
    text = body.decode() if isinstance(body, bytes) else body or ""
    posted = json.loads(text) if text.startswith("{") else dict(parse_qsl(text))
    return dict(parse_qsl(query)) | posted
