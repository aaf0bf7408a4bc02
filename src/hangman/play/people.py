"""Evaluation with `secrets=people`: secrets that people chose, played as in a real game."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from hangman.evaluation.lineup import COUNTING, Lineup
from hangman.evaluation.measures import Summary
from hangman.evaluation.player import NEURAL
from hangman.evaluation.players import PolicyPlayer, Setup
from hangman.evaluation.testset import TestSet
from hangman.game import Board, Policy
from hangman.models.modelfile import ModelFile
from hangman.play.guesser import Guesser
from hangman.play.spec import GuesserSpec
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import GAP, PAD, is_word
from hangman.words.files.reader import read_words
from hangman.words.loading import load_words
from hangman.words.wordlist import WordList

KIND = "people's"


@dataclass(frozen=True, kw_only=True)
class PeoplesSecrets(TestSet):
    """A test set whose secrets are neither added to the guessers' list nor held out of it."""

    spec: GuesserSpec  # the first model's spec
    clues: Tensor | None = None  # one row of `Board.clues` for each secret

    def notes(self, summaries: Mapping[str, Summary]) -> Iterator[str]:
        if self.clues is not None:
            users = [name for name, summary in summaries.items() if summary["used_clues"]]
            others = "; the others played without" if len(users) < len(summaries) else ""
            yield (
                f"{int(self.clues.any(1).sum()):,} of the secrets have a clue. "
                f"The clues were given to {' and '.join(users)}{others}."
            )

    def warnings(self) -> Iterator[str]:
        if self.shared:
            yield (
                f"{self.shared:,} of the file's {len(self.test):,} secrets are words that the "
                "guessers know: these are not win rates on unseen words."
            )

    def warnings_of_training(self, name: str, model: ModelFile) -> Iterator[str]:
        """Yield no warnings, since this test set does not claim that its secrets are unseen."""
        yield from ()


class PeoplesLineup(Lineup):
    """The players for people's secrets.

    `language` is a language's code, used instead of a model and a list. `clues` names the test
    file's column of clues.
    """

    def __init__(
        self, *arguments: Any, language: str | None, clues: str | None, **keys: Any
    ) -> None:
        self.language, self.clue_column = language, clues
        super().__init__(*arguments, **keys)

    def test_set(self, test: WordList | None = None) -> PeoplesSecrets:
        data, spec = self.config.data, self._spec_of(self.main_ckpt)
        given = load_words(data.test, data.encoding, data.column, clues=self.clue_column)
        test = WordList.of(map(spec.alphabet.lower, [*given.words, *given.phrases]))
        words, name = WordList.of([]), None
        if self.has_list:
            words = WordList.of({w: n for w, n in spec.entries().items() if is_word(w)})
            words = words or spec.words.with_phrase_words()
            name = data.path or f"the list of {self.main_ckpt}"
        if vocabulary := spec.vocabulary:
            own = f"wordfreq's {vocabulary.language.name} list"
            name = "the English list and wordfreq" if vocabulary.dictionary else own
        secrets = PeoplesSecrets(
            *(self.config, KIND, name, words, words, test, spec.alphabet),
            folding=spec.alphabet,
            libraries=("wordfreq",) if vocabulary else (),
            spec=spec,
        )
        return replace(secrets, clues=self._clues(secrets)) if self.clue_column else secrets

    def set_up(self, player: PolicyPlayer, test_set: TestSet) -> Setup:
        assert isinstance(test_set, PeoplesSecrets)
        if player.role not in (NEURAL, "search"):
            setup = super().set_up(player, test_set)
            return (
                setup._replace(policy=WordByWord(setup.policy))
                if player.role in COUNTING
                else setup
            )
        ckpt = self[player.beside[0]].ckpt if player.beside else player.ckpt
        spec = test_set.spec if ckpt in (None, self.main_ckpt) else self._spec_of(ckpt)
        spec = spec if player.model else replace(spec, model=None)
        spec = replace(spec, settings=self.settings(spec.settings, player.without))
        clues = None if spec.why_no_clues else test_set.clues
        return Setup(spec.policy(), spec.alphabet, clues, {"used_clues": clues is not None})

    def _is_without_list(self, model: ModelFile) -> bool:
        return self.words is None and model.lacks_word_list()

    def _spec_of(self, ckpt: str | None) -> GuesserSpec:
        """Return the spec of the guesser that a user would get for `ckpt`, or for no model."""
        if ckpt:
            spec = Guesser.load(ckpt, self.words, trust_code=self.config.trust_code)._spec
            if spec.model is None:
                raise HangmanError(
                    f"The model {ckpt} lacks letters of {self.config.data.path}. Add ckpt=null."
                )
            return spec
        if self.words is not None:
            return Guesser.from_words(self.words)._spec
        return replace(Guesser.from_language(self.language or "en")._spec, model=None)

    def _clues(self, secrets: PeoplesSecrets) -> Tensor:
        """Embed the secrets' clues. Raise before any game is played if no player would use them."""
        data, column = self.config.data, self.clue_column
        if not (self.named(NEURAL) or self.named("search")):
            raise HangmanError("Only neural and search use data.clues=: add one to guessers=.")
        written = read_words(data.test, data.encoding, data.column, "none", column).clues
        by_secret = {secrets.alphabet.lower(secret): clue for secret, clue in written.items()}
        clues = secrets.spec.embed_clues(list(map(by_secret.get, secrets.secrets.words)))
        if clues is None:
            raise HangmanError(f"The column {column} has no clue for any secret played.")
        return clues


@dataclass(frozen=True)
class WordByWord:
    """Adapts a single-word policy to phrases, by showing it only the longest unfinished word."""

    policy: Policy

    def __call__(self, board: Board) -> Tensor:
        inside = (board.slots > GAP) & (board.slots != PAD)
        word = (~inside).cumsum(1)  # [B, L] an id that all the slots of a word share

        def total(marked: Tensor) -> Tensor:
            return word.new_zeros(len(board), word.shape[1] + 1).scatter_add(1, word, marked.long())

        longest = (total(inside) * (total(board.hidden()) > 0)).argmax(1, keepdim=True)
        outside = ~inside | (word != longest)
        to_the_front = torch.argsort(outside.byte(), dim=1, stable=True)
        slots = board.slots.masked_fill(outside, PAD).gather(1, to_the_front)
        return self.policy(replace(board, slots=slots))
