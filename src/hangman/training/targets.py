"""What the board network should predict: the secret's own letters, or a teacher's chances."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hangman.game import CPU, Board, Games
from hangman.networks.layout import Layout
from hangman.search.belief import NO_MASS, Belief, mix
from hangman.search.lexicon import Lexicon
from hangman.words.alphabet import Alphabet
from hangman.words.wordlist import WordList

SEARCH_WORDS = 4  # in the teacher's chances, the search counts as this many listed words


@dataclass(frozen=True)
class Target:
    slots: Tensor  # [T, A] each blank's letter distribution; zeros where the slot is shown
    letters: Tensor  # [B, A] each letter's chance of being in the word
    unguessed: Tensor  # [B, A] bool: the letters that are still to be predicted
    lives: Tensor  # [B]

    @classmethod
    def of(cls, slots: Tensor, letters: Tensor, board: Board, layout: Layout) -> "Target":
        blanks = layout.flatten(slots * board.hidden()[..., None])
        return cls(blanks, letters, ~board.guessed, board.lives)

    @classmethod
    def of_secrets(cls, games: Games, layout: Layout) -> "Target":
        letters = games.board.guessed.shape[1]
        slots = games.secrets[..., None] == torch.arange(letters, device=games.secrets.device)
        return cls.of(slots.float(), slots.any(1).float(), games.board, layout)


class Teacher:
    """The chances among all the training words that fit a board, moved toward the search's.

    They are exact while many words fit. When few do, they are mostly those of a search that has
    not seen the secret, so a network cannot learn the list by heart.
    """

    def __init__(self, words: WordList, alphabet: Alphabet) -> None:
        self.lexicon, self.words = Lexicon(WordList.of(words.words), alphabet, 1), len(words)

    def __call__(self, board: Board, directions: list[Belief], layout: Layout) -> Target:
        distinct, rows = board.to(CPU).distinct()  # the opening boards are few, and slow to count
        listed = self.lexicon(distinct).take(rows).to(board.slots.device)
        search = mix(directions)
        share = SEARCH_WORDS / (SEARCH_WORDS + self.words * listed.log_mass.exp())
        share = share * (search.log_mass > NO_MASS / 2)
        belief = listed.moved_toward(search.slots, search.letters, share)
        return Target.of(belief.slots, belief.letters.clamp(0, 1), board, layout)
