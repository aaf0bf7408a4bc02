"""Which secrets are played, which words the guessers may know, and who has seen the secrets.

The config's `secrets`, `data.split` and `data.test` are resolved here, once.
"""

import string
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, cast

from torch import Tensor

from hangman.api.guesser import Guesser
from hangman.api.spec import GuesserSpec
from hangman.evaluation.entrants.isolation import Secrets
from hangman.evaluation.entrants.match import Terms
from hangman.evaluation.options import EvaluateConfig
from hangman.evaluation.players import GIVE_WORDS, Players, brings_no_list
from hangman.models.modelfile import ModelFile
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import Alphabet, is_letter, is_word
from hangman.words.files.reader import load_words, read_words
from hangman.words.wordlist import SPLIT_RULE, Part, WordList

Kind = Literal["unseen", "validation", "training", "listed", "people's"]  # of secrets

NO_WORDS = WordList.of([])
SPLIT_KINDS: dict[str, Kind] = {"test": "unseen", "validation": "validation", "train": "training"}


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # or pytest would collect it

    config: EvaluateConfig
    kind: Kind
    name: str | None  # of the list; None if the guessers play with none
    words: WordList  # the whole list
    known: WordList  # what the baselines and the search's tables are made from
    test: WordList  # the list's split, or the test file
    alphabet: Alphabet
    spec: GuesserSpec | None = None  # for people's secrets, that of the first model
    clues: Tensor | None = None  # a row for each secret, as `Board.clues` has

    @classmethod
    def of(cls, players: Players, test: WordList | None = None) -> "TestSet":
        """`test` takes the place of the config's file `data.test`."""
        data = players.config.data
        if test is None and data.test is not None:
            test = load_words(data.test, data.encoding, data.column, clues=data.clues)
        if test is not None and players.config.secrets == "people":
            of_people = cls._of_people(players, test)
            return of_people._with_clues(players) if data.clues else of_people
        if test is not None and not len(test):
            raise HangmanError(f"{data.test} holds phrases alone. secrets=people plays those.")
        test_set = cls._of_words(players, test)
        for name, player in players.items():
            if isinstance(player.guesser, Guesser):
                test_set._require_unseen(name, player.guesser._spec)
        return test_set

    @classmethod
    def _of_words(cls, players: Players, test: WordList | None) -> "TestSet":
        config = players.config
        if test is not None and not players.has_list:
            alphabet = next(iter(players.models.values())).alphabet
            return cls(config, "unseen", None, NO_WORDS, NO_WORDS, test, alphabet)
        words, name = _word_list(players)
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

    @classmethod
    def _of_people(cls, players: Players, given: WordList) -> "TestSet":
        """The secrets are neither added to the list nor taken out of it."""
        config, spec = players.config, players.spec_of(players.main_ckpt)
        alphabet = spec.alphabet
        test = WordList.of(map(alphabet.lower, [*given.words, *given.phrases]))
        if not players.has_list:
            return cls(config, "people's", None, NO_WORDS, NO_WORDS, test, alphabet, spec)
        words = WordList.of({w: n for w, n in spec.entries().items() if is_word(w)})
        words = words or spec.words.with_phrase_words()
        name = config.data.path or f"the list of {players.main_ckpt}"
        if vocabulary := spec.vocabulary:
            own = f"wordfreq's {vocabulary.language.name} list"
            name = "the English list and wordfreq" if vocabulary.dictionary else own
        return cls(config, "people's", name, words, words, test, alphabet, spec)

    def _with_clues(self, players: Players) -> "TestSet":
        """Refuses clues that nobody would use, before anything is played."""
        data = self.config.data
        assert self.spec and data.test
        if not (players.named("neural") or players.named("search")):
            raise HangmanError("Only neural and search use data.clues=: add one to guessers=.")
        written = read_words(data.test, data.encoding, data.column, "none", data.clues).clues
        by_secret = {self.alphabet.lower(secret): clue for secret, clue in written.items()}
        clues = self.spec.embed_clues(list(map(by_secret.get, self.secrets.words)))
        if clues is None:
            raise HangmanError(f"The column {data.clues} has no clue for any secret played.")
        return replace(self, clues=clues)

    def _require_unseen(self, name: str, spec: GuesserSpec) -> None:
        """With `unseen=True` too: its letter models were still made from its whole list."""
        known = {*spec.words.with_phrase_words().words}
        known.update(spec.entries() if known else ())
        if seen := [secret for secret in self.secrets.words if secret in known]:
            raise HangmanError(
                f"{name} knows {len(seen):,} of the {len(self.secrets):,} secrets, "
                f"such as {seen[0]!r}, so they would not be unseen. Give its model's name or path "
                'in its place, or "search" if it has no model: those play without the secrets.'
            )

    @cached_property
    def secrets(self) -> WordList:
        """The test words that are played."""
        return self.test.sample(self.config.games, self.config.seed)

    @property
    def is_unseen(self) -> bool:
        """Whether the secrets were kept from what the guessers know."""
        return self.kind in ("unseen", "validation")

    @property
    def folding(self) -> Alphabet:
        """The letters that reveal their accented forms too: among people, e shows an é."""
        return self.alphabet if self.spec else Alphabet("")

    @cached_property
    def spelt(self) -> list[str]:
        """The secrets in the letters that must be guessed."""
        return self.folding.fold("\n".join(self.secrets.words)).split("\n")

    @cached_property
    def answers(self) -> Alphabet:
        """What a user's function may guess. A letter that the list happens to lack is a miss."""
        letters = {*string.ascii_lowercase, *self.alphabet.letters}
        letters |= set(filter(is_letter, set(self.folding.fold("".join(self.test.words)))))
        return Alphabet("".join(sorted(letters)))

    @cached_property
    def measure(self) -> str:
        """Unless the config sets it, mean misses where no secret leaves room to lose every life."""
        letters = set(self.alphabet.letters)
        most_misses = max(len(letters.difference(secret)) for secret in self.spelt)
        usual = "mean_misses" if most_misses < self.config.lives else "win_rate"
        return self.config.measure or usual

    def terms(self) -> Terms:
        """The same games, for the entrants."""
        config = self.config
        return Terms(
            self.spelt,
            self.answers,
            self.known.words,
            config.lives,
            config.seed,
            config.timeout,
            config.seconds_to_load(),
            Secrets.of(config, self.secrets, self.test, self.known, self.words),
        )

    def trained_on(self, model: ModelFile) -> int | None:
        """How many test words the network learnt from, or None if its list is not at hand."""
        suspects = self.test.part("train")  # the split goes by spelling, whatever the list
        if not len(suspects):
            return 0
        own = self.words if model.digest == self.words.digest else model.own_words()
        return None if own is None else len(suspects.within(own))

    @cached_property
    def shared(self) -> int:
        """How many words of a test file the list holds."""
        return len(self.test.within(self.words)) if self.config.data.test else 0

    def record(self) -> dict[str, Any]:
        """`data` of report.json."""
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

    def warnings(self) -> Iterator[str]:
        shared, count = self.shared, len(self.test)
        if phrases := len(self.test.phrases):
            yield f"{phrases:,} test phrases were not played. secrets=people plays them."
        if self.kind == "listed":
            yield "The secrets were left in the list: these are not win rates on unseen words."
            if self.config.data.test and shared < count:
                yield f"{count - shared:,} test words are not in the list."
        elif shared and self.kind == "people's":
            yield (
                f"{shared:,} of the file's {count:,} secrets are words that the guessers know: "
                "these are not win rates on unseen words."
            )
        elif shared:
            yield f"{shared:,} test words were in the training list, and were taken out of it."

    def warnings_about(self, name: str, model: ModelFile) -> Iterator[str]:
        """Whether it has seen the secrets: it should not have, except on the train split."""
        trained, count = self.trained_on(model), len(self.test)
        if self.config.data.split == "train":
            if trained is None and model.digest:  # a new network names no list to doubt
                yield f"{name} may not have been trained on these words: its list is not at hand."
            elif trained is not None and trained < count:
                yield f"{name} was trained on only {trained:,} of the split's {count:,} words."
            return
        if self.kind != "people's":  # where nothing is claimed to be unseen
            if trained is None and model.digest:
                yield f"{name} may have been trained on test words: its list is not at hand."
            elif trained:
                yield f"{name} was trained on {trained:,} of the test words."
        for how, parent in ("fine-tuned", model.origin), ("distilled", model.teacher):
            ancestors = list(_ancestors(parent))
            names = ", and that from ".join(str(each["name"]) for each in ancestors)
            came = f"{name} was {how} from {names}"
            if any(each["words_sha256"] != model.digest for each in ancestors):
                yield f"{came}, so it has seen another word list, which may hold test words."
            elif ancestors and parent is model.origin:
                yield f"{came}, on the same word list."


def _ancestors(parent: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    """A model that a header names, and all that it came from in turn."""
    if parent:
        yield parent
        yield from _ancestors(parent.get("origin"))
        yield from _ancestors(parent.get("teacher"))


def _word_list(players: Players) -> tuple[WordList, str]:
    data, ckpt = players.config.data, players.main_ckpt
    if players.words is not None:
        return players.words, str(data.path)
    if ckpt and not brings_no_list(model := players.models[ckpt]):
        words, name = model.words_to_play(None, ckpt, GIVE_WORDS), f"the list of {ckpt}"
    else:
        words, name = load_words(None), "the English list"
    return WordList.of(words.words) if data.weights == "none" else words, name
