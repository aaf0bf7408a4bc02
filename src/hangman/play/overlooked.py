"""Warns of a common slip: a hit written in one of its places and not the rest, as in b_n_na."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from hangman.game import Board
from hangman.phrases.policy import PhrasePolicy
from hangman.phrases.search import open_words
from hangman.search.belief import Source
from hangman.words.alphabet import APOSTROPHE, Alphabet, with_final_sigmas

# Most true boards rule out some common word. So a word is named only if it is this many times as
# likely as all that fit together, and twice that for each blank that the slip does not explain.
WORD_ODDS = 200
# Few contractions are real, so what else fits don'_ is mostly a typo or a rare possessive.
CONTRACTION_ODDS = 5


def overlooked(
    policy: PhrasePolicy, board: Board, alphabet: Alphabet, unfit: Callable[[str], bool]
) -> list[str]:
    """A warning for each word of one board that looks like such a slip. It names no unfit word."""
    engine, words = policy.engine, open_words(board)
    if not engine.listed or not engine.expects_listed or not len(words):
        return []
    words, _ = words.distinct()
    hits = board.shown().any(1)
    lax = replace(words, guessed=words.guessed & ~hits)  # as if a hit could stand in a blank
    has_apostrophe = (words.slots == APOSTROPHE).any(1)
    slips: list[tuple[str, str]] = []
    for chosen, listed, fitting, odds in (
        (~has_apostrophe, engine.listed, engine.believe, WORD_ODDS),
        (has_apostrophe, policy.search.contractions, policy.search.contractions, CONTRACTION_ODDS),
    ):
        if listed and fitting and len(rows := chosen.nonzero()[:, 0]):
            slips += _slips(words.take(rows), lax.take(rows), listed, fitting, odds, alphabet)
    return [
        f"Did you fill in every {letter}? "
        f"If the word is {word!r}, the letter {letter} goes in a blank too."
        for word, letter in dict.fromkeys(slips)
        if not unfit(word)
    ]


def _slips(
    words: Board, lax: Board, listed: Source, fitting: Source, odds: float, alphabet: Alphabet
) -> Iterator[tuple[str, str]]:
    """Each listed word that fits `lax` but not `words`, with the hit that was left hidden."""
    meant, blanks = listed(lax), words.hidden()[:, None]
    # [B, W, L]: the blanks in which a spelling has a letter that was already guessed.
    left_hidden = words.guessed[0][meant.spellings.long()] & blanks
    slipped, other_blanks = left_hidden.any(2), (blanks & ~left_hidden).sum(2)
    scores, places = (meant.weights * slipped / (odds * 2.0**other_blanks)).max(1)
    # The listed words that fit settle most boards, and spare the whole engine a second run.
    if not (scores > (meant.weights * ~slipped).sum(1)).any():
        return
    likelier = scores.log() + meant.log_mass > fitting(words).log_mass
    for row in likelier.nonzero()[:, 0].tolist():
        spelling, hidden = meant.spellings[row, places[row]], left_hidden[row, places[row]]
        letters = alphabet.decode(spelling[: words.lengths()[row]].tolist())
        slots = zip(letters, words.slots[row].tolist(), strict=False)
        word = "".join("'" if slot == APOSTROPHE else letter for letter, slot in slots)
        yield with_final_sigmas(word), alphabet.letters[int(spelling[hidden][0])]
