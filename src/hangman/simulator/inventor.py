"""A model's speller invents a bank of words that look like the unseen words of its list."""

import math
from collections import defaultdict
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hangman.models.layers import transfer
from hangman.models.modelfile import ModelFile
from hangman.models.speller import Speller
from hangman.ngram.kneser_ney import START
from hangman.ngram.tables import Tables
from hangman.runtime.console import counting
from hangman.runtime.devices import seeded_generator
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import PAD, Alphabet
from hangman.words.keys import keys_of
from hangman.words.wordlist import WordList

Bank = dict[int, Tensor]  # by length, the words as [N, length] uint8. The listed ones come first.

DRAWS_AT_ONCE = {"cpu": 2**15, "cuda": 2**21}  # more share more prefixes, and take more memory
MOST_DRAWS = 4  # for each word of the bank: on a tiny list, nearly every draw is a listed word
MOST_COPIES = 3  # of a word that the other direction finds far likelier
LISTED_SHARE = 0.02  # of the bank, so that the student also knows the list's own words
LONGEST_QUANTILE = 0.9995  # of the list's lengths. Each slot more is a further step of the LSTM.


def require_teacher(model: ModelFile, name: str, alphabet: Alphabet) -> None:
    advice = "Give a model of this list that was trained with the default model and speller."
    if model.speller is None:
        raise HangmanError(f"The teacher {name} has no speller, so it cannot invent. {advice}")
    if lacking := "".join(model.alphabet.lacks(alphabet.letters)):
        raise HangmanError(f"The teacher {name} lacks the list's letters {lacking}. {advice}")


class Inventor:
    """Samples words from the geometric mean of the speller's two directions.

    One direction spells, and each word is then resampled by how the other direction scores it.
    """

    def __init__(
        self, teacher: ModelFile, words: WordList, alphabet: Alphabet, device: torch.device
    ) -> None:
        """`words` is the train split, whose n-gram tables the speller reads."""
        assert teacher.speller
        self.device, self.end, self.config = device, len(alphabet), teacher.speller.config
        speller = deepcopy(teacher.speller)
        if alphabet != teacher.alphabet:
            with torch.random.fork_rng(devices=[]):
                speller = Speller(len(alphabet), self.config)
            transfer(teacher.speller, teacher.alphabet.letters, speller, alphabet.letters)
        self.readers: Any = speller.to(device).eval().readers
        # For each direction and order: the next symbol's probabilities, and the next state.
        self.automata = [
            [[table.to(device) for table in model.dense()] for model in models]
            for models in Tables(words, alphabet).ngrams(self.config.orders).directions
        ]
        self.listed = torch.from_numpy(alphabet.encode(words.words)).to(device)
        self.listed_keys = keys_of(self.listed)
        self.lengths = np.fromiter(map(len, words.words), int, len(words))
        self.longest = int(np.quantile(self.lengths, LONGEST_QUANTILE, method="higher"))

    def bank(self, size: int, *stream: int) -> tuple[Bank, dict[int, np.ndarray]]:
        """About `size` unlisted words and some listed ones, and where those stand in the list."""
        random, parts = seeded_generator(self.device, *stream), defaultdict(list)
        at_once = min(DRAWS_AT_ONCE[self.device.type], math.ceil(size / 8))
        lengths, kept = np.unique(self.lengths[self.lengths <= self.longest]).tolist(), 0
        with counting(f"Inventing {size:,} words", size) as show:
            for turn in range(math.ceil(MOST_DRAWS * size / at_once)):
                words = self.invent(at_once, turn % 2, random)
                sizes = (words != PAD).sum(1)
                for length in lengths:
                    parts[length].append(words[:, :length][sizes == length].byte())
                show(kept := kept + len(words))
                if kept >= size:
                    break

        bank, places, shuffle = {}, {}, np.random.default_rng(stream).permutation
        for length in lengths:
            rows = shuffle(np.flatnonzero(self.lengths == length))
            count = math.ceil(LISTED_SHARE * size * len(rows) / len(self.lengths))
            places[length] = np.resize(rows, count)
            listed = self.listed[torch.from_numpy(places[length]), :length].byte()
            bank[length] = torch.cat([listed, *parts.pop(length)])
        return bank, places

    def invent(self, draws: int, direction: int, random: torch.Generator) -> Tensor:
        """[N, L] int16: the unlisted words that `draws` draws give, some of them repeated."""
        words = torch.full((draws, self.longest + 1), PAD, dtype=torch.int16, device=self.device)
        own = self.read(direction, words, random)
        ended = words[:, -1] == PAD
        words, own = words[ended], own[ended]
        turned = _reversed(words)
        copies = ((self.read(1 - direction, turned) - own) / 2).exp().clamp(max=MOST_COPIES)
        copies += torch.rand(len(words), generator=random, device=self.device)  # to round at random
        words = turned if direction else words
        is_new = ~torch.isin(keys_of(words), self.listed_keys)
        return words.repeat_interleave(copies.long() * is_new, 0)

    @torch.no_grad()
    def read(self, direction: int, words: Tensor, random: torch.Generator | None = None) -> Tensor:
        """[N]: the log probability of each of `words` [N, L], which are in reading order.

        With `random`, it first samples each letter into `words`. The speller runs once for each
        distinct prefix, of which there are few until the fifth letter or so.
        """
        reader, automata, on_gpu = self.readers[direction], self.automata[direction], words.is_cuda
        rows = torch.arange(len(words), device=self.device)  # the words that have not ended
        prefix, total = torch.zeros_like(rows), torch.zeros(len(words), device=self.device)
        # For each prefix: its last letter, each n-gram model's state, and each block's memory.
        last, states = rows.new_full((1,), self.end), rows.new_full((1, len(automata)), START)
        last_logs = total.new_zeros(states.shape)
        empty = total.new_zeros((1, self.config.width), dtype=torch.half if on_gpu else torch.float)
        memories = [(empty, empty)] * self.config.blocks
        for slot in range(words.shape[1]):
            expected = torch.stack([each[0][states[:, k]] for k, each in enumerate(automata)], 1)
            with torch.autocast(self.device.type, enabled=on_gpu):
                probs, memories = reader.step(last, slot, expected, last_logs, memories)
            if random is not None:
                noise = total.new_empty(len(rows), self.end + 1).exponential_(generator=random)
                symbol = (probs[prefix] / noise).argmax(1)
                words[rows, slot] = symbol.masked_fill(symbol == self.end, PAD).short()
            letter = words[rows, slot].long()
            total[rows] += probs[prefix, letter.masked_fill(letter == PAD, self.end)].log()

            going = (letter != PAD).nonzero()[:, 0]
            if not len(going):
                break
            children, prefix = (prefix * self.end + letter)[going].unique(return_inverse=True)
            rows, parent, last = rows[going], children // self.end, children % self.end
            last_logs = expected[parent, :, last].log()
            moves = [each[1][states[parent, k], last] for k, each in enumerate(automata)]
            states = torch.stack(moves, 1)
            memories = [(cell[parent], output[parent]) for cell, output in memories]
        return total


def _reversed(words: Tensor) -> Tensor:
    """From right to left. The padding stays on the right."""
    slots = torch.arange(words.shape[1], device=words.device)
    return words.gather(1, ((words != PAD).sum(1, keepdim=True) - 1 - slots) % len(slots))
