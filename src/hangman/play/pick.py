"""Choosing secrets for a class, and grading how hard each is."""

import random
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from hangman.play.languages.classroom import classroom_topics, find_topic, is_offensive
from hangman.play.languages.vocabulary import pictured
from hangman.play.round import read_secret
from hangman.play.spec import GuesserSpec
from hangman.runtime.errors import HangmanError, HangmanWarning, require_choice
from hangman.words.alphabet import words_in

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

GRADES = ("easy", "medium", "hard", "fiendish")  # each third of the lives, and then a lost game


@dataclass(frozen=True)
class Game:
    word: str
    won: bool
    misses: int
    guesses: str  # the letters in order


class Solver(Protocol):
    """What picking needs of a `Guesser`."""

    _spec: GuesserSpec
    _clean: bool

    def solve_many(self, secrets: list[str], lives: int, *, to_the_end: bool) -> list[Game]: ...

    def _judges(self) -> Iterator["Solver"]: ...


@dataclass(frozen=True)
class Secret:
    text: str
    topic: str | None = None  # in the secret's language
    checked: bool = True  # false where a rule chose it: show UNCHECKED_NOTE with it


@dataclass(frozen=True)
class Pick:
    word: str
    clue: str | None
    checked: bool
    grade: str
    game: Game  # that earned the grade, played to its end


def pick_secrets(
    guesser: Solver,
    count: int,
    topic: str | None,
    grade: str | None,
    length: int | None,
    seed: int | None,
    lives: int,
) -> list[Pick]:
    """The first `count` secrets dealt that have the `grade`. If there are fewer, it warns."""
    if grade is not None:
        require_choice("grade", grade := grade.strip().lower(), GRADES)
    secrets = islice(deal_secrets(guesser, topic=topic, length=length, seed=seed), MOST_GAMES)
    picks: list[Pick] = []
    while len(picks) < count and (batch := list(islice(secrets, BATCH if grade else count))):
        ratings = _rate(guesser, [secret.text for secret in batch], lives)
        for secret in batch:
            game, earned = ratings[secret.text]
            if grade in (None, earned):
                picks.append(Pick(game.word, secret.topic, secret.checked, earned, game))
    if len(picks) < count:
        kind = f"{grade or ''} secrets{f' of {length} letters' if length else ''}".strip()
        found = f"Found {len(picks) or 'no'} familiar {kind}{' in that topic' if topic else ''}"
        if not picks:
            raise HangmanError(f"{found}. Try another topic, grade, length or list.")
        warnings.warn(f"{found}, not {count}.", HangmanWarning, stacklevel=3)
    return picks[:count]


def _rate(guesser: Solver, texts: list[str], lives: int) -> dict[str, tuple[Game, str]]:
    """Each text's game and grade, from the first judge that has its letters."""
    ratings: dict[str, tuple[Game, str]] = {}
    for judge in guesser._judges():
        alphabet = judge._spec.alphabet
        if playable := [t for t in texts if t not in ratings and not alphabet.unplayable(t)]:
            ratings.update(zip(playable, rate_words(judge, playable, lives)[0], strict=True))
        if len(ratings) == len(texts):
            break
    return ratings


def deal_secrets(
    guesser: Solver,
    *,
    topic: str | None = None,
    length: int | None = None,
    seed: int | None = None,
) -> Iterator[Secret]:
    """Distinct secrets that `guesser` can play, in an order that `seed` fixes, the best first.

    A language, a whole dictionary or no list at all gives the classroom list, and then unchecked
    words. Any other list is the user's, and gives its own entries. `length` counts letters.
    """
    spec, alphabet, draw = guesser._spec, guesser._spec.alphabet, random.Random(seed)
    code = spec.likeliest_language.code
    if spec.vocabulary or not spec.words:
        secrets = _our_secrets(code, topic, draw)
    elif _is_dictionary(weights := spec.entries(), code):
        secrets = (s for s in _our_secrets(code, topic, draw) if s.text in weights)
    elif topic is None:
        secrets = map(Secret, _familiar_first(weights, draw))
    else:
        raise HangmanError("Topics belong to the classroom lists, and not to a list of your own.")

    short = []
    for secret in secrets:
        letters = "".join(words_in(secret.text))
        if length not in (None, len(letters)) or alphabet.unplayable(letters):
            continue
        if guesser._clean and is_offensive(secret.text, code):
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
        others = sorted(set(pictured(code, "secrets")) - {secret.text for secret in classroom})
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


def rate_words(
    guesser: Solver, texts: Iterable[str], lives: int
) -> tuple[list[tuple[Game, str]], list[str]]:
    """Each playable word's whole game and grade, and why any others were refused."""
    secrets, refusals, alphabet = [], [], guesser._spec.alphabet
    for text in texts:
        try:
            secrets.append(read_secret(text, alphabet))
        except HangmanError as error:
            refusals.append(str(error))
    if not secrets:
        raise HangmanError(refusals[0])
    games = guesser.solve_many(secrets, lives, to_the_end=True)
    return [(game, GRADES[min(3, 3 * game.misses // lives)]) for game in games], refusals
