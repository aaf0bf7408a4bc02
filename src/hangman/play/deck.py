"""The secrets that a server deals, each picked by a number."""

import random
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from hangman.errors import HangmanError
from hangman.play.guesser import Guesser
from hangman.play.pick import Secret, deal_secrets

MOST_SECRETS = 2000


class Deck:
    """A guesser's checked secrets or, where it has none, its most familiar words.

    `clues` holds a list's own clues, by secret. Each takes the place of a topic.
    """

    def __init__(self, guesser: Guesser, clues: Mapping[str, str]) -> None:
        self.secrets: list[Secret] = []
        for secret in islice(deal_secrets(guesser, seed=0), MOST_SECRETS):
            if self.secrets and self.secrets[0].checked and not secret.checked:
                break
            self.secrets.append(replace(secret, topic=clues.get(secret.text, secret.topic)))
        if not self.secrets:
            raise HangmanError("The list holds no secret that is fit to deal. Try --no-clean.")
        random.Random(0).shuffle(self.secrets)  # they came with the most familiar first

    def __getitem__(self, number: int) -> Secret:
        """Numbers in a row give every secret once."""
        return self.secrets[number % len(self.secrets)]
