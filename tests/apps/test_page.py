"""The page, in real Chromium, at a phone's size unless a test says otherwise."""

import re
from contextlib import contextmanager

import pytest
from browser import (
    CHROMIUM,
    LEAPING_CLOCK,
    PATIENCE,
    PHONE,
    ClueReader,
    Stage,
    app_of,
    asked,
    burst,
    click,
    idle,
    is_whole,
    lesson_of,
    marked,
    needs_chromium,
    on_screen,
    press,
    rows_of,
    sent,
    speaking,
    stalled,
    start,
    stopped,
    type_at_once,
)
from playwright.sync_api import expect, sync_playwright

from hangman.apps.web.deck import Deck
from hangman.apps.web.host import Host
from hangman.apps.web.server import create_app
from hangman.play.languages.catalogue import language_of
from hangman.play.pick import Secret

pytestmark = [needs_chromium, pytest.mark.filterwarnings("ignore::hangman.HangmanWarning")]

GERMAN = {"größe": 9, "grüße": 3, "apfel": 2, "birne": 2, "katze": 5, "schule": 4, "eis": 1}
OTHERS = {
    "en": {"banana": 900, "bonina": 1, "halogen": 1, "isn't": 1, "ill": 1},
    "nl": ["onafhankelijkheid"],
    "tr": ["ışık", "kişi"],
    "he": ["שלום"],
    "ru": ["съешь", "ещё", "этих", "мягких", "французских", "булок", "выпей", "чаю", "даже"],
}


WEEK = {"ice cream": "<b>Cold</b> & sweet"}


@pytest.fixture(scope="module")
def stage():
    own = speaking("de", GERMAN, ClueReader)
    own.hint("____")  # compiles the kernels
    return Stage(app_of(own, lambda code: speaking(code, OTHERS[code])))


@pytest.fixture
def classroom(stage):
    """A teacher's list of one phrase."""
    rival = speaking("en", ["the quick brown fox jumps over a lazy dog"])
    with stage.showing(lesson_of(WEEK, rival)):
        yield


@pytest.fixture(scope="module")
def context(stage):
    expect.set_options(timeout=PATIENCE)
    with stage.serving() as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        context = browser.new_context(viewport=PHONE, base_url=address, reduced_motion="reduce")
        context.set_default_timeout(PATIENCE)
        yield context


@contextmanager
def watched(page):
    """Fails on a script's error, a request to the network, or a page that scrolls sideways."""
    faults = []

    def note(request):
        if not request.url.startswith("http://127.0.0.1:"):
            faults.append(request.url)

    def note_error(error):
        faults.append(error)

    page.on("request", note)
    page.on("pageerror", note_error)
    yield page
    page.remove_listener("request", note)
    page.remove_listener("pageerror", note_error)
    assert is_whole(page, "html") and not faults


@pytest.fixture(scope="module")
def shared_tab(context):
    tab = context.new_page()
    tab.add_init_script(LEAPING_CLOCK)
    return tab


@pytest.fixture
def page(shared_tab):
    """One tab serves most tests, since opening a tab or a page costs more than playing on it."""
    with watched(shared_tab):
        yield shared_tab
        shared_tab.unroute_all(behavior="ignoreErrors")


@pytest.fixture
def own_page(context):
    """For a test that changes the browser itself."""
    with context.new_page() as page, watched(page):
        yield page


def visit(page, place="/"):
    """Load the page anew, with no game kept."""
    page.goto("/robots.txt")  # leave first: a change of the #mode alone would load nothing
    page.evaluate("try { sessionStorage.clear() } catch {}")  # a test may deny the storage
    page.goto(place)
    idle(page)


def enter(page, mode, language="de"):
    """Show a mode, on the page that is open if it is this server's."""
    shown = page.evaluate("document.querySelector('#language')?.value")
    if not shown:
        visit(page, f"/?language={language}")
    elif shown != language:
        page.select_option("#language", language)
    page.dispatch_event(f"#tab-{mode}", "click")
    idle(page)


def begin(page, shape):
    enter(page, "guess")
    page.dispatch_event("#guess-new", "click")
    start(page, shape)


def type_board(page, board, misses=""):
    page.fill("#hints-board", board)
    page.fill("#hints-misses", misses)
    idle(page)


def mark(page, secret):
    for slot, letter in enumerate(secret.replace(" ", "")):
        if letter == asked(page):
            page.locator("#guess-board button").nth(slot).click(force=True)


# It guesses your word


def test_it_guesses_a_word_from_the_keyboard_and_more_presses_keep_the_verdict(page):
    begin(page, "5")
    while "Is there" in page.inner_text("#guess-question"):
        press(page, *(str(n) for n, c in enumerate("grüße", 1) if c == asked(page)), "Enter")
    press(page, "Enter", "Space")
    assert page.inner_text("#guess-question") == "Your word is “grüße”."
    on_screen(page, "#guess-question", "#guess-board")
    place = page.locator("#guess-undo").bounding_box()
    click(page, "#guess-undo")
    assert asked(page) and page.locator("#guess-undo").bounding_box() == place


def test_it_guesses_a_phrase_and_a_double_click_on_the_last_answer_keeps_the_verdict(page):
    begin(page, "3 3")
    expect(page.locator("#guess-board .word")).to_have_count(2)
    while "Is there" in page.inner_text("#guess-question"):
        mark(page, "eis eis")
        box = page.locator("#guess-answer").bounding_box()
        page.mouse.click(box["x"] + 10, box["y"] + 10)
        idle(page)
        if page.is_hidden("#guess-answer"):  # the worst case: Undo comes under the pointer
            page.locator("#guess-undo").evaluate("b => b.style = 'position: fixed; inset: 0'")
        page.mouse.down(click_count=2)  # a slow second click, after the reply is drawn
        page.mouse.up(click_count=2)
        idle(page)
    page.locator("#guess-undo").evaluate("button => button.style = ''")
    assert page.inner_text("#guess-question") == "Your phrase is “eis eis”."


def test_enter_on_undo_undoes_but_after_a_click_on_it_answers(page):
    begin(page, "5")
    first, drawn = asked(page), page.locator("#guess .drawn")
    press(page, "Enter", "Enter")
    click(page, "#guess-undo")
    assert drawn.count() == 1
    press(page, "Enter")
    assert drawn.count() == 2
    page.focus("#guess-undo")
    for left in (1, 0, 0):
        press(page, "Enter")
        assert drawn.count() == left
    assert asked(page) == first


def test_backspace_takes_back_a_mark_alone_and_each_tap_on_undo_counts(page):
    begin(page, "5")
    drawn = page.locator("#guess .drawn")
    press(page, "Enter", "Enter", "Enter", "2", "4", "Backspace")
    assert (marked(page), drawn.count()) == ([2], 3)
    with burst(page):
        page.dblclick("#guess-undo", force=True)
    expect(drawn).to_have_count(1)
    idle(page)


def test_enter_answers_with_the_slots_that_were_clicked_or_tabbed_to(page):
    begin(page, "5")
    turns = sent(page, "turn")
    page.locator("#guess-board button").nth(4).dblclick()
    press(page, "Enter")
    page.locator("#guess-board button").nth(1).focus()
    press(page, "Space", "Enter")
    assert [answer["slots"] for answer in turns[-1]["answers"]] == [[4], [1]]


def test_presses_while_it_thinks_answer_nothing_and_it_looks_busy(page):
    begin(page, "5")
    turns = sent(page, "turn")
    with stalled(page, "**/turn"):
        for key in ("Enter", "Enter", "2", "Space", "Backspace"):
            page.keyboard.press(key)
        on_screen(page, "#guess .working")
        expect(page.locator("#guess-answer")).to_be_disabled()
    idle(page)
    expect(page.locator("#guess .working")).to_be_hidden()
    assert len(turns) == 1 and marked(page) == []


def test_a_burst_of_presses_or_a_held_key_is_one_answer_however_fast_the_server(page):
    begin(page, "5")
    turns = sent(page, "turn")
    with burst(page):
        with page.expect_request_finished():
            page.keyboard.down("Enter")
        for _ in range(5):
            page.keyboard.press("NumpadEnter")
    idle(page)
    page.keyboard.down("Enter")  # still held
    page.keyboard.up("Enter")
    idle(page)
    assert len(turns) == 1


def test_slots_from_ten_up_are_marked_by_the_numbers_on_them(page):
    begin(page, "5 8")
    assert page.locator("#guess-board button").all_inner_texts() == list(map(str, range(1, 14)))
    for keys, slots in [
        ("12", [12]),
        ("10", [10]),
        ("1 2", [1, 2]),
        ("3,11", [3, 11]),
        ("45", [4, 5]),
    ]:
        for expected in (slots, []):
            # In one go, so that a slow machine puts no pause between the digits.
            type_at_once(page, f"{keys} ")
            assert marked(page) == expected
    turns = sent(page, "turn")
    press(page, "6", "Space", "Enter")
    assert [turn["answers"][-1]["slots"] for turn in turns] == [[6]]  # the gap is slot 5


def test_shapes_are_read_as_people_type_them_and_a_long_word_stays_on_one_line(page):
    begin(page, "five")
    expect(page.locator("#guess-error")).to_contain_text("number of letters")
    example = re.search(r"(\S+) for “isn't”", page.inner_text("#guess-examples"))[1]
    for shape, slots in [(example, "123'4"), ("3’1", "123'4"), ("7.", "1234567"), ("'3", "'123")]:
        start(page, shape)
        assert page.text_content("#guess-board") == slots
        click(page, "#guess-new")
    start(page, "24")
    assert rows_of(page, "#guess-board .slot") == 1 and is_whole(page, "#guess-board")
    on_screen(page, "#guess-question", "#guess-board", "#guess-answer", "#guess-lives")


def test_a_clue_reaches_the_guesser_as_text_and_the_wait_for_it_shows(page):
    clue = "<i>Obst</i>"
    enter(page, "guess")
    page.dispatch_event("#guess-new", "click")
    page.fill("#guess-clue", clue)
    with stalled(page, "**/turn"):
        page.keyboard.press("Enter")
        expect(page.locator("#guess .working")).to_have_text("Reading the clue…")
    idle(page)
    press(page, "Enter")
    assert page.inner_text("#guess-warnings") == f"Told {clue}"
    assert page.inner_text("#guess-given bdi") == clue
    click(page, "#tab-hints")
    page.fill("#hints-clue", clue)
    type_board(page, "gr_ße")
    assert page.inner_text("#hints-warnings") == f"Told {clue}"
    page.select_option("#language", "he")  # whose guesser takes no clue
    expect(page.locator("#hints-guess")).to_have_text("No hint")
    assert "clue" in page.inner_text("#hints-note")
    page.fill("#hints-clue", "")


# Hints


def test_hints_start_empty_and_follow_the_typing(page):
    visit(page)
    page.focus("#tab-guess")
    press(page, "ArrowLeft")
    assert page.input_value("#hints-board") == "" and page.is_hidden("#hints-results")
    type_board(page, "gr_ße")
    expect(page.locator("#hints-words li").first).to_contain_text("größe")
    expect(page.locator("#hints-wins li").first).to_have_text(re.compile(r"ö>?\d+%"))
    expect(page.locator("#hints-words .invented")).to_have_count(0)
    expect(page.locator("#hints-heat tr")).to_have_count(6)
    type_board(page, "gr_ße", "ö")
    expect(page.locator("#hints-guess")).to_have_text("Guess “ü”")
    type_board(page, "gr_ße", "öü")
    expect(page.locator("#hints-words li").first).to_contain_text("invented")
    type_board(page, "<b>x</b>")
    expect(page.locator("#hints-note")).to_contain_text("<b>x<")


def test_hints_count_the_lives_which_can_be_set_and_say_when_the_game_is_lost(page):
    def lives():
        return page.input_value("#hints-lives"), page.inner_text("#hints-guess")

    enter(page, "hints")
    type_board(page, "gr_ße", "xyqjb")  # of which the list has only the b
    assert lives() == ("1", "Guess “ö”")
    on_screen(page, "#hints-lives", "#hints-note")
    type_board(page, "gr_ße", "xyqjbw")
    assert lives() == ("0", "The game is lost") and page.is_hidden("#hints-wins")
    page.fill("#hints-lives", "3")
    idle(page)
    type_board(page, "gr_ße", "xyqjbwv")
    assert lives() == ("2", "Guess “ö”") and page.is_visible("#hints-wins")
    page.fill("#hints-lives", "")
    type_board(page, "gr_ße")
    assert lives() == ("6", "Guess “ö”")


def test_lives_that_were_set_last_for_one_game_and_a_slip_gets_plain_words(page):
    def set_lives(number):
        page.fill("#hints-lives", number)
        idle(page)

    enter(page, "hints")
    for board, left in [("gr_ße", "2"), ("k_t__", "4"), ("_______", "4")]:
        type_board(page, "g___e")
        set_lives("4")
        type_board(page, board, "xy")
        assert page.input_value("#hints-lives") == left
    type_board(page, "gr_ße", "xyqj")
    set_lives("255")
    type_board(page, "gr_ße", "x y q j w 3")
    assert page.input_value("#hints-lives") == "254"
    assert "A number is no guess" in page.inner_text("#hints-warnings")
    for number in ("0", "2.5", "1e30"):
        set_lives(number)
        assert "whole number from 1 to 256" in page.inner_text("#hints-note")
    set_lives("")


def test_typed_lives_hold_in_either_order_and_through_a_correction(page):
    def lives():
        idle(page)
        left = page.input_value("#hints-lives")
        assert f"with {left} li" in page.inner_text("#hints-note")
        return int(left)

    enter(page, "hints")
    type_board(page, "k_t__")
    page.fill("#hints-lives", "3")
    assert lives() == 3
    page.fill("#hints-misses", "xyq")
    assert lives() == 3
    for board, misses, left in [("k_t_", "xyq", 3), ("g_t_", "xyqj", 2), ("_i___e", "x", 5)]:
        type_board(page, board, misses)
        assert lives() == left
    page.fill("#hints-lives", "2")
    type_board(page, "_i_n__", "q")  # a like board, but with other misses
    assert lives() == 5
    page.fill("#hints-misses", "qy")
    page.focus("#hints-lives")  # before the reply
    assert lives() == 4
    type_board(page, "_i___e", "walzot")
    assert "put a comma after it" in page.inner_text("#hints-warnings")
    type_board(page, "")


def test_an_l_is_named_and_a_foreign_letter_points_to_the_menu(page):
    enter(page, "hints", "en")
    type_board(page, "hä_ogen")
    assert page.inner_text("#hints-guess") == "Guess “l” (L)"
    assert page.evaluate("[...document.fonts].some(font => font.status === 'loaded')")
    assert re.search("ä is read as a.*menu", page.inner_text("#hints-warnings"))
    on_screen(page, "#hints-warnings")


def test_a_guess_that_is_not_the_likeliest_letter_is_explained(page):
    odds = {"guess": "ü", "letters": [["ü", 0.4], ["ö", 0.6]], "wins": [["ü", 0.9], ["ö", 0.8]]}
    enter(page, "hints")
    page.route("**/hint", lambda route: route.fulfill(json=route.fetch().json() | odds))
    type_board(page, "gr_ße")
    assert "“ü” wins more games: 90% against 80%" in page.inner_text("#hints-note")
    odds["wins"][1][1] = 0.89
    type_board(page, "gr_ße", "x")
    assert "“ü” wins about as often" in page.inner_text("#hints-note")


def test_a_doubtful_board_gets_its_warning(page):
    enter(page, "hints", "en")
    type_board(page, "b_n_na")
    expect(page.locator("#hints-warnings")).to_contain_text("banana")
    type_board(page, "b_n_n_")
    expect(page.locator("#hints-warnings li")).to_have_count(0)
    click(page, "#tab-guess")
    start(page, "6")
    while not page.locator("#guess-warnings li").count():  # the player overlooks two of the a's
        mark(page, "b_n_na")
        press(page, "Enter")
    assert "banana" in page.inner_text("#guess-warnings")


def test_the_heat_map_is_whole_at_every_width(page):
    enter(page, "hints", "ru")
    type_board(page, "б____")
    for width, compact in [(1200, 0), (700, 1), (360, 1), (390, 1)]:
        page.set_viewport_size(PHONE | {"width": width})
        expect(page.locator("#hints-heat.compact")).to_have_count(compact)
        assert page.locator("#hints-heat [scope=col]").count() == 33
        assert is_whole(page, "div:has(> #hints-heat)")


def test_an_old_hint_never_passes_for_the_current_one(page):
    enter(page, "hints")
    type_board(page, "gr_ße")
    with stalled(page, "**/hint"):
        page.fill("#hints-board", "k_tze")
        on_screen(page, "#hints .working")
    idle(page)
    with stopped(page):
        page.fill("#hints-board", "b_rne")
        on_screen(page, "#trouble", "#hints .working")
    page.dispatch_event("#trouble-retry", "click")
    idle(page)
    assert page.inner_text("#hints-guess") == "Guess “i”" and page.is_hidden("#trouble")


# You guess, and races


def test_a_pupil_plays_a_teachers_list_with_its_clue_a_hint_and_a_call(page, classroom):
    replies = []
    page.on("response", lambda reply: "/api/" in reply.url and replies.append(reply))
    visit(page)
    assert page.inner_text("#play-clue bdi") == WEEK["ice cream"] and page.is_hidden("#language")
    expect(page.locator("#play-keys button")).to_have_count(26)
    on_screen(page, "#play-clue", "#play-board", "#play-keys", "#play-new")
    click(page, "#play-keys button:text-is('z')")
    click(page, "#play-hint")
    press(page, page.inner_text("#play-keys .hinted"))
    assert page.inner_text("#play-lives") == "5 lives left" and page.is_hidden("#play-unchecked")
    for call in ("ice water", "Ice Cream"):
        assert not any("cream" in reply.text() for reply in replies)
        click(page, "#play-call")
        page.keyboard.insert_text(call)
        press(page, "Enter")
    press(page, "Enter")
    assert page.inner_text("#play-note") == "You found “ice cream” with 2 misses and 1 hint."
    page.goto("/?language=fr")
    expect(page.locator("#address-error")).to_contain_text("offers no other language")
    idle(page)


def test_an_unchecked_secret_says_so_and_a_lost_one_is_shown(page, stage):
    deck = Deck([Secret("ışık", checked=False)], language_of("tr"), 2, "guesser", "bcıkş")
    with stage.showing(create_app(Host(deck, None, None))):
        visit(page, "/#/race")
        assert page.locator("[role=tab]:visible").all_inner_texts() == ["You guess"]
        on_screen(page, "#play-unchecked")
        press(page, "I", "b", "c")
    assert page.text_content("#play-board") == "ışık"
    assert page.locator("#play-board .miss").all_inner_texts() == ["ş", "k"]


def test_a_lesson_brings_every_word_and_ends_with_how_it_went(page, stage):
    words, seen = ["bee", "cow", "emu"], []
    with stage.showing(lesson_of({word: word.upper() for word in words}, speaking("en", words))):
        visit(page)
        click(page, "#tab-race")  # a look at a race, and a tab that is closed, use up no word
        visit(page)
        for place in (1, 2, 3):
            assert page.inner_text("#play-place") == f"{place} of 3"
            seen.append(page.inner_text("#play-clue bdi").lower())
            button = page.locator("#play-new").bounding_box()
            type_at_once(page, "xyzqjk" if place == 2 else seen[-1])
            idle(page)
            assert page.locator("#play-new").bounding_box()["x"] == button["x"]
            if place < 3:
                click(page, "#play-new")
        assert sorted(seen) == words
        visit(page)
        assert page.inner_text("#play-place") == "3 of 3 · The end: you found 2 of 3"
        assert page.locator("#play-results li").nth(1).inner_text() == f"✗ {seen[1]} 6 misses"
        click(page, "#tab-race")
        assert page.inner_text("#race-title") == "The lesson is over"
        assert page.is_visible("#race-results") and page.is_hidden("#race-lanes")
        click(page, "#race-new")  # whose question is dismissed
        click(page, "#tab-play")
        assert page.is_visible("#play-results")
        page.once("dialog", lambda dialog: dialog.accept())
        click(page, "#play-new")
        assert page.inner_text("#play-place") == "1 of 3" and page.is_hidden("#play-results")


def test_a_secret_has_one_game_and_one_result_in_whichever_mode_it_is_open(page, stage):
    with stage.showing(lesson_of({"elm": "elm", "oak": "oak"}, speaking("en", ["elm", "oak"]))):
        visit(page)
        first = page.inner_text("#play-clue bdi")
        press(page, "x", "y")
        click(page, "#play-hint")
        click(page, "#play-new")
        type_at_once(page, page.inner_text("#play-clue bdi"))
        idle(page)
        click(page, "#play-new")
        assert page.inner_text("#play-lives") == "4 lives left"
        click(page, "#tab-race")
        type_at_once(page, "zqjv")
        idle(page)
        assert first in page.inner_text("#race-note")
        click(page, "#tab-play")
        assert page.inner_text("#play-title") == "The lesson is over"
        lines = page.locator("#play-results li").all_inner_texts()
        assert lines[1:] == [f"✗ {first} 6 misses, 1 hint"]


def test_a_pupil_is_told_when_the_list_has_changed_under_her_game(page, stage):
    with stage.showing(lesson_of({"otter": None})):
        visit(page)
        press(page, "o")
    with stage.showing(lesson_of({"camel": None, "zebra": None})):
        page.keyboard.press("t")
        expect(page.locator("#play-error")).to_contain_text("The list has changed")
        idle(page)
        on_screen(page, "#play-error")
        assert page.inner_text("#play-lives") == "6 lives left" and page.is_hidden("#play-back")


def test_the_keys_on_screen_type_into_a_call_and_every_tap_counts(page, stage):
    deck = Deck([Secret("анна")], language_of("ru"), 6, "lesson", written={"анна": "Анна"})
    with stage.showing(create_app(Host(deck, None, None))):
        visit(page)
        click(page, "#play-keys button:text-is('а')")
        click(page, "#play-call")
        on_screen(page, "#play-keys", "#play-calling")
        for letter, taps in zip("аная", (1, 2, 1, 2), strict=True):
            page.click(f"#play-keys button:text-is('{letter}')", click_count=taps, force=True)
        page.dblclick("#play-erase", force=True)
        press(page, "Enter")
        assert page.inner_text("#play-note") == "You found “Анна” with 0 misses."


def test_moves_show_and_are_kept_while_the_guesser_thinks_and_the_verdict_follows(page, classroom):
    page.goto("/robots.txt")
    page.evaluate("localStorage.clear()")
    visit(page, "/#/race")
    with stalled(page, "**/race"):
        page.keyboard.type("iceram")
        expect(page.locator("#race-note")).to_have_text("The phrase was “ice cream”.")
        page.reload()
        expect(page.locator("#race-title")).to_have_text("The guesser is still playing…")
    expect(page.locator("#race-title")).to_have_text("You win!")


def finish_race(page, letters="eabcfghiklnprstuzöüß"):
    type_at_once(page, letters)
    idle(page)
    return re.search("was “(.+)”", page.inner_text("#race-note"))[1]


def test_a_race_ends_with_both_games_and_more_presses_keep_them(page):
    enter(page, "race")
    click(page, "#race-new")
    press(page, "Tab", *["ArrowDown"] * 3, *["ArrowLeft"] * 2, "Enter")  # ö ü ß
    secret = finish_race(page)
    press(page, "Enter", "Space")
    assert secret in page.inner_text("#race-note")
    on_screen(page, "#race-title", "#race-note")
    page.keyboard.press("Tab")
    expect(page.locator("#race-new")).to_be_focused()
    expect(page.locator("#race-you-moves li").first).to_contain_text("ö")
    expect(page.locator("#race-guesser-moves li").last).to_contain_text(secret)


def test_races_repeat_no_secret_even_in_a_new_tab(page):
    enter(page, "race")
    races = sent(page, "round")
    click(page, "#race-new")
    click(page, "#race-new")
    visit(page, "/#/race")
    assert len({race["number"] for race in races}) == 3


def test_a_race_fits_a_phone_and_loses_no_letter_to_a_slow_server(page):
    enter(page, "race", "nl")
    with stalled(page, "**/race"):  # the guesser ponders, and the visitor goes on
        click(page, "#race-new")
        page.keyboard.type("onna")
        expect(page.locator("#race-you .board")).to_have_text("onaan")
        expect(page.locator("#race-guesser p")).to_have_text("getting ready…")
    expect(page.locator("#race-guesser p")).to_have_text("0 misses of 6")
    assert rows_of(page, "#race-you .slot") == 1 and is_whole(page, "#race-you .board")
    page.select_option("#language", "ru")
    expect(page.locator("#race-keys button")).to_have_count(33)
    on_screen(page, "#race-title", "#race-you .board", "#race-guesser .board", "#race-keys")


# Reloads, history and languages


def test_a_reload_keeps_each_mode_and_back_and_forward_move_between_them(page):
    visit(page)
    start(page, "5")
    press(page, "Enter", "2")
    click(page, "#tab-hints")
    type_board(page, "gr_ße", "ö")
    click(page, "#tab-race")
    press(page, "e", "z")
    before = {}
    for mode in ("race", "hints", "guess"):
        expect(page.locator(f"#{mode}")).to_be_visible()
        idle(page)
        expect(page.locator("#race-guesser p")).to_contain_text(" of 6")  # which comes later
        before[mode] = page.inner_text(f"#{mode}")
        if mode != "guess":
            page.go_back()
    page.reload()
    for mode in ("guess", "hints", "race"):
        expect(page.locator(f"#{mode}")).to_be_visible()
        idle(page)
        expect(page.locator(f"#{mode}")).to_have_text(before[mode], use_inner_text=True)
        page.go_forward()
    assert page.locator("#race-keys :is(.hit, .miss)").all_inner_texts() == ["e", "z"]


@pytest.mark.parametrize("mode", ["guess", "play"])  # a race keeps its game as play does
def test_a_game_outlives_a_stopped_server_and_a_press_of_new(page, mode):
    def game():
        return page.text_content(f"#{mode}-board"), page.text_content(f"#{mode}-lives")

    begin(page, "5") if mode == "guess" else enter(page, "play")
    press(page, "Enter" if mode == "guess" else "p")
    before = game()
    with stopped(page, "**/api/{turn,round}"):
        page.reload()
        on_screen(page, "#trouble-retry")
    page.dispatch_event("#trouble-retry", "click")
    idle(page)
    assert game() == before
    click(page, f"#{mode}-new")
    page.dispatch_event(f"#{mode}-new", "click")  # by mistake again
    idle(page)
    assert page.is_visible("#guess-start") if mode == "guess" else game() != before
    click(page, f"#{mode}-back")
    assert game() == before and page.is_visible(f"#{mode}-board")


def test_a_request_that_is_never_answered_gets_a_message_and_is_sent_again(own_page):
    page = own_page
    page.clock.install()
    visit(page)
    page.route("**/turn", lambda route: None, times=2)
    with page.expect_request("**/turn"):
        page.press("#guess-length", "Enter")
    page.clock.fast_forward("10")
    expect(page.locator("#trouble")).to_contain_text("slow")
    with page.expect_request("**/turn"):
        page.clock.fast_forward("55")
    expect(page.locator("#trouble")).to_contain_text("does not answer")
    click(page, "#trouble-retry")
    assert asked(page) and page.is_hidden("#trouble")


def test_a_browser_that_forbids_storage_still_plays(own_page):
    page = own_page
    page.add_init_script(
        "for (const name of ['localStorage', 'sessionStorage'])"
        " Object.defineProperty(window, name, { get() { throw new Error('denied'); } })"
    )
    visit(page, "/#/race")
    assert finish_race(page) in GERMAN


def test_another_language_is_prepared_in_sight_and_keeps_the_first_ones_game(page):
    enter(page, "race")
    click(page, "#race-new")
    press(page, "e")
    with stalled(page, "**/info?*"):
        page.select_option("#language", label="Turkish")
        expect(page.locator("#preparing")).to_contain_text("Preparing Turkish")
        on_screen(page, "#preparing")
        assert page.is_hidden("#race")
    idle(page)
    press(page, "I")
    expect(page.locator("#race-keys :is(.hit, .miss)")).to_have_text(["ı"])
    page.go_back()
    expect(page.locator("#race-keys :is(.hit, .miss)")).to_have_text(["e"])
    assert page.input_value("#language") == "de"


def test_keys_that_search_the_language_menu_are_no_guesses(page):
    visit(page, "/#/race")
    races = sent(page, "round")
    page.focus("#language")
    with burst(page):
        page.keyboard.type("Du")
    expect(page.locator("#race-keys button")).to_have_count(len(set(*OTHERS["nl"])))
    idle(page)
    press(page, "o", "Enter", "k")  # no language begins with o
    page.click("#language")
    page.keyboard.type("Tur")
    page.keyboard.press("Enter")  # a choice from the open list returns to the game
    expect(page.locator("#race-keys button")).to_have_count(len(set("".join(OTHERS["tr"]))))
    idle(page)
    press(page, "i")
    page.click("#language")
    page.keyboard.press("Enter")  # the same language again
    press(page, "d")  # in no Turkish word here, but Dutch begins with it
    press(page, "k")
    assert page.input_value("#language") == "tr"
    assert {"".join(race["guesses"]) for race in races} == {"", "k", "i", "ik"}


def test_the_address_takes_any_name_of_a_language_and_hebrew_runs_from_the_right(page):
    visit(page, "/?language=HE")
    assert page.input_value("#language") == "he" and page.url.endswith("=he")
    start(page, "4")
    first, second = (page.locator("#guess-board .slot").nth(n).bounding_box() for n in (0, 1))
    assert first["x"] > second["x"]
    visit(page, "/?language=xx")
    assert "no language “xx”, so this is German" in page.inner_text("#address-error")
    on_screen(page, "#address-error")
