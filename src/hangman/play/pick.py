"""Chooses secrets for a class, and grades the difficulty of each."""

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

MIN_LETTERS = 4  # secrets with fewer letters are dealt last
TIER_SIZE = 3000  # a user's list is shuffled in tiers of this many entries, by familiarity
MAX_RANK = 4 * TIER_SIZE  # entries ranked below this are never dealt
FUNCTION_WORDS = 200  # skip this many of a large list's commonest words: they make dull secrets
# A large list that holds more than this share of the classroom secrets counts as a dictionary.
DICTIONARY_SHARE = 0.9
BATCH = 128  # games played at once while searching for a grade
MAX_GAMES = 4096  # the most secrets that one pick tries

# The first three grades each cover a third of the lives, counted in misses. The last is a loss.
GRADES = ("easy", "medium", "hard", "fiendish")


@dataclass(frozen=True)
class Game:
    """The result of a game that a guesser played, as `Guesser.solve` returns it.

    Attributes:
        word: The secret, in lower case.
        won: Whether the secret was revealed before the lives ran out.
        misses: The number of wrong guesses. With `to_the_end`, it can exceed the lives.
        guesses: The guessed letters, in order.

    Example:
        >>> from hangman import Guesser
        >>> game = Guesser.from_words(["cat", "horse"]).solve("horse")
        >>> game.word, game.won, game.misses
        ('horse', True, 0)
    """

    word: str
    won: bool
    misses: int
    guesses: str


class Solver(Protocol):
    """The part of `Guesser` that this module uses."""

    _spec: GuesserSpec
    _clean: bool

    def solve_many(self, secrets: list[str], lives: int, *, to_the_end: bool) -> list[Game]: ...

    def _graders(self) -> Iterator["Solver"]: ...


@dataclass(frozen=True)
class Secret:
    """A candidate secret, before it is graded."""

    text: str
    topic: str | None = None  # in the secret's language
    checked: bool = True  # false if an automatic rule chose it: show UNCHECKED_NOTE with it


@dataclass(frozen=True)
class Pick:
    """A graded secret, as `Guesser.pick` returns it.

    Attributes:
        word: The secret.
        clue: Its classroom topic, in the secret's language, or None if it has none.
        checked: False if an automatic rule chose the word. Read such words before a class does.
        grade: "easy", "medium", "hard" or "fiendish".
        game: The game that decided the grade, played until the secret was revealed.

    Example:
        >>> from hangman import Guesser
        >>> (pick,) = Guesser.load().pick(topic="food", length=5)
        >>> len(pick.word), pick.clue, pick.checked
        (5, 'Food', True)
    """

    word: str
    clue: str | None
    checked: bool
    grade: str
    game: Game


def pick_secrets(
    guesser: Solver,
    count: int,
    topic: str | None,
    grade: str | None,
    length: int | None,
    seed: int | None,
    lives: int,
) -> list[Pick]:
    """Return the first `count` dealt secrets that have `grade`. Warn if there are fewer."""
    if grade is not None:
        require_choice("grade", grade := grade.strip().lower(), GRADES)
    secrets = islice(deal_secrets(guesser, topic=topic, length=length, seed=seed), MAX_GAMES)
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
    """Return each text's game and grade, from the first grader whose alphabet can play it."""
    ratings: dict[str, tuple[Game, str]] = {}
    for grader in guesser._graders():
        alphabet = grader._spec.alphabet
        if playable := [t for t in texts if t not in ratings and not alphabet.unplayable(t)]:
            ratings.update(zip(playable, rate_words(grader, playable, lives)[0], strict=True))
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
    """Yield distinct secrets that `guesser` can play, best first, shuffled by `seed`.

    A guesser with a language's vocabulary, a whole dictionary or no list gets the classroom list,
    and then unchecked words. A guesser with any other list gets that list's own entries. `length`
    counts letters only.
    """
    spec, alphabet, rng = guesser._spec, guesser._spec.alphabet, random.Random(seed)
    code = spec.likeliest_language.code
    if spec.vocabulary or not spec.words:
        secrets = _built_in_secrets(code, topic, rng)
    elif _is_dictionary(weights := spec.entries(), code):
        secrets = (s for s in _built_in_secrets(code, topic, rng) if s.text in weights)
    elif topic is None:
        secrets = map(Secret, _familiar_first(weights, rng))
    else:
        raise HangmanError("Topics belong to the classroom lists, and not to a list of your own.")

    short = []
    for secret in secrets:
        letters = "".join(words_in(secret.text))
        if length not in (None, len(letters)) or alphabet.unplayable(letters):
            continue
        if guesser._clean and is_offensive(secret.text, code):
            continue
        if len(letters) >= MIN_LETTERS or length:
            yield secret
        else:
            short.append(secret)
    yield from short


def _built_in_secrets(code: str, topic: str | None, rng: random.Random) -> Iterator[Secret]:
    """Yield the classroom secrets, and then unchecked emoji keywords if `topic` is None."""
    topics = classroom_topics(code) if topic is None else [find_topic(code, topic)]
    classroom = [Secret(text, topic.name) for topic in topics for text in topic.secrets]
    yield from rng.sample(classroom, len(classroom))
    if topic is None:
        others = sorted(set(pictured(code, "secrets")) - {secret.text for secret in classroom})
        yield from (Secret(text, checked=False) for text in rng.sample(others, len(others)))


def _is_dictionary(weights: dict[str, float], code: str) -> bool:
    listed = [text in weights for topic in classroom_topics(code) for text in topic.secrets]
    return len(weights) >= MAX_RANK and sum(listed) > DICTIONARY_SHARE * len(listed)


def _familiar_first(weights: dict[str, float], rng: random.Random) -> Iterator[str]:
    """Yield a list's entries from the most familiar tier down, shuffled within each tier."""
    entries = sorted(weights)
    rng.shuffle(entries)  # so that ties are not broken alphabetically
    entries.sort(key=weights.__getitem__, reverse=True)
    if len(entries) > TIER_SIZE:
        # Cut by weight, not by rank, so that ties are kept or dropped together.
        most, least = weights[entries[FUNCTION_WORDS]], weights[entries[:MAX_RANK][-1]]
        entries = [entry for entry in entries if least <= weights[entry] <= most]
    for start in range(0, len(entries), TIER_SIZE):
        tier = entries[start : start + TIER_SIZE]
        yield from rng.sample(tier, len(tier))


def rate_words(
    guesser: Solver, texts: Iterable[str], lives: int
) -> tuple[list[tuple[Game, str]], list[str]]:
    """Play each text to the end. Return (game, grade) pairs, and the errors of unplayable texts."""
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
