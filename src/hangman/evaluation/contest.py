"""Which words are played, which the guessers may know, and which of them a model has seen."""

import json
import string
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from torch import Tensor

from hangman.config.evaluate import EvaluateConfig
from hangman.errors import HangmanError
from hangman.evaluation.lineup import Lineup, brings_no_list
from hangman.evaluation.people import knowledge_of
from hangman.evaluation.summary import MEAN_MISSES, WIN_RATE
from hangman.grading.match import Terms
from hangman.networks.modelfile import ModelFile
from hangman.play.knowledge import Knowledge
from hangman.wordfiles.reader import load_words, read_words
from hangman.words.alphabet import Alphabet, is_letter, is_word
from hangman.words.wordlist import Part, WordList

NO_WORDS = WordList.of([])


@dataclass(frozen=True)
class Contest:
    config: EvaluateConfig
    name: str | None  # of the list; None if the guessers play with none
    words: WordList  # the whole list
    known: WordList  # what the baselines and the search's tables are made from
    test: WordList  # the list's split, or the test file
    alphabet: Alphabet
    knowledge: Knowledge | None = None  # with secrets=people, that of the first model
    clues: Tensor | None = None  # a row for each secret, as `Board.clues` has

    @classmethod
    def of(cls, lineup: Lineup) -> "Contest":
        config, data = lineup.config, lineup.config.data
        if config.secrets == "people":
            contest = cls._of_people(lineup)
            return contest._with_clues(lineup) if data.clues else contest
        if not lineup.has_list:
            alphabet = lineup.models[config.ckpt[0]].alphabet
            return cls(config, None, NO_WORDS, NO_WORDS, _test_file(config), alphabet)
        words, name = _word_list(lineup)
        if data.test is None:
            split = cast(Part, data.split)
            words.require_parts("train", split)
            test, known = words.part(split), words.part("train")
        else:
            test = _test_file(config)
            known = words.without(test)
        if config.secrets == "listed":
            known = words
        elif not len(known):
            raise HangmanError(
                "Every word of the list is in data.test, so none is left to learn from. "
                "To play words that the guessers know, add secrets=listed."
            )
        return cls(config, name, words, known, test, words.alphabet)

    @classmethod
    def _of_people(cls, lineup: Lineup) -> "Contest":
        """The secrets are neither added to the list nor taken out of it."""
        config, data = lineup.config, lineup.config.data
        given = load_words(data.test, data.encoding, data.column, clues=data.clues)
        knowledge = knowledge_of(config, lineup.main_ckpt)
        alphabet = knowledge.alphabet
        test = WordList.of(map(alphabet.lower, [*given.words, *given.phrases]))
        if not lineup.has_list:
            return cls(config, None, NO_WORDS, NO_WORDS, test, alphabet, knowledge)
        words = WordList.of({w: n for w, n in knowledge.entries().items() if is_word(w)})
        words = words or knowledge.words.with_phrase_words()
        name = data.path or f"the list of {lineup.main_ckpt}"
        if vocabulary := knowledge.vocabulary:
            own = f"wordfreq's {vocabulary.language.name} list"
            name = "the English list and wordfreq" if vocabulary.dictionary else own
        return cls(config, name, words, words, test, alphabet, knowledge)

    def _with_clues(self, lineup: Lineup) -> "Contest":
        """Refuses clues that nobody would use, before anything is played."""
        data = self.config.data
        assert self.knowledge and data.test
        if not (lineup.networks or "search" in lineup.names):
            raise HangmanError("Only neural and search use data.clues=: add one to guessers=.")
        written = read_words(data.test, data.encoding, data.column, "none", data.clues).clues
        by_secret = {self.alphabet.lower(secret): clue for secret, clue in written.items()}
        clues = self.knowledge.embed_clues(list(map(by_secret.get, self.secrets.words)))
        if clues is None:
            raise HangmanError(f"The column {data.clues} has no clue for any secret played.")
        return replace(self, clues=clues)

    @cached_property
    def secrets(self) -> WordList:
        """The test words that are played."""
        return self.test.sample(self.config.games, self.config.seed)

    @property
    def folding(self) -> Alphabet:
        """The letters that reveal their accented forms too: among people, e shows an é."""
        return self.alphabet if self.knowledge else Alphabet("")

    @cached_property
    def spelt(self) -> list[str]:
        """The secrets in the letters that must be guessed."""
        return self.folding.fold("\n".join(self.secrets.words)).split("\n")

    @cached_property
    def measure(self) -> str:
        """Unless the config sets it, mean misses where no secret leaves room to lose every life."""
        letters = set(self.alphabet.letters)
        most_misses = max(len(letters.difference(secret)) for secret in self.spelt)
        usual = MEAN_MISSES if most_misses < self.config.lives else WIN_RATE
        return self.config.measure or usual.key

    @property
    def is_unseen(self) -> bool:
        """Whether the secrets were kept from what the guessers know."""
        return self.config.secrets == "unseen" and self.config.data.split != "train"

    def terms(self) -> Terms:
        """The same contest, for the users' guessers."""
        config = self.config
        # A letter that the list happens to lack is a miss, not a fault.
        letters = {*string.ascii_lowercase, *self.alphabet.letters}
        letters |= set(filter(is_letter, set(self.folding.fold("".join(self.test.words)))))
        return Terms(
            self.spelt,
            Alphabet("".join(sorted(letters))),
            json.dumps(self.known.words).encode(),
            config.lives,
            config.seed,
            config.timeout,
            config.seconds_to_load(),
        )

    def trained_on(self, model: ModelFile) -> int | None:
        """How many test words the network learnt from, or None if its list is not at hand."""
        suspects = self.test.part("train")  # the split goes by spelling, whatever the list
        if not len(suspects):
            return 0
        own = self.words if model.digest == self.words.digest else model.own_words()
        return None if own is None else len(suspects.within(own))


def _test_file(config: EvaluateConfig) -> WordList:
    data = config.data
    test = load_words(data.test, data.encoding, data.column)
    if not len(test):
        raise HangmanError(f"{data.test} holds phrases alone. secrets=people plays those.")
    return test


def _word_list(lineup: Lineup) -> tuple[WordList, str]:
    data, ckpt = lineup.config.data, lineup.main_ckpt
    if data.path is not None:
        return load_words(data.path, data.encoding, data.column, data.weights), data.path
    if ckpt and not brings_no_list(model := lineup.models[ckpt]):
        words, name = model.words_to_play(None, ckpt, "data.path="), f"the list of {ckpt}"
    else:
        words, name = load_words(None), "the English list"
    return WordList.of(words.words) if data.weights == "none" else words, name
