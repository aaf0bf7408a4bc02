"""What a guesser makes of one board, in strings and plain numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from hangman.game import Board
from hangman.languages.offensive import LONGEST_PHRASE, is_offensive
from hangman.phrases.policy import SAMPLES, Phrases, is_phrase
from hangman.play.notation import Position, board_of
from hangman.play.overlooked import overlooked
from hangman.policies.choice import choose, outlook
from hangman.search.candidates import Candidates
from hangman.words.alphabet import HIDDEN, Alphabet, with_final_sigmas

Ranking = list[tuple[str, float]]

SPARE_PHRASES = 100  # found beyond those asked for, in case some may not be shown


@dataclass(frozen=True)
class Hint:
    board: str  # as it was read
    guess: str
    letters: Ranking  # the guess, then every other unguessed letter by its chance of being there
    words: Ranking  # the likeliest listed secrets; invented ones if none fits, or if unseen
    slots: list[dict[str, float]]  # each blank's letter distribution; empty where a slot is shown
    wins: Ranking = field(default_factory=list)  # the letters weighed, by their chance of winning
    listed: list[bool] = field(default_factory=list)  # for each of `words`; false if invented
    warnings: list[str] = field(default_factory=list)  # what looks wrong with the board

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "words": [word for word, _ in self.words],
            "word_chances": [chance for _, chance in self.words],
        }


def explain(
    policy: Phrases,
    position: Position,
    alphabet: Alphabet,
    count: int,
    unfit: Callable[[str], bool],
) -> Hint:
    """`unfit` says which words to leave out of those shown. They count for the letters still."""
    board, lookahead = board_of([position], alphabet), policy.words.settings.lookahead
    calls = alphabet.encode([alphabet.fold(call) for call in position.calls])
    if is_phrase(board).any():
        (phrase,) = policy.search(board)
        likeliest = phrase.likeliest(count + SPARE_PHRASES, expected=not policy.unseen)
        likeliest = _without(likeliest, calls, board)
        # A sample could hold nothing but the phrase that was called.
        played = phrase.likeliest if position.calls else phrase.sampled
        sample = _without(played(SAMPLES * policy.beam), calls, board)
        narrowed, belief = policy.narrowed(board, [sample])
    else:
        narrowed, belief = policy.narrowed_word(board)
        likeliest = Candidates.of(belief, 0, len(position.pattern), policy.listed_places)
        if position.calls:
            likeliest = _without(likeliest, calls, board)
            narrowed, belief = policy.narrowed(board, [likeliest])
    guess = alphabet.letters[int(choose(narrowed, belief, lookahead))]
    wins = {alphabet.letters[a]: win for a, win in outlook(narrowed, belief, lookahead).items()}

    def unguessed(values: list[float]) -> dict[str, float]:
        pairs = zip(alphabet.letters, values, strict=True)
        return {letter: min(1.0, p) for letter, p in pairs if letter not in position.guessed}

    def ranked(chances: dict[str, float]) -> Ranking:
        return sorted(chances.items(), key=lambda pair: (pair[0] != guess, -pair[1]))

    secrets = _secrets(likeliest if policy.unseen else likeliest.expected(), position, alphabet)
    shown = list(islice((secret for secret in secrets if not unfit(secret[0])), count))
    slots = zip(position.pattern, belief.slots[0].tolist(), strict=True)
    return Hint(
        position.pattern,
        guess,
        ranked(unguessed(belief.letters[0].tolist())),
        [(text, chance) for text, chance, _ in shown],
        [unguessed(chances) if character == "_" else {} for character, chances in slots],
        ranked(wins),
        [listed for _, _, listed in shown],
        [
            f"A hit shows every {letter}, so {word!r} cannot fit."
            for word, letter in overlooked(policy, board, alphabet).items()
            if not unfit(word)
        ],
    )


def offensive_in(language: str | None) -> Callable[[str], bool]:
    """A test for one hint's secrets. Long phrases share most runs of words, so it keeps those."""
    offends = cache(lambda words: is_offensive(" ".join(words), language))

    def unfit(text: str) -> bool:
        words = tuple(text.split())
        starts = range(max(1, len(words) - LONGEST_PHRASE + 1))
        return any(offends(words[start : start + LONGEST_PHRASE]) for start in starts)

    return unfit


def _without(candidates: Candidates, calls: np.ndarray, board: Board) -> Candidates:
    if not len(calls):
        return candidates
    slots = board.slots[0].numpy()
    blanks, fitting = slots == HIDDEN, calls[((calls == slots) | (slots < 0)).all(1)]
    same = candidates.spellings[:, None, blanks] == fitting[:, blanks]
    return candidates.without(same.all(2).any(1))


def _secrets(
    candidates: Candidates, position: Position, alphabet: Alphabet
) -> Iterator[tuple[str, float, bool]]:
    """The board with its blanks filled in, so that its own accents and signs stay."""
    pattern, letters = np.array(list(position.pattern)), np.array(list(alphabet.letters))
    filled = np.where(pattern == "_", letters[candidates.spellings], pattern)
    rows = zip(filled, candidates.weights.tolist(), candidates.listed.tolist(), strict=True)
    for characters, chance, listed in rows:
        yield with_final_sigmas("".join(characters.tolist())), min(1.0, chance), listed
