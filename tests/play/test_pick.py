import re
from itertools import islice, takewhile

import pytest

from hangman import Guesser, HangmanError, HangmanWarning
from hangman.play.languages.catalogue import LANGUAGES
from hangman.play.languages.classroom import (
    classroom_topics,
    find_topic,
)
from hangman.play.languages.vocabulary import pictured
from hangman.play.pick import deal_secrets
from hangman.play.spec import GuesserSpec
from hangman.words.alphabet import Alphabet

ENTRIES = "cat banjo kettle meadow velvet cactus jigsaw bitch quartz fuzzy jazz slave"
NEVER_DEALT = {
    "en": "slave could bought https words asked church cancer murder gun jew priest virus coffin",
    "de": "https hrsg jude zigeuner kirche krebs mord pistole london kinder japanisch tod krank",
    "sv": "sex kyrka jude mord cancer pistol japansk död sjuk hundar",
    "tr": "cami yahudi silah virüs hasta japon ölüm",
}


@pytest.fixture
def run(hangman, tmp_path, shipped, monkeypatch):
    monkeypatch.setattr(Guesser, "load", lambda *_, **__: shipped)
    (tmp_path / "list.txt").write_text("\n".join([*ENTRIES.split(), "hot dog"]))
    return lambda *arguments: hangman(*arguments, "--words", "list.txt", "--json")


@pytest.fixture
def pick(hangman, shipped, monkeypatch):
    monkeypatch.setattr(Guesser, "load", lambda *_, **__: shipped)
    return lambda *arguments: hangman("pick", *arguments)


def secrets(result):
    return [entry["word"] for entry in result.json()]


def test_picks_follow_the_seed_and_are_rated_as_rate_does(run, hangman):
    picked = run("pick", "--count", "5", "--seed", "1")
    assert len(set(secrets(picked))) == 5 and picked.out == run("pick", "--count=5", "--seed=1").out
    rated = {entry["word"]: entry for entry in hangman("rate", "list.txt", "--json").json()}
    assert picked.json() == [rated[w] | {"clue": None, "checked": True} for w in secrets(picked)]
    assert {entry["difficulty"] for entry in picked.json()} != {"easy"}
    assert secrets(run("pick", "--count", "5", "--seed", "2")) != secrets(picked)


def test_a_users_list_gives_what_is_clean_once_and_has_no_topics(run):
    picked = run("pick", "--count", "20")
    assert sorted(secrets(picked)) == sorted({*ENTRIES.split(), "hot dog"} - {"bitch"})
    assert "Found 12 familiar secrets, not 20" in picked.err and "Nobody" not in picked.err
    assert "bitch" in secrets(run("pick", "--count", "20", "--no-clean"))
    assert run("pick", "--topic", "animals").refused("a list of your own")


def test_the_grade_and_the_length_are_kept_to(run):
    six = run("pick", "--length", "6", "--lives", "4").json()
    assert {len(entry["word"].replace(" ", "")) for entry in six} == {6}
    lost = {entry["word"] for entry in six if entry["difficulty"] == "fiendish"}
    assert 0 < len(lost) < len(six)
    assert set(secrets(run("pick", "--length=6", "--lives=4", "--grade=fiendish"))) == lost
    assert run("pick", "--length", "9").refused("no familiar secrets of 9 letters")
    assert run("pick", "--grade", "tough").refused("easy, medium")


def test_a_topic_narrows_the_picks_and_is_their_clue(pick):
    picked = pick("--topic", "animals", "--count", "3", "--json")
    assert set(secrets(picked)) < set(find_topic("en", "animals").secrets)
    assert [entry["clue"] for entry in picked.json()] == ["Animals"] * 3 and not picked.err
    assert re.search(r"Topic.*\n\w+ +Space", pick("--topic", "space", "--count", "1").out)
    assert pick("--topic", "cars").refused("animals, food")


def test_a_bot_picks_what_the_command_does(pick, shipped):
    picks = shipped.pick(3, topic="food", grade="Easy", length="6", seed=4)
    shown = pick("--count=3", "--topic=food", "--grade=easy", "--length=6", "--seed=4", "--json")
    assert [(each.word, each.clue) for each in picks] == [(w, "Food") for w in secrets(shown)]
    for name, value in {"count": 0, "topic": 5, "grade": 1, "length": "x", "seed": []}.items():
        with pytest.raises(HangmanError, match=name):
            shipped.pick(**{name: value})


def test_a_list_in_no_known_language_is_picked_from_too():
    with pytest.warns(HangmanWarning, match="Found 2"):
        picks = Guesser.from_words(["კატა", "ძაღლი"], beam=8).pick(3)
    assert {each.word for each in picks} == {"კატა", "ძაღლი"}


def test_a_guesser_with_no_list_picks_from_the_classroom_list(alone):
    guesser = Guesser.load(alone)
    assert guesser.pick(topic="animals")[0].clue == "Animals" and guesser.word_count == 0


def test_secrets_beyond_the_classroom_list_come_last_and_with_a_note(pick, shipped):
    dealt = list(deal_secrets(shipped, seed=0))
    checked = list(takewhile(lambda secret: secret.checked and secret.topic, dealt))
    assert len(checked) == sum(len(topic.secrets) for topic in classroom_topics("en"))
    assert not any(secret.checked or secret.topic for secret in dealt[len(checked) :])
    assert len({secret.text for secret in dealt}) == len(dealt) > 1500
    assert "Nobody has checked" in pick("--length", "3", "--count", "1").err


def test_a_whole_dictionary_is_dealt_as_its_language_is(english, monkeypatch):
    guesser = Guesser.from_words(["the quick brown fox jumps over a lazy dog"])
    dictionary = dict.fromkeys(english.words, 1.0)
    del dictionary["zebra"]
    monkeypatch.setattr(GuesserSpec, "entries", lambda _: dictionary)
    animals = {secret.text for secret in deal_secrets(guesser, topic="animals")}
    assert animals == set(find_topic("en", "animals").secrets) - {"zebra"}


def test_a_large_list_gives_its_familiar_entries_but_not_its_commonest(words, monkeypatch):
    guesser = Guesser.from_words(["the quick brown fox jumps over a lazy dog"])
    ranks = {word: rank for rank, word in enumerate(words.words)}
    weights = {word: 1 / (1 + rank) for word, rank in ranks.items()}
    monkeypatch.setattr(GuesserSpec, "entries", lambda _: weights)
    first = [ranks[secret.text] for secret in islice(deal_secrets(guesser, seed=0), 500)]
    assert min(first) >= 200 and max(first) < 3200


def test_every_language_has_secrets_that_it_can_play():
    for code, language in LANGUAGES.items():
        texts, alphabet = pictured(code, "secrets"), Alphabet(language.letters)
        assert len(texts) >= 300 and not alphabet.lacks(alphabet.fold("".join(texts)))
        assert set(NEVER_DEALT.get(code, "").split()).isdisjoint(texts)
