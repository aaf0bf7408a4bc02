"""The lookahead: estimate each candidate guess's win probability by greedy playouts.

Every weighted spelling is played out as the secret. After the candidate guess, the player always
guesses the letter with the most weight among the spellings that still fit the board.
"""

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from hangman.game import Board
from hangman.ngram.belief import Belief, indices_of
from hangman.runtime import compiled
from hangman.runtime.compiled import jit, kernel
from hangman.words.alphabet import HIDDEN
from hangman.words.keys import SALTS

ROUNDING = 1e-5  # exceeds the float32 rounding error in a sum of probabilities


def win_probs(
    board: Board, belief: Belief, guesses: Tensor, bonuses: Tensor, best_only: bool
) -> Tensor:
    """Return [B, K]: the total weight of the spellings won after each of K candidate `guesses`.

    `guesses` and `bonuses` are [B, K], and a row's candidates end at its first negative entry. With
    `best_only`, only the argmax of wins + bonuses is exact: a playout stops once it cannot beat an
    earlier candidate, so its value may be too low, and a lone candidate is not played at all.
    """
    won = torch.zeros(guesses.shape, dtype=torch.float32)
    secrets = belief.spellings, belief.weights.float(), board.guessed.shape[1]
    options = guesses, bonuses.float(), best_only
    compiled.run(_fill_win_probs, len(board), board.slots, board.lives, *secrets, *options, won)
    return won


@kernel
def _fill_win_probs(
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
    """Fill `won` for boards `start` to `stop`, as `win_probs` describes."""
    for b in range(start, stop):
        if best_only and (guesses.shape[1] < 2 or guesses[b, 1] < 0):
            continue  # a lone candidate has nothing to be compared with
        hidden, count, total = indices_of(slots[b], HIDDEN), 0, 0.0
        for weight in weights[b]:
            count += weight > 0
        # Each spelling with weight is a possible secret. `answers[letter, secret]` hashes the
        # blanks that guessing the letter would reveal, and is 0 for a miss. `unknown[secret]`
        # lists the secret's hidden letters once each, with the dummy letter A for a repeat.
        probs, answers = np.empty(count), np.zeros((letters, count), np.int64)
        unknown, secret = np.empty((count, len(hidden)), np.uint16), 0
        for w in range(weights.shape[1]):
            if weights[b, w] > 0:
                for blank in range(len(hidden)):
                    letter = spellings[b, w, hidden[blank]]
                    unknown[secret, blank] = letters if answers[letter, secret] else letter
                    answers[letter, secret] += SALTS[blank]
                probs[secret], total, secret = weights[b, w], total + weights[b, w], secret + 1
        best = -np.inf
        for option in range(guesses.shape[1]):
            guess, bonus = guesses[b, option], bonuses[b, option]
            if guess < 0:
                break
            # `slack` is the weight that this guess can lose and still beat the best so far.
            slack = total + bonus - best + ROUNDING if best_only else np.inf
            won[b, option] = _play_out(guess, lives[b], answers, unknown, probs, slack)
            best = max(best, won[b, option] + bonus)


@jit
def _play_out(
    first: int,
    lives: int,
    answers: ndarray,
    initial_unknown: ndarray,
    weights: ndarray,
    slack: float,
) -> float:
    """Return the weight won by guessing `first` and then playing greedily.

    All secrets are played together, in a depth-first walk of the game tree. A node is a range of
    `order`: the secrets that have given the same answers so far. The walk stops early once more
    than `slack` of the weight is lost.
    """
    letters, count = answers.shape
    order, unknown = np.arange(count).astype(np.uint32), initial_unknown.copy()
    votes = np.zeros(letters + 1)  # the last entry absorbs repeated and already guessed letters
    nodes = np.empty((count + 1, 3), np.int64)  # a stack of (low, high, lives left)
    nodes[0, 0], nodes[0, 1], nodes[0, 2] = 0, count, lives
    pending, guess, won = 1, first, 0.0
    while pending and slack >= 0:
        pending -= 1
        low, high, node_lives = nodes[pending, 0], nodes[pending, 1], nodes[pending, 2]
        if guess < 0:  # below the root, guess the letter with the most weight in this node
            votes[:] = 0
            for i in range(low, high):
                for blank in range(unknown.shape[1]):
                    votes[unknown[order[i], blank]] += weights[order[i]]
            guess = 0
            for letter in range(1, letters):
                guess = letter if votes[letter] > votes[guess] else guess
        # Partition the node by answer. Each pass moves one child's secrets to order[low:split].
        while low < high:
            answer, split = answers[guess, order[low]], low
            for i in range(low, high):
                w = order[i]
                order[i], order[split] = order[split], w
                split += answers[guess, w] == answer
            remaining = node_lives - (answer == 0)
            # Each miss eliminates a secret, so with no more secrets than lives, all are won.
            if split - low <= remaining:
                for i in range(low, split):
                    won += weights[order[i]]
            elif remaining > 0:  # play on: after a hit, drop the letter from `unknown`
                for i in range(low, split if answer else low):
                    for blank in range(unknown.shape[1]):
                        letter = unknown[order[i], blank]
                        unknown[order[i], blank] = letters if letter == guess else letter
                nodes[pending, 0], nodes[pending, 1], nodes[pending, 2] = low, split, remaining
                pending += 1
            else:  # no lives remain, so these secrets are lost
                for i in range(low, split):
                    slack -= weights[order[i]]
            low = split
        guess = -1
    return won
