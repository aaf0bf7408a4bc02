import pickle
import sys
from pathlib import Path
from uuid import uuid4

import numpy as np
import oracle
import pytest
import torch

from hangman import Guesser, HangmanError, HangmanWarning, limits
from hangman.clues import encoder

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
        vector = torch.zeros(encoder.DIMENSIONS)
        vector[[*known, True].index(True)] = 1
        return vector

    def many(self, texts, what):
        self.embedded += texts
        return torch.stack(list(map(self.one, texts)))


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    """No model and no vectors from another test."""
    monkeypatch.setattr("hangman.clues.candidates.REVISION", uuid4())  # a part of the cache key
    encoder.encoder.cache_clear()
    yield
    encoder.encoder.cache_clear()


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(encoder, "Encoder", ByTopic)
    return encoder.encoder()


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
    chances = dict(guesser.likeliest_words("____a", "p", clue="food"))
    assert set(chances) == {word for word in SECRETS if oracle.fits(word, "____a", "p")}
    assert all(game.won for game in guesser.solve_many(SECRETS, clues=["music"] * len(SECRETS)))


def test_each_game_of_a_batch_has_its_own_clue_or_none(guesser):
    clues = ["animal", "music", None, "food", " "]
    boards = [(mask, "", None, clue) for mask in ("___", "_____", "___/_____") for clue in clues]
    assert guesser.guess_many(boards) == [guesser.guess(b[0], clue=b[3]) for b in boards]
    games = guesser.solve_many(SECRETS, clues=np.array(clues * 3))
    assert games == [guesser.solve(s, clue=c) for s, c in zip(SECRETS, clues * 3, strict=True)]
    assert games[2::5] == guesser.solve_many(SECRETS[2::5])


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
    with pytest.raises(HangmanError, match=r"hangman-guesser\[clues\]"):
        Guesser.from_words(SECRETS).guess("___", clue="food")


def test_offline_and_without_the_model_a_clue_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(HangmanError, match="Connect to the network"):
        Guesser.from_words(SECRETS).guess("___", clue="food")


def test_the_real_model_reads_any_text_and_then_works_offline(monkeypatch):
    try:
        encoder.encoder()
    except HangmanError as error:
        pytest.skip(str(error))
    encoder.encoder.cache_clear()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    guesser = Guesser.from_words(SECRETS)
    for clue, mask, secret in (
        ("a keyboard instrument", "_____", "piano"),
        ("Sour, YELLOW fruit", "_____", "lemon"),
        ("Desserts", "___ _____", "ice cream"),
    ):
        assert guesser.likeliest_words(mask, clue=clue)[0][0] == secret
    for clue in ("\udcff\x00", "🦦", "<b>[SEP]", "한 " * (limits.CLUE_CHARACTERS // 2)):
        assert guesser.guess("_____", clue=clue) in guesser.alphabet
