"""Slow, plain versions of what the package does quickly."""

from collections import Counter
from functools import cache

import torch

from hangman.game import Games
from hangman.ngram.belief import Belief
from hangman.play.board_text import Position
from hangman.play.hint import encode_positions


def mask(secret, guessed):
    return "".join(c if c in guessed or not c.isalpha() else "_" for c in secret)


def play(guesser, secret, lives=6):
    """Whether it won, its misses and its guesses."""
    guesses, misses = "", 0
    while misses < lives and "_" in (board := mask(secret, guesses)):
        letter = guesser(board, set(guesses))
        misses += letter not in secret or letter in guesses
        guesses += letter
    return "_" not in mask(secret, guesses), misses, guesses


def fits(word, board, guessed):
    return mask(word, set(guessed) | set(board)) == board


def commonest(guessed, *counts):
    """By the first count, then the next on a tie, then the alphabet. The last has every letter."""
    return max(sorted(set(counts[-1]) - guessed), key=lambda c: [count[c] for count in counts])


def kneser_ney(words, letters, order):
    """The chance of a whole word, under the interpolated and modified model."""
    seen = Counter()
    for word in words:
        text = f"^{word}$"
        for end in range(2, len(text) + 1):
            seen.update(text[start:end] for start in range(max(0, end - order), end))
    before = Counter(gram[1:] for gram in seen)
    counts = {g: n if len(g) == order or g[0] == "^" else before[g] for g, n in seen.items()}

    @cache
    def discounts(size):
        tally = Counter(n for gram, n in counts.items() if len(gram) == size)
        n = [max(1, tally[count]) for count in range(5)]
        y = n[1] / (n[1] + 2 * n[2])
        return [0] + [min(0.98 * k, max(0.1, k - (k + 1) * y * n[k + 1] / n[k])) for k in (1, 2, 3)]

    @cache
    def prob(context, symbol):
        lower = prob(context[1:], symbol) if context else 1 / (len(letters) + 1)
        after = {s: counts.get(context + s, 0) for s in letters + "$"}
        taken = {s: discounts(len(context) + 1)[min(n, 3)] for s, n in after.items()}
        total = sum(after.values())
        return (
            (after[symbol] - taken[symbol] + sum(taken.values()) * lower) / total
            if total
            else lower
        )

    def word_chance(word):
        text, product = f"^{word}$", 1.0
        for place in range(1, len(text)):
            product *= prob(text[max(0, place - order + 1) : place], text[place])
        return product

    return word_chance


def boards(alphabet, *positions):
    """A batch from (mask, guessed) pairs."""
    return encode_positions(
        [Position.read(*position, alphabet) for position in positions], alphabet
    )


def belief(alphabet, weights, log_mass=0.0, listed=False):
    """About one board, from spellings of one length and their weights."""
    letters = [sum(p for word, p in weights.items() if c in word) for c in alphabet.letters]
    slots = [
        [sum(p for word, p in weights.items() if word[slot] == c) for c in alphabet.letters]
        for slot in range(len(min(weights)))
    ]
    probs = (torch.tensor([each]).float() for each in (slots, letters, log_mass))
    spellings = torch.from_numpy(alphabet.encode(list(weights)))[None]
    flags = torch.full((1, len(weights)), listed)
    return Belief(spellings, torch.tensor([list(weights.values())]).float(), flags, *probs)


def spelt(belief, row, alphabet, length):
    """One board's spellings, with their weights."""
    found = Counter()
    pairs = zip(belief.spellings[row].tolist(), belief.weights[row].tolist(), strict=True)
    for codes, weight in pairs:
        found[alphabet.decode(codes[:length])] += weight
    return +found


def midgames(words, alphabet, turns=4):
    """Unfinished games after a few random guesses of common letters."""
    games = Games.deal(torch.from_numpy(alphabet.encode(words)), len(alphabet), 6)
    common = torch.tensor([letter in "aeinorstl" for letter in alphabet.letters])
    generator = torch.Generator().manual_seed(0)
    for _ in range(turns):
        noise = torch.rand(games.board.guessed.shape, generator=generator)
        games = games.step(games.board.best(noise + common))
        games = games.take((~games.over()).nonzero()[:, 0])
    return games
