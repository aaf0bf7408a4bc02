import pytest

from hangman import Guesser, HangmanError
from hangman.play.languages.catalogue import LANGUAGES
from hangman.play.languages.classroom import (
    classroom_languages,
    classroom_topics,
    find_topic,
    is_offensive,
)
from hangman.words.alphabet import Alphabet

OFFENSIVE = {
    "en": "kike dyke coon coons porn bitch bitches Bitchiest wop whoring shitless dick's pimping",
    "de": "Scheiße scheisse Arschlöcher gefickt Schlampen fucking",
    "es": "putas cabrones jodido",
    "fr": "putes enculés connards",
    "pl": "kurwą dupie spierdalaj",
    "ru": "жопу ёбаный суки",
    "is": "fuck",
    None: "coon",
}
INNOCENT = {
    "en": "cake corn witch class assess assassin cocktail peacock grape spiced priced scunthorpe "
    "analysis shiitake raccoon cunning heroines gay jew black kumquat snigger a it's",
    "de": "dick ass Marsch Rosette",
    "es": "negro martillo computadora",
    "fr": "retard salopette pédale",
    "pl": "jajko",
    "ru": "хлеб себе рубля",
    None: "bite con fan pot chatting pinched inferno",
}


@pytest.mark.parametrize("language", OFFENSIVE)
def test_slurs_and_obscenities_are_found_in_any_inflection(language):
    assert [w for w in OFFENSIVE[language].split() if not is_offensive(w, language)] == []


@pytest.mark.parametrize("language", INNOCENT)
def test_innocent_words_are_not(language):
    assert [word for word in INNOCENT[language].split() if is_offensive(word, language)] == []


def test_a_phrase_is_judged_by_its_words_and_their_runs():
    assert all(map(is_offensive, ["son of a bitch", "a blow-job joke", "holy shit!"]))
    assert not any(map(is_offensive, ["Moby Dick", "puss in boots", "a blow to the job"]))


@pytest.mark.parametrize(
    ("kept", "hidden"),
    [
        ("rojo azul verde blanco negro gris", "puta"),
        ("apfel dick schule", "arsch"),
        ("inferno castle", "coon"),
    ],
)
def test_a_list_is_filtered_in_its_own_language(kept, hidden):
    entries = [*kept.split(), hidden]
    guesser = Guesser.from_words(entries, beam=8)
    assert set(guesser.words) == set(kept.split()) and guesser.word_count == len(entries) - 1
    for word in entries:
        shown = dict(guesser.likeliest_words("_" * len(word)))
        assert (word in shown) == (word != hidden)
    assert set(Guesser.from_words(entries, clean=False).words) == set(entries)


def test_the_default_guessers_words_are_clean(shipped):
    words = shipped.words
    assert set(OFFENSIVE["en"].lower().split()).isdisjoint(words) and "peacock" in words
    assert shipped.word_count == len(words)


@pytest.mark.parametrize("code", ["de", "en", "es", "fr", "it", "nl", "pl", "pt", "ru"])
def test_a_classroom_list_is_long_clean_and_found_by_its_topics(code):
    topics, alphabet = classroom_topics(code), Alphabet(LANGUAGES[code].letters)
    texts = [text for topic in topics for text in topic.secrets]
    assert len(set(texts)) == len(texts) >= 300 and code in classroom_languages()
    assert [text for text in texts if is_offensive(text, code)] == []
    assert not alphabet.lacks(alphabet.fold("".join(texts)))
    for topic in topics:
        assert find_topic(code, topic.name.upper()) == find_topic(code, topic.english) == topic


def test_a_topic_is_found_as_people_type_it():
    assert find_topic("fr", " ecole ").name == "École" and find_topic("de", "Tier").name == "Tiere"
    for code, name, cause in ("de", "", "Tiere .animals"), ("sv", "djur", "Only these languages"):
        with pytest.raises(HangmanError, match=cause):
            find_topic(code, name)
