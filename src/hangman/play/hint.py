"""Builds a `Hint`: a guesser's analysis of one board, as strings and floats."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hangman.engine import Engine
from hangman.game import Board
from hangman.ngram.belief import Belief, Source
from hangman.play.board_text import Position
from hangman.play.chances import Prospects, fitted
from hangman.play.phrases import PhrasePolicy, is_phrase, open_words, trimmed, without
from hangman.words.alphabet import APOSTROPHE, GAP, HIDDEN, Alphabet, with_final_sigmas
from hangman.words.textgame import as_played

Ranking = list[tuple[str, float]]

EXTRA_PHRASES = 100  # extra phrases to find, in case some are censored

# A word with at least this probability could be read off the slots' letter distributions.
MIN_VISIBLE_PROB = 1e-4

# The thresholds for warning that a hit was left blank, as in b_n_na. Most correct boards also rule
# out some common word. So a warning names a word only if it is this many times as likely as all
# that fit together. The threshold doubles for each blank that the mistake does not explain.
WORD_ODDS = 200
# The threshold for contractions is lower. Few are real, so whatever else fits don'_ is mostly a
# typo or a rare possessive.
CONTRACTION_ODDS = 5


@dataclass(frozen=True)
class Stage:
    """The likeliest words and letters after one stage of the method."""

    stage: str  # search, network, speller or listed
    acted: bool  # if false, the stage passed on the previous stage's belief unchanged
    words: Ranking
    letters: Ranking


@dataclass(frozen=True)
class Hint:
    """A guesser's analysis of one board, as `Guesser.hint` returns it.

    Attributes:
        board: The board as it was read.
        guess: The letter to play.
        letters: Pairs of an unguessed letter and its probability of being in the word: the guess
            first, then the rest by probability.
        words: Pairs of a secret and its probability, most probable first. They are listed words,
            but may be invented spellings if no listed word fits or the guesser has `unseen`.
        slots: For each slot, the distribution over unguessed letters. It is empty unless the slot
            is blank.
        wins: Pairs of a letter that the lookahead compared and the probability of winning the game
            after it, the guess first. It is empty without a lookahead.
        listed: For each of `words`, whether it is listed rather than invented.
        warnings: Messages about what looks wrong with the board.
        lives: The lives left, or 0 if the misses have already lost the game.
        stages: With `explain=True`, the words and letters after each stage of the method.

    Example:
        >>> from hangman import Guesser
        >>> hint = Guesser.load().hint("_pp_e", guessed="st")
        >>> hint.guess, hint.words[0][0]
        ('a', 'apple')
    """

    board: str
    guess: str
    letters: Ranking
    words: Ranking
    slots: list[dict[str, float]]
    wins: Ranking = field(default_factory=list)
    listed: list[bool] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    lives: int | None = None
    stages: list[Stage] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """Return the fields as plain values for `json.dumps`, as `hint --json` prints them.

        `words` holds the words alone, and `word_chances` their probabilities. `stages` is left out
        if it is empty.
        """
        fields = _split_word_probs(vars(self))
        stages = [_split_word_probs(vars(stage)) for stage in fields.pop("stages")]
        return fields | ({"stages": stages} if stages else {})


def _split_word_probs(fields: dict[str, Any]) -> dict[str, Any]:
    words = dict(fields["words"])
    return fields | {"words": list(words), "word_chances": list(words.values())}


@dataclass(frozen=True)
class HintBuilder:
    """Builds the `Hint` for one position from the policy's beliefs."""

    policy: PhrasePolicy
    position: Position
    clue: Tensor | None  # the encoded clue: one row of `Board.clues`
    alphabet: Alphabet
    count: int  # how many words to show
    is_censored: Callable[[str], bool]  # whether to hide a word; it still counts for the guess

    def hint(self, explain: bool = False) -> Hint:
        engine, unclued = self.policy.engine, encode_positions([self.position], self.alphabet)
        board = replace(unclued, clues=self.clue)
        played, likeliest = self._beliefs(board)
        guess = self.alphabet.letters[int(engine.choose(board, played))]
        words = self._words(likeliest, prefer_listed=engine.expects_listed)
        slots = zip(
            self.position.pattern, self._without_censored(played).slots[0].tolist(), strict=True
        )
        return Hint(
            board=self.position.pattern,
            guess=guess,
            letters=_ranked(self._unguessed(played.letters[0].tolist()), first=guess),
            words=[(text, prob) for text, prob, _ in words],
            slots=[self._unguessed(probs) if shown == "_" else {} for shown, probs in slots],
            wins=_ranked(self._wins(board, played), first=guess),
            listed=[listed for _, _, listed in words],
            warnings=[*self.position.warnings, *self._unfilled_hit_warnings(unclued)],
            lives=0 if self.position.lost else self.position.lives,
            stages=self._stages(board, likeliest) if explain else [],
        )

    def _beliefs(self, board: Board) -> tuple[Belief, Belief]:
        """Return the belief that decides the guess, and the belief whose words are shown.

        They differ only for a phrase, where the lookahead usually plays out a sample.
        """
        policy = self.policy
        if not is_phrase(board).any():
            belief = self._without_calls(policy.engine.believe(board), board)
            return belief, belief
        (phrase,) = policy.search()(board)
        likeliest = phrase.likeliest(self.count + EXTRA_PHRASES, policy.engine.expects_listed)
        # After a wrong guess of the whole phrase, use beam search instead of sampling: every sample
        # could be the phrase that was just ruled out.
        played = (phrase.likeliest if self.position.calls else phrase.sampled)(policy.samples)
        return self._without_calls(played, board), self._without_calls(likeliest, board)

    def _wins(self, board: Board, belief: Belief) -> dict[str, float]:
        """Return the win probability after each letter that the lookahead compares."""
        engine = self.policy.engine
        if engine.settings.lookahead < 2:
            return {}
        letters, weighed = engine.options(board, belief)
        letters = letters[weighed][None]
        wins = Prospects.of(board, belief, letters, engine.expects_listed).probs(fitted())
        return dict(zip(self.alphabet.decode(letters[0].tolist()), wins[0].tolist(), strict=True))

    def _stages(self, board: Board, final: Belief) -> list[Stage]:
        """Return the words and letters after each stage. `final` is the last stage's belief."""
        engine, phrase = self.policy.engine, bool(is_phrase(board))
        # The engine reads only letters and blanks, so split words at apostrophes as at gaps.
        separated = replace(board, slots=board.slots.masked_fill(board.slots == APOSTROPHE, GAP))
        stages, before = [], None
        for name, belief in engine.stages(open_words(separated)):
            acted = bool(engine.search) if name == "search" else belief is not before
            before = belief
            if name == "listed":  # for a phrase, `final` also includes the word pairs
                belief = final
            elif phrase:
                words = partial(_after_stage, engine, name)
                alone = replace(self.policy.search(), words=words, phrases=None, pairs=None)
                (found,) = alone(board)
                belief = found.likeliest(self.count + EXTRA_PHRASES)
            shown = [(text, prob) for text, prob, _ in self._words(belief, prefer_listed=False)]
            letters = _ranked(self._unguessed(belief.letters[0].tolist()))
            stages.append(Stage(name, acted, shown, letters))
        return stages

    def _without_calls(self, belief: Belief, board: Board) -> Belief:
        """Rule out the spellings that were wrongly guessed as the whole secret."""
        if not self.position.calls:
            return belief
        calls = self.alphabet.encode([self.alphabet.fold(call) for call in self.position.calls])
        slots = board.slots[0].numpy()
        blanks, fitting = slots == HIDDEN, calls[((calls == slots) | (slots < 0)).all(1)]
        same = belief.spellings[0].numpy()[:, None, blanks] == fitting[:, blanks]
        return without(belief, torch.from_numpy(same.all(2).any(1))[None])

    def _words(self, belief: Belief, prefer_listed: bool) -> list[tuple[str, float, bool]]:
        """Return (text, probability, is listed) for the likeliest uncensored secrets."""
        weights = belief.listed_weights() if prefer_listed else belief.weights
        belief = trimmed(replace(belief, weights=weights))
        texts = self._texts(belief)
        probs = belief.weights[0].clamp(max=1).tolist()
        rows = zip(texts, probs, belief.listed[0].tolist(), strict=True)
        return list(islice((row for row in rows if not self.is_censored(row[0])), self.count))

    def _texts(self, belief: Belief) -> Iterator[str]:
        """Fill the board's blanks with each spelling, keeping its accents and punctuation."""
        pattern, letters = np.array([*self.position.pattern]), np.array([*self.alphabet.letters])
        filled = np.where(pattern == "_", letters[belief.spellings[0].numpy()], pattern)
        return (with_final_sigmas("".join(row.tolist())) for row in filled)

    def _without_censored(self, belief: Belief) -> Belief:
        """Remove the censored words, which the slots' distributions would otherwise spell out."""
        belief = trimmed(belief)
        count = int((belief.weights >= MIN_VISIBLE_PROB).sum())
        hidden = torch.zeros_like(belief.listed)
        hidden[0, :count] = torch.tensor(
            [*map(self.is_censored, islice(self._texts(belief), count))]
        )
        return without(belief, hidden) if hidden.any() else belief

    def _unfilled_hit_warnings(self, board: Board) -> list[str]:
        """Return a warning for each word in which a hit seems to be left blank, as in b_n_na."""
        engine, words = self.policy.engine, open_words(board)
        if self.position.exact or not engine.listed or not engine.expects_listed:
            return []
        words, _ = words.distinct()
        hits, has_apostrophe = board.shown().any(1), (words.slots == APOSTROPHE).any(1)
        slips: list[tuple[str, str]] = []
        if len(plain := words.take((~has_apostrophe).nonzero()[:, 0])):
            slips += self._intended_words(plain, hits, engine.listed, engine.believe, WORD_ODDS)
        if has_apostrophe.any() and (contractions := self.policy.search().contractions):
            joined = words.take(has_apostrophe.nonzero()[:, 0])
            slips += self._intended_words(
                joined, hits, contractions, contractions, CONTRACTION_ODDS
            )
        return [
            f"Did you fill in every {letter}? "
            f"If the word is {word!r}, the letter {letter} goes in a blank too."
            for word, letter in dict.fromkeys(slips)
            if not self.is_censored(word)
        ]

    def _intended_words(
        self, words: Board, hits: Tensor, listed: Source, fitting: Source, odds: float
    ) -> Iterator[tuple[str, str]]:
        """Yield (word, letter) for each listed word that the player probably intended.

        Such a word would fit one of `words` if a letter of `hits` also filled a blank. It must be
        `odds` times as likely as everything that `fitting` finds for the board as typed.
        """
        intended = listed(replace(words, guessed=words.guessed & ~hits))
        blanks = words.hidden()[:, None]
        # [B, W, L]: the blanks in which a spelling has a letter that was already guessed.
        left_hidden = words.guessed[0][intended.spellings.long()] & blanks
        slipped, other_blanks = left_hidden.any(2), (blanks & ~left_hidden).sum(2)
        scores, places = (intended.weights * slipped / (odds * 2.0**other_blanks)).max(1)
        # On most boards the listed words that fit already outweigh the candidate. Checking those
        # first avoids a second run of the whole engine.
        if not (scores > (intended.weights * ~slipped).sum(1)).any():
            return
        likelier = scores.log() + intended.log_mass > fitting(words).log_mass
        for row in likelier.nonzero()[:, 0].tolist():
            spelling, hidden = intended.spellings[row, places[row]], left_hidden[row, places[row]]
            word = self.alphabet.spell(words.slots[row].tolist(), spelling.tolist())
            yield with_final_sigmas(word), self.alphabet.letters[int(spelling[hidden][0])]

    def _unguessed(self, probs: list[float]) -> dict[str, float]:
        pairs = zip(self.alphabet.letters, probs, strict=True)
        return {letter: min(1.0, p) for letter, p in pairs if letter not in self.position.guessed}


def encode_positions(positions: Sequence[Position], alphabet: Alphabet) -> Board:
    """Encode `positions` as one batch of boards."""

    def played(pattern: str) -> str:
        # The n-gram tables have no context for a letter outside the alphabet, so treat such a
        # letter as a space between words.
        foreign = dict.fromkeys(map(ord, alphabet.unplayable(pattern)), " ")
        return as_played(pattern.translate(foreign), alphabet)

    slots = torch.from_numpy(alphabet.encode([played(p.pattern) for p in positions]))
    guessed = [[letter in p.guessed for letter in alphabet.letters] for p in positions]
    return Board(slots, torch.tensor(guessed), torch.tensor([p.lives for p in positions]))


def _after_stage(engine: Engine, name: str, board: Board) -> Belief:
    return next(belief for stage, belief in engine.stages(board) if stage == name)


def _ranked(probs: dict[str, float], first: str | None = None) -> Ranking:
    return sorted(probs.items(), key=lambda pair: (pair[0] != first, -pair[1]))
