"""Listed entries that have gaps or apostrophes in them, and are matched whole."""

from collections.abc import Mapping
from dataclasses import replace

import torch

from hangman.game import Board
from hangman.search.belief import Belief
from hangman.search.lexicon import Lexicon
from hangman.words.alphabet import APOSTROPHE, GAP, Alphabet
from hangman.words.wordlist import WordList

# To the lexicon, a gap and an apostrophe are two more letters, which have always been guessed.
SIGNS = "+^"
AS_SIGNS = str.maketrans(" '", SIGNS)


class Entries:
    """A lexicon of phrases, or of contractions, which answers boards that show their signs."""

    def __init__(self, entries: Mapping[str, float], alphabet: Alphabet, beam: int) -> None:
        signed = WordList.of({text.translate(AS_SIGNS): weight for text, weight in entries.items()})
        self.lexicon = Lexicon(signed, Alphabet(alphabet.letters + SIGNS), beam)

    def __call__(self, board: Board) -> Belief:
        letters = board.guessed.shape[1]
        slots = board.slots.masked_fill(board.slots == GAP, letters)
        slots = slots.masked_fill(board.slots == APOSTROPHE, letters + 1)
        guessed = torch.nn.functional.pad(board.guessed, (0, len(SIGNS)), value=True)
        found = self.lexicon(Board(slots, guessed, board.lives))
        return replace(
            found,
            spellings=found.spellings.masked_fill(found.spellings >= letters, 0),
            slots=found.slots[..., :letters],
            letters=found.letters[:, :letters],
        )
