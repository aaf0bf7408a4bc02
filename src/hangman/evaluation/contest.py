"""Which words are played, which the guessers may know, and which of them a model has seen."""

from dataclasses import dataclass
from functools import cached_property

from hangman.config.evaluate import EvaluateConfig
from hangman.errors import HangmanError
from hangman.evaluation.people import knowledge_of
from hangman.networks.modelfile import Model
from hangman.play.knowledge import Knowledge
from hangman.wordfiles.reader import load_words
from hangman.words.alphabet import Alphabet, is_word
from hangman.words.wordlist import WordList


@dataclass(frozen=True)
class Contest:
    words: WordList  # the whole list
    known: WordList  # what the baselines and the search's tables are made from
    test: WordList  # the test split, or the test file
    secrets: WordList  # those of them that are played
    name: str  # of the list
    knowledge: Knowledge | None = None  # with secrets=people, that of the first model

    @classmethod
    def of(cls, config: EvaluateConfig, models: dict[str, Model]) -> "Contest":
        if config.secrets == "people":
            return cls._of_people(config, next(iter(models), None))
        data, listed = config.data, config.secrets == "listed"
        words, name = _word_list(config, models)
        if data.test is None:
            words.require_parts("train", "test")
            test, known = words.part("test"), words if listed else words.part("train")
        else:
            test = load_words(data.test, data.encoding, data.column)
            if not len(test):
                raise HangmanError(f"{data.test} holds phrases alone. secrets=people plays those.")
            known = words if listed else words.without(test)
            if not len(known):
                raise HangmanError(
                    "Every word of the list is in data.test, so none is left to learn from. "
                    "To play words that the guessers know, add secrets=listed."
                )
        return cls(words, known, test, test.sample(config.games, config.seed), name)

    @classmethod
    def _of_people(cls, config: EvaluateConfig, ckpt: str | None) -> "Contest":
        """The secrets are neither added to the list nor taken out of it."""
        data = config.data
        given = load_words(data.test, data.encoding, data.column)
        knowledge = knowledge_of(config, ckpt)
        test = WordList.of(map(knowledge.alphabet.lower, [*given.words, *given.phrases]))
        words = WordList.of({w: n for w, n in knowledge.entries().items() if is_word(w)})
        words = words or knowledge.words.with_phrase_words()
        name = data.path or f"the list of {ckpt}"
        if vocabulary := knowledge.vocabulary:
            own = f"wordfreq's {vocabulary.language.name} list"
            name = "the English list and wordfreq" if vocabulary.dictionary else own
        return cls(words, words, test, test.sample(config.games, config.seed), name, knowledge)

    @property
    def alphabet(self) -> Alphabet:
        return self.knowledge.alphabet if self.knowledge else self.words.alphabet

    @property
    def folding(self) -> Alphabet:
        """The letters that reveal their accented forms too: among people, e shows an é."""
        return self.knowledge.alphabet if self.knowledge else Alphabet("")

    @cached_property
    def spelt(self) -> list[str]:
        """The secrets in the letters that must be guessed."""
        return self.folding.fold("\n".join(self.secrets.words)).split("\n")

    def overlap(self) -> WordList:
        """The test words that are in the list."""
        return self.test.within(self.words)

    def trained_on(self, model: Model) -> int | None:
        """How many test words the network learnt from, or None if its list is not at hand."""
        suspects = self.test.part("train")  # the split goes by spelling, whatever the list
        if not len(suspects):
            return 0
        own = self.words if model.digest == self.words.digest else model.own_words()
        return None if own is None else len(suspects.within(own))


def _word_list(config: EvaluateConfig, models: dict[str, Model]) -> tuple[WordList, str]:
    data = config.data
    if data.path is not None:
        return load_words(data.path, data.encoding, data.column, data.weights), data.path
    if ckpt := next(iter(models), None):
        words, name = models[ckpt].words_to_play(None, ckpt, "data.path="), f"the list of {ckpt}"
    else:
        words, name = load_words(None), "the English list"
    return WordList.of(words.words) if data.weights == "none" else words, name
