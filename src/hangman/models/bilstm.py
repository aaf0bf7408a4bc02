"""The BiLSTM, which predicts the hidden letters of partly revealed words.

`Features` embeds each slot, with its board's guessed letters and lives. The encoder mixes
information across a word's slots. `Heads` predicts each blank's letter, and whether each letter
is in the word. T is the number of slots in a batch, without padding (see `Layout`).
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
    LAYOUT_OVERRIDE,
    LOG_PROB_SCALE,
    MASKED_LOGIT,
    MAX_POSITION,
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

MAX_LIVES = 10  # boards with more lives share this number's embedding
WINDOW_SIZES = (2, 3, 4, 5, 6)
WINDOW_RADIUS = max(WINDOW_SIZES) - 1  # slots that a window can cover on either side
ROW_WIDTH = 16  # of the window table: at equal memory, more rows beat wider rows
TABLE_GAIN = 4  # scales the zero-initialized table up, so that it catches up with other embeddings


class Source(NamedTuple):
    """The provenance of a network that was loaded from a model file."""

    weights: str  # `weights_digest` at load time, to detect later training
    ancestry: dict[str, Any]
    record: dict[str, Any]


class BiLSTM(nn.Module):
    """A bidirectional LSTM that predicts the hidden letters of Hangman boards.

    Args:
        alphabet: The A letters, in the order of their indices.
        config: The architecture. The default is `NetworkConfig()`.
        **keys: Overrides of the config: `width` (hidden size, 128), `blocks` (residual blocks, 2),
            `dropout` (0), `encoder` ("lstm", "gru" or "transformer"), `windows` (rows of hashed
            n-gram embeddings, 0 for none), `windows_apart` (one projection for each window) and
            `evidence` (also read the n-gram search's output).

    Example:
        >>> from hangman import BiLSTM, Simulator
        >>> simulator = Simulator(batch_size=8)
        >>> network = BiLSTM(simulator.alphabet, width=64)
        >>> batch = next(iter(simulator))
        >>> batch.loss(network(batch.slots, batch.guessed, batch.lives)).backward()
    """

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
        """Predict each blank's letter, and which letters are in each word.

        Args:
            slots: [B, L] integers: 0 to A - 1 for a letter, A for a blank, A + 1 for padding.
            guessed: [B, A] bool mask of the letters guessed so far, both hits and misses.
            lives: [B] lives left. A `Simulator` batch holds all three tensors.
            evidence: The search's output, which a network with `evidence=True` requires.

        Returns:
            Slot logits [B, L, A], already log-softmaxed and meaningful only at blanks, and letter
            logits [B, A], whose sigmoid is the probability that the letter is in the word.
            Guessed letters are masked to about -10,000 in both.
        """
        if self.config.evidence and evidence is None:
            raise HangmanError(
                "This network reads the search's evidence, and cannot run without it. Play it "
                'with Guesser.load, or take one that reads the board alone: BiLSTM.load("plain").'
            )
        layout = LAYOUT_OVERRIDE.get()(slots) or self._checked_layout(slots, guessed, lives)
        board = Board(from_indices(slots, len(self.alphabet)).long(), guessed.bool(), lives.long())
        inputs = Inputs.of(board, layout, evidence)
        log_probs, logits = self.heads(self.encoder(self.features(inputs), layout), inputs)
        return layout.pad(log_probs, slots.shape[1]), logits.masked_fill(
            board.guessed, MASKED_LOGIT
        )

    def _checked_layout(self, slots: Tensor, guessed: Tensor, lives: Tensor) -> Layout:
        """Validate the inputs' shapes and slot indices, and return the batch's layout."""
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
        """Load a trained network.

        Args:
            name: A shipped model's name, a model file or a run's folder. Of the shipped models,
                only "plain" runs on the board alone; the others need the search's evidence.
            trust_code: Allow importing custom classes that the file names, which runs their code.

        Returns:
            The network in eval mode: a `BiLSTM`, or the custom class that the file names.
        """
        model = load_model(name, trust_code)
        if isinstance(network := model.network, BiLSTM):
            network.source = Source(weights_digest(network), ancestry(name, model), model.record)
        return network

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors model file to `path`, for `load`, `Guesser.load` or `ckpt=`.

        With `windows`, saving is lossy: the table is stored in 4 bits, and the rest in float16.
        """
        write_atomically(expand(path), self.model_file().to_bytes())

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write `forward` to `path` as an ONNX model. This needs the extra `onnx`.

        The model maps `slots`, `guessed` and `lives` to `slot_logits` and `letter_logits`. The
        boards of one batch must have the same length, without padding.
        """
        write_atomically(expand(path), to_onnx(self, self.alphabet))

    def model_file(self) -> ModelFile:
        """Return the `ModelFile` that `save` writes, with whatever is known of the training.

        A subclass that overrides `forward` is recorded by name, so that loading rebuilds it.
        """
        config, alphabet = self.config, Alphabet(self.alphabet)
        if type(self).forward is not BiLSTM.forward and not config.extra:
            config = replace(config, extra={TARGET: class_name(type(self))})
        model = ModelFile(self, alphabet, SearchConfig(), "", None, described=config)
        if not (source := self.source):
            return model
        if source.weights != weights_digest(self):  # trained since loading, on unknown words
            return replace(model, origin=source.ancestry)
        facts = source.ancestry
        return replace(
            model, digest=facts["words_sha256"], origin=facts["origin"], record=source.record
        )


@dataclass(frozen=True)
class Inputs:
    """A batch, with the tensors that `Features` and `Heads` share flattened once to [T, ...]."""

    board: Board
    layout: Layout
    slots: Tensor  # [T] a letter or HIDDEN
    hidden: Tensor  # [T, 1] float mask of the blanks
    evidence: Evidence | None
    log_probs: Tensor | None  # [T, SOURCES, A] from `Evidence.slot_log_probs`

    @classmethod
    def of(cls, board: Board, layout: Layout, evidence: Evidence | None) -> "Inputs":
        slots = layout.flatten(board.slots)
        hidden = (slots == HIDDEN)[:, None].float()
        log_probs = evidence.slot_log_probs(layout) if evidence else None
        return cls(board, layout, slots, hidden, evidence, log_probs)


class Features(nn.Module):
    """The input embedding [T, D]: the sum of each slot's own features and its board's."""

    LETTER_AXES = {
        "symbol.weight": LetterAxis(0, start=1),
        "guessed.weight": LetterAxis(1, repeats=2),
        "slot_evidence.weight": LetterAxis(1, repeats=SOURCES),
        "board_evidence.weight": LetterAxis(1, repeats=SOURCES),
    }

    def __init__(self, letters: int, config: NetworkConfig) -> None:
        super().__init__()
        width, rows = config.width, config.windows
        self.symbol = small_embedding(letters + 1, width)  # the blank, then the letters
        self.from_start = small_embedding(MAX_POSITION + 1, width)
        self.from_end = small_embedding(MAX_POSITION + 1, width)
        self.lives = small_embedding(MAX_LIVES + 1, width)
        self.guessed = nn.Linear(2 * letters, width)  # multi-hot hits, then multi-hot misses
        self.windows = Windows(letters, rows, width, config.windows_apart) if rows else None
        if config.evidence:
            self.slot_evidence = nn.Linear(SOURCES * letters, width)
            self.board_evidence = nn.Linear(SOURCES * letters + SEARCH_STATS, width)

    def forward(self, inputs: Inputs) -> Tensor:
        board, layout, evidence = inputs.board, inputs.layout, inputs.evidence
        hits, dtype = board.shown().any(1), self.guessed.weight.dtype
        context = self.guessed(torch.cat([hits, board.guessed & ~hits], 1).to(dtype))
        context = context + embed((self.lives, board.lives.clamp(0, MAX_LIVES)))
        state = embed(
            (self.symbol, inputs.slots - HIDDEN),
            (self.from_start, layout.slot.clamp(max=MAX_POSITION)),
            (self.from_end, layout.from_end.clamp(max=MAX_POSITION)),
        )
        if self.windows:
            state = state + self.windows(board.slots, layout)
        if evidence and inputs.log_probs is not None:
            found = inputs.log_probs.flatten(1) / LOG_PROB_SCALE
            state = state + self.slot_evidence(found.to(dtype)) * inputs.hidden.to(dtype)
            open_letters = (evidence.letters.sigmoid() * ~board.guessed[:, None]).flatten(1)
            summary = torch.cat([open_letters, evidence.search_stats], 1)
            context = context + self.board_evidence(summary.to(dtype))
        return state + context.index_select(0, layout.board)


class WindowTable(nn.Embedding):
    """An embedding table with a faster dense backward pass."""

    def forward(self, rows: Tensor) -> Tensor:
        if self.sparse:
            return super().forward(rows)
        # nn.Embedding's dense backward pass sorts its indices, which takes 10% of a GPU step.
        return self.weight.index_select(0, rows.flatten()).view(*rows.shape, ROW_WIDTH)


class Windows(nn.Module):
    """Hashed n-gram embeddings of the short windows around each slot, such as `_ing` or `qu_`.

    They let the network memorize as an n-gram table does. There are too many windows for a row
    each, so they are hashed into one table. Word boundaries count as symbols. With `apart`, only
    blanks are embedded and each window has its own projection; otherwise the embeddings are summed.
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
        # A window's hash is the sum over its positions of symbol key * position key.
        offsets = torch.arange(-WINDOW_RADIUS, WINDOW_RADIUS + 1)
        spans = [(start, start + size) for size in WINDOW_SIZES for start in range(1 - size, 1)]
        covered = torch.stack([(start <= offsets) & (offsets < stop) for start, stop in spans])
        self.register_buffer("symbol_keys", torch.randint(2**28, (letters - PAD,)))
        self.register_buffer("place_keys", torch.randint(2**28, covered.shape) * covered)

    def forward(self, slots: Tensor, layout: Layout) -> Tensor:
        """Embed the windows around each of `slots` [B, L], as [T, D]."""
        keys = self.symbol_keys[pad(slots, (WINDOW_RADIUS, WINDOW_RADIUS), value=PAD).long() - PAD]
        shifts = [keys[:, i : i + slots.shape[1]] for i in range(2 * WINDOW_RADIUS + 1)]
        around = layout.flatten(torch.stack(shifts, 2))
        # Add the terms one by one, because onnxruntime's sum rounds large integers.
        # Then drop the hash's low 16 bits, which are the least well mixed.
        terms = (around[:, place, None] * keys for place, keys in enumerate(self.place_keys.T))
        rows = reduce(torch.add, terms) // 2**16 % self.table.num_embeddings
        if not self.apart:
            return self._embed_rows(rows)
        return layout.apply_masked(layout.flatten(slots) == HIDDEN, self._embed_rows, rows)

    def _embed_rows(self, rows: Tensor) -> Tensor:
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
        return layout.run_rnn(self.rnn, self.norm(state))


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
    """The output heads: a letter distribution for each slot, and a hit logit for each letter."""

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
            # The gates start at 1 for the mixture of the search directions and 0 for the rest,
            # so an untrained network plays like the search.
            self.slot_gate = zero_init_linear(width, SOURCES, first_bias=1)
            self.board_gate = zero_init_linear(width, SOURCES + 1, first_bias=1)

    def forward(self, state: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Return slot log probabilities [T, A] and letter logits [B, A], in float32."""
        board, layout, hidden = inputs.board, inputs.layout, inputs.hidden
        state, blanks = self.norm(state), layout.board_sums(hidden).clamp(min=1)

        def mean_over_blanks(head: nn.Linear) -> Tensor:
            return layout.board_sums(head(state).float() * hidden) / blanks

        logits = self.slot_head(state).float()
        if inputs.evidence:
            logits = logits + (self.slot_gate(state).float()[..., None] * inputs.log_probs).sum(1)
        excluded = (board.guessed.float() * MASKED_LOGIT).index_select(0, layout.board)
        slot_log_probs = (logits + excluded).log_softmax(1)

        # Pool the slots by noisy-or. That assumes independence, so `board_head` corrects it.
        letters = noisy_or_logit(slot_log_probs, hidden, layout.board_sums)
        if inputs.evidence:
            estimates = torch.cat([inputs.evidence.letters, letters[:, None]], 1)
            letters = (mean_over_blanks(self.board_gate)[..., None] * estimates).sum(1)
        return slot_log_probs, letters + mean_over_blanks(self.board_head)
