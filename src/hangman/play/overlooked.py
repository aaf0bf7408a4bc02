"""Words that a board's writer may have meant, had they left a hit's twin hidden."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from torch import Tensor

from hangman.game import Board
from hangman.phrases.policy import PhrasePolicy
from hangman.phrases.search import open_words
from hangman.search.belief import Belief, Source, presence
from hangman.words.alphabet import APOSTROPHE, Alphabet, with_final_sigmas

# How much likelier than all that fit a word must be, to be named. True boards often rule out a
# contraction's kin (we're, we'll), or a common word by a hit in another word, so those need more.
ODDS, LONG_ODDS = 0.85, 100


def overlooked(policy: PhrasePolicy, board: Board, alphabet: Alphabet) -> dict[str, str]:
    """One such word at most for each on the board, with the letter that would have been shown."""
    engine, words = policy.engine, open_words(board)
    if not engine.listed or not engine.expects_listed or not len(words):
        return {}
    words, _ = words.distinct()
    signed, hits = (words.slots == APOSTROPHE).any(1), board.shown().any(1)
    plain, contracted = (words.take(rows.nonzero()[:, 0]) for rows in (~signed, signed))
    found: dict[tuple[int, ...], tuple[str, str]] = {}
    if len(plain):
        own, fitting = plain.shown().any(1), cache(partial(engine.believe, plain))
        found |= _likelier(plain, own, engine.listed, fitting, ODDS, alphabet)
        if (own != hits).any():
            found |= _likelier(plain, hits, engine.listed, fitting, LONG_ODDS, alphabet)
    if len(contracted) and (listed := policy.search.contractions):
        found |= _likelier(
            contracted, hits, listed, partial(listed, contracted), LONG_ODDS, alphabet
        )
    return dict(found.values())


def _likelier(
    words: Board,
    hits: Tensor,
    listed: Source,
    fitting: Callable[[], Belief],
    odds: float,
    alphabet: Alphabet,
) -> Iterator[tuple[tuple[int, ...], tuple[str, str]]]:
    """Each word's slots, with what would fit them better if `hits` could stand in blanks."""
    lax = listed(replace(words, guessed=words.guessed & ~hits))
    twins = presence(lax.spellings, words.hidden(), len(alphabet)) & words.guessed[:, None]
    chances, places = (lax.weights * twins.any(2)).max(1)
    if not chances.any():
        return
    likelier = (chances.log() + lax.log_mass - fitting().log_mass).exp() > odds
    for row in likelier.nonzero()[:, 0].tolist():
        spelling = lax.spellings[row, places[row], : words.lengths()[row]]
        slots = tuple(words.slots[row].tolist())
        letters = zip(alphabet.decode(spelling.tolist()), slots, strict=False)
        word = "".join("'" if slot == APOSTROPHE else letter for letter, slot in letters)
        twin = alphabet.letters[int(twins[row, places[row]].nonzero()[0])]
        yield slots, (with_final_sigmas(word), twin)
