import json
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from hangman import Guesser, HangmanError, Round

STORED = Path(__file__).parents[1] / "round_1" / "round.json"


def played(secret, *guesses, **options):
    game = Round(secret, **options)
    for guess in guesses:
        game.guess(guess)
    return game


def state(game):
    return game.board, game.lives, game.misses, game.status


def test_a_game_is_won_letter_by_letter():
    game = Round("Ice cream", lives=6, clue="Food")
    assert game.guess("e") and state(game) == ("__e __e__", 6, [], "playing")
    assert not game.guess("Z") and state(game) == ("__e __e__", 5, ["z"], "playing")
    assert "cream" not in repr(game)
    assert all(map(game.guess, "icram")) and state(game) == ("ice cream", 5, ["z"], "won")
    assert game.guesses == list("ezicram") and game.clue == "Food"


def test_a_wrong_call_costs_a_life_and_a_repeat_nothing():
    game = played("ice cream", "e", "z", "Ice dream", "E", "z", "icedream", "pie")
    assert state(game) == ("__e __e__", 3, ["z", "ice dream", "pie"], "playing")


def test_a_repeat_gets_the_first_answer():
    game = played("ice cream", "e", "z", "ice dream")
    assert [game.guess(text) for text in ("z", "Ice-dream", "e")] == [False, False, True]
    assert game.lives == 4


def test_a_round_needs_no_torch():
    code = (
        "import sys; from hangman import Round; game = Round('Löwe', language='German');"
        "game.guess('e'); game.guess('Loewe');"
        "print(Round.from_json(game.to_json()).status, {'torch', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "won set()\n"


@pytest.mark.parametrize(
    ("secret", "call", "language"),
    [
        ("Ice cream", " ICE-CREAM! ", None),
        ("isn't", "isn’t", None),
        ("café", "cafe", None),
        ("é", "e.", None),
        ("Straße", "STRASSE", "de"),
        ("ılık", "ILIK", "tr"),
        ("καφές", "ΚΑΦΕΣ", "el"),
        ("προϊόν", "προιον", "el"),
        ("самолёт", "самолет", "ru"),
        ("самолет", "Самолёт", "ru"),
        ("Fußball", "Fussball", "de"),
        ("Größe", "Groeße", "de"),
        ("Löwe", "Loewe", "de"),
        ("Löwe", "Loewe", None),
        ("Crêpe-Bäcker", "crepe baecker", "de"),
        ("cœur", "coeur", "fr"),
        ("coeur", "cœur", "fr"),
        ("élève", "Elève", "fr"),
        ("pingüino", "pinguino", "es"),
        ("blåbær", "blaabaer", "da"),
        ("Apollo 13", "apollo13", None),
        ("Tom & Jerry", "tom and jerry", None),
        ("Tom & Jerry", "tom jerry", None),
    ],
)
def test_a_right_call_wins(secret, call, language):
    assert state(played(secret, call, language=language)) == (secret.lower(), 6, [], "won")


@pytest.mark.parametrize(
    ("secret", "call", "language"),
    [
        ("Apollo 13", "apollo 11", None),
        ("Apollo", "apollo 11", None),
        ("schön", "schon", "de"),
        ("año", "ano", "es"),
        ("papa", "papá", "es"),
        ("pêche", "péché", "fr"),
        ("πότε", "ποτέ", "el"),
        ("мой", "мои", "ru"),
        ("häst", "haest", "sv"),
        ("dráha", "draha", "cs"),
    ],
)
def test_another_word_is_a_wrong_call(secret, call, language):
    assert played(secret, call, language=language).misses == [call]


def test_calls_with_other_numbers_are_other_calls():
    assert played("Apollo 13", "apollo 11", "Apollo11", "apollo 12").lives == 4


def test_an_alphabet_alone_takes_the_calls_of_its_language():
    assert played("самолёт", "самолет", alphabet="самолёте").status == "won"
    assert played("καφές", "ΚΑΦΕΣ", alphabet="καφέεσς").status == "won"


def test_a_hint_is_the_guessers_best_letter_that_is_there():
    guesser = Guesser.from_words({"cat": 1000, "hot": 100, "hit": 1}, beam=8)
    game = played("hat", "t")
    ranked = [letter for letter, _ in guesser.rank(game.board)]
    assert game.hint(guesser) == min("ha", key=ranked.index) and game.guesses == ["t"]
    game = played("hot", "t")
    while not game.over:
        assert game.guess(game.hint(guesser))
    assert len(game.guesses) == 3 and Round("ёж", language="ru").hint(guesser) == "ё"
    assert played("hot", "h").hint() == "o"
    for call in (lambda: game.hint(guesser), lambda: Round("hot").hint("english")):
        with pytest.raises(HangmanError):
            call()


def test_accents_are_the_languages():
    assert played("café", "e").board == played("café", "é").board == "___é"
    assert played("été", "e", language="fr").misses == ["e"]
    assert played("été", "e", language="fr", fold_accents=True).board == "é_é"
    assert played("niño", "n", language="es", fold_accents=True).board == "n___"
    assert played("ấm ậc á", "â", language="vi", fold_accents=True).board == "ấ_ ậ_ _"
    assert played("ΚΌΣΜΟΣ", "ς", language="el").board == "__σ__ς"
    assert played("ჭა", "ა", alphabet="აბჭ").board == "_ა"


@pytest.mark.parametrize("guess", ["", " ", "7", "?", "ab", "a b c", "e!", "ж", "ice cr__m", None])
def test_a_refused_guess_changes_nothing(guess):
    game = played("ice cream", "e", "z")
    with pytest.raises(HangmanError):
        game.guess(guess)
    assert game == played("ice cream", "e", "z") and game.lives == 5


@pytest.mark.parametrize(("guesses", "status"), [(["x", "dog"], "lost"), (["cat"], "won")])
def test_no_guess_follows_the_end(guesses, status):
    game = played("cat", *guesses, lives=2)
    with pytest.raises(HangmanError, match=f"over: it was {status}"):
        game.guess("x")
    assert game.over and game.guesses == guesses


@pytest.mark.parametrize(
    "options",
    [{"secret": "66"}, {"secret": "кот"}, {"lives": 0}, {"clue": 5}, {"alphabet": "cat7"}],
)
def test_a_game_that_cannot_be_played_is_refused(options):
    with pytest.raises(HangmanError):
        Round(**{"secret": "cat"} | options)


def test_the_guesser_takes_every_board_without_a_warning():
    guesser = Guesser.from_words(["the", "quick", "brown", "fox", "jumps", "lazy", "dog"], beam=8)
    for secret in ("a b c", "Who?", "you", "Öl: Café (5)", "loose-vine"):
        game = Round(secret)
        for guess in ("aeiou", "eau", "o", "l", "v"):
            game.guess(guess)
        with warnings.catch_warnings(action="error"):
            hint = guesser.hint(game.board, game.misses, game.lives)
        assert hint.board == game.board and "u" in dict(hint.letters)


def test_a_game_survives_being_stored():
    game = played("Élève", "e", "z", "elles", lives=4, clue="École", language="fr")
    text = json.dumps(game.to_json())
    for copy in (*map(Round.from_json, (text, json.loads(text))), pickle.loads(pickle.dumps(game))):
        assert (state(copy), copy.clue, copy.language) == (state(game), "École", "fr")
        assert copy.guess("è") and copy != game


def test_version_1_keeps_opening():
    game = Round.from_json(STORED.read_bytes())
    assert state(game) == ("__è_e ___lée", 3, ["z", "crème glacée"], "playing")
    assert (game.clue, game.language) == ("Dessert", "fr") and game.guess("creme brulee")


def test_a_stored_call_keeps_the_verdict_that_it_had():
    stored = Round("Löwe", 2, language="de").to_json() | {"guesses": ["loewe"]}
    game = Round.from_json(stored)
    assert state(game) == ("____", 1, ["loewe"], "playing") and game.to_json() == stored
    assert game.guess("Loewe") and state(Round.from_json(game.to_json())) == state(game)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "newer release"),
        ({"version": "1"}, "no version"),
        *(({key: None}, "damaged") for key in ("secret", "starting_lives", "guesses")),
        *(({"guesses": [guess]}, "damaged") for guess in (7, "7", "")),
        ({"guesses": list("zxqwkj")}, "damaged"),
    ],
)
def test_a_damaged_or_newer_round_is_refused(change, cause):
    with pytest.raises(HangmanError, match=cause):
        Round.from_json(json.loads(STORED.read_bytes()) | change)


@pytest.mark.parametrize("stored", ['{"version": 1, "sec', {"version": 1}, "[]", None, b"\xff"])
def test_what_is_no_round_is_refused(stored):
    with pytest.raises(HangmanError, match="stored round"):
        Round.from_json(stored)
