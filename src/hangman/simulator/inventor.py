"""Samples a bank of words from a teacher's speller, to resemble held-out words of its list."""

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

Bank = dict[int, Tensor]  # maps a length to its words, [N, length] uint8, listed words first

# A larger batch of samples shares more prefixes, but takes more memory.
SAMPLES_AT_ONCE = {"cpu": 2**15, "cuda": 2**21}
MAX_SAMPLES_PER_WORD = 4  # Bounds sampling: on a tiny list, nearly every sample is a listed word.
MAX_COPIES = 3  # Clips the importance weight of a word that the other direction finds far likelier.
LISTED_SHARE = 0.02  # Listed words fill this share of the bank, so the student learns them too.
LONGEST_QUANTILE = 0.9995  # Caps the word length, since each extra slot costs an LSTM step.


def require_teacher(model: ModelFile, name: str, alphabet: Alphabet) -> None:
    advice = "Give a model of this list that was trained with the default model and speller."
    if model.speller is None:
        raise HangmanError(f"The teacher {name} has no speller, so it cannot invent. {advice}")
    if lacking := "".join(model.alphabet.lacks(alphabet.letters)):
        raise HangmanError(f"The teacher {name} lacks the list's letters {lacking}. {advice}")


class Inventor:
    """A sampler of words from the geometric mean of the speller's two directions.

    One direction proposes each word, which is importance-resampled by sqrt(p_other / p_proposal).
    """

    def __init__(
        self, teacher: ModelFile, words: WordList, alphabet: Alphabet, device: torch.device
    ) -> None:
        """Copy the teacher's speller, and build its n-gram tables from the train split `words`."""
        assert teacher.speller
        self.device, self.end, self.config = device, len(alphabet), teacher.speller.config
        speller = deepcopy(teacher.speller)
        if alphabet != teacher.alphabet:
            with torch.random.fork_rng(devices=[]):
                speller = Speller(len(alphabet), self.config)
            transfer(teacher.speller, teacher.alphabet.letters, speller, alphabet.letters)
        self.readers: Any = speller.to(device).eval().readers
        # Indexed by direction and order: next-symbol probabilities and state transitions, both
        # [states, A + 1]. The last symbol, `self.end`, is the word boundary.
        self.automata = [
            [[table.to(device) for table in model.dense()] for model in models]
            for models in Tables(words, alphabet).ngrams(self.config.orders).directions
        ]
        self.listed = torch.from_numpy(alphabet.encode(words.words)).to(device)
        self.listed_keys = keys_of(self.listed)
        self.lengths = np.fromiter(map(len, words.words), int, len(words))
        self.longest = int(np.quantile(self.lengths, LONGEST_QUANTILE, method="higher"))

    def bank(self, size: int, *stream: int) -> tuple[Bank, dict[int, np.ndarray]]:
        """Sample about `size` unlisted words, seeded by `stream`, and add some listed words.

        Return the bank and, for each length, the word-list indices of the bank's listed words.
        """
        random, parts = seeded_generator(self.device, *stream), defaultdict(list)
        at_once = min(SAMPLES_AT_ONCE[self.device.type], math.ceil(size / 8))
        lengths, kept = np.unique(self.lengths[self.lengths <= self.longest]).tolist(), 0
        with counting(f"Inventing {size:,} words", size) as show:
            for chunk in range(math.ceil(MAX_SAMPLES_PER_WORD * size / at_once)):
                words = self.invent(at_once, chunk % 2, random)
                sizes = (words != PAD).sum(1)
                for length in lengths:
                    parts[length].append(words[:, :length][sizes == length].byte())
                show(kept := kept + len(words))
                if kept >= size:
                    break

        bank, indices, shuffle = {}, {}, np.random.default_rng(stream).permutation
        for length in lengths:
            rows = shuffle(np.flatnonzero(self.lengths == length))
            count = math.ceil(LISTED_SHARE * size * len(rows) / len(self.lengths))
            indices[length] = np.resize(rows, count)
            listed = self.listed[torch.from_numpy(indices[length]), :length].byte()
            bank[length] = torch.cat([listed, *parts.pop(length)])
        return bank, indices

    def invent(self, draws: int, direction: int, random: torch.Generator) -> Tensor:
        """Sample `draws` words, resample them, and return the unlisted ones as [N, L] int16."""
        words = torch.full((draws, self.longest + 1), PAD, dtype=torch.int16, device=self.device)
        log_probs = self.read(direction, words, random)
        ended = words[:, -1] == PAD
        words, log_probs = words[ended], log_probs[ended]
        flipped = _reversed(words)
        copies = ((self.read(1 - direction, flipped) - log_probs) / 2).exp().clamp(max=MAX_COPIES)
        # Uniform noise turns the truncation by `long()` below into stochastic rounding.
        copies += torch.rand(len(words), generator=random, device=self.device)
        words = flipped if direction else words
        is_new = ~torch.isin(keys_of(words), self.listed_keys)
        return words.repeat_interleave(copies.long() * is_new, 0)

    @torch.no_grad()
    def read(self, direction: int, words: Tensor, random: torch.Generator | None = None) -> Tensor:
        """Return the log probability [N] of `words` [N, L], given in `direction`'s reading order.

        With `random`, first sample each letter into `words`, in place. The speller runs once per
        distinct prefix, and there are few distinct prefixes until about the fifth letter.
        """
        reader, automata, on_gpu = self.readers[direction], self.automata[direction], words.is_cuda
        rows = torch.arange(len(words), device=self.device)  # the words that have not ended
        prefix, total = torch.zeros_like(rows), torch.zeros(len(words), device=self.device)
        # Per distinct prefix: its last letter, the n-gram models' states, and the LSTM states.
        last, states = rows.new_full((1,), self.end), rows.new_full((1, len(automata)), START)
        last_logs = total.new_zeros(states.shape)
        empty = total.new_zeros((1, self.config.width), dtype=torch.half if on_gpu else torch.float)
        memories = [(empty, empty)] * self.config.blocks
        for slot in range(words.shape[1]):
            ngram_probs = torch.stack([each[0][states[:, k]] for k, each in enumerate(automata)], 1)
            with torch.autocast(self.device.type, enabled=on_gpu):
                probs, memories = reader.step(last, slot, ngram_probs, last_logs, memories)
            if random is not None:
                noise = total.new_empty(len(rows), self.end + 1).exponential_(generator=random)
                symbol = (probs[prefix] / noise).argmax(1)
                words[rows, slot] = symbol.masked_fill(symbol == self.end, PAD).short()
            letter = words[rows, slot].long()
            total[rows] += probs[prefix, letter.masked_fill(letter == PAD, self.end)].log()

            active = (letter != PAD).nonzero()[:, 0]
            if not len(active):
                break
            children, prefix = (prefix * self.end + letter)[active].unique(return_inverse=True)
            rows, parent, last = rows[active], children // self.end, children % self.end
            last_logs = ngram_probs[parent, :, last].log()
            moves = [each[1][states[parent, k], last] for k, each in enumerate(automata)]
            states = torch.stack(moves, 1)
            memories = [(cell[parent], output[parent]) for cell, output in memories]
        return total


def _reversed(words: Tensor) -> Tensor:
    """Reverse each word of `words` [N, L], keeping the padding on the right."""
    slots = torch.arange(words.shape[1], device=words.device)
    return words.gather(1, ((words != PAD).sum(1, keepdim=True) - 1 - slots) % len(slots))
