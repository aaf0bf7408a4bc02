import gc
import mimetypes
import re
import signal
import socket
import string
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from browser import ClueReader, dealing, speaking
from fastapi.testclient import TestClient

from hangman import Guesser, HangmanError
from hangman.languages.classroom import classroom_topics
from hangman.languages.identify import likeliest_language
from hangman.play.deck import Deck
from hangman.play.pick import Secret
from hangman.web.api import create_app
from hangman.web.languages import OTHER_LANGUAGES
from hangman.web.server import listen

pytestmark = pytest.mark.filterwarnings("ignore::hangman.HangmanWarning")  # as the server does


@pytest.fixture(scope="module")
def small(words):
    return Guesser.from_words(words.words[::8])


def post(client, route, **body):
    return client.post(f"/api/{route}", json=body).json()


@pytest.fixture(scope="module")
def client(small):
    with TestClient(create_app(small)) as client:
        yield client


def test_a_hint_is_the_guessers_own(client, small):
    for guessed in ("st", ["s", "t"]):
        reply = client.post("/api/hint", json={"pattern": "_pp_e", "guessed": guessed}).json()
        assert list(map(tuple, reply["letters"])) == small.rank("_pp_e", "st")


def test_twenty_clients_get_the_answers_of_one(client):
    def ask(length):
        return client.post("/api/hint", json={"pattern": "s" + "_" * length}).json()["letters"]

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(ask, range(1, 21))) == list(map(ask, range(1, 21)))


def test_every_route_is_described(client):
    routes = set(client.get("/openapi.json").json()["paths"])
    assert routes == {"/api/info", "/api/hint", "/api/turn", "/api/round", "/api/race"}


TWICE = [{"letter": letter, "slots": [0]} for letter in "ab"]


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("hint", {}, 422, "pattern"),
        ("hint", {"pattern": "a_", "guesed": "b"}, 422, "guesed"),
        ("hint", {"pattern": "cat"}, 400, "nothing hidden"),
        ("hint", {"pattern": "_" * 300}, 400, "limit"),
        ("hint", {"pattern": "a_", "lives": 0}, 400, "lives"),
        ("hint", {"pattern": "_" * 20_000}, 413, "16,384 bytes"),
        ("turn", {"length": 0}, 422, "length"),
        ("turn", {}, 422, "length or shape"),
        ("turn", {"length": 3, "shape": "3"}, 422, "length or shape"),
        ("turn", {"shape": "three"}, 400, "number of letters"),
        ("turn", {"length": 3, "language": "de"}, 400, "no other language"),
        ("turn", {"length": 3, "answers": TWICE}, 400, "contradicts"),
        ("turn", {"length": 3, "clue": "a" * 501}, 400, "500"),
        ("race", {"number": 1, "guesses": "ж"}, 400, "ж"),
        ("round", {"number": 1, "guesses": ["7"]}, 400, "one letter"),
    ],
)
def test_a_bad_request_is_told_its_cause(client, route, body, status, cause):
    reply = client.post(f"/api/{route}", json=body)
    assert reply.status_code == status and cause in reply.json()["detail"]


def test_a_race_hides_the_secret_until_it_is_over(client, small):
    def standing(guesses):
        return client.post("/api/race", json={"number": 5, "guesses": guesses}).json()

    early, secret = standing("ea"), standing(small.alphabet)["secret"]
    assert early["secret"] is None and set(early["guesser"]["board"]) <= set("_•")
    perfect = standing(secret)
    assert (perfect["you"]["board"], perfect["you"]["misses"]) == (secret, 0)
    assert perfect["winner"] == ("you" if small.solve(secret).misses else "draw")


def test_english_races_use_the_classroom_words(shipped):
    listed = {(text, topic.name) for topic in classroom_topics("en") for text in topic.secrets}
    assert {(secret.text, secret.topic) for secret in Deck(shipped, {}).secrets} <= listed


def test_every_miss_costs_a_life_and_a_lost_game_has_no_chance_to_win():
    client = TestClient(create_app(Guesser.from_words(["base", "case", "vase", "fudge"])))

    def hint(guessed, **lives):
        reply = post(client, "hint", pattern="_ase", guessed=guessed, **lives)
        return reply["lives"], reply["misses"], bool(reply["wins"])

    assert hint("xyqjb") == hint("bcdfg") == (1, 5, True)  # the list has no x, y, q or j
    assert hint("xyqjbw") == (0, 6, False)
    assert hint("xyqjbw", starting_lives=8) == hint("xyqjbw", lives=2) == (2, 6, True)


def test_a_hint_in_a_round_is_a_letter_that_is_there(small):
    with dealing(Secret("jazz")):
        client = TestClient(create_app(small))
        assert post(client, "round", number=0)["hint"] is None
    guesses = ""
    while hint := (reply := post(client, "round", number=0, guesses=guesses, hint=True))["hint"]:
        assert reply["secret"] is None and hint not in guesses
        guesses += hint
    assert (reply["status"], reply["you"]["misses"], guesses[0]) == ("won", 0, "a")


@pytest.fixture
def served(hangman, monkeypatch, words):
    """Runs `hangman serve` on a file, and gives a client of it and the guesser that races."""
    rival = ClueReader.from_words(words.words[::8])
    monkeypatch.setattr(Guesser, "from_language", staticmethod(lambda code, **_: rival))

    def serve(text, *flags):
        started = []
        monkeypatch.setattr("hangman.web.server.run", lambda *arguments: started.extend(arguments))
        Path("week3.csv").write_text(text, "utf-8")
        assert hangman("serve", "--port", 0, "--words", "week3.csv", *flags).status == 0
        guesser, lives, _, prepare, hosted = started
        return TestClient(create_app(guesser, lives, prepare, hosted)), rival

    return serve


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("Word,Hint\nJazz Café,Live music\n", []),
        ("front,back\nLive music,jazz café\n", ["--clues", "front"]),
    ],
)
def test_a_teachers_list_is_raced_by_a_guesser_that_has_the_clue_and_not_the_list(
    served, text, flags
):
    client, rival = served(text, *flags)
    assert client.get("/api/info").json()["keyboard"] == string.ascii_lowercase
    assert post(client, "round", number=0)["clue"] == "Live music"
    race = post(client, "race", number=0, guesses="xjazcfe")
    assert (race["secret"], race["winner"], race["you"]["misses"]) == ("jazz café", "you", 1)
    assert rival.raced_with == "Live music" and race["clue_shared"]


def test_a_race_goes_on_where_the_clue_or_a_letter_is_beyond_the_guesser(served, monkeypatch):
    def solve(guesser, *game, clue=None):
        if clue:
            raise HangmanError("The model cannot be downloaded.")
        return Guesser.solve(guesser, *game)

    monkeypatch.setattr(ClueReader, "solve", solve)
    client, _ = served("word,clue\notter,Swims\nёж,Prickly\n", "--language", "en")
    races = [post(client, "race", number=number, guesses="qxzjvk") for number in (0, 1)]
    assert {race["secret"] for race in races} == {"otter", "ёж"}
    assert not any(race["clue_shared"] for race in races)


def test_clues_need_a_list(hangman):
    assert hangman("serve", "--clues", "meaning").refused("--words")


@pytest.mark.parametrize(
    ("text", "code"), [("käse schule apfel", "de"), ("кошка дом яблоко", "ru"), ("კატა", None)]
)
def test_a_list_tells_its_language(text, code):
    assert getattr(likeliest_language(text.split()), "code", None) == code


def test_a_port_in_use_is_named():
    with listen("127.0.0.1", 0) as taken, pytest.raises(HangmanError, match="in use"):
        listen(*taken.getsockname())


def test_a_hint_says_why_and_marks_what_is_invented_or_doubtful():
    client = TestClient(create_app(Guesser.from_words({"banana": 900, "bonina": 1})))

    def hint(pattern):
        return client.post("/api/hint", json={"pattern": pattern}).json()

    plain = hint(["b", None, "n", "", "n", "_"])
    assert plain["wins"][0][0] == plain["guess"]
    assert (plain["listed"], plain["warnings"]) == ([True, True], [])
    assert set(hint("n__")["listed"]) == {False}
    assert "banana" in hint("b_n_na")["warnings"][0]


@pytest.mark.parametrize(
    ("shape", "board"), [("3 5", "___ _____"), ("2-2", "__-__"), ("1 1 1", "_ _ _")]
)
def test_it_guesses_phrases(client, shape, board):
    turn = client.post("/api/turn", json={"shape": shape}).json()
    assert turn["board"] == turn["hint"]["board"] == board


@pytest.mark.parametrize("clean", [True, False])
def test_hints_and_races_are_clean_unless_told_otherwise(clean):
    guesser = Guesser.from_words(["bitch", "witch"], clean=clean)
    hint = TestClient(create_app(guesser)).post("/api/hint", json={"pattern": "_itch"}).json()
    expected = {"witch"} if clean else {"bitch", "witch"}
    assert set(hint["words"]) == {s.text for s in Deck(guesser, {}).secrets} == expected


def test_races_in_a_row_give_every_secret_once():
    words = ["apple", "grape", "lemon", "mango", "melon", "peach", "star fruit"]
    guesser = Guesser.from_words(words)
    deck = Deck(guesser, {})
    assert sorted(deck[number].text for number in range(40, 47)) == words


def test_a_base_letter_shows_an_accent_in_a_race(small):
    client = TestClient(create_app(small))
    with dealing(Secret("café au lait")):
        early = post(client, "race", number=0, guesses="E")
    assert early["you"]["board"] == "___é __ ____" and early["guesser"]["board"][4] == " "
    assert post(client, "race", number=0, guesses="ecafulit")["you"]["board"] == "café au lait"


def test_a_greek_word_ends_in_a_final_sigma():
    client = TestClient(create_app(Guesser.from_words(["κόσμοσ"])))
    race = client.post("/api/race", json={"number": 0, "guesses": "ΚΌΜΟΣ"}).json()
    assert race["secret"] == race["you"]["board"] == "κόσμος"
    turn = {"length": 6, "answers": [{"letter": "σ", "slots": [2, 5]}]}
    assert client.post("/api/turn", json=turn).json()["board"] == "__σ__ς"


def test_few_languages_stay_in_memory_and_the_longest_unused_goes_first(small):
    made, alive = [], weakref.WeakSet()

    def prepare(code):
        made.append(code)
        alive.add(guesser := speaking(code, [code * 2]))
        return guesser

    first, second, *more = ["de", "fr", "es", "pl", "it"][: OTHER_LANGUAGES + 1]
    client = TestClient(create_app(small, prepare=prepare))
    for code in (first, second, first, *more, first, second):
        hint = client.post("/api/hint", json={"pattern": "____", "language": code}).json()
        assert hint["words"] == [code * 2]
    assert "de" in client.get("/api/info?language=xx").json()["detail"]
    gc.collect()
    assert made == [first, second, *more, second] and len(alive) == OTHER_LANGUAGES


def test_a_language_is_prepared_once_while_others_play_on(small):
    made, begun, done = [], threading.Event(), threading.Event()

    def prepare(code):
        made.append(code)
        begun.set()
        assert done.wait(60)
        return speaking(code, ["wort"])

    with TestClient(create_app(small, prepare=prepare)) as client, ThreadPoolExecutor(5) as pool:
        waiting = [pool.submit(client.get, "/api/info?language=de") for _ in range(5)]
        assert begun.wait(60) and client.post("/api/turn", json={"length": 4}).is_success
        done.set()
        assert [reply.result().json()["alphabet"] for reply in waiting] == ["ortw"] * 5
    assert made == ["de"]


@pytest.mark.parametrize(
    ("flags", "offers"),
    [
        ([], True),
        (["--language", "de", "--no-clean"], True),
        (["--words", "mine.txt", "--language", "en"], False),
        (["--model", "challenge"], False),
        (["--unseen"], False),
    ],
)
def test_other_languages_are_offered_unless_a_list_or_a_model_was_chosen(
    hangman, monkeypatch, small, flags, offers
):
    served = []
    Path("mine.txt").write_text("otter")
    monkeypatch.setattr("hangman.cli.options.GuesserOptions.guesser", lambda _: small)
    monkeypatch.setattr(
        Guesser, "from_language", staticmethod(lambda code, clean, **_: (code, clean))
    )
    monkeypatch.setattr("hangman.web.server.run", lambda *arguments: served.extend(arguments))
    assert hangman("serve", "--port", 0, *flags).status == 0
    prepare = served[3]
    assert prepare("fr") == ("fr", "--no-clean" not in flags) if offers else prepare is None


@pytest.mark.parametrize(("name", "kind"), [("main.js", "javascript"), ("style.css", "css")])
def test_files_keep_their_types_whatever_the_windows_registry_says(client, monkeypatch, name, kind):
    mimetypes.guess_type(name)  # reads the system's tables, which replaces types_map
    monkeypatch.setitem(mimetypes.types_map, name[name.index(".") :], "text/plain")
    assert mimetypes.guess_type(name)[0] == "text/plain"
    assert client.get(f"/{name}").headers["content-type"].startswith(f"text/{kind}")


def test_connections_send_without_delay():
    with (
        listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_stops_it_with_a_half_sent_request_open(tmp_path):
    (words := tmp_path / "wörter.txt").write_text("Größe 9\nGrüße 3\n", "utf-8")
    command = [sys.executable, "-m", "hangman", "serve", "--port", "0", "--words", words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            port = re.search(r"http://127\.0\.0\.1:(\d+)", server.stdout.readline())[1]
            with socket.create_connection(("127.0.0.1", int(port)), timeout=60) as visitor:
                visitor.sendall(
                    b"POST /api/hint HTTP/1.1\r\nHost: here\r\nContent-Length: 99\r\n"
                    b"Expect: 100-continue\r\n\r\n"
                )
                assert b"100" in visitor.recv(99)  # it now waits for the body
                server.terminate()
                assert server.wait(60) in (0, -signal.SIGTERM)
            assert "Traceback" not in server.stderr.read()
        finally:
            server.kill()
