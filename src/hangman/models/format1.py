"""Support for model files of format 1. Do not change it: such files must always load."""

import json
from typing import Any

import xxhash
from torch import Tensor

HEADS = ("norm", "slot_head", "board_head", "slot_gate", "board_gate")


def checksum(header: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    digest = xxhash.xxh3_128(json.dumps(header, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().tobytes())
    return digest.hexdigest()


def weight_name(old: str) -> str:
    """Map a format 1 key, `network.NAME`, to its key in the board network's state dict."""
    name = old.removeprefix("network.")
    if name.startswith("blocks."):
        return f"encoder.{name.replace('.lstm.', '.rnn.')}"
    return f"heads.{name}" if name.partition(".")[0] in HEADS else f"features.{name}"


def upgrade(
    header: dict[str, Any], tensors: dict[str, Tensor]
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Convert a format 1 header and its tensors to format 2."""
    board = header["network"] | {"encoder": {"kind": "lstm"}}
    renamed = {
        f"board.{weight_name(name)}" if name.startswith("network.") else name: tensor
        for name, tensor in tensors.items()
    }
    return header | {"networks": {"board": board}, "origin": None}, renamed
