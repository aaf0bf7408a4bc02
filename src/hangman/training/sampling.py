"""Invented words from a speller: a longer list for a network that has learnt the real one."""

import warnings

import numpy as np
import torch
from torch import Tensor

from hangman.config.train import TrainConfig
from hangman.errors import HangmanError, HangmanWarning
from hangman.networks.modelfile import load_model
from hangman.networks.speller import Speller
from hangman.search.tables import Tables
from hangman.spelling.prefixes import Ngrams, Prefixes
from hangman.storage.shipped import MODELS
from hangman.words.alphabet import PAD, Alphabet
from hangman.words.wordlist import WordList

WORDS_AT_ONCE = 4096
FEWEST_NEW = 0.01  # of a round; a tiny alphabet runs out of new words


def speller_for(config: TrainConfig, words: WordList) -> Speller:
    """A speller that learnt from this list's train split, and has seen none of its other words."""
    name = config.data.speller
    for model in (load_model(each, config.trust_code) for each in ([name] if name else MODELS)):
        if model.speller and model.digest == words.digest and not model.origin:
            return model.speller
    if name:
        raise HangmanError(f"data.speller={name} has no speller that learnt from this list alone.")
    message = (
        "No speller has learnt this list, so its n-gram models invent the words. "
        "For better ones, train a default model first, and name it with data.speller=."
    )
    warnings.warn(message, HangmanWarning, stacklevel=2)
    return Speller(len(words.alphabet), config.speller.shape()).eval()


def sample_words(
    speller: Speller, known: WordList, alphabet: Alphabet, count: int, device: torch.device
) -> list[str]:
    """Up to `count` distinct words that are not `known`, and no longer than the longest that is."""
    ngrams = Tables(known, alphabet).ngrams(speller.shape.orders)
    listed, longest = set(known.words), max(map(len, known.words))
    found: dict[str, None] = {}
    while (before := len(found)) < count:
        spellings = _spell(speller.to(device), ngrams, len(alphabet), longest, device).tolist()
        found |= {w: None for w in map(alphabet.decode, spellings) if w and w not in listed}
        if len(found) - before < FEWEST_NEW * WORDS_AT_ONCE:
            break
    return list(found)[:count]


@torch.no_grad()
def _spell(
    speller: Speller, ngrams: Ngrams, letters: int, longest: int, device: torch.device
) -> Tensor:
    """The spellings of one round that end within `longest` letters, from left to right."""
    spellings = torch.full((WORDS_AT_ONCE, longest + 1), PAD)
    rows = torch.arange(WORDS_AT_ONCE)
    for length in range(longest + 1):
        tables = np.full(len(rows), ngrams.full_table)
        prefixes = Prefixes.of(spellings[rows].numpy(), tables, ngrams.directions[0], device)
        symbol = speller.readers[0](prefixes)[prefixes.path[:, length]].multinomial(1)[:, 0].cpu()
        rows, symbol = rows[symbol != letters], symbol[symbol != letters]
        spellings[rows, length] = symbol
        if not len(rows):
            break
    return spellings[spellings[:, longest] == PAD]
