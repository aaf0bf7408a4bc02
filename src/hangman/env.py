"""The game as a Gymnasium vector environment, for reinforcement learning."""

from typing import Any

import numpy as np
import torch

from hangman.game import Board, Games, to_indices
from hangman.runtime import limits
from hangman.runtime.errors import HangmanError, require_choice, whole_number
from hangman.words.alphabet import Alphabet
from hangman.words.loading import Words, load_words
from hangman.words.wordlist import SPLIT, Part

try:
    from gymnasium import spaces
    from gymnasium.vector import AutoresetMode, VectorEnv
    from gymnasium.vector.utils import batch_space
except ModuleNotFoundError:
    raise ModuleNotFoundError("hangman.env needs the extra `gym`: pip install gymnasium") from None

Arrays = dict[str, np.ndarray]


class HangmanEnv(VectorEnv):
    """A Gymnasium vector environment that plays B = `num_envs` games of Hangman at once.

    An observation is a dict of `slots` [B, L], `guessed` [B, A] and `lives` [B]. A slot holds a
    letter's index, A for a blank, or A + 1 for padding. A `Simulator` batch has the same encoding,
    so `evaluate` can play an agent's policy like any other network. An action is a letter's index
    in the string `env.alphabet`. Repeating a guess is a miss. The reward is 1 for a win, else 0.

    Args:
        words: A word list's path, a collection of words, or None for the English list.
        num_envs: The number of parallel games.
        lives: The number of misses that loses a game.
        split: The split that secrets are drawn from, uniformly: "train", "validation" or "test".
        alphabet: The letters in action order; by default the list's. Other words are left out.
        encoding: The text encoding of the word list's file.

    Example:
        >>> env = HangmanEnv(num_envs=4)
        >>> obs, info = env.reset(seed=0)
        >>> obs, rewards, terminated, truncated, info = env.step(info["action_mask"].argmax(1))
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        words: Words | None = None,
        num_envs: int = 256,
        lives: int = limits.USUAL_LIVES,
        *,
        split: Part = "train",
        alphabet: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, 2**20)
        self.lives = whole_number("lives", lives, 1, limits.LIVES)
        require_choice("split", split, tuple(SPLIT))
        listed = load_words(words, encoding)
        listed.require_parts(split)
        letters = listed.alphabet if alphabet is None else Alphabet.given(alphabet)
        self.alphabet = letters.letters
        self._codes = letters.encode(listed.part(split).spelt_with(letters).words)
        self._games: Games | None = None

        self.single_action_space = spaces.Discrete(len(letters))
        self.single_observation_space = spaces.Dict(
            slots=spaces.Box(0, len(letters) + 1, self._codes.shape[1:], np.int64),
            guessed=spaces.Box(0, 1, (len(letters),), np.bool_),
            lives=spaces.Box(0, self.lives, (), np.int64),
        )
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, Arrays]:
        """Start a new game in every environment.

        Args:
            seed: Seeds the sampling of secrets.
            options: Must be None or empty.

        Returns:
            The observation and `info`, whose "action_mask" [B, A] marks the unguessed letters.
        """
        if options:
            raise HangmanError(f"reset takes no options, such as {min(options)!r}.")
        super().reset(seed=seed)
        self._games = self._deal(self.num_envs)
        return self._observe(self._games.board)

    def step(self, actions: Any) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, Arrays]:
        """Guess one letter in every game.

        A game that ended on the previous step ignores its action and restarts with a new word,
        which is Gymnasium's default (next-step) autoreset.

        Args:
            actions: [B] integer letter indices.

        Returns:
            The observation, rewards [B], terminated [B], truncated [B] (always False) and `info`.
        """
        if self._games is None:
            raise HangmanError("Call reset() before step().")
        ended = self._games.over().nonzero()[:, 0]
        games = self._games.step(self._checked_actions(actions)).put(ended, self._deal(len(ended)))
        self._games, (observation, info) = games, self._observe(games.board)
        rewards, truncated = games.won().float().numpy(), np.zeros(self.num_envs, bool)
        return observation, rewards, games.over().numpy(), truncated, info

    def _checked_actions(self, actions: Any) -> torch.Tensor:
        letters, count = torch.as_tensor(actions).cpu(), len(self.alphabet)
        well_formed = letters.shape == (self.num_envs,) and not letters.is_floating_point()
        if not well_formed or letters.min() < 0 or letters.max() >= count:
            raise HangmanError(
                f"Give {self.num_envs:,} actions: whole numbers from 0 to {count - 1}."
            )
        return letters

    def _deal(self, count: int) -> Games:
        secrets = self._codes[self.np_random.integers(len(self._codes), size=count)]
        return Games.deal(torch.from_numpy(secrets), len(self.alphabet), self.lives)

    def _observe(self, board: Board) -> tuple[Arrays, Arrays]:
        slots, guessed = to_indices(board.slots, len(self.alphabet)), board.guessed.numpy()
        # Copy the game's state, since an agent may modify its observation in place.
        observation = {
            "guessed": guessed.copy(),
            "lives": board.lives.numpy().copy(),
            "slots": slots.numpy(),
        }
        return observation, {"action_mask": ~guessed, "_action_mask": np.ones(self.num_envs, bool)}
