"""Soft targets computed from the word list itself: `teacher=True`."""

from torch import Tensor

from hangman.game import Board
from hangman.ngram.belief import NO_MASS, mix
from hangman.ngram.listed import Lexicon
from hangman.ngram.tables import Tables
from hangman.simulator.batch import Probs
from hangman.words.wordlist import WordList

SEARCH_WORDS = 4  # a pseudo-count: the search weighs as much as this many listed words that fit


class ListTeacher:
    """The posterior over the training words that fit a board, smoothed toward the n-gram search.

    The targets are nearly exact while many words fit. When few do, they come mostly from a search
    that has not seen the secret, so a network cannot memorise the list.
    """

    def __init__(self, tables: Tables, order: int, beam: int) -> None:
        self.lexicon = Lexicon(WordList.of(tables.words.words), tables.alphabet, 1)
        self.search, self.beam, self.words = tables.search(order), beam, len(tables.words)

    def __call__(self, board: Board, folds: Tensor) -> Probs:
        """Return the targets. The search holds out each secret's fold, given in `folds` [B]."""
        distinct, rows = board.distinct()  # Opening boards repeat often, and are slow to count.
        listed = self.lexicon(distinct).take(rows)
        search = mix(self.search(board, self.beam, folds))
        share = SEARCH_WORDS / (SEARCH_WORDS + self.words * listed.log_mass.exp())
        share = share * (search.log_mass > NO_MASS / 2)
        belief = listed.interpolated(search.slots, search.letters, share)
        return belief.slots, belief.letters
