"""The flat layout of a batch.

T counts the real slots of a batch. They are kept in one flat row, so padding costs nothing and
never reaches a recurrent layer.
"""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence


class Layout:
    """Where the slots of boards of these lengths stand in the flat row.

    A GPU takes them as one packed sequence. A CPU's quick LSTM refuses that, and takes one
    rectangle for each length.
    """

    def __init__(self, lengths: Tensor, device: torch.device, packed: bool | None = None) -> None:
        lengths = lengths.cpu()
        self.packed = device.type != "cpu" if packed is None else packed
        inside = torch.arange(int(lengths.max()), device="cpu") < lengths[:, None]
        order = lengths.argsort(descending=True, stable=True)
        self.batch_sizes = inside.sum(0)
        slot, rank = inside[order].T.nonzero().T
        board = order[rank]
        if not self.packed:
            by_length = lengths[board].argsort(stable=True)
            slot, board = slot[by_length], board[by_length]
        kinds, counts = lengths.unique(return_counts=True)
        self.rectangles = list(zip(kinds.tolist(), counts.tolist(), strict=True))
        self.inside = inside.to(device)  # [B, L] the slots that are not padding
        self.board, self.slot = board.to(device), slot.to(device)
        self.from_end = (lengths[board] - 1 - slot).to(device)

    def flatten(self, padded: Tensor) -> Tensor:
        """[B, L, …] to [T, …]."""
        return padded.flatten(0, 1).index_select(0, self.board * padded.shape[1] + self.slot)

    def pad(self, flat: Tensor, length: int | None = None) -> Tensor:
        """[T, D] to [B, L, D], with zeros past each word's end."""
        boards, longest = self.inside.shape
        padded = flat.new_zeros((boards, length or longest, flat.shape[1]))
        return padded.index_put((self.board, self.slot), flat)

    def total(self, flat: Tensor, boards: int) -> Tensor:
        """[T, D] to [B, D], summed over each board's slots."""
        return flat.new_zeros((boards, flat.shape[1])).index_add(0, self.board, flat)

    def recur(self, rnn: nn.RNNBase, flat: Tensor) -> Tensor:
        if self.packed:
            return rnn(PackedSequence(flat, self.batch_sizes))[0].data
        parts = flat.split([length * count for length, count in self.rectangles])
        pairs = zip(parts, self.rectangles, strict=True)
        return torch.cat([rnn(part.unflatten(0, size))[0].flatten(0, 1) for part, size in pairs])
