"""The belief about a row of words, from the belief about each and the pairs that they form."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy import ndarray

from hangman.phrases.pairs import Links
from hangman.phrases.single import size, trimmed
from hangman.search.belief import Belief


class Chain:
    """A Markov chain over the words' spellings. Forward-backward gives each word's chances."""

    def __init__(
        self, words: Sequence[Belief], starts: Sequence[int], length: int, links: list[Links]
    ) -> None:
        """Word i begins at slot `starts[i]`, and `links[i]` joins it to the next."""
        self.starts, self.length, self.links = starts, length, links
        self.alone = alone = [word.weights[0].numpy() for word in words]
        # How many times likelier the words on each side make each spelling.
        before, self.after = ([np.ones(len(weights)) for weights in alone] for _ in range(2))
        for i, link in enumerate(links):
            lifts = _given(alone[i], before[i])[link.first] * link.lifts
            before[i + 1] += np.bincount(link.second, lifts, len(alone[i + 1]))
        for i, link in reversed(list(enumerate(links))):
            lifts = _given(alone[i + 1], self.after[i + 1])[link.second] * link.lifts
            self.after[i] += np.bincount(link.first, lifts, len(alone[i]))
        self.words = [
            word.reweighed(word.weights * torch.from_numpy(left * right))
            for word, left, right in zip(words, before, self.after, strict=True)
        ]

    def sampled(self, count: int) -> Belief:
        """Spellings that stand for all the rest, as the lookahead needs. The same every time."""
        unsettled = [word for word in self.words if size(word) != 1]
        if len(unsettled) < 2 or not all(map(size, unsettled)):
            return self.likeliest(count)
        # Evenly spaced draws from each word, shuffled: a Latin hypercube.
        shuffle, marks = np.random.default_rng(0).permutation, (np.arange(count) + 0.5) / count
        totals = [word.weights[0].numpy().cumsum() for word in self.words]
        picks = [shuffle(np.searchsorted(total, marks * total[-1])) for total in totals]
        covered = np.prod([total[-1] for total in totals])
        return self._spelt(picks, np.full(count, covered / count))

    def likeliest(self, count: int, prefer_listed: bool = False) -> Belief:
        """By beam search. `prefer_listed` invents a word only where no listed one fits."""
        allowed = [
            np.flatnonzero((word.listed_weights() if prefer_listed else word.weights)[0].numpy())
            for word in self.words
        ]
        picks, parents = [allowed[0][:count]], []
        chances = self.words[0].weights[0].numpy()[picks[0]]
        for i, options in enumerate(allowed[1:]):
            longer = (chances[:, None] * self._steps(i, picks[-1], options)).ravel()
            best = np.argpartition(-longer, count)[:count] if len(longer) > count else None
            best = np.arange(len(longer)) if best is None else best
            parents.append(best // max(1, len(options)))
            picks.append(options[best % max(1, len(options))])
            chances = longer[best]
        rows = np.arange(len(chances))
        for i, parent in reversed(list(enumerate(parents))):
            rows = parent[rows]
            picks[i] = picks[i][rows]
        return self._spelt(picks, chances)

    def _steps(self, i: int, spellings: ndarray, options: ndarray) -> ndarray:
        """The chance of each of `options` for word i + 1, after each of `spellings` for word i."""
        weights, link = _given(self.alone[i + 1], self.after[i + 1]), self.links[i]
        steps = np.ones((len(self.alone[i]), len(weights)), np.float32)
        steps[link.first, link.second] += link.lifts
        return (steps[:, options] * weights[options] / self.after[i][:, None])[spellings]

    def _spelt(self, picks: list[ndarray], weights: ndarray) -> Belief:
        """The phrases that take spelling `picks[i]` for word i."""
        spellings = np.zeros((len(weights), self.length), np.int16)
        slots = np.zeros((self.length, self.words[0].letters.shape[1]))
        listed, absent, log_mass = np.ones(len(weights), bool), 1.0, 0.0
        for word, start, pick in zip(self.words, self.starts, picks, strict=True):
            own_spellings, _, own_slots, letters, own_mass = (field[0] for field in word.arrays())
            inside = slice(start, start + len(own_slots))
            spellings[:, inside], slots[inside] = own_spellings[pick], own_slots
            listed &= word.listed[0].numpy()[pick]
            absent, log_mass = absent * (1 - letters), log_mass + own_mass
        fields = spellings, weights, listed, slots, 1 - absent, log_mass
        return trimmed(Belief(*(torch.as_tensor(field)[None] for field in fields)).merged())


def _given(weights: ndarray, lifts: ndarray) -> ndarray:
    """[W]: a word's chances after `lifts`. The spellings that were not kept have none."""
    return weights * lifts / (1 + weights @ (lifts - 1))
