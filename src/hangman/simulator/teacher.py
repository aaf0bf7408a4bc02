"""The list as its own teacher: `teacher=True`."""

from torch import Tensor

from hangman.game import Board
from hangman.ngram.belief import NO_MASS, mix
from hangman.ngram.listed import Lexicon
from hangman.ngram.tables import Tables
from hangman.simulator.batch import Probs
from hangman.words.wordlist import WordList

SEARCH_WORDS = 4  # the search counts as this many listed words


class ListTeacher:
    """The probabilities among all the training words that fit a board, moved toward the search's.

    They are exact while many words fit. When few do, they are mostly those of a search that has
    not seen the secret, so a network cannot learn the list by heart.
    """

    def __init__(self, tables: Tables, order: int, beam: int) -> None:
        self.lexicon = Lexicon(WordList.of(tables.words.words), tables.alphabet, 1)
        self.search, self.beam, self.words = tables.search(order), beam, len(tables.words)

    def __call__(self, board: Board, folds: Tensor) -> Probs:
        """`folds` [B] are the secrets', which the search leaves out."""
        distinct, rows = board.distinct()  # the opening boards are few, and slow to count
        listed = self.lexicon(distinct).take(rows)
        search = mix(self.search(board, self.beam, folds))
        share = SEARCH_WORDS / (SEARCH_WORDS + self.words * listed.log_mass.exp())
        share = share * (search.log_mass > NO_MASS / 2)
        belief = listed.moved_toward(search.slots, search.letters, share)
        return belief.slots, belief.letters
