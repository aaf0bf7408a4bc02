"""Choosing secrets for a class: from our lists, or from the list that the user gave."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from hangman.errors import HangmanError
from hangman.languages import pictured
from hangman.languages.classroom import classroom_topics, find_topic
from hangman.languages.offensive import is_offensive
from hangman.play.difficulty import rate_words
from hangman.play.guesser import Game, Guesser
from hangman.words.alphabet import Alphabet
from hangman.words.phrase import words_in

UNCHECKED_NOTE = (
    "Nobody has checked the secrets that have no topic: a rule took them from a dictionary. "
    "Read them before a class does."
)

SHORTEST = 4  # letters; shorter secrets come last
TIER = 3000  # entries of a user's list that count as equally familiar
MOST_FAMILIAR = 4 * TIER  # rarer entries are never dealt
FUNCTION_WORDS = 200  # the commonest of a large list, which make dull secrets
DICTIONARY_SHARE = 0.9  # a large list with this much of a classroom list is a whole dictionary
BATCH = 128  # games
MOST_GAMES = 4096  # in search of a grade


@dataclass(frozen=True)
class Secret:
    text: str
    topic: str | None = None  # in the secret's language
    checked: bool = True  # false where a rule chose it: show UNCHECKED_NOTE with it


@dataclass(frozen=True)
class Pick:
    secret: Secret
    game: Game
    grade: str


def pick_secrets(
    guesser: Guesser, secrets: Iterator[Secret], count: int, lives: int, grade: str | None = None
) -> list[Pick]:
    """The first `count` of `secrets` that have the `grade`, or as many as there are."""
    secrets, picks = islice(secrets, MOST_GAMES), list[Pick]()
    while len(picks) < count and (batch := list(islice(secrets, BATCH if grade else count))):
        ratings, _ = rate_words(guesser, [secret.text for secret in batch], lives)
        rated = (Pick(secret, *rating) for secret, rating in zip(batch, ratings, strict=True))
        picks += [pick for pick in rated if grade in (None, pick.grade)]
    return picks[:count]


def deal_secrets(
    guesser: Guesser,
    *,
    topic: str | None = None,
    length: int | None = None,
    seed: int | None = None,
) -> Iterator[Secret]:
    """Distinct secrets that `guesser` can play, in an order that `seed` fixes, the best first.

    A language or a whole dictionary gives its classroom list, and then unchecked words. Any other
    list is the user's, and gives its own entries. `length` counts letters.
    """
    alphabet, code, draw = Alphabet(guesser.alphabet), guesser.language or "en", random.Random(seed)
    if guesser._knowledge.vocabulary:
        secrets = _our_secrets(code, topic, draw)
    elif _is_dictionary(weights := guesser.words, code):
        secrets = (s for s in _our_secrets(code, topic, draw) if s.text in weights)
    elif topic is None:
        secrets = map(Secret, _familiar_first(weights, draw))
    else:
        raise HangmanError("Topics belong to the classroom lists, and not to a list of your own.")

    short = []
    for secret in secrets:
        letters = "".join(words_in(secret.text))
        if length not in (None, len(letters)) or alphabet.lacks(alphabet.fold(letters)):
            continue
        if guesser.clean and is_offensive(secret.text, guesser.language):
            continue
        if len(letters) >= SHORTEST or length:
            yield secret
        else:
            short.append(secret)
    yield from short


def _our_secrets(code: str, topic: str | None, draw: random.Random) -> Iterator[Secret]:
    topics = classroom_topics(code) if topic is None else [find_topic(code, topic)]
    classroom = [Secret(text, topic.name) for topic in topics for text in topic.secrets]
    yield from draw.sample(classroom, len(classroom))
    if topic is None:
        others = sorted(set(pictured.secrets(code)) - {secret.text for secret in classroom})
        yield from (Secret(text, checked=False) for text in draw.sample(others, len(others)))


def _is_dictionary(weights: dict[str, float], code: str) -> bool:
    listed = [text in weights for topic in classroom_topics(code) for text in topic.secrets]
    return len(weights) >= MOST_FAMILIAR and sum(listed) > DICTIONARY_SHARE * len(listed)


def _familiar_first(weights: dict[str, float], draw: random.Random) -> Iterator[str]:
    """A list's entries in tiers of familiarity, each tier shuffled."""
    entries = sorted(weights)
    draw.shuffle(entries)  # so that equal weights do not favour the letter a
    entries.sort(key=weights.__getitem__, reverse=True)
    if len(entries) > TIER:
        # Cut by weight, not by place, so that entries of one weight stay or go together.
        most, least = weights[entries[FUNCTION_WORDS]], weights[entries[:MOST_FAMILIAR][-1]]
        entries = [entry for entry in entries if least <= weights[entry] <= most]
    for start in range(0, len(entries), TIER):
        tier = entries[start : start + TIER]
        yield from draw.sample(tier, len(tier))
