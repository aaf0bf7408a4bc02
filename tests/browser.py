"""What the page's tests share: a server in this process, and a player in real Chromium."""

import re
import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest
import uvicorn
from playwright.sync_api import expect

from hangman import Guesser
from hangman.apps.web.deck import Deck
from hangman.apps.web.host import Host
from hangman.apps.web.server import create_app, listen
from hangman.play.languages.catalogue import language_of
from hangman.play.pick import Secret

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="the page needs chromium on the PATH")
PHONE = {"width": 390, "height": 640}
# The page waits for presses to stop. With this clock they are all a second apart, so it need not.
LEAPING_CLOCK = "{ let now = 0; Performance.prototype.now = () => (now += 1000); }"
PATIENCE = 60_000  # milliseconds; a wait ends as soon as its state is reached


def speaking(language, words, kind=Guesser, **options):
    """A guesser that stands for a language, and is ready at once."""
    return type("Speaker", (kind,), {"language": language}).from_words(words, **options)


class ClueReader(Guesser):
    """Stands in for the sentence model. Its hint warns of the clue, and it notes a race's."""

    takes_clues = True
    raced_with = "nothing yet"

    def hint(self, *board, clue=None):
        hint = super().hint(*board)
        return replace(hint, warnings=[f"Told {clue}"]) if clue else hint

    def solve(self, *game, clue=None):
        self.raced_with = clue
        return super().solve(*game)


def app_of(guesser, prepare=None):
    return create_app(Host.of(guesser), prepare)


def lesson_of(clues, guesser=None, language="en", lives=6):
    """The app of a teacher's list, from each secret's clue."""
    deck = Deck([Secret(*entry) for entry in clues.items()], language_of(language), lives, "lesson")
    return create_app(Host(deck, guesser, guesser))


class Stage:
    """One server for every test, since each new address costs the browser a process."""

    def __init__(self, app):
        self.app = app

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)

    @contextmanager
    def showing(self, app):
        usual, self.app = self.app, app
        try:
            yield
        finally:
            self.app = usual

    @contextmanager
    def serving(self):
        options = {"lifespan": "off", "timeout_graceful_shutdown": 1}
        server = uvicorn.Server(uvicorn.Config(self, log_config=None, **options))
        with listen("127.0.0.1", 0) as listener:
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
            finally:
                server.should_exit = True
                thread.join()


@contextmanager
def burst(page):
    """The page's clock stands still, so these presses are a burst however slow the machine is."""
    page.evaluate("() => { window.clock = performance.now; }")
    page.evaluate("() => { const now = performance.now(); performance.now = () => now; }")
    yield
    page.evaluate("() => { performance.now = window.clock; }")


def idle(page):
    """Wait until the mode on screen has drawn its last reply."""
    ready = "() => document.querySelector('section:not([hidden])[aria-busy=false]')"
    page.wait_for_function(ready, polling=25)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        idle(page)


def type_at_once(page, keys):
    """With no pause between them, and also those that Playwright's US keyboard lacks."""
    page.evaluate(
        "keys => [...keys].forEach(key => document.activeElement.dispatchEvent("
        "new KeyboardEvent('keydown', {key, bubbles: true})))",
        keys,
    )


def click(page, selector):
    page.click(selector, force=True)  # an idle page needs no frames drawn to prove that it is still
    idle(page)


def start(page, shape):
    page.fill("#guess-length", shape)
    press(page, "Enter")


def asked(page):
    return re.search("Is there “(.)”", page.inner_text("#guess-question"))[1]


def marked(page):
    slots = page.locator("#guess-board [aria-pressed=true]")
    return [int(slot.get_attribute("aria-label").split()[1]) for slot in slots.all()]


def sent(page, route):
    """A list that grows with the body of each request to `route`."""
    bodies = []
    page.on("request", lambda r: r.url.endswith(route) and bodies.append(r.post_data_json))
    return bodies


@contextmanager
def stalled(page, pattern):
    """A slow server: requests that match wait until the block ends."""
    held, waiting = [], [True]
    page.route(pattern, lambda route: held.append(route) if waiting else route.continue_())
    yield
    waiting.clear()
    for route in held:
        route.continue_()


@contextmanager
def stopped(page, pattern="**/api/**"):
    """A server that refuses the connection until the block ends."""
    page.route(pattern, lambda route: route.abort())
    yield
    page.unroute(pattern)


def on_screen(page, *selectors):
    for selector in selectors:
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)


def rows_of(page, selector):
    """How many lines the matching elements stand on."""
    tops = "nodes => nodes.map(node => node.getBoundingClientRect().top)"
    return len(set(page.locator(selector).evaluate_all(tops)))


def is_whole(page, selector):
    """Whether it needs no scrolling sideways."""
    return page.locator(selector).evaluate("node => node.scrollWidth <= node.clientWidth")
