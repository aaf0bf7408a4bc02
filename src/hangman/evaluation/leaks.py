"""Finds users' guessers that did too well on unseen words to have learnt from the list alone."""

from collections.abc import Callable

import numpy as np

from hangman.evaluation.statistics import t_test
from hangman.game import Results
from hangman.runtime import limits

# Of search's misses. A list that holds the secrets makes 0.8 to 0.86 of them.
LEAK_SHARE = 0.9
LEAK_SIGNIFICANCE = 0.01


def likely_leaks(users: dict[str, Results], results_of: Callable[[str], Results]) -> set[str]:
    """`results_of` plays one of our guessers. search is slow to build, so unigram sifts first."""
    for ours in ("unigram", "search"):
        if users:
            reference = results_of(ours)
            users = {name: r for name, r in users.items() if _far_above(r, reference)}
    return set(users)


def _far_above(played: Results, reference: Results) -> bool:
    # A word that our alphabet cannot spell costs us every life, and shows nothing.
    fair = np.array([not reference.alphabet.lacks(word) for word in reference.words])
    ours, theirs = reference.misses[fair].astype(int), played.misses[fair].astype(int)
    if theirs.sum() >= LEAK_SHARE * ours.sum():
        return False
    _, p_value = t_test(theirs - ours, -limits.LIVES, limits.LIVES)
    return p_value < LEAK_SIGNIFICANCE
