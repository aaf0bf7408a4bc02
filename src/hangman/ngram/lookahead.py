"""The lookahead: how often each first guess goes on to win.

Every weighted spelling is played out as the secret. After the first guess, the player takes the
letter with the most weight among the spellings that still fit.
"""

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from hangman.game import Board
from hangman.ngram.belief import Belief, places_of
from hangman.runtime import compiled
from hangman.runtime.compiled import jit, kernel
from hangman.words.alphabet import HIDDEN
from hangman.words.keys import SALTS

ROUNDING = 1e-5  # more than float32 can move a sum of chances


def win_probs(
    board: Board, belief: Belief, guesses: Tensor, bonuses: Tensor, best_only: bool
) -> Tensor:
    """[B, K]: the weight of the spellings that are won after each of `guesses` [B, K].

    A row's guesses end at the first negative one. With `best_only`, a guess is given up as soon
    as its wins and its bonus cannot come first, so it may read low.
    """
    won = torch.zeros(guesses.shape, dtype=torch.float32)
    secrets = belief.spellings, belief.weights.float(), board.guessed.shape[1]
    options = guesses, bonuses.float(), best_only
    compiled.run(_play, len(board), board.slots, board.lives, *secrets, *options, won)
    return won


@kernel
def _play(
    start: int,
    stop: int,
    slots: ndarray,
    lives: ndarray,
    spellings: ndarray,
    weights: ndarray,
    letters: int,
    guesses: ndarray,
    bonuses: ndarray,
    best_only: bool,
    won: ndarray,
) -> None:
    for b in range(start, stop):
        if best_only and (guesses.shape[1] < 2 or guesses[b, 1] < 0):
            continue  # a single guess needs no comparing
        hidden, count, total = places_of(slots[b], HIDDEN), 0, 0.0
        for weight in weights[b]:
            count += weight > 0
        # For each secret: its weight, a hash of where each letter stands in it, and its hidden
        # letters, each once. The number `letters` fills the place of a repeat.
        probs, places = np.empty(count), np.zeros((letters, count), np.int64)
        unknown, secret = np.empty((count, len(hidden)), np.uint16), 0
        for w in range(weights.shape[1]):
            if weights[b, w] > 0:
                for blank in range(len(hidden)):
                    letter = spellings[b, w, hidden[blank]]
                    unknown[secret, blank] = letters if places[letter, secret] else letter
                    places[letter, secret] += SALTS[blank]
                probs[secret], total, secret = weights[b, w], total + weights[b, w], secret + 1
        best = -np.inf
        for option in range(guesses.shape[1]):
            guess, bonus = guesses[b, option], bonuses[b, option]
            if guess < 0:
                break
            spare = total + bonus - best + ROUNDING if best_only else np.inf
            won[b, option] = _play_out(guess, lives[b], places, unknown, probs, spare)
            best = max(best, won[b, option] + bonus)


@jit
def _play_out(
    first: int, lives: int, places: ndarray, own: ndarray, weights: ndarray, spare: float
) -> float:
    """Walk the tree of answers, until more than `spare` of the weight is lost.

    A node is a range of `order`: the secrets that answer alike.
    """
    letters, count = places.shape
    order, unknown = np.arange(count).astype(np.uint32), own.copy()
    votes = np.zeros(letters + 1)  # the last place takes the votes of letters already guessed
    nodes = np.empty((count + 1, 3), np.int64)
    nodes[0, 0], nodes[0, 1], nodes[0, 2] = 0, count, lives
    pending, guess, won = 1, first, 0.0
    while pending and spare >= 0:
        pending -= 1
        low, high, left = nodes[pending, 0], nodes[pending, 1], nodes[pending, 2]
        if guess < 0:
            votes[:] = 0
            for i in range(low, high):
                for blank in range(unknown.shape[1]):
                    votes[unknown[order[i], blank]] += weights[order[i]]
            guess = 0
            for letter in range(1, letters):
                guess = letter if votes[letter] > votes[guess] else guess
        while low < high:
            answer, split = places[guess, order[low]], low
            for i in range(low, high):
                w = order[i]
                order[i], order[split] = order[split], w
                split += places[guess, w] == answer
            remaining = left - (answer == 0)
            # Each miss rules a secret out, so as many lives as secrets is a certain win.
            if split - low <= remaining:
                for i in range(low, split):
                    won += weights[order[i]]
            elif remaining > 0:
                for i in range(low, split if answer else low):
                    for blank in range(unknown.shape[1]):
                        letter = unknown[order[i], blank]
                        unknown[order[i], blank] = letters if letter == guess else letter
                nodes[pending, 0], nodes[pending, 1], nodes[pending, 2] = low, split, remaining
                pending += 1
            else:
                for i in range(low, split):
                    spare -= weights[order[i]]
            low = split
        guess = -1
    return won
