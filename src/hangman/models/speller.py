"""The speller: two character-level LSTM language models that score whole spellings.

One reads left to right, and the other right to left. Each takes the next-symbol distributions of
K n-gram models as input, so it only has to learn their errors. It runs over a trie of P prefixes,
so spellings with a common prefix share computation.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from hangman.models.layers import (
    LOG_PROB_SCALE,
    MAX_POSITION,
    PROB_FLOOR,
    LetterAxis,
    feed_forward,
    small_embedding,
    zero_init_linear,
)
from hangman.ngram.tables import Ngrams, Prefixes
from hangman.runtime.errors import HangmanError, require_range

STATS_PER_ORDER = 4  # confidence features for each n-gram model; see `Reader._embed`
SPELLINGS_AT_ONCE = 2048  # more would share more prefixes, but outgrow the CPU's cache
PRODUCT_BIAS = 3  # puts most of the mixture's initial weight on the product of experts

LSTMState = tuple[Tensor, Tensor]  # the cell state and hidden state, each [P, D]


@dataclass
class SpellerConfig:
    width: int
    blocks: int
    dropout: float
    orders: list[int]  # of the K n-gram models

    def __post_init__(self) -> None:
        require_range("speller.width", self.width, 2, 4096)
        require_range("speller.blocks", self.blocks, 1, 64)
        require_range("speller.dropout", self.dropout, 0, 0.9)
        if not self.orders or self.orders != sorted(set(self.orders)):
            raise HangmanError("speller.orders must be a rising list, such as [4,7,9].")
        for order in self.orders:
            require_range("Each of speller.orders", order, 2, 12)

    def min_parameters(self) -> int:
        """Return a lower bound on the parameter count, used to reject a damaged model file."""
        return self.blocks * self.width**2


class Block(nn.Module):
    """A residual block of an LSTM and an MLP, run over a trie of prefixes."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.from_input = nn.Linear(width, 4 * width)
        self.from_parent = nn.Linear(width, 4 * width, bias=False)
        self.mlp = feed_forward(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, state: Tensor, prefixes: Prefixes) -> Tensor:
        """Run the trie by levels. Each prefix continues its parent's state, as nn.LSTM cannot."""
        cell = output = torch.zeros_like(state[: prefixes.sizes[0]])
        outputs = []
        levels = (each.split(prefixes.sizes) for each in (self.norm(state), prefixes.parents))
        for inputs, parents in zip(*levels, strict=True):
            memory = cell.index_select(0, parents), output.index_select(0, parents)
            cell, output = self._cell(inputs, memory)
            outputs.append(output)
        return self._residuals(state, torch.cat(outputs))

    def step(self, state: Tensor, memory: LSTMState) -> tuple[Tensor, LSTMState]:
        """Run one level of `forward`: prefixes of one length, given their parents' LSTM state."""
        memory = self._cell(self.norm(state), memory)
        return self._residuals(state, memory[1]), memory

    def _cell(self, inputs: Tensor, memory: LSTMState) -> LSTMState:
        gates = self.from_input(inputs).add_(self.from_parent(memory[1]))
        input_gate, forget_gate, output_gate, candidate = gates.sigmoid_().chunk(4, 1)
        # 2 * sigmoid(x) - 1 = tanh(x / 2), so one sigmoid call activates all four gates.
        cell = torch.addcmul(input_gate * (2 * candidate - 1), forget_gate, memory[0])
        return cell, output_gate * cell.tanh()

    def _residuals(self, state: Tensor, output: Tensor) -> Tensor:
        state = state + self.dropout(output)
        return state + self.dropout(self.mlp(state))


class Reader(nn.Module):
    """One direction's language model. It returns next-symbol probabilities [P, A + 1].

    The last of the A + 1 symbols is the end of the word.
    """

    def __init__(self, letters: int, config: SpellerConfig) -> None:
        super().__init__()
        width, orders = config.width, len(config.orders)
        self.last = small_embedding(letters + 1, width)
        self.length = small_embedding(MAX_POSITION + 1, width)
        self.expected = nn.Linear(orders * (letters + 1), width)
        self.statistics = nn.Linear(orders * STATS_PER_ORDER, width)
        self.blocks: Any = nn.ModuleList(Block(width, config.dropout) for _ in range(config.blocks))
        self.norm = nn.LayerNorm(width)
        # The heads start at zero, so an untrained reader is near the n-gram models' geometric mean.
        self.logits = zero_init_linear(width, letters + 1)
        self.powers = zero_init_linear(width, orders)
        self.shares = zero_init_linear(width, 1 + orders, first_bias=PRODUCT_BIAS)
        self.LETTER_AXES = {
            "last.weight": LetterAxis(0),
            "expected.weight": LetterAxis(1, repeats=orders),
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
        self, last: Tensor, length: int, probs: Tensor, last_logs: Tensor, memories: list[LSTMState]
    ) -> tuple[Tensor, list[LSTMState]]:
        """Run one level of `forward`: prefixes of one length, given each block's parent state.

        `probs` [P, K, A + 1] holds each n-gram model's next-symbol distribution, and `last_logs`
        [P, K] the log probability that each model gave to the `last` letter.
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
        scaled = (probs / PROB_FLOOR + 1).log() / LOG_PROB_SCALE
        # Put every model's letters first and the end symbols last, as `LetterAxis` requires.
        expected = torch.cat([scaled[..., :-1].flatten(1), scaled[..., -1]], 1)
        # Each n-gram model's confidence and its score for the last letter, scaled to about [-1, 1].
        entropy = -(probs * logs).sum(2)
        stats = [entropy - 1.5, probs.amax(2) * 4 - 2, logs.mean(2) / 2 + 3, last_logs / 2 + 1]
        return (
            self.last(last)
            + self.length(lengths.clamp(max=MAX_POSITION))
            + self.expected(expected)
            + self.statistics(torch.cat(stats, 1))
        )

    def _predict(self, state: Tensor, probs: Tensor, logs: Tensor) -> Tensor:
        state = self.norm(state)
        # A product of experts sharpens the n-gram models' predictions. Mixing the product with
        # those models bounds the loss when it is confidently wrong.
        powers = self.powers(state).float() + 1 / logs.shape[1]
        product = (self.logits(state).float() + (powers[..., None] * logs).sum(1)).softmax(1)
        shares = self.shares(state).float().softmax(1)
        return shares[:, :1] * product + (shares[:, 1:, None] * probs).sum(1)


class Speller(nn.Module):
    """A `Reader` for each direction, and the blend weights that validation fits for play."""

    mix: Tensor
    board_share: Tensor

    def __init__(self, letters: int, config: SpellerConfig) -> None:
        super().__init__()
        self.config = config
        self.readers = nn.ModuleList(Reader(letters, config) for _ in range(2))
        # `blend`'s coefficients: one for the search's log weight, then one for each of the scores.
        self.register_buffer("mix", torch.zeros(1 + 2 * (1 + len(config.orders))))
        # The board network's weight in the letter probabilities; the search has the rest.
        self.register_buffer("board_share", torch.ones(()))

    def forward(self, directions: list[Prefixes]) -> Tensor:
        """Return log probabilities [N, 2, 1 + K]: per direction, the reader's and the n-grams'."""
        totals = [
            prefixes.log_probs(torch.cat([reader(prefixes)[:, None], prefixes.probs], 1))
            for reader, prefixes in zip(self.readers, directions, strict=True)
        ]
        return torch.stack(totals, 1)

    @torch.no_grad()
    def log_probs(self, ngrams: Ngrams, spellings: Tensor) -> Tensor:
        """Score `spellings` [N, L] with `forward`, as [N, 2 + 2K]. Both tensors are on the CPU."""
        if not len(spellings):
            return torch.zeros(0, len(self.mix) - 1)
        device = self.mix.device
        parts = spellings.split(SPELLINGS_AT_ONCE if device.type == "cpu" else len(spellings))
        return (
            torch.cat([self(ngrams.read(part, device=device)) for part in parts]).flatten(1).cpu()
        )

    def blend(self, scores: Tensor) -> Tensor:
        """Return each spelling's new log weight from `scores`: its old one, then `log_probs`."""
        return scores[..., 0] + scores @ self.mix.cpu()
