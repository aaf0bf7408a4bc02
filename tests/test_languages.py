import subprocess
import sys

import pytest
import wordfreq

from hangman import Guesser, HangmanError
from hangman.languages import vocabulary
from hangman.languages.catalogue import LANGUAGES, language_of
from hangman.play.notation import replay
from hangman.words.alphabet import Alphabet


def test_every_alphabetic_language_of_wordfreq_is_offered():
    assert set(Guesser.languages()) == set(wordfreq.available_languages()) - {"ja", "ko", "zh"}


@pytest.mark.parametrize("code", LANGUAGES)
def test_a_languages_letters_spell_its_commonest_words(code):
    alphabet = Alphabet(LANGUAGES[code].letters)
    bands = wordfreq.read_cBpack(wordfreq.available_languages("small")[code])
    words = [word for band in bands[:400] for word in band if not word.isascii() or word.isalpha()]
    own = [word for word in words if not word.isascii() or "a" in alphabet]
    assert sum(not alphabet.lacks(alphabet.fold(word)) for word in own) > 0.99 * len(own)


@pytest.mark.parametrize("code", ["ja", "xx", "", None])
def test_another_language_is_refused_with_those_that_work(code):
    with pytest.raises(HangmanError, match="ar, bg, .* vi"):
        Guesser.from_language(code)


def test_a_language_goes_by_its_code_its_locale_or_its_name():
    assert {language_of(text).code for text in ("de", "DE", "de_AT", "de-CH", "German")} == {"de"}


def test_turkish_has_two_letters_i():
    turkish = Guesser.from_language("tr")
    games = turkish.solve_many(["IŞIK", "İzmir"], lives=9)
    assert [(game.word, game.won) for game in games] == [("ışık", True), ("izmir", True)]
    assert turkish.hint("I_IK", "İ").board == "ı_ık" and "i" not in dict(turkish.rank("I_IK", "İ"))
    assert (
        turkish.guess("IŞI_") == "k"
        and turkish.language == "tr"
        and turkish.word_count == len(turkish.words)
    )


def test_greek_has_one_letter_sigma():
    for greek in (Guesser.from_language("el"), Guesser.from_words(["κόσμος", "σώμα", "φως"])):
        hint = greek.hint("ΚΌΣ_ΟΣ")
        assert (hint.board, hint.guess, hint.words[0][0]) == ("κόσ_ος", "μ", "κόσμος")
        assert "ς" not in greek.alphabet and "σ" not in dict(greek.rank("___", "ς"))
        assert replay("κόσμος", "σ", Alphabet(greek.alphabet))[0].board == "__σ__ς"


@pytest.mark.parametrize(
    "word",
    [
        "straße",
        "groß",
        "heißen",
        "draußen",
        "fuß",
        "maßnahme",
        "wasser",
        "masse",
        "aussehen",
        "essen",
        "kreisstadt",
    ],
)
def test_german_gets_back_the_sharp_s_that_wordfreq_folds(word):
    assert vocabulary.SHARP_S.sub("ß", word.casefold()) == word


@pytest.mark.parametrize(
    ("letters", "text", "folded"),
    [
        ("acef", "CAFÉ", "cafe"),
        ("acefé", "café", "café"),
        ("dlorsz", "Łódź ørs", "lodz ors"),
        ("imrz", "İzmir", "izmir"),
        ("азкмо", "за\u0301мок", "замок"),
        ("is\u0219", "\u015fi", "\u0219i"),
        ("a", "жa", "жa"),
    ],
)
def test_a_letter_outside_the_alphabet_falls_to_its_base(letters, text, folded):
    alphabet = Alphabet(letters)
    assert alphabet.fold(alphabet.lower(text)) == folded


def test_an_accent_is_revealed_by_its_base_letter(shipped):
    accented, plain = shipped.solve_many(["Pokémon", "pokemon"])
    assert (accented.word, accented.won, accented.guesses) == ("pokémon", True, plain.guesses)
    assert replay("café", "e", Alphabet(shipped.alphabet))[0].board == "___é"
    assert "e" not in dict(shipped.rank("pok\u00e9m_n"))
    assert shipped.likeliest_words("po_\u00e9mon")[0][0] == "pokémon"


def test_only_the_default_guesser_has_an_outside_dictionary(shipped, run, list_file, monkeypatch):
    assert "pokemon" in shipped.words and shipped.language == "en"
    monkeypatch.setattr(vocabulary.Vocabulary, "__init__", None)
    with pytest.warns(Warning, match="another word list"):
        given = [Guesser.load(name, list_file) for name in ("english", "challenge")]
    others = Guesser.load(unseen=True), Guesser.load(run), Guesser.from_words(list_file)
    for guesser in (*given, *others):
        assert guesser.hint("isn'_ pokem_n").guess and "pokemon" not in guesser.words


def test_a_warm_start_reads_no_frequencies(shipped):
    code = "import sys, hangman; hangman.Guesser.load(); print('wordfreq' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
