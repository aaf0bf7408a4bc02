"""The belief about a row of words, from the belief about each and the pairs that they form."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from hangman.phrases.pairs import Links
from hangman.search.candidates import Candidates


class Chain:
    """A Markov chain over the words' spellings. Forward-backward gives each word's chances."""

    def __init__(
        self, words: Sequence[Candidates], starts: Sequence[int], length: int, links: list[Links]
    ) -> None:
        """Word i begins at slot `starts[i]`, and `links[i]` joins it to the next."""
        self.alone, self.starts, self.length, self.links = words, starts, length, links
        before, self.after = ([np.ones(len(word)) for word in words] for _ in range(2))
        for i, link in enumerate(links):
            before[i + 1] += _pull(words[i], before[i], link.first, link.second, link, words[i + 1])
        for i, link in reversed(list(enumerate(links))):
            pull = _pull(words[i + 1], self.after[i + 1], link.second, link.first, link, words[i])
            self.after[i] += pull
        evidence = zip(words, before, self.after, strict=True)
        self.words = [word.reweighted(left * right) for word, left, right in evidence]

    def sampled(self, count: int) -> Candidates:
        """Spellings that stand for all the rest, as the lookahead needs. The same every time."""
        unsettled = [word for word in self.words if len(word) != 1]
        if len(unsettled) < 2 or not all(map(len, unsettled)):
            return self.likeliest(count)
        # Evenly spaced draws from each word, shuffled: a Latin hypercube.
        shuffle, marks = np.random.default_rng(0).permutation, (np.arange(count) + 0.5) / count
        totals = [word.weights.cumsum() for word in self.words]
        picks = [shuffle(np.searchsorted(total, marks * total[-1])) for total in totals]
        covered = np.prod([total[-1] for total in totals])
        return self._spelt(picks, np.full(count, covered / count)).merged()

    def likeliest(self, count: int, expected: bool = False) -> Candidates:
        """By beam search. With `expected`, a word is invented only where no listed one fits."""
        allowed = [
            np.flatnonzero(word.listed if expected and word.listed.any() else word.weights > 0)
            for word in self.words
        ]
        picks, parents = [allowed[0][:count]], []
        chances = self.words[0].weights[picks[0]]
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
        return self._spelt(picks, chances).merged()

    def _steps(self, i: int, spellings: ndarray, options: ndarray) -> ndarray:
        """The chance of each of `options` for word i + 1, after each of `spellings` for word i."""
        following, link = self.alone[i + 1], self.links[i]
        weights = _given(following, self.after[i + 1])
        steps = np.ones((len(self.alone[i]), len(following)), np.float32)
        steps[link.first, link.second] += link.lifts
        return (steps[:, options] * weights[options] / self.after[i][:, None])[spellings]

    def _spelt(self, picks: list[ndarray], weights: ndarray) -> Candidates:
        spellings = np.zeros((len(weights), self.length), np.int16)
        slots = np.zeros((self.length, len(self.words[0].letters)))
        for word, start, pick in zip(self.words, self.starts, picks, strict=True):
            inside = slice(start, start + len(word.slots))
            spellings[:, inside], slots[inside] = word.spellings[pick], word.slots
        listed = np.all([w.listed[pick] for w, pick in zip(self.words, picks, strict=True)], 0)
        letters = 1 - np.prod([1 - word.letters for word in self.words], 0)
        log_mass = sum(word.log_mass for word in self.words)
        return Candidates(spellings, weights, listed, slots, letters, log_mass)


def _given(word: Candidates, evidence: ndarray) -> ndarray:
    """[W]: its spellings' chances, after `evidence` from the words on one side."""
    return word.weights * evidence / (1 + word.weights @ (evidence - 1))


def _pull(
    word: Candidates, evidence: ndarray, own: ndarray, other: ndarray, link: Links, on: Candidates
) -> ndarray:
    """The lift that `word` is expected to give each spelling of its neighbour."""
    return np.bincount(other, _given(word, evidence)[own] * link.lifts, len(on))
