"""The BiLSTM: partly revealed words in, the logits of their hidden letters out.

Features embed each slot, with its board's guessed letters and lives. The encoder lets the slots
inform each other. The heads give each blank's letter, and each letter's chance of a hit.
"""

import os
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from hangman.game import Board, from_indices
from hangman.models.config import NetworkConfig, class_name
from hangman.models.encoders import Padded, Stack
from hangman.models.evidence import SEARCH_STATS, SOURCES, Evidence
from hangman.models.export import to_onnx
from hangman.models.layers import (
    FARTHEST,
    LAYOUT_OF,
    LOG_PROB_SCALE,
    NEVER,
    Layout,
    LetterAxis,
    embed,
    feed_forward,
    noisy_or_logit,
    small_embedding,
    zero_init_linear,
)
from hangman.models.modelfile import ModelFile, ancestry, load_model, weights_digest
from hangman.models.plugins import TARGET, instantiate, is_built_in
from hangman.ngram.tables import SearchConfig
from hangman.runtime.errors import HangmanError
from hangman.runtime.files import expand, write_atomically
from hangman.words.alphabet import HIDDEN, PAD, Alphabet

MOST_LIVES = 10
WINDOW_SIZES = (2, 3, 4, 5, 6)
REACH = max(WINDOW_SIZES) - 1  # how far a window can stretch to either side of its slot
ROW_WIDTH = 16  # for the same memory, more rows win more than wider ones
TABLE_GAIN = 4  # the table starts at zero, and this lets it catch up with the other embeddings


class Source(NamedTuple):
    """The file that a network was loaded from."""

    weights: str  # their digest at the time
    ancestry: dict[str, Any]
    record: dict[str, Any]


class BiLSTM(nn.Module):
    """`keys` are those of `NetworkConfig`, as in `BiLSTM(alphabet, width=256, encoder="gru")`."""

    def __init__(
        self, alphabet: Alphabet | str, config: NetworkConfig | None = None, **keys: Any
    ) -> None:
        super().__init__()
        self.alphabet = Alphabet.given(alphabet).letters
        self.config = config = replace(config or NetworkConfig(), **keys)
        self.source: Source | None = None
        self.features = Features(len(self.alphabet), config)
        self.encoder = _build_encoder(config)
        self.heads = Heads(len(self.alphabet), config.width, config.evidence)

    def forward(
        self, slots: Tensor, guessed: Tensor, lives: Tensor, evidence: "Evidence | None" = None
    ) -> tuple[Tensor, Tensor]:
        """The logits of each blank's letter [B, L, A], and of each letter's hit [B, A].

        The inputs are a `Simulator`'s: `slots` [B, L], `guessed` [B, A] and `lives` [B].
        A letter that has been guessed gets a very low logit in both.
        """
        if self.config.evidence and evidence is None:
            raise HangmanError(
                "This network reads the search's evidence, and cannot run without it. Play it "
                'with Guesser.load, or take one that reads the board alone: BiLSTM.load("plain").'
            )
        layout = LAYOUT_OF.get()(slots) or self._checked_layout(slots, guessed, lives)
        board = Board(from_indices(slots, len(self.alphabet)).long(), guessed.bool(), lives.long())
        inputs = Inputs.of(board, layout, evidence)
        slot_logs, letters = self.heads(self.encoder(self.features(inputs), layout), inputs)
        return layout.pad(slot_logs, slots.shape[1]), letters.masked_fill(board.guessed, NEVER)

    def _checked_layout(self, slots: Tensor, guessed: Tensor, lives: Tensor) -> Layout:
        letters = len(self.alphabet)
        if (
            slots.ndim != 2
            or guessed.shape != (len(slots), letters)
            or lives.shape != (len(slots),)
        ):
            raise HangmanError(
                f"The network takes slots [B, L], guessed [B, {letters}] and lives [B], not "
                f"{list(slots.shape)}, {list(guessed.shape)} and {list(lives.shape)}."
            )
        codes = slots.cpu()
        if codes.min() < 0 or codes.max() > letters + 1:
            raise HangmanError(
                f"A slot is a letter from 0 to {letters - 1}, {letters} for a blank, "
                f"or {letters + 1} for padding."
            )
        return Layout((codes <= letters).sum(1), slots.device)

    @staticmethod
    def load(name: str | os.PathLike[str], trust_code: bool = False) -> Any:
        """The network of a shipped model, a model file or a run's folder, in eval mode."""
        model = load_model(name, trust_code)
        if isinstance(network := model.network, BiLSTM):
            network.source = Source(weights_digest(network), ancestry(name, model), model.record)
        return network

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `Guesser.load` and `ckpt=` open."""
        write_atomically(expand(path), self.model_file().to_bytes())

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write `forward` as an ONNX file, for boards of any one length."""
        write_atomically(expand(path), to_onnx(self, self.alphabet))

    def model_file(self) -> ModelFile:
        """It holds what is known of the training, and names a subclass with its own `forward`."""
        config, alphabet = self.config, Alphabet(self.alphabet)
        if type(self).forward is not BiLSTM.forward and not config.extra:
            config = replace(config, extra={TARGET: class_name(type(self))})
        model = ModelFile(self, alphabet, SearchConfig(), "", None, described=config)
        if not (source := self.source):
            return model
        if source.weights != weights_digest(self):  # it may have learnt from any words since
            return replace(model, origin=source.ancestry)
        facts = source.ancestry
        return replace(
            model, digest=facts["words_sha256"], origin=facts["origin"], record=source.record
        )


@dataclass(frozen=True)
class Inputs:
    """A batch, with what both the features and the heads need of it laid flat once."""

    board: Board
    layout: Layout
    slots: Tensor  # [T] a letter or HIDDEN
    hidden: Tensor  # [T, 1] float
    evidence: Evidence | None
    slot_logs: Tensor | None  # [T, SOURCES, A] the evidence's

    @classmethod
    def of(cls, board: Board, layout: Layout, evidence: Evidence | None) -> "Inputs":
        slots = layout.flatten(board.slots)
        hidden = (slots == HIDDEN)[:, None].float()
        slot_logs = evidence.slot_logs(layout) if evidence else None
        return cls(board, layout, slots, hidden, evidence, slot_logs)


class Features(nn.Module):
    """One vector for each slot, as [T, D]: its own embeddings plus its board's."""

    LETTER_AXES = {
        "symbol.weight": LetterAxis(0, start=1),
        "guessed.weight": LetterAxis(1, runs=2),
        "slot_evidence.weight": LetterAxis(1, runs=SOURCES),
        "board_evidence.weight": LetterAxis(1, runs=SOURCES),
    }

    def __init__(self, letters: int, config: NetworkConfig) -> None:
        super().__init__()
        width, rows = config.width, config.windows
        self.symbol = small_embedding(letters + 1, width)  # the blank, then the letters
        self.from_start = small_embedding(FARTHEST + 1, width)
        self.from_end = small_embedding(FARTHEST + 1, width)
        self.lives = small_embedding(MOST_LIVES + 1, width)
        self.guessed = nn.Linear(2 * letters, width)  # hits and misses apart
        self.windows = Windows(letters, rows, width, config.windows_apart) if rows else None
        if config.evidence:
            self.slot_evidence = nn.Linear(SOURCES * letters, width)
            self.board_evidence = nn.Linear(SOURCES * letters + SEARCH_STATS, width)

    def forward(self, inputs: Inputs) -> Tensor:
        board, layout, evidence = inputs.board, inputs.layout, inputs.evidence
        hits, dtype = board.shown().any(1), self.guessed.weight.dtype
        context = self.guessed(torch.cat([hits, board.guessed & ~hits], 1).to(dtype))
        context = context + embed((self.lives, board.lives.clamp(0, MOST_LIVES)))
        state = embed(
            (self.symbol, inputs.slots - HIDDEN),
            (self.from_start, layout.slot.clamp(max=FARTHEST)),
            (self.from_end, layout.from_end.clamp(max=FARTHEST)),
        )
        if self.windows:
            state = state + self.windows(board.slots, layout)
        if evidence and inputs.slot_logs is not None:
            found = inputs.slot_logs.flatten(1) / LOG_PROB_SCALE
            state = state + self.slot_evidence(found.to(dtype)) * inputs.hidden.to(dtype)
            open_letters = (evidence.letters.sigmoid() * ~board.guessed[:, None]).flatten(1)
            summary = torch.cat([open_letters, evidence.search_stats], 1)
            context = context + self.board_evidence(summary.to(dtype))
        return state + context.index_select(0, layout.board)


class WindowTable(nn.Embedding):
    def forward(self, rows: Tensor) -> Tensor:
        if self.sparse:
            return super().forward(rows)
        # An embedding's dense backward pass sorts its indices, which is a tenth of a GPU's step.
        return self.weight.index_select(0, rows.flatten()).view(*rows.shape, ROW_WIDTH)


class Windows(nn.Module):
    """An embedding of the short windows around each slot, such as `_ing` or `qu_`.

    It gives the network the memory of an n-gram table. There are too many windows for a row each,
    so they are hashed into one table. The word's ends count as symbols.
    With `apart`, only blanks read it, and each window has its own projection. Otherwise they add.
    """

    LETTER_AXES = {"symbol_keys": LetterAxis(0, start=-PAD)}
    symbol_keys: Tensor
    place_keys: Tensor

    def __init__(self, letters: int, rows: int, width: int, apart: bool) -> None:
        super().__init__()
        self.apart = apart
        self.table = WindowTable.from_pretrained(torch.zeros(rows, ROW_WIDTH), freeze=False)
        self.widen = nn.Linear(ROW_WIDTH * (sum(WINDOW_SIZES) if apart else 1), width, bias=False)
        nn.init.uniform_(self.widen.weight, -(ROW_WIDTH**-0.5), ROW_WIDTH**-0.5)
        # A window's hash is the sum, over its places, of the symbol's key times the place's.
        offsets = torch.arange(-REACH, REACH + 1)
        spans = [(start, start + size) for size in WINDOW_SIZES for start in range(1 - size, 1)]
        covered = torch.stack([(start <= offsets) & (offsets < stop) for start, stop in spans])
        self.register_buffer("symbol_keys", torch.randint(2**28, (letters - PAD,)))
        self.register_buffer("place_keys", torch.randint(2**28, covered.shape) * covered)

    def forward(self, slots: Tensor, layout: Layout) -> Tensor:
        """[B, L] to [T, D]."""
        keys = self.symbol_keys[pad(slots, (REACH, REACH), value=PAD).long() - PAD]
        shifts = [keys[:, start : start + slots.shape[1]] for start in range(2 * REACH + 1)]
        around = layout.flatten(torch.stack(shifts, 2))
        # Added one by one: onnxruntime's own sum rounds large whole numbers.
        terms = (around[:, place, None] * keys for place, keys in enumerate(self.place_keys.T))
        rows = reduce(torch.add, terms) // 2**16 % self.table.num_embeddings  # low bits mix least
        if not self.apart:
            return self._read(rows)
        return layout.where(layout.flatten(slots) == HIDDEN, self._read, rows)

    def _read(self, rows: Tensor) -> Tensor:
        found = self.table(rows).flatten(1) if self.apart else self.table(rows).sum(1)
        return self.widen(TABLE_GAIN * found.to(self.widen.weight.dtype))


class RecurrentBlock(nn.Module):
    """A bidirectional LSTM or GRU, and the MLP that `Stack` runs after it."""

    def __init__(self, cell: type[nn.LSTM | nn.GRU], width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.rnn = cell(width, width // 2, bidirectional=True)
        self.mlp = feed_forward(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, state: Tensor, layout: Layout) -> Tensor:
        return layout.recur(self.rnn, self.norm(state))


class LSTMEncoder(Stack):
    def __init__(self, width: int, blocks: int, dropout: float) -> None:
        super().__init__(RecurrentBlock(nn.LSTM, width, dropout) for _ in range(blocks))


class GRUEncoder(Stack):
    def __init__(self, width: int, blocks: int, dropout: float) -> None:
        super().__init__(RecurrentBlock(nn.GRU, width, dropout) for _ in range(blocks))


def _build_encoder(config: NetworkConfig) -> nn.Module:
    if is_built_in(config.encoder):
        return instantiate(config.encoder, config.width, config.blocks, config.dropout)
    if not isinstance(own := instantiate(config.encoder, width=config.width), nn.Module):
        raise HangmanError(f"The encoder {config.encoder[TARGET]} is not a torch.nn.Module.")
    return Padded(own)


class Heads(nn.Module):
    """Two outputs: a distribution for each slot, and a hit's chance for each letter."""

    LETTER_AXES = dict.fromkeys(
        ["slot_head.weight", "slot_head.bias", "board_head.weight", "board_head.bias"],
        LetterAxis(0),
    )

    def __init__(self, letters: int, width: int, evidence: bool) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.slot_head = zero_init_linear(width, letters)
        self.board_head = zero_init_linear(width, letters)
        if evidence:
            # The gates start by passing the mixed source alone: untrained, it plays as the search.
            self.slot_gate = zero_init_linear(width, SOURCES, first_bias=1)
            self.board_gate = zero_init_linear(width, SOURCES + 1, first_bias=1)

    def forward(self, state: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Each slot's log probabilities [T, A], and each letter's logit [B, A], in float32."""
        board, layout, hidden = inputs.board, inputs.layout, inputs.hidden
        state, blanks = self.norm(state), layout.total(hidden).clamp(min=1)

        def mean_over_blanks(head: nn.Linear) -> Tensor:
            return layout.total(head(state).float() * hidden) / blanks

        logits = self.slot_head(state).float()
        if inputs.evidence:
            logits = logits + (self.slot_gate(state).float()[..., None] * inputs.slot_logs).sum(1)
        excluded = (board.guessed.float() * NEVER).index_select(0, layout.board)
        slot_logs = (logits + excluded).log_softmax(1)

        # The slots are not independent, so the board's head corrects their noisy-or.
        letters = noisy_or_logit(slot_logs, hidden, layout.total)
        if inputs.evidence:
            estimates = torch.cat([inputs.evidence.letters, letters[:, None]], 1)
            letters = (mean_over_blanks(self.board_gate)[..., None] * estimates).sum(1)
        return slot_logs, letters + mean_over_blanks(self.board_head)
