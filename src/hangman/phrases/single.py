"""Beliefs about one board each. The words of a phrase differ in shape, so they do not batch."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from hangman.search.belief import Belief, tally
from hangman.search.listed import bayes_rule
from hangman.tuning import TUNING

SHOWN_LOG_MASS = math.log(1e-4)  # stands for the chance of a word that is wholly shown
FAINT = 1e-9  # keeps in order the letters that no spelling has


def split(belief: Belief, lengths: Sequence[int]) -> list[Belief]:
    """Each board's own belief, with its likeliest spelling first, and no empty place or padding.

    They are in float64, since a long phrase's chance is a product of many small ones.
    """
    whole, counts = belief.likeliest(), (belief.weights > 0).sum(1).tolist()
    weights, slots, letters = (f.double() for f in (whole.weights, whole.slots, whole.letters))
    return [
        Belief(
            whole.spellings[row, None, :count, :length],
            weights[row, None, :count],
            whole.listed[row, None, :count],
            slots[row, None, :length],
            letters[row, None].clamp(0, 1),
            whole.log_mass[row, None].double(),
        )
        for row, (count, length) in enumerate(zip(counts, lengths, strict=True))
    ]


def join(beliefs: Sequence[Belief], length: int) -> Belief:
    """The reverse of `split`: one batch, for boards of `length` slots."""
    places, boards = max(1, *map(size, beliefs)), []
    for each in beliefs:
        empty, padding = places - size(each), length - each.slots.shape[1]
        spellings = pad(each.spellings, (0, padding, 0, empty))
        weights, listed = pad(each.weights, (0, empty)), pad(each.listed, (0, empty))
        slots = pad(each.slots, (0, 0, 0, padding))
        boards.append((spellings, weights, listed, slots, each.letters, each.log_mass))
    return Belief(*map(torch.cat, zip(*boards, strict=True)))


def size(belief: Belief) -> int:
    """How many spellings it has."""
    return belief.weights.shape[1]


def trimmed(belief: Belief) -> Belief:
    """With its likeliest spelling first, and no empty place."""
    return belief.likeliest(int(belief.weights.count_nonzero()))


def shown_word(word: Tensor, letters: int) -> Belief:
    """The belief about a word [L] with no blank."""
    slots, one = one_hot(word.long(), letters).double()[None], torch.ones(1, 1).double()
    return Belief(word[None, None], one, one > 0, slots, slots.amax(1), one[0] * SHOWN_LOG_MASS)


def invented(belief: Belief) -> Belief:
    return replace(belief, listed=torch.zeros_like(belief.listed))


def listed_or(listed: Belief | None, other: Belief, prior: float) -> Belief:
    """Bayes' rule for entries that are listed whole. Beside them, any other is an invention."""
    return trimmed(bayes_rule(listed, invented(other), prior, TUNING)) if listed else other


def without(belief: Belief, wrong: Tensor) -> Belief:
    """After the spellings that `wrong` [1, W] marks have been ruled out."""
    weights = belief.weights * ~wrong
    if belief.weights[wrong].sum() < 0.5:
        return trimmed(belief.reweighed(weights))
    # Taking nearly all of the chance away would leave only rounding errors, so count anew.
    weights = torch.nn.functional.normalize(weights, p=1, dim=1, eps=1e-300)
    slots, letters = tally(belief.spellings, weights, belief.slots.any(2), belief.letters.shape[1])
    return trimmed(replace(belief, weights=weights, slots=slots, letters=letters.clamp(FAINT, 1)))
