"""Encoders mix information across a word's slots. They map [T, D] to [T, D] (see `Layout`)."""

from collections.abc import Iterable
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from hangman.models.layers import Layout, feed_forward, zero_init_linear
from hangman.runtime.errors import HangmanError


class Stack(nn.Module):
    """A stack of residual blocks. Each mixes across slots, then applies a position-wise MLP."""

    def __init__(self, blocks: Iterable[nn.Module]) -> None:
        super().__init__()
        self.blocks: Any = nn.ModuleList(blocks)

    def forward(self, state: Tensor, layout: Layout) -> Tensor:
        for block in self.blocks:
            state = state + block.dropout(block(state, layout))
            if layout.needed is not None and block is self.blocks[-1]:
                # Skip the last MLP for the slots whose outputs are unused.
                return state + block.dropout(layout.apply_masked(layout.needed, block.mlp, state))
            state = state + block.dropout(block.mlp(state))
        return state


class AttentionBlock(nn.Module):
    """Pre-norm self-attention. `Features` has already added the position embeddings."""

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
        return self.out(layout.flatten(attended.transpose(1, 2).flatten(2)))


class Transformer(Stack):
    def __init__(self, width: int, blocks: int, dropout: float, heads: int = 4) -> None:
        if type(heads) is not int or heads < 1 or width % heads:
            raise HangmanError(f"model.encoder.heads must divide model.width; {heads} does not.")
        super().__init__(AttentionBlock(width, dropout, heads) for _ in range(blocks))


class Padded(nn.Module):
    """An adapter that calls a custom encoder on padded tensors: `(state [B, L, D], mask [B, L])`.

    The mask is true at real slots. The encoder must return [B, L, D].
    """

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
