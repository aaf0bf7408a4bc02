import io
import subprocess
import sys
from pathlib import Path

import pytest

from hangman import __version__
from hangman.words.alphabet import Alphabet


@pytest.fixture
def pets(hangman):
    """A command that plays a list of five words."""
    Path("pets.txt").write_text("cat 9\ncow 3\ndog 5\nhen 1\nparis 1\n")
    return lambda *arguments: hangman(*arguments, "--words", "pets.txt")


def test_help_imports_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "hangman", "train", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (
        "max_steps" in result.stdout and "typer" in result.stderr and "torch" not in result.stderr
    )


def test_version(hangman):
    assert hangman("--version").out == f"hangman {__version__}\n"


def test_hint(pets):
    hint = pets("hint", "c__", "--guessed", "at", "--json").json()
    assert hint["guess"] == hint["letters"][0][0] and hint["guess"] in "ow"
    assert hint["words"][0] == "cow"
    assert "cow" in (text := pets("hint", "c__", "-g", "at").out) and "\x1b" not in text


def test_hint_shows_why_and_marks_inventions(pets):
    hint = pets("hint", "c__", "--json").json()
    assert hint["wins"][0][0] == hint["guess"] and hint["listed"] == [True, True]
    text = pets("hint", "ci_", "-g", "a", "-g", "cit").out
    assert "Wins " in text and "* invented" in text and "Not      cit" in text


def test_hint_says_when_the_game_is_lost(pets):
    assert "Lost" in pets("hint", "c__", "-g", "zxqdgh").out
    assert pets("hint", "c__", "-g", "zxqdgh", "--json").json()["lives"] == 0
    assert "Lost" not in pets("hint", "c__", "-g", "zxqdgh", "--lives", "2").out


@pytest.mark.parametrize(("board", "secret"), [("c__", "cat"), ("c__/_o_", "cat dog")])
def test_explain_adds_the_stages_and_changes_nothing_else(pets, board, secret):
    hint = pets("hint", board, "--explain", "--json").json()
    stages = hint.pop("stages")
    assert hint == pets("hint", board, "--json").json()
    acted = [(stage["stage"], stage["acted"]) for stage in stages]
    assert acted == [("search", True), ("network", False), ("speller", False), ("listed", True)]
    search, network, _, listed = stages
    assert search["letters"] == network["letters"] != listed["letters"]
    assert listed["words"][0] == secret and dict(listed["letters"]) == dict(hint["letters"])
    *_, speller_row, listed_row = pets("hint", board, "--explain").out.splitlines()
    assert "did not act" in speller_row and secret in listed_row


def test_the_options_reach_the_guesser(pets, hangman):
    Path("more.txt").write_text("shit\nshin dig\n")
    assert "shit" not in pets("hint", "shi_", "--extra", "more.txt").out
    assert "shit" in pets("hint", "shi_", "--extra", "more.txt", "--no-clean").out
    rated = pets("rate", "more.txt", "--json").json()
    assert [game["word"] for game in rated] == ["shin dig", "shit"]
    probs = pets("hint", "c__", "--weights", "none", "--json").json()["word_chances"]
    assert probs[0] == probs[1]
    Path("tr.txt").write_text("ışık", "utf-8")
    assert hangman("solve", "IŞIK", "--words", "tr.txt", "--json").json()["word"] == "ışık"
    assert hangman("solve", "ev", "--language", "tr", "--unseen").refused("--words")


def test_fold_accents_plays_e_for_its_accented_forms(hangman, monkeypatch):
    words = "été élève fête"  # in place of the French vocabulary, which is slow to build

    def probs(language):
        return dict.fromkeys(Alphabet(language.letters).fold(words).split(), 1.0)

    monkeypatch.setattr("hangman.play.languages.vocabulary.pick_probs", probs)
    monkeypatch.setattr("hangman.play.languages.vocabulary.version", lambda package: words)
    accented = hangman("solve", "été", "--language", "fr", "--json").json()
    folded = hangman("solve", "été", "--language", "fr", "--fold-accents", "--json").json()
    assert (sorted(accented["guesses"]), sorted(folded["guesses"])) == (["t", "é"], ["e", "t"])
    assert "Warning" not in hangman("hint", "é_é", "--language", "fr", "--fold-accents").err


def test_solve_ignores_letter_case(pets):
    game = pets("solve", "Paris", "--json").json()
    assert game == pets("solve", "paris", "--json").json()
    assert (game["word"], game["won"], game["misses"]) == ("paris", True, 0)
    assert "Won with 0 misses" in pets("solve", "Paris").out


def test_rate_takes_words_and_files_and_names_what_it_leaves_out(pets):
    result = pets("rate", "pets.txt", "wwpp", "zoo", "--json")
    grades = {game["word"]: game["difficulty"] for game in result.json()}
    assert (len(grades), grades["cat"], grades["wwpp"]) == (6, "easy", "fiendish")
    assert "'z'" in result.err


def test_words_shows_a_files_text_as_text(hangman):
    Path("a.txt").write_text("Tür\nit's\n[red]x\n\x1b[2Jy\n", "utf-8")
    reading = hangman("words", "a.txt", "--json").json()
    assert (reading["words"], reading["skipped"], reading["alphabet"]) == (["tür"], 2, "irstü")
    assert "[red]x" in (text := hangman("words", "a.txt").out) and "\x1b" not in text


def test_play_has_undo_and_catches_a_contradiction(pets, monkeypatch):
    answers = ["5", "no", "undo", "1 2 3 4", "1", "9", "5", ""]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(answers) + "\n"))
    result = pets("play")
    assert "contradicts an earlier answer: position 1" in result.out
    assert "must be from 1 to 5" in result.out and "Misses: 0" in result.out


def test_play_warns_of_a_letter_that_was_not_filled_in_everywhere(hangman, monkeypatch):
    Path("a.txt").write_text("banana")
    monkeypatch.setattr(sys, "stdin", io.StringIO("2\n"))
    assert "banana" in hangman("play", "6", "--words", "a.txt").err


def test_play_checks_the_word_that_beat_it(pets, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("no\nparis\nhench\n"))
    result = pets("play", "5", "--lives", "1")
    assert "You win" in result.out and result.out.count("contradicts") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("hint cat", "nothing hidden"),
        ("hint", "Missing argument"),
        ("solve cafe", "'f'"),
        ("solve cat --language xx", "These work"),
        ("solve cat --fold-accents", "--language"),
        ("solve 66", "needs letters"),
        ("solve cat --lives 0", "--lives"),
        ("solve cat --model absent", "no model"),
        ("solve cat --encoding klingon", "no encoding"),
        ("rate absent.txt", "cannot be read"),
    ],
)
def test_a_mistake_gets_a_line(pets, arguments, cause):
    result = pets(*arguments.split())
    assert result.refused(cause) and not result.out


def test_serve_says_what_to_install(pets, monkeypatch):
    monkeypatch.delitem(sys.modules, "hangman.apps.web.server", raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert pets("serve").refused("[web]")
