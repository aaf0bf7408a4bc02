"""The speller: a causal LSTM for each direction, which gives the chance of a whole spelling.

It reads what K n-gram models expect next, so it only has to learn their errors. It runs over a
tree of P prefixes, so spellings that begin alike share that work.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from hangman.models.layers import (
    FARTHEST,
    FLOOR,
    LOG_PROB_SCALE,
    LetterAxis,
    feed_forward,
    small_embedding,
    zero_init_linear,
)
from hangman.ngram.tables import Ngrams, Prefixes
from hangman.runtime.errors import HangmanError, require_range

STATISTICS = 4  # for each n-gram model
SPELLINGS_AT_ONCE = 2048  # more would share more prefixes, but outgrow the CPU's cache
PRODUCT_BIAS = 3  # starts the mixture almost wholly on the product of experts

Memory = tuple[Tensor, Tensor]  # an LSTM's cell and output, each [P, D]


@dataclass
class SpellerConfig:
    width: int
    blocks: int
    dropout: float
    orders: list[int]  # of the n-gram models that it reads

    def __post_init__(self) -> None:
        require_range("speller.width", self.width, 2, 4096)
        require_range("speller.blocks", self.blocks, 1, 64)
        require_range("speller.dropout", self.dropout, 0, 0.9)
        if not self.orders or self.orders != sorted(set(self.orders)):
            raise HangmanError("speller.orders must be a rising list, such as [4,7,9].")
        for order in self.orders:
            require_range("Each of speller.orders", order, 2, 12)

    def least_weights(self) -> int:
        """A lower bound on the number of its weights, by which a damaged file is refused."""
        return self.blocks * self.width**2


class Block(nn.Module):
    """A residual LSTM and MLP, over a tree of prefixes."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.from_input = nn.Linear(width, 4 * width)
        self.from_parent = nn.Linear(width, 4 * width, bias=False)
        self.mlp = feed_forward(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, state: Tensor, prefixes: Prefixes) -> Tensor:
        """Each prefix goes on from its parent's memory, which torch's own LSTM cannot do."""
        cell = output = torch.zeros_like(state[: prefixes.sizes[0]])
        outputs = []
        levels = (each.split(prefixes.sizes) for each in (self.norm(state), prefixes.parents))
        for inputs, parents in zip(*levels, strict=True):
            memory = cell.index_select(0, parents), output.index_select(0, parents)
            cell, output = self._cell(inputs, memory)
            outputs.append(output)
        return self._residuals(state, torch.cat(outputs))

    def step(self, state: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        """`forward` for prefixes of one length, given their parents' memory."""
        memory = self._cell(self.norm(state), memory)
        return self._residuals(state, memory[1]), memory

    def _cell(self, inputs: Tensor, memory: Memory) -> Memory:
        gates = self.from_input(inputs).add_(self.from_parent(memory[1]))
        write, keep, read, candidate = gates.sigmoid_().chunk(4, 1)
        # 2 sigmoid - 1 is a tanh, and lets one call serve all four gates.
        cell = torch.addcmul(write * (2 * candidate - 1), keep, memory[0])
        return cell, read * cell.tanh()

    def _residuals(self, state: Tensor, output: Tensor) -> Tensor:
        state = state + self.dropout(output)
        return state + self.dropout(self.mlp(state))


class Reader(nn.Module):
    """The speller of one direction. It gives each prefix's next symbol's chances, as [P, A + 1]."""

    def __init__(self, letters: int, config: SpellerConfig) -> None:
        super().__init__()
        width, orders = config.width, len(config.orders)
        self.last = small_embedding(letters + 1, width)
        self.length = small_embedding(FARTHEST + 1, width)
        self.expected = nn.Linear(orders * (letters + 1), width)
        self.statistics = nn.Linear(orders * STATISTICS, width)
        self.blocks: Any = nn.ModuleList(Block(width, config.dropout) for _ in range(config.blocks))
        self.norm = nn.LayerNorm(width)
        # The heads start at zero: untrained, it is the geometric mean of the n-gram models.
        self.logits = zero_init_linear(width, letters + 1)
        self.powers = zero_init_linear(width, orders)
        self.shares = zero_init_linear(width, 1 + orders, first_bias=PRODUCT_BIAS)
        self.LETTER_AXES = {
            "last.weight": LetterAxis(0),
            "expected.weight": LetterAxis(1, runs=orders),
            "logits.weight": LetterAxis(0),
            "logits.bias": LetterAxis(0),
        }

    def forward(self, prefixes: Prefixes) -> Tensor:
        probs, logs = prefixes.probs, prefixes.probs.log()
        last_logs = logs[prefixes.previous, :, prefixes.last] * (prefixes.lengths > 0)[:, None]
        state = self._embed(prefixes.last, prefixes.lengths, probs, logs, last_logs)
        for block in self.blocks:
            state = block(state, prefixes)
        return self._predict(state, probs, logs)

    def step(
        self, last: Tensor, length: int, probs: Tensor, last_logs: Tensor, memories: list[Memory]
    ) -> tuple[Tensor, list[Memory]]:
        """`forward` for prefixes of one length, given their parents' memory in each block.

        `chances` [P, K, A + 1] is what each n-gram model expects next, and `last_logs` [P, K] the
        log probability that it gave to the `last` letter.
        """
        logs, after = probs.log(), []
        state = self._embed(last, last.new_full((1,), length), probs, logs, last_logs)
        for block, memory in zip(self.blocks, memories, strict=True):
            state, memory = block.step(state, memory)
            after.append(memory)
        return self._predict(state, probs, logs), after

    def _embed(
        self, last: Tensor, lengths: Tensor, probs: Tensor, logs: Tensor, last_logs: Tensor
    ) -> Tensor:
        scaled = (probs / FLOOR + 1).log() / LOG_PROB_SCALE
        # Each model's letters, and then each one's end: the letters' weights stand in whole runs.
        expected = torch.cat([scaled[..., :-1].flatten(1), scaled[..., -1]], 1)
        # How sure each n-gram model is, and how it fared on the last letter, each near -1 to 1.
        entropy = -(probs * logs).sum(2)
        sureness = [entropy - 1.5, probs.amax(2) * 4 - 2, logs.mean(2) / 2 + 3, last_logs / 2 + 1]
        return (
            self.last(last)
            + self.length(lengths.clamp(max=FARTHEST))
            + self.expected(expected)
            + self.statistics(torch.cat(sureness, 1))
        )

    def _predict(self, state: Tensor, probs: Tensor, logs: Tensor) -> Tensor:
        state = self.norm(state)
        # A product of experts sharpens the n-gram models, and a mixture with them bounds its harm.
        powers = self.powers(state).float() + 1 / logs.shape[1]
        product = (self.logits(state).float() + (powers[..., None] * logs).sum(1)).softmax(1)
        shares = self.shares(state).float().softmax(1)
        return shares[:, :1] * product + (shares[:, 1:, None] * probs).sum(1)


class Speller(nn.Module):
    """A reader for each direction, and the blend: how far play trusts each of their scores."""

    mix: Tensor
    board_share: Tensor

    def __init__(self, letters: int, config: SpellerConfig) -> None:
        super().__init__()
        self.config = config
        self.readers = nn.ModuleList(Reader(letters, config) for _ in range(2))
        # What is added to a spelling's log weight: this times the search's, and then `forward`.
        self.register_buffer("mix", torch.zeros(1 + 2 * (1 + len(config.orders))))
        # The board network's share of the letters' chances, beside the search's.
        self.register_buffer("board_share", torch.ones(()))

    def forward(self, directions: list[Prefixes]) -> Tensor:
        """[N, 2, 1 + K]: each spelling's log chance, by the reader and by each n-gram model."""
        totals = [
            prefixes.log_probs(torch.cat([reader(prefixes)[:, None], prefixes.probs], 1))
            for reader, prefixes in zip(self.readers, directions, strict=True)
        ]
        return torch.stack(totals, 1)

    @torch.no_grad()
    def log_probs(self, ngrams: Ngrams, spellings: Tensor) -> Tensor:
        """[N, 2 + 2K]: `forward` for `spellings` [N, L]. Both are on the CPU, wherever it is."""
        if not len(spellings):
            return torch.zeros(0, len(self.mix) - 1)
        device = self.mix.device
        parts = spellings.split(SPELLINGS_AT_ONCE if device.type == "cpu" else len(spellings))
        return (
            torch.cat([self(ngrams.read(part, device=device)) for part in parts]).flatten(1).cpu()
        )

    def blend(self, scores: Tensor) -> Tensor:
        """A spelling's new log weight, from its old one and its `log_chances` side by side."""
        return scores[..., 0] + scores @ self.mix.cpu()
