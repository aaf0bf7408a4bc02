"""Plays a solution to the Trexquant challenge through its own `start_game`.

An in-process mock of the challenge's server answers the solution's `requests` calls.
"""

import ast
import inspect
import io
import json
import linecache
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any, NoReturn
from urllib.parse import parse_qsl, urlsplit

Board = tuple[str, str, int]  # the mask, the letters guessed, and the lives left

TEMPLATE = re.compile(r"\bHangmanAPI\b|/new_game['\"]")  # identifies a solution's source code
CHALLENGE_LIST = "words_250000_train.txt"
# Unless it is named access_token, a token needs 12 characters, so a model's tokens do not match.
TOKEN = re.compile(
    r"""(access_token['"]?\s*[=:]\s*['"]|(?:token['"]?\s*[=:]|HangmanAPI\()\s*['"](?=[\w-]{12}))"""
    r"""[\w.-]+(?=['"])""",
    re.IGNORECASE,
)
LOADER_GLOBAL = "_notebook"  # the global through which an entrant's rewritten code calls the loader
NO_TOKEN = "none"
NOTHING_IS_SENT = "a solution to the challenge plays against a stand-in, and sends nothing"
SLEEP_CALLERS = ("request", "start_game", "<module>")  # where the template calls time.sleep


class PassedOver(BaseException):
    """Aborts a statement that plays games. The template would retry an `Exception` forever."""


def without_token(source: str) -> str:
    return TOKEN.sub(rf"\g<1>{NO_TOKEN}", source)


def is_solution(thing: object) -> bool:
    """Return whether `thing` is the template's class or an instance, even if it was modified."""
    kind = thing if isinstance(thing, type) else type(thing)
    is_named = any(base.__name__ == "HangmanAPI" for base in kind.__mro__)
    return hasattr(kind, "start_game") and (is_named or hasattr(kind, "request"))


def _sweep_line(file: str, line: int) -> int | None:
    """Return the first line of a loop around `line` that looks like a hyperparameter sweep.

    A `range` loop whose variable is only printed just repeats games, so it does not count.
    """
    lines = linecache.getlines(file)
    with suppress(SyntaxError, ValueError):
        nodes: Iterator[Any] = ast.walk(ast.parse("".join(lines)))
        for node in nodes:
            for loop in [node] if isinstance(node, ast.For) else getattr(node, "generators", []):
                if not node.lineno <= line <= node.end_lineno:
                    continue
                code = "".join(x for x in lines[node.lineno - 1 : line] if "print" not in x)
                uses = re.findall(rf"\b{re.escape(ast.unparse(loop.target))}\b(?! ?[%\]])", code)
                counts = "range(" in ast.unparse(loop.iter) and len(uses) < 2
                if not counts:
                    return loop.iter.lineno
    return None


def _accepted_by(function: Callable[..., Any], **options: object) -> dict[str, object]:
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in options.items() if name in parameters}


class StandIn:
    def __init__(self, takes_all: bool) -> None:
        """Mock the challenge's server: answer requests to its URL, or all if `takes_all`."""
        self.takes_all = takes_all
        self.has_answered = False  # whether the entrant has requested a game or a score
        self.refused = 0  # the number of game requests made outside a graded game
        self.refuse: Callable[[BaseException], NoReturn]  # set by the loader; raises its argument
        self.practising: list[Any] = []  # the instances whose practice games were refused
        self.recording: list[Any] = []  # the instances whose recorded games were refused
        self.sweeps: list[str] = []  # the file and line of each hyperparameter sweep
        self.board: Board | None = None  # None unless a game is in progress
        self.started = False
        self.move: Callable[[Any], Board]

    def submitted(self, names: dict[str, Any], named: object) -> tuple[Any, str]:
        """Return the instance to grade, and its name if there were other candidates, else ''."""
        if is_solution(named) and not isinstance(named, type):
            return named, ""
        own = {id(each): name for name, each in reversed(names.items())}
        practised = [*reversed(self.practising), names.get("api"), *reversed(names.values())]
        every = self.recording[::-1] or sorted(practised, key=lambda each: id(each) not in own)
        found = {id(x): x for x in every if is_solution(x) and not isinstance(x, type)}
        # A class is a candidate only if it has no instance and no subclass.
        made = [type(each) for each in found.values()]
        classes = [x for x in every if is_solution(x) and isinstance(x, type)]
        bases = {base for each in [*made, *classes] for base in each.__mro__[1:]}
        choices = [*found.values(), *(x for x in classes if x not in {*made, *bases})]
        if isinstance(named, type):
            choices = [each for each in choices if isinstance(each, named)] or [named]
        if not choices:
            return None, ""
        chosen, doubt = choices[0], own.get(id(choices[0]), type(choices[0]).__name__)
        if isinstance(chosen, type):
            chosen = chosen(**_accepted_by(chosen, access_token=NO_TOKEN))
        return chosen, doubt if choices[1:] else ""

    def patch_requests(self, requests: ModuleType) -> None:
        original = requests.Session.send

        def send(session: Any, request: Any, **options: Any) -> Any:
            if not (self.takes_all or "trexsim" in request.url.partition("?")[0]):
                return original(session, request, **options)
            response = requests.Response()
            response.status_code, response.url = 200, request.url.partition("?")[0]
            response.headers["content-type"] = "application/json"
            response.raw = io.BytesIO(json.dumps(self._reply(request)).encode())
            return response

        requests.Session.send = send

    def skip_pauses(self) -> None:
        original = time.sleep

        def sleep(seconds: float) -> None:
            # Also skip a sleep inside an `except`: it is a back-off for the real server.
            if sys._getframe(1).f_code.co_name not in SLEEP_CALLERS and not sys.exception():
                original(seconds)

        time.sleep = sleep  # type: ignore[assignment]

    def play(self, solution: Any, board: Board, move: Callable[[Any], Board]) -> None:
        """Play one game. `move` submits a letter and returns the next board."""
        self.board, self.started, self.move = board, False, move
        with suppress(PassedOver):
            solution.start_game(**_accepted_by(solution.start_game, practice=1, verbose=False))
        if self.board:
            raise RuntimeError("start_game ended before its game did")

    def _reply(self, request: Any) -> object:
        address = urlsplit(request.url)
        command = address.path.rstrip("/").rpartition("/")[2]
        if command not in ("new_game", "guess_letter", "my_status"):
            return {}  # a ping
        arguments, self.has_answered = _arguments(address.query, request.body), True
        if command == "my_status":
            return [0, 0, 0, 0]
        if not self.board or self.started != (command == "guess_letter"):
            self._note_caller(str(arguments.get("practice")).lower() in ("0", "false"))
            self.refuse(PassedOver())
        if command == "guess_letter":
            self.board = self.move(arguments.get("letter"))
        mask, _, lives = self.board
        status = "ongoing" if self.started else "approved"
        self.started = True
        if not lives or "_" not in mask:
            status, self.board = "success" if lives else "failed", None
        word = "".join(f"{slot} " for slot in mask)
        return {"game_id": "local", "status": status, "tries_remains": lives, "word": word}

    def _note_caller(self, is_recorded: bool) -> None:
        stack = list(traceback.walk_stack(None))
        owners = (frame.f_locals.get("self") for frame, _ in stack)
        (self.recording if is_recorded else self.practising).extend(filter(is_solution, owners))
        for frame, line in stack:
            file = frame.f_code.co_filename
            if frame.f_globals.get(LOADER_GLOBAL) and (loop := _sweep_line(file, line)):
                self.sweeps.append(f"{file}, line {loop}")
        self.refused += 1


def _arguments(query: str, body: str | bytes | None) -> dict[str, Any]:
    text = body.decode() if isinstance(body, bytes) else body or ""
    posted = json.loads(text) if text.startswith("{") else dict(parse_qsl(text))
    return dict(parse_qsl(query)) | posted
