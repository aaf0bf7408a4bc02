"""How often each first guess goes on to win: a CPU kernel and its torch twin.

Every weighted spelling is played out as the secret. After the first guess, the player takes the
letter with the most weight among the spellings that still fit.
"""

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from hangman.devices import compiled
from hangman.devices.compiled import jit, kernel
from hangman.game import Board
from hangman.search.loops import places_of
from hangman.words.alphabet import HIDDEN
from hangman.words.keys import KEY_BITS, SALTS, key_of, keys_of

ROUNDING = 1e-5  # more than float32 can move a sum of chances


def win_chances(
    board: Board, spellings: Tensor, weights: Tensor, guesses: Tensor, bonuses: Tensor | None = None
) -> Tensor:
    """[B, K]: the weight of the spellings that are won after each of `guesses` [B, K].

    Give `bonuses` [B, K] if only the greatest sum of the two matters: the rest may then read low.
    """
    if board.slots.is_cpu:
        return play_with_numba(board, spellings, weights, guesses, bonuses)
    return play_with_torch(board, spellings, weights, guesses)


def play_with_torch(board: Board, spellings: Tensor, weights: Tensor, guesses: Tensor) -> Tensor:
    """All G games at once. A group holds those that no answer has told apart, and ended ones go."""
    letters, options = board.guessed.shape[1], guesses.shape[1]
    row, option, place = (weights > 0)[:, None].expand(-1, options, -1).nonzero().T
    hidden = spellings.masked_fill(~board.hidden()[:, None], letters)[row, place].long()  # [G, L]
    weight, lives, guess = weights[row, place], board.lives[row], guesses[row, option]
    group = first = row * options + option
    won = weights.new_zeros(guesses.numel())
    while len(first):
        found = hidden == guess[:, None]
        lives, hidden = lives - (~found.any(1)).long(), hidden.masked_fill(found, letters)
        answers = keys_of(torch.cat([group[:, None], found], 1))
        _, group, sizes = answers.unique(return_inverse=True, return_counts=True)
        # Each miss rules a secret out, so as many lives as secrets is a certain win.
        certain = (sizes[group] <= lives) | ((hidden == letters).all(1) & (lives > 0))
        won.index_add_(0, first, weight * certain)
        going = (~certain & (lives > 0)).nonzero()[:, 0]
        first, group, hidden, weight, lives = (
            x[going] for x in (first, group, hidden, weight, lives)
        )
        votes = weight.new_zeros((len(going), letters + 1))
        votes.scatter_(1, hidden, weight[:, None].expand_as(hidden))
        totals = weight.new_zeros((len(sizes), letters)).index_add_(0, group, votes[:, :letters])
        guess = totals.argmax(1)[group]
    return won.view_as(guesses)


def play_with_numba(
    board: Board, spellings: Tensor, weights: Tensor, guesses: Tensor, bonuses: Tensor | None = None
) -> Tensor:
    won = torch.zeros(guesses.shape, dtype=torch.float32)
    arguments = board.slots, board.lives, board.guessed.shape[1], spellings, weights, guesses
    compiled.run(_play, len(board), *arguments, won[:0] if bonuses is None else bonuses, won)
    return won


@kernel
def _play(
    start: int,
    stop: int,
    slots: ndarray,
    lives: ndarray,
    letters: int,
    spellings: ndarray,
    weights: ndarray,
    guesses: ndarray,
    bonuses: ndarray,
    won: ndarray,
) -> None:
    for b in range(start, stop):
        hidden = places_of(slots[b], HIDDEN)
        secrets, merged = _distinct(spellings[b], weights[b], hidden)
        # Where each letter stands in each secret, as a hash, and each secret's own letters.
        places = np.zeros((letters, len(merged)), np.int64)
        own = np.full((len(merged), len(hidden)), letters, np.uint16)
        for w in range(len(merged)):
            for blank in range(len(hidden)):
                letter = secrets[w, blank]
                own[w, blank] = letters if places[letter, w] else letter
                places[letter, w] += SALTS[blank]
        best, total = -np.inf, merged.sum()
        for option in range(guesses.shape[1]):
            bonus = bonuses[b, option] if len(bonuses) else 0.0
            spare = total + bonus - best + ROUNDING if len(bonuses) else np.inf
            won[b, option] = _play_out(guesses[b, option], lives[b], places, own, merged, spare)
            best = max(best, won[b, option] + bonus)


@jit
def _distinct(spellings: ndarray, weights: ndarray, hidden: ndarray) -> tuple[ndarray, ndarray]:
    """The hidden letters of each different spelling, and its total weight."""
    secrets = np.empty((len(weights), len(hidden)), np.uint16)
    merged, keys = np.zeros(len(weights)), np.empty(len(weights), np.int64)
    bits = int(np.log2(len(weights))) + 2
    rows, count = np.full(1 << bits, -1, np.int32), 0
    for w in range(len(weights)):
        if weights[w] > 0:
            for blank in range(len(hidden)):
                secrets[count, blank] = spellings[w, hidden[blank]]
            key = key_of(secrets[count])
            place = key >> (KEY_BITS - bits)
            while rows[place] >= 0 and keys[rows[place]] != key:
                place = (place + 1) & (len(rows) - 1)
            if rows[place] < 0:
                rows[place], keys[count] = count, key
                count += 1
            merged[rows[place]] += weights[w]
    return secrets[:count], merged[:count]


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
