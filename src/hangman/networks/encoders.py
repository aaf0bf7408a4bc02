"""Encoders let the slots of a word inform each other: [T, D] in, [T, D] out."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from hangman.errors import HangmanError, require_choice
from hangman.networks.layers import feed_forward, zero_init_linear
from hangman.networks.layout import Layout
from hangman.networks.outside import TARGET, instantiate


class RecurrentBlock(nn.Module):
    """A residual bidirectional LSTM or GRU, and then an MLP."""

    def __init__(self, cell: type[nn.LSTM | nn.GRU], width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.rnn = cell(width, width // 2, bidirectional=True)
        self.mlp = feed_forward(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, state: Tensor, layout: Layout) -> Tensor:
        state = state + self.dropout(layout.recur(self.rnn, self.norm(state)))
        return state + self.dropout(self.mlp(state))


class AttentionBlock(nn.Module):
    """Pre-norm self-attention. The features hold the positions."""

    def __init__(self, width: int, dropout: float, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = zero_init_linear(width, width)
        self.mlp = feed_forward(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, state: Tensor, layout: Layout) -> Tensor:
        qkv = layout.pad(self.qkv(self.norm(state))).unflatten(2, (3, self.heads, -1))
        query, key, value = qkv.permute(2, 0, 3, 1, 4)  # each [B, heads, L, D / heads]
        attended = scaled_dot_product_attention(query, key, value, layout.inside[:, None, None])
        state = state + self.dropout(self.out(layout.flatten(attended.transpose(1, 2).flatten(2))))
        return state + self.dropout(self.mlp(state))


class Stack(nn.Module):
    def __init__(self, blocks: Iterable[nn.Module]) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(blocks)

    def forward(self, state: Tensor, layout: Layout) -> Tensor:
        for block in self.blocks:
            state = block(state, layout)
        return state


class Padded(nn.Module):
    """A user's encoder, which is called as `encoder(state [B, L, D], inside [B, L])`."""

    def __init__(self, own: nn.Module) -> None:
        super().__init__()
        self.own = own

    def forward(self, state: Tensor, layout: Layout) -> Tensor:
        padded = layout.pad(state)
        encoded = self.own(padded, layout.inside)
        if not isinstance(encoded, Tensor) or encoded.shape != padded.shape:
            found = list(encoded.shape) if isinstance(encoded, Tensor) else type(encoded).__name__
            raise HangmanError(
                f"The encoder {type(self.own).__name__} must return a tensor of its input's "
                f"shape, {list(padded.shape)}, not {found}."
            )
        return layout.flatten(encoded)


# Each built-in kind's block, and the keys that it takes.
BLOCKS: dict[str, tuple[Callable[..., nn.Module], set[str]]] = {
    "lstm": (partial(RecurrentBlock, nn.LSTM), set()),
    "gru": (partial(RecurrentBlock, nn.GRU), set()),
    "transformer": (AttentionBlock, {"heads"}),
}


def check_encoder(encoder: dict[str, Any], width: int) -> None:
    """Refuse a built-in encoder that cannot be built. A user's own checks itself."""
    if TARGET in encoder:
        return
    kind = encoder.get("kind", "")
    require_choice("model.encoder.kind", kind, tuple(BLOCKS))
    if odd := encoder.keys() ^ {"kind", *BLOCKS[kind][1]}:
        fault = "has no" if min(odd) in encoder else "needs the"
        raise HangmanError(f"The {kind} encoder {fault} key model.encoder.{min(odd)}.")
    if kind != "transformer":
        if width % 2:
            raise HangmanError("model.width must be even: each direction takes half.")
    elif type(heads := encoder["heads"]) is not int or heads < 1 or width % heads:
        raise HangmanError(f"model.encoder.heads must divide model.width; {heads} does not.")


def build_encoder(encoder: dict[str, Any], width: int, blocks: int, dropout: float) -> nn.Module:
    if TARGET in encoder:
        if not isinstance(own := instantiate(encoder, width=width), nn.Module):
            raise HangmanError(f"The encoder {encoder[TARGET]} is not a torch.nn.Module.")
        return Padded(own)
    block, keys = BLOCKS[encoder["kind"]]
    return Stack(block(width, dropout, **{k: encoder[k] for k in keys}) for _ in range(blocks))
