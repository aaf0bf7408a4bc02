"""Layers with the starting weights that the networks share."""

import torch
from torch import nn


def small_embedding(count: int, width: int) -> nn.Embedding:
    """An embedding that starts below unit variance, since several are summed."""
    embedding = nn.Embedding(count, width)
    nn.init.normal_(embedding.weight, std=0.3)
    return embedding


def zero_init_linear(inputs: int, outputs: int, first_bias: float = 0) -> nn.Linear:
    """A layer that starts by adding nothing."""
    layer = nn.Linear(inputs, outputs)
    with torch.no_grad():
        layer.weight.zero_()
        layer.bias.zero_()
        layer.bias[0] = first_bias
    return layer


def feed_forward(width: int) -> nn.Sequential:
    """The MLP in the second half of a residual block."""
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, 2 * width),
        nn.ReLU(inplace=True),
        zero_init_linear(2 * width, width),
    )
