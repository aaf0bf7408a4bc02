"""What a guesser makes of one board, in strings and plain numbers."""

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

SPARE_PHRASES = 100  # found beyond those asked for, in case some may not be shown

LEGIBLE = 1e-4  # the least probability at which a word could show in the slots' letters

# Most true boards rule out some common word. So a word is named only if it is this many times as
# likely as all that fit together, and twice that for each blank that the slip does not explain.
WORD_ODDS = 200
# Few contractions are real, so what else fits don'_ is mostly a typo or a rare possessive.
CONTRACTION_ODDS = 5


@dataclass(frozen=True)
class Stage:
    """The belief as one stage of the method leaves it."""

    stage: str  # search, network, speller or listed
    acted: bool  # if not, the rest is as the stage before left it
    words: Ranking
    letters: Ranking


@dataclass(frozen=True)
class Hint:
    board: str  # as it was read
    guess: str
    letters: Ranking  # the guess, then every other unguessed letter by its chance of being there
    words: Ranking  # the likeliest listed secrets; invented ones if none fits, or if unseen
    slots: list[dict[str, float]]  # each blank's letter distribution; empty where a slot is shown
    wins: Ranking = field(default_factory=list)  # the letters weighed, with the chance of winning
    listed: list[bool] = field(default_factory=list)  # for each of `words`; false if invented
    warnings: list[str] = field(default_factory=list)  # what looks wrong with the board
    lives: int | None = None  # that are left; 0 if the misses have lost the game
    stages: list[Stage] = field(default_factory=list)  # if they were asked for

    def to_json(self) -> dict[str, Any]:
        fields = _words_apart(vars(self))
        stages = [_words_apart(vars(stage)) for stage in fields.pop("stages")]
        return fields | ({"stages": stages} if stages else {})


def _words_apart(fields: dict[str, Any]) -> dict[str, Any]:
    words = dict(fields["words"])
    return fields | {"words": list(words), "word_chances": list(words.values())}


@dataclass(frozen=True)
class Adviser:
    """Puts the policy's beliefs about one position into words."""

    policy: PhrasePolicy
    position: Position
    clue: Tensor | None  # [1, D], as `Board.clues` holds it
    alphabet: Alphabet
    count: int  # of the words to show
    unfit: Callable[[str], bool]  # words that are not shown, though they count for the guess

    def hint(self, explain: bool = False) -> Hint:
        engine, unclued = self.policy.engine, board_of([self.position], self.alphabet)
        board = replace(unclued, clues=self.clue)
        played, likeliest = self._beliefs(board)
        guess = self.alphabet.letters[int(engine.choose(board, played))]
        words = self._words(likeliest, prefer_listed=engine.expects_listed)
        slots = zip(self.position.pattern, self._presentable(played).slots[0].tolist(), strict=True)
        return Hint(
            board=self.position.pattern,
            guess=guess,
            letters=_ranked(self._unguessed(played.letters[0].tolist()), first=guess),
            words=[(text, prob) for text, prob, _ in words],
            slots=[self._unguessed(probs) if shown == "_" else {} for shown, probs in slots],
            wins=_ranked(self._wins(board, played), first=guess),
            listed=[listed for _, _, listed in words],
            warnings=[*self.position.warnings, *self._slips(unclued)],
            lives=0 if self.position.lost else self.position.lives,
            stages=self._stages(board, likeliest) if explain else [],
        )

    def _beliefs(self, board: Board) -> tuple[Belief, Belief]:
        """The belief that decides the guess, and the one whose words are shown."""
        policy = self.policy
        if not is_phrase(board).any():
            belief = self._without_calls(policy.engine.believe(board), board)
            return belief, belief
        (phrase,) = policy.search()(board)
        likeliest = phrase.likeliest(self.count + SPARE_PHRASES, policy.engine.expects_listed)
        # A sample could hold nothing but the phrase that was called.
        played = (phrase.likeliest if self.position.calls else phrase.sampled)(policy.samples)
        return self._without_calls(played, board), self._without_calls(likeliest, board)

    def _wins(self, board: Board, belief: Belief) -> dict[str, float]:
        engine = self.policy.engine
        if engine.settings.lookahead < 2:
            return {}
        letters, weighed = engine.options(board, belief)
        letters = letters[weighed][None]
        wins = Prospects.of(board, belief, letters, engine.expects_listed).probs(fitted())
        return dict(zip(self.alphabet.decode(letters[0].tolist()), wins[0].tolist(), strict=True))

    def _stages(self, board: Board, final: Belief) -> list[Stage]:
        engine, phrase = self.policy.engine, bool(is_phrase(board))
        # The engine reads letters and blanks alone, so an apostrophe parts words as a gap does.
        parted = replace(board, slots=board.slots.masked_fill(board.slots == APOSTROPHE, GAP))
        stages, before = [], None
        for name, belief in engine.stages(open_words(parted)):
            acted = bool(engine.search) if name == "search" else belief is not before
            before = belief
            if name == "listed":  # for a phrase, it also weighs which words stand side by side
                belief = final
            elif phrase:
                words = partial(_after_stage, engine, name)
                alone = replace(self.policy.search(), words=words, phrases=None, pairs=None)
                (found,) = alone(board)
                belief = found.likeliest(self.count + SPARE_PHRASES)
            shown = [(text, prob) for text, prob, _ in self._words(belief, prefer_listed=False)]
            letters = _ranked(self._unguessed(belief.letters[0].tolist()))
            stages.append(Stage(name, acted, shown, letters))
        return stages

    def _without_calls(self, belief: Belief, board: Board) -> Belief:
        if not self.position.calls:
            return belief
        calls = self.alphabet.encode([self.alphabet.fold(call) for call in self.position.calls])
        slots = board.slots[0].numpy()
        blanks, fitting = slots == HIDDEN, calls[((calls == slots) | (slots < 0)).all(1)]
        same = belief.spellings[0].numpy()[:, None, blanks] == fitting[:, blanks]
        return without(belief, torch.from_numpy(same.all(2).any(1))[None])

    def _words(self, belief: Belief, prefer_listed: bool) -> list[tuple[str, float, bool]]:
        """The likeliest secrets fit to show, each with its chance and whether it is listed."""
        weights = belief.listed_weights() if prefer_listed else belief.weights
        belief = trimmed(replace(belief, weights=weights))
        texts = self._texts(belief)
        probs = belief.weights[0].clamp(max=1).tolist()
        rows = zip(texts, probs, belief.listed[0].tolist(), strict=True)
        return list(islice((row for row in rows if not self.unfit(row[0])), self.count))

    def _texts(self, belief: Belief) -> Iterator[str]:
        """The board with its blanks filled in, so that its own accents and signs stay."""
        pattern, letters = np.array([*self.position.pattern]), np.array([*self.alphabet.letters])
        filled = np.where(pattern == "_", letters[belief.spellings[0].numpy()], pattern)
        return (with_final_sigmas("".join(row.tolist())) for row in filled)

    def _presentable(self, belief: Belief) -> Belief:
        """Without the words that are not shown, which the slots' letters would spell out."""
        belief = trimmed(belief)
        count = int((belief.weights >= LEGIBLE).sum())
        hidden = torch.zeros_like(belief.listed)
        hidden[0, :count] = torch.tensor([*map(self.unfit, islice(self._texts(belief), count))])
        return without(belief, hidden) if hidden.any() else belief

    def _slips(self, board: Board) -> list[str]:
        """A warning for each word in which a hit seems to have been left hidden, as in b_n_na."""
        engine, words = self.policy.engine, open_words(board)
        if self.position.exact or not engine.listed or not engine.expects_listed:
            return []
        words, _ = words.distinct()
        hits, has_apostrophe = board.shown().any(1), (words.slots == APOSTROPHE).any(1)
        slips: list[tuple[str, str]] = []
        if len(plain := words.take((~has_apostrophe).nonzero()[:, 0])):
            slips += self._meant(plain, hits, engine.listed, engine.believe, WORD_ODDS)
        if has_apostrophe.any() and (contractions := self.policy.search().contractions):
            joined = words.take(has_apostrophe.nonzero()[:, 0])
            slips += self._meant(joined, hits, contractions, contractions, CONTRACTION_ODDS)
        return [
            f"Did you fill in every {letter}? "
            f"If the word is {word!r}, the letter {letter} goes in a blank too."
            for word, letter in dict.fromkeys(slips)
            if not self.unfit(word)
        ]

    def _meant(
        self, words: Board, hits: Tensor, listed: Source, fitting: Source, odds: float
    ) -> Iterator[tuple[str, str]]:
        """Each listed word that would fit if one of the `hits` stood in a blank, with that hit."""
        meant = listed(replace(words, guessed=words.guessed & ~hits))
        blanks = words.hidden()[:, None]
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
            word = self.alphabet.spell(words.slots[row].tolist(), spelling.tolist())
            yield with_final_sigmas(word), self.alphabet.letters[int(spelling[hidden][0])]

    def _unguessed(self, probs: list[float]) -> dict[str, float]:
        pairs = zip(self.alphabet.letters, probs, strict=True)
        return {letter: min(1.0, p) for letter, p in pairs if letter not in self.position.guessed}


def board_of(positions: Sequence[Position], alphabet: Alphabet) -> Board:
    def played(pattern: str) -> str:
        # No table knows what follows a foreign letter, so it parts the word as a space would.
        foreign = dict.fromkeys(map(ord, alphabet.unplayable(pattern)), " ")
        return as_played(pattern.translate(foreign), alphabet)

    slots = torch.from_numpy(alphabet.encode([played(p.pattern) for p in positions]))
    guessed = [[letter in p.guessed for letter in alphabet.letters] for p in positions]
    return Board(slots, torch.tensor(guessed), torch.tensor([p.lives for p in positions]))


def _after_stage(engine: Engine, name: str, board: Board) -> Belief:
    return next(belief for stage, belief in engine.stages(board) if stage == name)


def _ranked(probs: dict[str, float], first: str | None = None) -> Ranking:
    return sorted(probs.items(), key=lambda pair: (pair[0] != first, -pair[1]))
