"""Plays what is no policy of ours: a user's module or function, or a baseline on a phrase."""

import inspect
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hangman.api.guesser import Guesser
from hangman.game import CPU, Board, Policy, Results, to_indices
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import GAP, PAD, Alphabet, normalise

Function = Callable[[list[str], set[str]], str]  # (mask, guessed) to a letter

BOARDS_AT_ONCE = 1024  # for a module, whose use of memory is unknown


def guesser_behind(function: object) -> Guesser | None:
    """`guesser.guess` is checked and played as its `Guesser` is."""
    owner = getattr(function, "__self__", function)
    is_its_play = owner is function or getattr(function, "__func__", None) is Guesser.guess
    return owner if isinstance(owner, Guesser) and is_its_play else None


def require_callable(name: str, guesser: Any) -> None:
    """Refuses, before anybody plays, what cannot take the arguments that it would be given."""
    if isinstance(guesser, type):
        raise HangmanError(f"The guesser {name} is a class. Give an instance of it.")
    is_module = isinstance(guesser, nn.Module)
    arguments = ("slots", "guessed", "lives") if is_module else ("mask", "guessed")
    try:
        inspect.signature(guesser.forward if is_module else guesser).bind(*arguments)
    except TypeError as error:
        raise HangmanError(
            f"The guesser {name} cannot play ({error}). Give a built-in name, a model's name or "
            "path, a Guesser, a module of (slots, guessed, lives) or a function of (mask, guessed)."
        ) from None
    except ValueError:  # compiled code may not tell its signature
        pass


@dataclass(frozen=True)
class ModulePolicy:
    """Plays the likeliest letter of a module that is called as a `BiLSTM` is."""

    name: str
    module: nn.Module

    @property
    def device(self) -> torch.device:
        return next((weights.device for weights in self.module.parameters()), CPU)

    def alphabet(self, usual: Alphabet) -> Alphabet:
        own = getattr(self.module, "alphabet", usual)
        return own if isinstance(own, Alphabet) else Alphabet("".join(own))

    def __call__(self, board: Board) -> Tensor:
        with torch.no_grad(), _in_eval_mode(self.module):
            return board.best(torch.cat(list(map(self._logits, board.chunks(BOARDS_AT_ONCE)))))

    def _logits(self, board: Board) -> Tensor:
        inputs = to_indices(board.slots, board.guessed.shape[1]), board.guessed, board.lives
        # Copies, or a module that writes to its inputs would change the game.
        match self.module(*(each.to(self.device, copy=True) for each in inputs)):
            case (_, Tensor() as letters) if letters.shape == board.guessed.shape:
                # Finite, so that a guessed letter, which scores -inf, is never the best.
                return letters.float().cpu().nan_to_num(-torch.finfo().max)
        raise HangmanError(
            f"The module {self.name} must return two tensors of logits, [B, L, A] and [B, A], "
            f"where A is the {board.guessed.shape[1]} letters of its `alphabet`, or of the list's."
        )


@contextmanager
def _in_eval_mode(module: nn.Module) -> Iterator[None]:
    """Each part gets its own mode back: a frozen one may have been in eval mode all along."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def play_function(
    name: str, function: Function, secrets: Sequence[str], alphabet: Alphabet, lives: int, seed: int
) -> Results:
    """One game at a time, as an entrant plays, so a function may keep notes between its turns."""
    letters = np.full((len(secrets), len(alphabet)), PAD, np.int16)
    won, misses = np.zeros(len(secrets), bool), np.zeros(len(secrets), np.int16)
    started = time.perf_counter()
    # Shuffled, since the secrets are sorted and a game's turn would tell its first letter.
    for game in np.random.default_rng(seed).permutation(len(secrets)):
        guesses = _guesses(name, function, secrets[game], alphabet, lives)
        letters[game, : len(guesses)] = list(map(alphabet.letters.index, guesses))
        won[game] = set(secrets[game]) <= set(guesses)
        misses[game] = len(set(guesses) - set(secrets[game]))
    return Results(secrets, alphabet, won, misses, letters, time.perf_counter() - started)


def _guesses(name: str, function: Function, secret: str, alphabet: Alphabet, lives: int) -> str:
    guesses = ""
    while lives and "_" in (board := "".join(c if c in guesses else "_" for c in secret)):
        answer = function(list(board), set(guesses))
        letter = normalise(answer) if isinstance(answer, str) else ""
        if letter not in alphabet or letter in guesses:
            raise HangmanError(
                f"The guesser {name} must return one new letter, but returned {answer!r:.40} "
                f"for the board {board}, after the guesses {guesses!r}."
            )
        guesses += letter
        lives -= letter not in secret
    return guesses


@dataclass(frozen=True)
class WordByWord:
    """Shows a policy for single words the longest unfinished word of each phrase."""

    policy: Policy

    def __call__(self, board: Board) -> Tensor:
        inside = (board.slots > GAP) & (board.slots != PAD)
        word = (~inside).cumsum(1)  # [B, L] the same number throughout a word

        def total(marked: Tensor) -> Tensor:
            return word.new_zeros(len(board), word.shape[1] + 1).scatter_add(1, word, marked.long())

        longest = (total(inside) * (total(board.hidden()) > 0)).argmax(1, keepdim=True)
        outside = ~inside | (word != longest)
        to_the_front = torch.argsort(outside.byte(), dim=1, stable=True)
        slots = board.slots.masked_fill(outside, PAD).gather(1, to_the_front)
        return self.policy(replace(board, slots=slots))
