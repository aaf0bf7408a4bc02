"""Games for a guesser that plays one board at a time, from a table of moves that game.py fills.

`Games.step` takes as long for one board as for hundreds, and would triple the time that a class
takes. So it plays each letter once, in all the games together, and a guess only looks that up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from hangman.play.notation import deal
from hangman.words.alphabet import Alphabet


@dataclass(frozen=True)
class Moves:
    """What each letter does in one game. No letter's effect depends on the guesses before it."""

    secret: str
    hidden: list[bool]  # for each slot, at the start
    reveals: dict[int, list[int]]  # slots, by the letter's code
    costs: list[int]  # lives, by the letter's code


def tabulate(secrets: Sequence[str], alphabet: Alphabet) -> list[Moves]:
    games = deal(secrets, alphabet, lives=1)
    start = games.board
    table = [Moves(s, row, {}, []) for s, row in zip(secrets, start.hidden().tolist(), strict=True)]
    for code in range(len(alphabet)):
        after = games.step(torch.full((len(secrets),), code)).board
        for game, slot in (after.slots != start.slots).nonzero().tolist():
            table[game].reveals.setdefault(code, []).append(slot)
        for moves, cost in zip(table, (start.lives - after.lives).tolist(), strict=True):
            moves.costs.append(cost)
    return table


class Game:
    """One guesser's game in progress."""

    def __init__(self, moves: Moves, lives: int) -> None:
        self.moves, self.lives, self.guesses = moves, lives, ""
        slots = zip(moves.secret, moves.hidden, strict=False)
        self.mask = ["_" if hidden else shown for shown, hidden in slots]

    def board(self) -> tuple[str, str, int]:
        return "".join(self.mask), self.guesses, self.lives

    def play(self, letter: str, code: int) -> None:
        self.guesses += letter
        self.lives -= self.moves.costs[code]
        for slot in self.moves.reveals.get(code, ()):
            self.mask[slot] = self.moves.secret[slot]

    def won(self) -> bool:
        return "_" not in self.mask

    def over(self) -> bool:
        return self.won() or not self.lives
