import mimetypes
import re
import signal
import socket
import string
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from browser import ClueReader, app_of, lesson_of, speaking
from fastapi.testclient import TestClient

from hangman import Guesser, HangmanError
from hangman.apps.web.deck import best_secrets
from hangman.apps.web.server import listen
from hangman.play.languages.catalogue import likeliest_language
from hangman.play.languages.classroom import classroom_topics

pytestmark = pytest.mark.filterwarnings("ignore::hangman.HangmanWarning")  # as the server does


@pytest.fixture(scope="module")
def small(words):
    return Guesser.from_words(words.words[::8])


def post(client, route, **body):
    return client.post(f"/api/{route}", json=body).json()


@pytest.fixture(scope="module")
def client(small):
    with TestClient(app_of(small)) as client:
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
        ("hint", {"pattern": "a_", "starting_lives": 300}, 400, "whole number from 1 to 256"),
        ("round", {"number": 1, "deck": "another"}, 409, "list has changed"),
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
    assert {(secret.text, secret.topic) for secret in best_secrets(shipped)} <= listed


def test_every_miss_costs_a_life_and_a_lost_game_has_no_chance_to_win():
    client = TestClient(app_of(Guesser.from_words(["base", "case", "vase", "fudge"])))

    def hint(guessed, **lives):
        reply = post(client, "hint", pattern="_ase", guessed=guessed, **lives)
        return reply["lives"], reply["misses"], bool(reply["wins"])

    assert hint("xyqjb") == hint("bcdfg") == (1, 5, True)  # the list has no x, y, q or j
    assert hint("xyqjbw") == (0, 6, False)
    assert hint("xyqjbw", starting_lives=8) == hint("xyqjbw", lives=2) == (2, 6, True)
    assert hint("xyqj", starting_lives=259) == (255, 4, True)


def test_a_hint_in_a_round_is_a_letter_that_is_there(small):
    client = TestClient(lesson_of({"jazz": None}, small))
    assert post(client, "round", number=0)["hint"] is None
    guesses = ""
    while hint := (reply := post(client, "round", number=0, guesses=guesses, hint=True))["hint"]:
        assert reply["secret"] is None and hint not in guesses
        guesses += hint
    assert (reply["status"], reply["you"]["misses"], guesses[0]) == ("won", 0, "a")


@pytest.fixture
def served(hangman, monkeypatch, words):
    """Runs `hangman serve` on a file, and gives a client of it and the language's guesser."""
    outsider = ClueReader.from_words(words.words[::8])
    for maker in ("load", "from_language"):
        monkeypatch.setattr(Guesser, maker, staticmethod(lambda *_, **__: outsider))

    def serve(text, *flags):
        apps = []
        monkeypatch.setattr("hangman.apps.web.server.run", lambda app, _: apps.append(app))
        Path("week3.csv").write_text(text, "utf-8")
        result = hangman("serve", "--port", 0, "--words", "week3.csv", *flags)
        assert result.status == 0 and "Read " in result.err
        return TestClient(*apps), outsider

    return serve


def dealt(client):
    info = client.get("/api/info").json()
    numbers = range(40, 40 + info["secrets"])
    return sorted(
        post(client, "round", number=n, guesses=info["keyboard"])["secret"] for n in numbers
    )


@pytest.mark.parametrize(
    "lesson",
    [["ox", "photosynthesis", "sperm whale", "testicle"], ["azul", "marrón", "negro", "rojo"]],
)
def test_a_lesson_is_dealt_whole_and_no_hint_knows_it(served, lesson):
    client, outsider = served("\n".join(lesson))
    assert dealt(client) == lesson
    blanks = "_" * len(lesson[1])
    expected = [word for word, _ in outsider.hint(blanks).words]
    assert post(client, "hint", pattern=blanks)["words"] == expected
    assert post(client, "turn", shape=blanks)["hint"]["words"] == expected


def test_a_welsh_lesson_has_its_own_keys_and_answers_keep_their_capitals(served):
    client, _ = served("ceffyl\nCaerdydd\ndafad\nbuwch\ndŵr")
    keyboard = client.get("/api/info").json()["keyboard"]
    assert set(keyboard) == set("caerdyddceffyldafadbuwchdŵr")
    rounds = [post(client, "round", number=n, guesses=keyboard) for n in range(5)]
    assert ("caerdydd", "Caerdydd") in [(each["secret"], each["written"]) for each in rounds]


def test_a_lesson_in_no_known_language_is_only_dealt_unless_extra_gives_a_guesser(served):
    client, _ = served("კატა\nძაღლი")
    assert client.get("/api/info").json()["modes"] == ["play"] and dealt(client) == [
        "კატა",
        "ძაღლი",
    ]
    assert post(client, "round", number=0, hint=True)["hint"] in "კატაძაღლი"
    assert "only deals" in post(client, "hint", pattern="____")["detail"]
    client, _ = served("კატა\nძაღლი", "--extra", "week3.csv")
    assert post(client, "hint", pattern="____")["words"] == ["კატა"]


def test_a_longer_list_gives_the_hints_and_has_its_own_languages_filter(served, monkeypatch):
    monkeypatch.setattr("hangman.apps.web.server.MOST_SECRETS", 4)
    client, _ = served("rojo\nnegro\nmierda\nazul\nverde")
    assert dealt(client) == ["azul", "negro", "rojo", "verde"]
    assert set(post(client, "hint", pattern="_____")["words"]) == {"negro", "verde"}


def test_a_model_with_no_list_plays_every_mode(alone):
    client = TestClient(app_of(Guesser.load(alone)))
    assert len(client.get("/api/info").json()["modes"]) == 4
    assert post(client, "race", number=0, guesses=string.ascii_lowercase)["winner"]


def test_a_call_is_judged_by_the_lists_language():
    for language, status in [("de", "won"), ("sv", "playing")]:
        client = TestClient(lesson_of({"löwe": None}, language=language))
        assert post(client, "round", number=0, guesses=["Loewe"])["status"] == status


def test_a_move_and_the_page_never_wait_for_a_guesser_that_a_class_keeps_busy(small):
    begun, free, solved = threading.Semaphore(0), threading.Event(), []

    class Slow(ClueReader):
        def solve(self, secret, *game, clue=None):
            solved.append(secret)
            assert free.wait(60)
            return small.solve(secret, *game)

        def hint(self, *board, clue=None):
            assert not clue or free.wait(60)
            return super().hint(*board)

    app = lesson_of({"otter": "Swims", "camel": "Spits"}, Slow.from_words(["otter", "camel"]))

    async def counted(scope, receive, send):
        if scope["type"] == "http":
            begun.release()
        await app(scope, receive, send)

    with TestClient(counted) as client, ThreadPoolExecutor(91) as pool:
        try:  # more of each than the server has threads
            busy = [pool.submit(post, client, "race", number=n) for n in range(45)]
            busy += [pool.submit(post, client, "hint", pattern="_", clue="a") for _ in range(45)]
            assert all(begun.acquire(timeout=60) for _ in busy)
            assert pool.submit(post, client, "round", number=0, guesses="e").result(30)["you"]
            assert pool.submit(post, client, "turn", length=3).result(30)["hint"]
            assert pool.submit(client.get, "/").result(30).is_success
            assert not any(reply.done() for reply in busy)
        finally:
            free.set()
        assert all("detail" not in reply.result() for reply in busy)
    assert sorted(solved) == ["camel", "otter"]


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
    client = TestClient(app_of(Guesser.from_words({"banana": 900, "bonina": 1})))

    def hint(pattern):
        return client.post("/api/hint", json={"pattern": pattern}).json()

    plain = hint(["b", None, "n", "", "n", "_"])
    assert plain["wins"][0][0] == plain["guess"]
    assert (plain["listed"], plain["warnings"]) == ([True, True], [])
    assert set(hint("n__")["listed"]) == {False}
    assert "banana" in hint("b_n_na")["warnings"][0]


@pytest.mark.parametrize(
    ("shape", "board"), [("3 5", "___ _____"), ("2-2", "__-__"), ("1 1 1", "_ _ _"), ("'3", "'___")]
)
def test_it_guesses_phrases(client, shape, board):
    turn = client.post("/api/turn", json={"shape": shape}).json()
    assert turn["board"] == turn["hint"]["board"] == board


@pytest.mark.parametrize("clean", [True, False])
def test_hints_and_races_are_clean_unless_told_otherwise(clean):
    guesser = Guesser.from_words(["bitch", "witch"], clean=clean)
    hint = TestClient(app_of(guesser)).post("/api/hint", json={"pattern": "_itch"}).json()
    expected = {"witch"} if clean else {"bitch", "witch"}
    assert set(hint["words"]) == {s.text for s in best_secrets(guesser)} == expected


def test_a_base_letter_shows_an_accent_in_a_race(small):
    client = TestClient(lesson_of({"café au lait": None}, small))
    early = post(client, "race", number=0, guesses="E")
    assert early["you"]["board"] == "___é __ ____" and early["guesser"]["board"][4] == " "
    assert post(client, "race", number=0, guesses="ecafulit")["you"]["board"] == "café au lait"


def test_a_greek_word_ends_in_a_final_sigma():
    client = TestClient(app_of(Guesser.from_words(["κόσμοσ"])))
    race = client.post("/api/race", json={"number": 0, "guesses": "ΚΌΜΟΣ"}).json()
    assert race["secret"] == race["you"]["board"] == "κόσμος"
    turn = {"length": 6, "answers": [{"letter": "σ", "slots": [2, 5]}]}
    assert client.post("/api/turn", json=turn).json()["board"] == "__σ__ς"


def test_no_language_is_prepared_twice(small):
    made, codes = [], ["de", "fr", "es", "pl", "it"]

    def prepare(code):
        made.append(code)
        return speaking(code, [code * 2])

    client = TestClient(app_of(small, prepare))
    for code in codes * 2:
        assert post(client, "hint", pattern="____", language=code)["words"] == [code * 2]
    assert "de" in client.get("/api/info?language=xx").json()["detail"] and made == codes


def test_a_language_is_prepared_once_while_others_play_on(small):
    made, begun, done = [], threading.Event(), threading.Event()

    def prepare(code):
        made.append(code)
        begun.set()
        assert done.wait(60)
        return speaking(code, ["wort"])

    with TestClient(app_of(small, prepare)) as client, ThreadPoolExecutor(5) as pool:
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
    def from_language(code, clean, **_):
        return speaking(code, ["mot"], clean=clean)

    apps = []
    Path("mine.txt").write_text("otter")
    monkeypatch.setattr("hangman.apps.arguments.GuesserOptions.guesser", lambda _: small)
    monkeypatch.setattr(Guesser, "from_language", staticmethod(from_language))
    monkeypatch.setattr("hangman.apps.web.server.run", lambda app, _: apps.append(app))
    assert hangman("serve", "--port", 0, *flags).status == 0
    reply = TestClient(*apps).get("/api/info?language=fr")
    assert reply.json()["clean"] == ("--no-clean" not in flags) if offers else reply.is_error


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
    (words := tmp_path / "wörter.txt").write_text("კატა\n", "utf-8")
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
