"""The simulator: an endless stream of training batches, from one of two dealers."""

import os
import warnings
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.utils.data import IterableDataset, get_worker_info

from hangman.models.modelfile import ModelFile, load_model
from hangman.models.network import alphabet_of
from hangman.ngram.tables import SearchConfig, Tables
from hangman.runtime import limits
from hangman.runtime.devices import rank, usable_device
from hangman.runtime.errors import HangmanError, HangmanWarning, flag, require_choice, require_range
from hangman.simulator.bank import BankDealer
from hangman.simulator.batch import Batch
from hangman.simulator.inventor import Inventor, require_teacher
from hangman.simulator.live import LiveDealer, Player
from hangman.simulator.options import SimulatorConfig
from hangman.simulator.teacher import ListTeacher
from hangman.words.alphabet import Alphabet
from hangman.words.loading import Words, load_words
from hangman.words.wordlist import SPLIT, Part


class Simulator(IterableDataset[Batch]):
    """An endless stream of batches, on `device`.

    `words` is a file, the words themselves, or None for the teacher's list or else the English
    one. Only its `split` is used. `teacher` chooses the boards and their targets:

    - None: each batch is the same `batch_size` games a turn later, with their secrets' letters.
      A game that ends is replaced. The guesses are those of `policy`, or else plausible ones.
    - True: the same games, with the probabilities among the listed words and a search.
    - A model's name or path: its speller invents a `bank` of words, and each board's target is
      tallied over the bank.

    `alphabet` has the letters in the order of their codes. For a trained network, give its own.
    configs/train.yaml explains the other options, under `simulator`.
    """

    def __init__(
        self,
        words: Words | None = None,
        batch_size: int = 256,
        lives: int = 6,
        seed: int = 0,
        policy: Player | None = None,
        *,
        teacher: bool | str | os.PathLike[str] | ModelFile | ListTeacher | None = None,
        device: torch.device | str | int = "cpu",
        alphabet: str | None = None,
        encoding: str | None = None,
        split: Part = "train",
        greed: float = 8,
        varied: float = 0,
        turns: int = 1,
        short: float = 0,
        folds: int = 8,
        beam: int = 32,
        bank: int | None = None,
        trust_code: bool = False,
    ) -> None:
        config = SimulatorConfig(
            batch_size or 0, lives, greed, varied, beam, folds, turns, short, bank
        )
        require_range("seed", seed, *limits.SEEDS)
        require_choice("split", split, tuple(SPLIT))
        self.batch_size, self.device, name = config.games, usable_device(device), "given"
        if isinstance(teacher, str | os.PathLike):
            name, teacher = os.fspath(teacher), load_model(teacher, trust_code)
        if isinstance(teacher, ModelFile) and words is None:
            words = teacher.words_to_play(None, name, "words=")
        listed = load_words(words, encoding)
        listed.require_parts(split)
        letters = listed.alphabet if alphabet is None else Alphabet.given(alphabet)
        self.alphabet, self.words = letters.letters, listed.part(split).spelt_with(letters)
        if left_out := letters.lacks(listed.alphabet.letters):
            count = len(listed.part(split)) - len(self.words)
            message = f"{count:,} words are not dealt: the alphabet lacks {''.join(left_out)}."
            warnings.warn(message, HangmanWarning, stacklevel=2)
        if alphabet_of(policy) not in (None, letters):
            raise HangmanError(
                f"The policy's letters are not {self.alphabet}. Add alphabet=policy.alphabet."
            )

        self.dealer: LiveDealer | BankDealer
        if isinstance(teacher, ModelFile):
            if policy is not None or split != "train":
                raise HangmanError(
                    "A model as the teacher deals invented words and makes its own guesses, so it "
                    "takes no policy and no held-out split."
                )
            require_teacher(teacher, name, letters)
            inventor = Inventor(teacher, self.words, letters, self.device)
            word_folds = torch.from_numpy(self.words.folds(config.folds))
            self.dealer = BankDealer(inventor, word_folds, config, seed, rank())
        else:
            if not isinstance(teacher, ListTeacher):
                tables, wanted = (
                    Tables(self.words, letters, config.folds),
                    flag("teacher", teacher, False),
                )
                teacher = ListTeacher(tables, SearchConfig.order, config.beam) if wanted else None
            self.dealer = LiveDealer(self.words, letters, config, seed, policy, teacher)
        # Shared, because a DataLoader's workers iterate over copies, which are then thrown away.
        self._passes = torch.zeros(limits.WORKERS, dtype=torch.long).share_memory_()
        self._saved: list[Tensor] = []

    def __iter__(self) -> Iterator[Batch]:
        """Each process, each worker and each new pass deals other games."""
        worker = info.id if (info := get_worker_info()) else 0
        if info and not _is_same_in_workers(getattr(self.dealer, "policy", None)):
            raise HangmanError(
                "A DataLoader's worker has a copy of the policy, which would not follow its "
                "training. Use num_workers=0, or a module on the CPU after its share_memory(), "
                "or a frozen one."
            )
        self._passes[worker] += 1
        self.dealer.restart(rank(), worker, int(self._passes[worker]))
        if self._saved:
            self.dealer.restore(self._saved)
            self._saved = []
        while True:
            self._advanced = False
            yield self.dealer.batch().to(self.device)
            if not self._advanced:
                self.dealer.advance()

    def advance(self, logits: Tensor) -> None:
        """Make the last batch's guesses by the letters' `logits` [B, A], in place of the policy.

        A loop that has just run its network on the batch so saves a second forward pass.
        """
        self.dealer.advance(logits)
        self._advanced = True

    def resume(self, state: list[Tensor]) -> None:
        """Have the next pass go on from a `dealer.state()`."""
        self._saved = state

    def show(self, slots: Tensor) -> list[str]:
        """A batch's `slots` or `secrets` as text, such as `_a__e`."""
        symbols = [*self.alphabet, "_", ""]
        return ["".join(symbols[code] for code in row) for row in torch.atleast_2d(slots).tolist()]


def _is_same_in_workers(policy: Player | None) -> bool:
    """A function may close over any weights, so only a module can tell."""
    if not isinstance(policy, nn.Module):
        return policy is None
    return all(w.is_cpu and (w.is_shared() or not w.requires_grad) for w in policy.parameters())
