"""Choosing secrets that a class will know."""

import random
from collections.abc import Iterator
from itertools import islice

from hangman.languages.offensive import is_offensive
from hangman.play.difficulty import rate_words
from hangman.play.guesser import Game, Guesser
from hangman.storage.shipped import CLASSROOM_WORDS
from hangman.wordfiles.cells import share
from hangman.wordfiles.reader import load_words
from hangman.words.phrase import words_in

SHORTEST = 4  # letters, unless a length is asked for
TIER = 3000  # entries that count as equally familiar
TIERS = 4
FUNCTION_WORDS = 200  # the commonest of a large list, which make dull secrets
COMMON_WEIGHT = 20  # in the English list: SCOWL's sizes up to 35
INFLECTIONS = {"s": "", "es": "", "ies": "y", "ed": "", "d": "", "ied": "y", "ing": "", "ly": ""}
BATCH = 128  # games
MOST_GAMES = 4096  # in search of a grade


def pick_secrets(
    guesser: Guesser,
    count: int,
    lives: int,
    grade: str | None = None,
    length: int | None = None,
    seed: int | None = None,
) -> list[tuple[Game, str]]:
    """Distinct familiar secrets, each with its game and grade: `count`, or as many as there are."""
    secrets = islice(familiar_secrets(guesser, length, seed), MOST_GAMES)
    picked: dict[str, tuple[Game, str]] = {}
    while len(picked) < count and (batch := list(islice(secrets, BATCH if grade else count))):
        ratings, _ = rate_words(guesser, batch, lives)
        picked |= {game.word: (game, got) for game, got in ratings if grade in (None, got)}
    return list(picked.values())[:count]


def familiar_secrets(
    guesser: Guesser, length: int | None = None, seed: int | None = None
) -> Iterator[str]:
    """The guesser's words and phrases, shuffled within tiers, the most familiar tier first.

    `length` counts letters. Offensive entries are left out if the guesser is clean.
    """
    weights, alphabet, draw = guesser.words, set(guesser.alphabet), random.Random(seed)
    english = _everyday_english(weights) if guesser.language in (None, "en") else []
    entries = english or sorted(weights)
    draw.shuffle(entries)  # so that equal weights do not favour the letter a
    entries.sort(key=weights.__getitem__, reverse=True)
    if len(entries) > TIER:
        # Cut by weight, not by place, so that entries of one weight stay or go together.
        most = weights[entries[FUNCTION_WORDS]]
        least = weights[entries[: TIER * TIERS][-1]]
        entries = [entry for entry in entries if least <= weights[entry] <= most]
    short = []
    for start in range(0, len(entries), TIER):
        tier = entries[start : start + TIER]
        for entry in draw.sample(tier, len(tier)):
            letters = "".join(words_in(entry))
            if length not in (None, len(letters)) or not alphabet.issuperset(letters):
                continue
            if guesser.clean and is_offensive(entry, guesser.language):
                continue
            if length or len(letters) >= SHORTEST:
                yield entry
            else:
                short.append(entry)
    yield from short


def _everyday_english(weights: dict[str, float]) -> list[str]:
    """Of a whole English dictionary, the common words that are no names and no inflections."""
    classroom = load_words(CLASSROOM_WORDS).words
    if len(weights) < TIER * TIERS or share(word in weights for word in classroom) < 0.9:
        return []
    english = load_words(None)
    common = set(english.where(english.weights >= COMMON_WEIGHT).words)

    def is_inflected(word: str) -> bool:
        stems = (word[: -len(end)] + old for end, old in INFLECTIONS.items() if word.endswith(end))
        # "making" and "stopped" too
        return any(not common.isdisjoint((s, s + "e", s[:-1])) for s in stems if len(s) > 1)

    everyday = {word for word in common if not is_inflected(word)}.union(classroom)
    return sorted(everyday.intersection(weights))
