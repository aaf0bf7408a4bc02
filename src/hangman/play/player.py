"""The adapter that lets the evaluator play a `Guesser`."""

from dataclasses import dataclass

from hangman.evaluation.players import PolicyPlayer, Setup
from hangman.evaluation.testset import TestSet
from hangman.game import Policy
from hangman.play.spec import GuesserSpec
from hangman.runtime.errors import HangmanError

ABOUT = "A Guesser, with its own words. None of the secrets is among them."


@dataclass(frozen=True, kw_only=True)
class GuesserPlayer(PolicyPlayer):
    spec: GuesserSpec

    @classmethod
    def of(cls, name: str, spec: GuesserSpec, policy: Policy) -> "GuesserPlayer":
        setup = Setup(policy, spec.alphabet, facts={"about": ABOUT})
        return cls(name=name, model=spec.model, spec=spec, set_up=lambda *_: setup)

    def check(self, test_set: TestSet) -> None:
        """Refuse a test set that has secrets in the guesser's word list.

        This applies with `unseen=True` too, since the n-gram tables are built from the whole list.
        """
        known, secrets = {*self.spec.words.with_phrase_words().words}, test_set.secrets.words
        known.update(self.spec.entries() if known else ())
        if seen := [secret for secret in secrets if secret in known]:
            raise HangmanError(
                f"{self.name} knows {len(seen):,} of the {len(secrets):,} secrets, "
                f"such as {seen[0]!r}, so they would not be unseen. Give its model's name or path "
                'in its place, or "search" if it has no model: those play without the secrets.'
            )
