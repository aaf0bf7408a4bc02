"""What the tests of entrants share: matches played without the rest of an evaluation."""

import json
import tempfile
import threading
from contextlib import chdir, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from reports import terms
from rich.progress import Progress

from hangman.grading.isolation import Secrets
from hangman.grading.match import play_all
from hangman.grading.names import find_submissions


def write(home, files):
    for name, content in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(content.encode() if isinstance(content, str) else content)


def notebook(*cells):
    """Its first cell is prose."""
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# It's mine"}, *code]})


def matches_of(home, names, secrets=("cat",), workers=1, isolate=True, withheld=None, **limits):
    withheld = withheld or (Secrets(secrets, secrets, ()) if isolate else None)
    known = withheld.known if withheld else ()
    with chdir(home):
        submissions = [each for found in find_submissions(names).values() for each in found]
        folder = Path(tempfile.mkdtemp(prefix="out", dir=home))
        rules = terms(secrets, known=known, withheld=withheld, **limits)
        return play_all(submissions, rules, workers, folder, Progress(disable=True))


def match_of(home, name, *arguments, **options):
    return matches_of(home, [name], *arguments, **options)[name]


def played(home, source, secrets=("cat",), file="mine.py", isolate=False, **options):
    write(home, {file: source})
    return match_of(home, f"{file}:guess", secrets, isolate=isolate, **options)


def first_error(match):
    return next(iter(match.forfeits.values())).error


@contextmanager
def mock_server():
    """Its address on this machine, and the paths that it is asked for."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.path)
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", heard
        finally:
            server.shutdown()
