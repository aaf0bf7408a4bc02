"""The simulator: an endless stream of training batches, from a `LiveDealer` or a `BankDealer`."""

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
from hangman.simulator.live import LiveDealer, PolicyFn
from hangman.simulator.options import SimulatorConfig
from hangman.simulator.teacher import ListTeacher
from hangman.words.alphabet import Alphabet
from hangman.words.loading import Words, load_words
from hangman.words.wordlist import SPLIT, Part


class Simulator(IterableDataset[Batch]):
    """An endless `IterableDataset` of partly played Hangman games, which yields `Batch` objects.

    Each batch is the same pool of games a turn later, and a finished game is replaced by a new
    one. With a model as `teacher`, the boards come from words that the model samples instead.

    Args:
        words: A file, the words themselves, or None for the teacher's list or else the English one.
        batch_size: The number of boards in a batch, B.
        lives: The lives that a game starts with.
        seed: The random seed. Each rank, DataLoader worker and pass derives its own stream.
        policy: A network or function from `(slots, guessed, lives)` to logits, from which the
            guesses are sampled. None samples them from a bigram model.
        teacher: The source of the targets. None uses the secret's own letters. True uses the
            posterior over the listed words that fit, smoothed by an n-gram search. A model's name
            or path distils that model: its speller samples a bank of words, and a board's target
            is the letter distribution of the bank's words that fit.
        device: The device of the batches, and of the bank.
        alphabet: The letters in code order; by default the list's. Give a trained network's own.
        encoding: The text encoding of the `words` file.
        split: The part of the list to play: "train", "validation" or "test".
        greed: An inverse temperature: guesses are sampled in proportion to probability ** greed.
        varied: The share of games with random lives and less greedy guesses, as people play.
        turns: The most guesses per game between batches. Each extra one has probability 0.5.
            It has no effect when the teacher is a model.
        short: A bias to short words: each letter past 7 scales a word's weight by exp(-short).
        folds: The number of cross-validation folds. The search holds out the secret's fold.
        beam: The beam width of the search, with `teacher=True`.
        bank: The words that a model teacher samples; by default 200,000, or 100 million on a GPU.
        trust_code: Whether the teacher's model file may import the outside classes that it names.

    Example:
        >>> simulator = Simulator(batch_size=32)
        >>> network = BiLSTM(simulator.alphabet)
        >>> batch = next(iter(simulator))
        >>> batch.loss(network(batch.slots, batch.guessed, batch.lives)).backward()
    """

    def __init__(
        self,
        words: Words | None = None,
        batch_size: int = 256,
        lives: int = 6,
        seed: int = 0,
        policy: PolicyFn | None = None,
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
        # Count each worker's passes in shared memory, since a worker's copy of `self` is discarded.
        self._passes = torch.zeros(limits.WORKERS, dtype=torch.long).share_memory_()
        self._saved: list[Tensor] = []

    def __iter__(self) -> Iterator[Batch]:
        """Yield batches forever. Each rank, DataLoader worker and new pass gets different games."""
        worker = info.id if (info := get_worker_info()) else 0
        if info and not _stays_in_sync(getattr(self.dealer, "policy", None)):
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
        """Sample the latest batch's guesses from `logits`, instead of calling the policy.

        This saves a second forward pass in a loop that has just run its network on the batch.

        Args:
            logits: [B, A] each letter's logit of being in the word. A model teacher ignores them.
        """
        self.dealer.advance(logits)
        self._advanced = True

    def resume(self, state: list[Tensor]) -> None:
        """Make the next iteration continue from `state`, which `dealer.state()` returned."""
        self._saved = state

    def show(self, slots: Tensor) -> list[str]:
        """Decode boards or secrets as text.

        Args:
            slots: A batch's `slots` or `secrets` [B, L], or one row [L].

        Returns:
            One string per row, such as `_a__e`.
        """
        symbols = [*self.alphabet, "_", ""]
        return ["".join(symbols[code] for code in row) for row in torch.atleast_2d(slots).tolist()]


def _stays_in_sync(policy: PolicyFn | None) -> bool:
    """Return whether a DataLoader worker's copy of `policy` keeps the same weights as the original.

    Only a module can be checked, since a function may close over any weights.
    """
    if not isinstance(policy, nn.Module):
        return policy is None
    return all(w.is_cpu and (w.is_shared() or not w.requires_grad) for w in policy.parameters())
