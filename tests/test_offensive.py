import pytest

from hangman.languages.offensive import is_offensive

OFFENSIVE = {
    "en": "kike dyke coon coons porn bitch bitches Bitchiest wop whoring shitless dick's pimping",
    "de": "Scheiße scheisse Arschlöcher gefickt Schlampen fucking",
    "es": "putas cabrones jodido",
    "fr": "putes enculés connards",
    "pl": "kurwą dupie spierdalaj",
    "ru": "жопу ёбаный суки",
    "is": "fuck",
    None: "coon arschloch блядь",
}
INNOCENT = {
    "en": "cake corn witch class assess assassin cocktail peacock grape spiced priced scunthorpe "
    "analysis shiitake raccoon cunning heroines gay jew black kumquat snigger a it's",
    "de": "dick ass Marsch Rosette",
    "es": "negro martillo computadora",
    "fr": "retard salopette pédale",
    "pl": "jajko",
    "ru": "хлеб себе рубля",
    None: "bite con fan pot chatting pinched",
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
