import hashlib
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

import numpy as np
import oracle
import pytest
import torch

from hangman import Guesser, HangmanError, HangmanWarning
from hangman.play import clues, sentence_model
from hangman.runtime import limits

TOPICS = {
    "animal": ["otter", "tiger", "zebra", "cat", "red panda"],
    "music": ["piano", "viola", "banjo", "sax", "big bands"],
    "food": ["apple", "lemon", "bread", "pie", "ice cream"],
}
SECRETS = [secret for secrets in TOPICS.values() for secret in secrets]


class ByTopic:
    """Stands in for the sentence model: a text means its topic, and nothing else."""

    def __init__(self):
        self.embedded = []

    def one(self, text):
        known = [text == topic or text in texts for topic, texts in TOPICS.items()]
        vector = torch.zeros(sentence_model.DIMENSIONS)
        vector[[*known, True].index(True)] = 1
        return vector

    def many(self, texts, what):
        self.embedded += texts
        return torch.stack(list(map(self.one, texts)))


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    """No model from another test."""
    monkeypatch.setattr(sentence_model, "load", sentence_model.Loader())


@pytest.fixture
def model(monkeypatch):
    stand_in = ByTopic()
    monkeypatch.setattr(sentence_model, "SentenceModel", lambda: stand_in)
    monkeypatch.setattr(sentence_model, "REVISION", uuid4())  # a part of the cache key
    # Zero embeddings, so that no kind's name is similar to any clue.
    monkeypatch.setattr(clues.kinds(), "_name_embeddings", lambda: torch.zeros(99, 384))
    return stand_in


@pytest.fixture
def guesser(model):
    return Guesser.from_words(SECRETS, beam=16)


@pytest.mark.parametrize("topic", TOPICS)
def test_a_clue_puts_its_words_and_phrases_first(guesser, topic):
    likeliest = guesser.likeliest_words("_____", count=3, clue=topic)
    assert {word for word, _ in likeliest} == set(TOPICS[topic][:3])
    assert guesser.hint("___ _____", clue=topic).words[0][0] == TOPICS[topic][4]
    # No listed phrase has this shape, so each of its words is weighed.
    assert set(guesser.hint("___/___", clue=topic).words[0][0].split()) == {TOPICS[topic][3]}


def test_every_method_takes_the_clue(guesser):
    for topic, letters in (("animal", "ct"), ("music", "sx")):
        assert guesser.guess("_a_", clue=topic) in letters
        assert guesser("_a_", clue=topic) in letters
        assert guesser.rank("_a_", clue=topic)[0][0] in letters
        assert guesser.guess("_a_", ["bat"], clue=topic) in letters
        assert guesser.solve(TOPICS[topic][3], clue=topic).misses == 0
    assert guesser.solve("sax", clue="food").misses > 0


def test_the_words_fit_the_board_and_a_wrong_clue_rules_none_out(guesser):
    probs = dict(guesser.likeliest_words("____a", "p", clue="food"))
    assert set(probs) == {word for word in SECRETS if oracle.fits(word, "____a", "p")}
    assert all(game.won for game in guesser.solve_many(SECRETS, clues=["music"] * len(SECRETS)))


def test_each_game_of_a_batch_has_its_own_clue_or_none(guesser):
    clues = ["animal", "music", None, "food", " "]
    boards = [(mask, "", None, clue) for mask in ("___", "_____", "___/_____") for clue in clues]
    assert guesser.guess_many(boards) == [guesser.guess(b[0], clue=b[3]) for b in boards]
    games = guesser.solve_many(SECRETS, clues=np.array(clues * 3))
    assert games == [guesser.solve(s, clue=c) for s, c in zip(SECRETS, clues * 3, strict=True)]
    assert games[2::5] == guesser.solve_many(SECRETS[2::5])


@pytest.mark.parametrize(
    ("clue", "members"),
    [
        ("Birds", {"eagle", "heron"}),
        (" BIRD", {"eagle", "heron"}),
        ("birds of prey", {"eagle"}),
        ("Colours", {"mauve"}),
        ("countries", {"italy"}),
        ("Fungi", {"morel"}),
    ],
)
def test_the_name_of_a_kind_means_its_members(model, clue, members):
    guesser = Guesser.from_words(["eagle", "heron", "mauve", "italy", "morel", "wings", "birds"])
    likely = {word for word, prob in guesser.likeliest_words("_____", clue=clue) if prob > 0.2}
    assert likely == members


@pytest.mark.parametrize(
    ("clue", "members", "others"),
    [
        ("Jobs", ["teacher", "surgeon"], ["service", "calling"]),
        ("Clothes", ["shirt", "apron"], ["towel", "linen"]),
        ("Women", ["widow"], ["chick", "skirt"]),  # in slang alone
    ],
)
def test_a_topic_means_its_own_words_and_no_slang(model, clue, members, others):
    guesser = Guesser.from_words(members + others)
    probs = dict(guesser.likeliest_words("_" * len(others[0]), clue=clue))
    assert min(map(probs.get, members)) > 2 * max(map(probs.get, others))


def test_a_clue_that_is_like_a_kinds_name_means_it_too(model, monkeypatch):
    names = clues.kinds()._named
    like_music = torch.tensor([name == "bird" for name in names])[:, None] * model.one("music")
    monkeypatch.setattr(clues.kinds(), "_name_embeddings", lambda: like_music)
    monkeypatch.setitem(TOPICS, "music", ["they sing"])
    guesser = Guesser.from_words({"heron": 1, "paris": 2})
    assert guesser.likeliest_words("_____", clue="they sing")[0][0] == "heron"


def test_a_member_needs_no_embedding(model, monkeypatch):
    monkeypatch.setattr(clues, "TUNING", replace(clues.TUNING, embedded_words=2))
    guesser = Guesser.from_words({"paris": 4, "there": 3, "where": 2, "heron": 1})
    assert guesser.likeliest_words("_____", clue="Birds")[0][0] == "heron"
    assert model.embedded == ["paris", "there"]


def probs(words, clue):
    return dict(Guesser.from_words(words).likeliest_words("___", clue=clue))


def test_a_clue_is_believed_four_times_in_five(model):
    assert probs(["sax", "the"], "big bands")["sax"] == pytest.approx(0.8 + 0.2 / 2, abs=0.03)


def test_of_two_words_that_suit_a_clue_the_more_familiar_is_likelier(model, monkeypatch):
    monkeypatch.setitem(TOPICS, "music", ["sax", "hum", "tunes"])
    told = probs({"sax": 9, "hum": 1}, "tunes")
    assert told["hum"] == pytest.approx(0.8 * 1 / 4 + 0.2 * 1 / 10, abs=0.02)


def test_the_clues_own_word_takes_no_more_than_one_that_is_merely_like_it(model, monkeypatch):
    def one(text):  # "hum" has a cosine of 0.6 with the rest
        return torch.tensor([0.6, 0.8] if text == "hum" else [1.0, 0]) @ torch.eye(2, 384)

    monkeypatch.setattr(model, "one", one)
    told = probs(["sax", "hum"], "a sax")
    assert told["hum"] == pytest.approx(told["sax"], abs=0.02)


def test_a_length_that_is_ready_does_not_wait_for_another(guesser, model, monkeypatch):
    guesser.guess("___", clue="food")
    begun, may_end = threading.Event(), threading.Event()

    def slowly(texts, what):
        begun.set()
        assert may_end.wait(60)
        return ByTopic.many(model, texts, what)

    monkeypatch.setattr(model, "many", slowly)
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(guesser.guess, "_____", clue="food") for _ in range(2)]
        assert begun.wait(60)
        assert guesser.guess("p__", clue="food") in "ie" and not any(w.done() for w in waiting)
        may_end.set()
    assert waiting[0].result() == waiting[1].result() and model.embedded.count("apple") == 1


def test_extra_entries_are_weighed_too(model):
    guesser = Guesser.from_words(["pie", "sax", "tic"], extra=["cat"], beam=16)
    assert guesser.likeliest_words("___", clue="animal")[0][0] == "cat"


def test_only_the_boards_length_is_embedded_and_only_once(guesser, model):
    guesser.hint("___")
    assert not model.embedded
    guesser.hint("___", clue="food")
    pickle.loads(pickle.dumps(guesser)).hint("_a_", clue="music")
    assert sorted(model.embedded) == ["big", "cat", "ice", "pie", "red", "sax"]
    assert guesser.guess("_" * 20, clue="food") == guesser.guess("_" * 20)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda g: g.guess("___", clue=7), "must be text"),
        (lambda g: g.hint("___", clue=b"food"), "must be text"),
        (lambda g: g.solve("cat", clue="a" * (limits.CLUE_CHARACTERS + 1)), "the limit is"),
        (lambda g: g.solve_many(["cat", "pie"], clues=["food"]), "for each secret"),
        (lambda g: g.solve_many(["cat", "pie"], clues="ab"), "must be a list"),
        (lambda g: g.guess_many([("___", "", 6, "food", 1)]), "Each board"),
        (lambda g: g.from_words(["cat"], unseen=True).guess("___", clue="food"), "unseen"),
        (lambda g: g.from_words(["tor"], language="de").guess("___", clue="food"), "English only"),
        (lambda g: g.from_words(["кот"]).guess("___", clue="food"), "English only"),
    ],
)
def test_a_clue_that_cannot_be_used_is_refused(guesser, call, cause):
    with pytest.raises(HangmanError, match=cause):
        call(guesser)


def test_the_challenges_guesser_takes_no_clue(guesser):
    with pytest.warns(HangmanWarning, match="another word list"):
        challenger = Guesser.load("challenge", words=SECRETS)
    assert guesser.takes_clues and not challenger.takes_clues
    with pytest.raises(HangmanError, match="outside its list"):
        challenger.guess("___", clue="food")


def test_the_commands_take_a_clue(model, hangman, monkeypatch):
    Path("a.txt").write_text("\n".join(SECRETS))
    for topic, (*_, word, _) in TOPICS.items():
        options = "--words", "a.txt", "--clue", topic
        assert hangman("hint", "___", *options, "--json").json()["words"][0] == word
        assert hangman("solve", word, *options, "--json").json()["misses"] == 0
    monkeypatch.setattr("builtins.input", lambda question: "quit")
    assert hangman("play", "3", *options, "--unseen").refused("cannot use a clue")


def test_without_the_extra_a_clue_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(HangmanError, match="pip install onnxruntime"):
        Guesser.from_words(SECRETS).guess("___", clue="food")


def test_offline_and_without_the_model_a_clue_says_so(monkeypatch, tmp_path):
    pytest.importorskip("onnxruntime")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(HangmanError, match="Connect to the network"):
        Guesser.from_words(SECRETS).guess("___", clue="food")


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A server in Hugging Face's place. It answers with its `reply`, and counts the requests."""
    pytest.importorskip("onnxruntime")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            if server.reply == "hold":
                ended.wait()
            elif server.reply != "drop":
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + server.reply)

    server, ended = ThreadingHTTPServer(("127.0.0.1", 0), Handler), threading.Event()
    server.requests, address = 0, f"http://127.0.0.1:{server.server_port}/"
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_, **__: address)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    yield server
    ended.set()
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("reply", ["hold", "drop", b"<p>Blocked by the school</p>"])
def test_a_failed_download_is_explained_and_remembered(hub, monkeypatch, tmp_path, reply):
    hub.reply = reply
    monkeypatch.setattr(sentence_model, "STALL_SECONDS", 0.2 if reply == "hold" else 60)
    for _ in range(3):
        with pytest.raises(HangmanError, match="could not be downloaded"):
            Guesser.from_words(SECRETS).guess("___", clue="food")
    assert hub.requests <= 1 and not any(tmp_path.iterdir())


def test_a_failure_is_forgotten_and_a_download_kept(hub, monkeypatch):
    files = dict.fromkeys(sentence_model.FILES, hashlib.sha256(b"no model").hexdigest())
    monkeypatch.setattr(sentence_model, "FILES", files)
    monkeypatch.setattr(sentence_model, "RETRY_SECONDS", 0)
    for hub.reply, cause in ("drop", "downloaded"), (b"no model", "damaged"), ("drop", "damaged"):
        with pytest.raises(HangmanError, match=cause):
            sentence_model.load()
    assert hub.requests == 1 + len(files)


def test_the_real_model_reads_any_text_offline(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    try:
        sentence_model.load()
    except HangmanError:
        pytest.skip("The sentence model is not in Hugging Face's cache. Any clue downloads it.")
    # The kinds' names are slow to embed.
    monkeypatch.setattr(clues.kinds(), "_name_embeddings", lambda: torch.zeros(99, 384))
    guesser = Guesser.from_words(SECRETS)
    for clue, mask, secret in (
        ("a keyboard instrument", "_____", "piano"),
        ("Sour, YELLOW fruit", "_____", "lemon"),
        ("Desserts", "___ _____", "ice cream"),
    ):
        assert guesser.likeliest_words(mask, clue=clue)[0][0] == secret
    for clue in ("\udcff\x00", "🦦", "<b>[SEP]", "한 " * (limits.CLUE_CHARACTERS // 2)):
        assert guesser.guess("_____", clue=clue) in guesser.alphabet
