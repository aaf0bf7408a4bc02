"""The test set: the secrets, the words that guessers may know, and checks for contamination."""

import string
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from hangman.evaluation.options import EvaluateConfig
from hangman.models.modelfile import ModelFile
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import Alphabet, is_letter
from hangman.words.textgame import NO_ALPHABET
from hangman.words.wordlist import SPLIT_RULE, Part, WordList

NO_WORDS = WordList.of([])
SPLIT_KINDS = {"test": "unseen", "validation": "validation", "train": "training"}
SPLIT_NOTES = {
    "train": "The secrets are training words: the networks learnt from them, and the baselines and "
    "the search's tables are made from them. A lead over the test split is what was memorised.",
    "validation": "No network learnt from the secrets, but training chose its best model by them, "
    "so the test split is the fairer one.",
}


@dataclass(frozen=True)
class TestSet:
    """The secrets of one evaluation, with the word list that the guessers may learn from."""

    __test__ = False  # Stop pytest from collecting this class.

    config: EvaluateConfig
    kind: str  # the report's adjective for the secrets: a value of SPLIT_KINDS, or "listed"
    name: str | None  # the word list's name, or None if the guessers have no list
    words: WordList  # the whole list
    known: WordList  # the words from which the baselines and the search's tables are built
    test: WordList  # the list's split, or the test file
    alphabet: Alphabet
    folding: Alphabet = NO_ALPHABET  # the letters that reveal their accented forms too
    libraries: tuple[str, ...] = ()  # packages that supply words; the report records their versions

    @classmethod
    def without_list(cls, config: EvaluateConfig, test: WordList, alphabet: Alphabet) -> "TestSet":
        return cls(config, "unseen", None, NO_WORDS, NO_WORDS, test, alphabet)

    @classmethod
    def of(
        cls, config: EvaluateConfig, words: WordList, name: str, test: WordList | None
    ) -> "TestSet":
        """Build a test set from the `test` words, or else from a split of `words`."""
        if test is None:
            split = cast(Part, config.data.split)
            words.require_parts("train", split)
            test, known = words.part(split), words.part("train")
        else:
            known = words.without(test)
        if config.secrets == "listed":
            return cls(config, "listed", name, words, words, test, words.alphabet)
        if not len(known):
            raise HangmanError(
                "Every word of the list is a test word, so none is left to learn from. "
                "To play words that the guessers know, run evaluate.py with secrets=listed."
            )
        return cls(config, SPLIT_KINDS[config.data.split], name, words, known, test, words.alphabet)

    @cached_property
    def secrets(self) -> WordList:
        """Return the test words that are played: all of them, or a seeded sample."""
        return self.test.sample(self.config.games, self.config.seed)

    @property
    def is_unseen(self) -> bool:
        """Return whether the secrets are held out from the words that the guessers know."""
        return self.kind in ("unseen", "validation")

    @cached_property
    def spelt(self) -> list[str]:
        """Return the secrets as they must be guessed, with accents removed as `folding` says."""
        return self.folding.fold("\n".join(self.secrets.words)).split("\n")

    @cached_property
    def answers(self) -> Alphabet:
        """Return a function's legal guesses. A letter that the list lacks is only a miss."""
        letters = {*string.ascii_lowercase, *self.alphabet.letters}
        letters |= set(filter(is_letter, set(self.folding.fold("".join(self.test.words)))))
        return Alphabet("".join(sorted(letters)))

    @cached_property
    def measure(self) -> str:
        """Return the config's measure, or else win rate, or mean misses if no game can be lost."""
        letters = set(self.alphabet.letters)
        most_misses = max(len(letters.difference(secret)) for secret in self.spelt)
        default = "mean_misses" if most_misses < self.config.lives else "win_rate"
        return self.config.measure or default

    def trained_on(self, model: ModelFile) -> int | None:
        """Count the test words that the model was trained on. Return None if that is unknown."""
        if model.has_unknown_training():
            return None
        suspects = self.test.part("train")  # A word hashes to the same split in every list.
        if not len(suspects):
            return 0
        own = self.words if model.digest == self.words.digest else model.own_words()
        return None if own is None else len(suspects.within(own))

    @cached_property
    def shared(self) -> int:
        """Return the number of the test file's words that are also in the list."""
        return len(self.test.within(self.words)) if self.config.data.test else 0

    def record(self) -> dict[str, Any]:
        """Return the `data` entry of report.json."""
        file = self.config.data.test
        return {
            "list": self.name,
            "list_sha256": self.words.digest,
            "list_words": len(self.words),
            "known_words": len(self.known),
            "split": SPLIT_RULE if file is None else f"test file {file}",
            "test_sha256": self.test.digest,
            "test_words": len(self.test),
            "test_words_in_list": self.shared,
        }

    def notes(self, summaries: Mapping[str, Any]) -> Iterator[str]:
        """Yield any further sentences for the top of the report."""
        if self.config.data.split in SPLIT_NOTES:
            yield SPLIT_NOTES[self.config.data.split]

    def warnings(self) -> Iterator[str]:
        shared, count = self.shared, len(self.test)
        if phrases := len(self.test.phrases):
            yield f"{phrases:,} test phrases were not played. secrets=people plays them."
        if self.kind == "listed":
            yield "The secrets were left in the list: these are not win rates on unseen words."
            if self.config.data.test and shared < count:
                yield f"{count - shared:,} test words are not in the list."
        elif shared:
            yield f"{shared:,} test words were in the training list, and were taken out of it."

    def warnings_of_training(self, name: str, model: ModelFile) -> Iterator[str]:
        """Warn if the model may have seen the secrets or, on the train split, may not have."""
        trained, count = self.trained_on(model), len(self.test)
        if self.config.data.split == "train":
            if trained is None and model.digest:  # A new network has no digest, so no warning.
                yield f"{name} may not have been trained on these words: its list is not at hand."
            elif trained is not None and trained < count:
                yield f"{name} was trained on only {trained:,} of the split's {count:,} words."
        elif trained is None and model.digest:
            yield f"{name} may have been trained on test words: its list is not at hand."
        elif trained:
            yield f"{name} was trained on {trained:,} of the test words."

    def warnings_of_origin(self, name: str, model: ModelFile) -> Iterator[str]:
        """Warn of test words that the model may have learnt by fine-tuning or distillation."""
        if model.origin and model.has_unknown_training():
            yield (
                f"{name} was changed after it was loaded from {model.origin['name']}. What it has "
                "learnt since is unknown, so it may have been trained on test words."
            )
            return
        if self.config.data.split == "train":
            return
        for how, parent in ("fine-tuned", model.origin), ("distilled", model.teacher):
            ancestors = list(_ancestors(parent))
            names = ", and that from ".join(str(each["name"]) for each in ancestors)
            came = f"{name} was {how} from {names}"
            if any(each["words_sha256"] != model.digest for each in ancestors):
                yield f"{came}, so it has seen another word list, which may hold test words."
            elif ancestors and parent is model.origin:
                yield f"{came}, on the same word list."


def _ancestors(parent: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    """Yield `parent`, a model named in a model file's header, and then all of its ancestors."""
    if parent:
        yield parent
        yield from _ancestors(parent.get("origin"))
        yield from _ancestors(parent.get("teacher"))
