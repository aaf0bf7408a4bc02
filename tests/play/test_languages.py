import unicodedata

import pytest
import wordfreq

from hangman import Guesser, HangmanError
from hangman.play.languages import vocabulary
from hangman.play.languages.catalogue import LANGUAGES, language_of
from hangman.words.alphabet import Alphabet
from hangman.words.textgame import replay


@pytest.fixture
def abridged(monkeypatch):
    """Languages of a few thousand words, which start at once."""
    monkeypatch.setattr(vocabulary, "version", lambda package: "abridged")
    monkeypatch.setattr(vocabulary, "book_words", set)
    monkeypatch.setattr(vocabulary, "MOST_WORDS", 5000)
    monkeypatch.setattr(vocabulary, "base_forms", lambda language: [])
    lists = wordfreq.available_languages("small")
    monkeypatch.setattr(wordfreq, "available_languages", lambda *size: lists)


def test_every_alphabetic_language_of_wordfreq_is_offered():
    assert set(Guesser.languages()) == set(wordfreq.available_languages()) - {"ja", "ko", "zh"}


@pytest.mark.parametrize("code", LANGUAGES)
def test_a_languages_letters_spell_its_commonest_words(code):
    alphabet = Alphabet(LANGUAGES[code].letters)
    bands = wordfreq.read_cBpack(wordfreq.available_languages("small")[code])
    words = [word for band in bands[:400] for word in band if not word.isascii() or word.isalpha()]
    own = [word for word in words if not word.isascii() or "a" in alphabet]
    assert sum(not alphabet.lacks(alphabet.fold(word)) for word in own) > 0.99 * len(own)


@pytest.mark.parametrize("code", ["ja", "Japanese", "xx", "", None, "\ud800", "German" * 99])
def test_another_language_is_refused_with_those_that_work(code):
    with pytest.raises(HangmanError, match="ar, bg, .* vi"):
        Guesser.from_language(code)


def test_a_language_goes_by_its_code_its_locale_or_any_name():
    names = {
        "de": ["de", " DE ", "de_AT", "de-CH", "de_DE.UTF-8", "deu", "ger", "German", "Deutsch"],
        "nb": ["no", "Norwegian", "norsk", "Norwegian Bokmål"],
        "sh": ["Serbian", "Croatian", "Serbo-Croatian", "hrvatski"],
        "fr": ["français", "francais"],
        "ru": ["русский"],
        "ms": ["Malay", "Bahasa Melayu"],
    }
    for code, given in names.items():
        assert {language_of(name).code for name in given} == {code}


@pytest.mark.parametrize(
    ("code", "text", "played"),
    [
        ("fr", "français élève", "francais eleve"),
        ("es", "pingüino niño árbol", "pinguino niño arbol"),
        ("el", "κόσμοσ", "κοσμοσ"),
        ("vi", "tiếng việt đẹp", "tiêng viêt đep"),
        ("da", "blåbær", "blåbær"),
        ("pl", "żółw", "żółw"),
        ("de", "größe", "größe"),
    ],
)
def test_without_accents_a_language_keeps_its_own_letters(code, text, played):
    language = LANGUAGES[code]
    plain = language.without_accents()
    assert Alphabet(plain.letters).fold(text) == played
    shares_a_cache = vocabulary.Vocabulary(plain).key == vocabulary.Vocabulary(language).key
    assert shares_a_cache == (text == played)


def test_every_accented_letter_has_a_letter_that_shows_it():
    for language in LANGUAGES.values():
        plain = Alphabet(language.without_accents().letters)
        assert not plain.lacks(plain.fold(language.accented))


def test_base_forms_things_and_countries_are_likelier_than_they_are_written():
    malay = LANGUAGES["ms"]
    probs, written = vocabulary.pick_probs(malay), vocabulary.word_frequencies(malay)

    def boost(word):
        return probs[word] / written[word] ** vocabulary.FREQUENCY_POWER

    inflected = boost("rumahnya")
    assert boost("keadaannya") == pytest.approx(inflected)
    assert min(map(boost, ["adil", "zirafah", "maghribi"])) > 2 * inflected
    assert set(vocabulary.base_forms(malay)) - written.keys() < probs.keys()
    assert "parsnip" not in written and 0 < probs["parsnip"] < probs["zirafah"] / 10


@pytest.mark.parametrize(
    ("code", "texts", "word"),
    [
        ("el", [unicodedata.normalize("NFD", "πρωτεΐνη"), "πρωτεΐνη".casefold()], "πρωτεΐνη"),
        ("uk", ["м'яч", "м’яч", "мʼяч"], "м'яч"),
        ("ca", ["col·legi", "coŀlegi"], "col·legi"),
        ("fa", ["می\u200cشود", "میشود"], "میشود"),
    ],
)
def test_every_spelling_of_a_word_is_read_as_one(code, texts, word):
    assert vocabulary.spelt_in(LANGUAGES[code], [*texts, "a·b", "1st"]) == [word] * len(texts)


def test_a_word_with_a_sign_inside_is_known(abridged):
    assert Guesser.from_language("ca").likeliest_words("col·l_g_")[0][0] == "col·legi"
    ukrainian = vocabulary.Vocabulary(LANGUAGES["uk"])
    assert "п'ять" in ukrainian.contractions() and "'" not in "".join(
        ukrainian.single_words().words
    )


def test_turkish_has_two_letters_i(abridged):
    turkish = Guesser.from_language("tr")
    games = turkish.solve_many(["IŞIK", "İzmir"], lives=9)
    assert [(game.word, game.won) for game in games] == [("ışık", True), ("izmir", True)]
    assert turkish.hint("I_IK", "İ").board == "ı_ık" and "i" not in dict(turkish.rank("I_IK", "İ"))
    assert (
        turkish.guess("IŞI_") == "k"
        and turkish.language == "tr"
        and turkish.word_count == len(turkish.words)
    )


def test_greek_has_one_letter_sigma(abridged):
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
    with pytest.warns(Warning, match="é is read as e"):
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
