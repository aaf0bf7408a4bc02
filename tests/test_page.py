"""The page, in real Chromium, against a real server."""

import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the page tests need chromium on the PATH")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    words = tmp_path_factory.mktemp("page") / "wörter.txt"
    words.write_text("Größe 9\nGrüße 3\nApfel 2\nBirne 2\nKatze 5\nSchule 4\n", "utf-8")
    command = [sys.executable, "-m", "hangman", "serve", "--port", "0", "--words", words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, address):
    page, faults = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
    page.goto(address)
    expect(page.locator("#guess")).to_be_visible()
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not faults
    page.close()


def asked(page):
    return re.search("“(.)”", page.inner_text("#guess-question"))[1]


def start(page):
    page.fill("#guess-length", "5")
    page.keyboard.press("Enter")
    expect(page.locator("#guess-question")).to_contain_text("Is there")


@pytest.mark.parametrize("by_keyboard", [False, True])
def test_it_guesses_your_word(page, by_keyboard):
    start(page)
    while "Is there" in (question := page.inner_text("#guess-question")):
        for slot in (i for i, letter in enumerate("grüße") if letter == asked(page)):
            if by_keyboard:
                page.keyboard.press(str(slot + 1))
            else:
                page.locator("#guess-board button").nth(slot).click()
        page.keyboard.press("Enter") if by_keyboard else page.click("#guess-answer")
        expect(page.locator("#guess-question")).not_to_have_text(question)
    assert question == "Your word is “grüße”."


def test_a_miss_fills_the_gallows_and_undo_takes_it_back(page):
    start(page)
    first, drawn = asked(page), page.locator("#guess .drawn")
    page.click("#guess-answer")
    expect(drawn).to_have_count(1)
    page.click("#guess-undo")
    expect(drawn).to_have_count(0)
    assert asked(page) == first


def test_hints_follow_the_typing(page):
    page.focus("#tab-guess")
    page.keyboard.press("ArrowRight")
    page.fill("#hints-board", "gr_ße")
    expect(page.locator("#hints-words li").first).to_contain_text("größe")
    expect(page.locator("#hints-heat tr")).to_have_count(6)
    page.fill("#hints-misses", "ö")
    expect(page.locator("#hints-guess")).to_have_text("Guess “ü”")
    page.fill("#hints-board", "<b>x</b>")
    expect(page.locator("#hints-note")).to_contain_text("'<b>x<")


def test_a_race_ends_with_both_games_side_by_side(page):
    page.click("#tab-race")
    expect(page.locator("#race-keys")).to_contain_text("ß")
    page.locator("#race-keys button", has_text="ö").click()
    page.keyboard.type("eabcfghiklnprstuz")
    expect(page.locator("#race-note")).to_contain_text("The word was")
    expect(page.locator("#race-you .moves li").first).to_contain_text("ö")
    secret = re.search("“(.+)”", page.inner_text("#race-note"))[1]
    expect(page.locator("#race-guesser .moves li").last).to_contain_text(secret)
