"""`secrets=people`, and the modes that must never see wordfreq."""

import sys
import zlib
from pathlib import Path

import pytest
import torch
from conftest import evaluate_config
from reports import evaluated, guesser

from hangman import Guesser
from hangman.apps.lineup import evaluator_of
from hangman.game import Board
from hangman.play import sentence_model
from hangman.play.languages.vocabulary import Vocabulary
from hangman.play.people import WordByWord
from hangman.words.alphabet import Alphabet
from hangman.words.textgame import as_played

SECRETS = ["Pokémon", "brooklyn bridge", "you’re welcome", "jack-o'-lantern", "zxqvish", "cat"]
WITH_CLUES = "secrets=people data.path=clues.csv data.test=clues.csv data.clues=clue"


def test_people_s_secrets_are_played_as_the_default_guesser_plays_them(tmp_path, shipped):
    (tmp_path / "spy.py").write_text(guesser("print(''.join(mask))"))
    (tmp_path / "secrets.txt").write_text("\n".join([*SECRETS, "кот"]), "utf-8")
    keys = "secrets=people", "data.test=secrets.txt", "guessers=[neural,spy.py:guess]"
    done = evaluated(tmp_path, *keys)
    report = done.report
    played = {
        game["word"]: (game["won"] == "1", int(game["misses"]), game["guesses"])
        for game in done.rows("games")
        if game["guesser"] == "neural"
    }
    assert not played.pop("кот")[0] and report["guessers"]["neural"]["unspellable"] == 1
    assert played == {g.word: (g.won, g.misses, g.guesses) for g in shipped.solve_many(SECRETS)}
    assert played["pokémon"][0] and "wordfreq" in report["versions"]
    assert report["data"]["test_words_in_list"] == 1
    shown = done.page(report["guessers"]["spy.py:guess"]["log"]).splitlines()
    assert {"___'__ _______", "____-_'-_______", "___e___"} <= set(shown)


class SameText:
    """Stands in for the sentence model: a clue is like no word but itself."""

    def one(self, text):
        seeded = torch.Generator().manual_seed(zlib.crc32(text.encode()))
        return torch.nn.functional.normalize(
            torch.randn(sentence_model.DIMENSIONS, generator=seeded), dim=0
        )

    def many(self, texts, what):
        return torch.stack(list(map(self.one, texts)))


def test_each_secret_is_played_with_its_own_clue(tmp_path, monkeypatch):
    monkeypatch.setattr(sentence_model, "load", SameText)
    monkeypatch.setattr(sentence_model, "REVISION", "stand-in")  # a part of the cache key
    monkeypatch.setattr("hangman.play.clues.Kinds.meant_by", lambda *_: [])
    rhymes = [start + end for start in "bcdfghlmprstw" for end in ("at", "ill", "ight")]
    clues = {"wight": "wight", "sill": "sill", "mat": "mat", "hat": ""}
    (tmp_path / "list.txt").write_text("\n".join(rhymes))
    rows = [f"{secret.title()},{clue}" for secret, clue in clues.items()]
    (tmp_path / "test.csv").write_text("\n".join(["word,riddle", *rows]))
    keys = "ckpt=null secrets=people data.path=list.txt data.test=test.csv data.clues=riddle"
    done = evaluated(tmp_path, *keys.split())

    played = {g["word"]: g["guesses"] for g in done.rows("games") if g["guesser"] == "search"}
    player = Guesser.from_words(rhymes)
    told, untold = player.solve_many(clues, clues=clues.values()), player.solve_many(clues)
    assert played == {g.word: g.guesses for g in told} != {g.word: g.guesses for g in untold}
    assert [each["used_clues"] for each in done.report["guessers"].values()] == [True, False]
    said = (
        "3 of the secrets have a clue. The clues were given to search; the others played without."
    )
    assert said in done.report["description"]


def test_a_baseline_is_shown_the_longest_unfinished_word():
    alphabet, seen = Alphabet("abc"), []

    def slots(*texts):
        return torch.from_numpy(alphabet.encode([as_played(text, alphabet) for text in texts]))

    boards = slots("__ _a_ b_", "abcab _'_c", "a___")
    WordByWord(seen.append)(Board(boards, torch.zeros(3, 3, dtype=torch.bool), torch.ones(3)))
    assert torch.equal(seen[0].slots, slots("_a_", "_c", "a___", "_" * 10)[:3])


@pytest.mark.parametrize(
    "keys",
    [
        "secrets=unseen",
        "secrets=listed",
        "secrets=people data.path={words}",
        "secrets=people data.path={words} ckpt=null",
        "secrets=people data.path={words} ckpt=challenge",
    ],
)
@pytest.mark.filterwarnings("ignore:.*another word list")
def test_only_the_default_guesser_among_people_knows_wordfreq(
    keys, list_file, words, english, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "wordfreq", None)
    monkeypatch.delattr(Vocabulary, "key")  # nor its words from the cache
    (tmp_path / "test.txt").write_text("zxqvish")
    given = [key.format(words=list_file) for key in keys.split()]
    evaluator = evaluator_of(evaluate_config([*given, f"data.test={tmp_path / 'test.txt'}"]))
    assert evaluator.test_set.known.words == (words if "path" in keys else english).words
    assert evaluator.lineup.set_up(next(iter(evaluator.lineup.values())), evaluator.test_set)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("secrets=people", "data.test="),
        ("language=de data.test=x", "needs secrets=people"),
        ("language=xx secrets=people data.test=x", "de"),
        ("language=de secrets=people data.test=x ckpt=challenge", "leave out"),
        ("data.test=phrases.txt", "secrets=people plays those"),
        ("data.test=clues.csv data.clues=clue", "needs secrets=people"),
        (f"{WITH_CLUES} ckpt=null guessers=[ngram]", "Only neural and search"),
        (f"{WITH_CLUES} ckpt=challenge", "the challenge allows no knowledge"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(hangman, keys, cause):
    Path("phrases.txt").write_text("tow truck\nworld war\n")
    Path("clues.csv").write_text("word,clue\notter,swims\nowl,hoots\n")
    assert hangman("evaluate", *keys.split()).refused(cause) and not Path("reports").exists()
