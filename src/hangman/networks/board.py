"""The board network: boards and the search's evidence in, letter chances out."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from hangman.errors import require_range
from hangman.game import Board
from hangman.networks.encoders import build_encoder, check_encoder
from hangman.networks.features import Evidence, Features, Inputs
from hangman.networks.heads import Heads, Prediction
from hangman.networks.layout import Layout
from hangman.networks.outside import TARGET


@dataclass
class Shape:
    """The `model.*` keys, which a model file records."""

    width: int
    blocks: int
    dropout: float
    evidence: bool  # whether it reads the search
    # A built-in `kind` or a user's `_target_`, with its keys.
    encoder: dict[str, Any] = field(default_factory=lambda: {"kind": "lstm"})
    windows: int = 0  # rows in the table of windows; 0 for none
    windows_apart: bool = False

    def __post_init__(self) -> None:
        require_range("model.width", self.width, 2, 4096)
        require_range("model.blocks", self.blocks, 1, 64)
        require_range("model.dropout", self.dropout, 0, 0.9)
        require_range("model.windows", self.windows, 0, 2**24)
        unused = TARGET if self.encoder.get(TARGET) is None else "kind"
        self.encoder = {key: value for key, value in self.encoder.items() if key != unused}
        check_encoder(self.encoder, self.width)

    def least_weights(self) -> int:
        """A lower bound on the number of its weights, by which a damaged file is refused."""
        body = self.width if TARGET in self.encoder else self.blocks * self.width**2
        return body + self.windows


class Network(nn.Module):
    """Embeds each slot, lets the slots inform each other, and predicts the hidden letters."""

    def __init__(self, letters: int, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.features = Features(
            letters, shape.width, shape.evidence, shape.windows, shape.windows_apart
        )
        self.encoder = build_encoder(shape.encoder, shape.width, shape.blocks, shape.dropout)
        self.heads = Heads(letters, shape.width, shape.evidence)

    def forward(self, board: Board, layout: Layout, evidence: Evidence | None = None) -> Prediction:
        inputs = Inputs.of(board, layout, evidence)
        return self.heads(self.encoder(self.features(inputs), layout), inputs)

    @torch.no_grad()
    def chances(self, board: Board, evidence: Evidence | None) -> tuple[Tensor, Tensor]:
        """Each slot's letter distribution [B, L, A], and each letter's chance of a hit [B, A].

        The board and the answer are on the CPU, wherever the network is.
        """
        device = self.heads.slot_head.weight.device
        layout = Layout(board.lengths(), device)
        with torch.autocast("cuda", enabled=device.type == "cuda"):
            prediction = self(board.to(device), layout, evidence and evidence.to(device))
        shown = board.shown().float()
        slots = layout.pad(prediction.slots.exp(), shown.shape[1]).cpu()
        letters = prediction.letters.float().sigmoid().cpu()
        return (
            slots.where(board.hidden()[..., None], shown),
            letters.where(~board.guessed, shown.amax(1)),
        )
