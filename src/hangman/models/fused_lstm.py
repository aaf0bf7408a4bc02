"""A bidirectional LSTM that a CUDA graph can capture, using an `nn.LSTM`'s own weights.

cuBLAS does the matrix products, and two Triton kernels do the cell's forward and backward passes.
The backward direction reads each word reversed, so both directions have the same step shapes and
run as one batch, indexed by `side`. H is one direction's hidden size, and T the number of slots
in a batch. Importing this module requires Triton.
"""

from itertools import accumulate
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from hangman.models.layers import Layout

BLOCK = 1024  # elements that each Triton program handles


class FusedLayout(Layout):
    """A packed layout whose `run_rnn` runs a bidirectional LSTM with the fused kernels."""

    def __init__(self, lengths: Tensor, device: torch.device) -> None:
        super().__init__(lengths, device, packed=True)
        sizes = self.batch_sizes.tolist()
        starts = [0, *accumulate(sizes[:-1])]
        # For each time step: its first row, its row count, and the previous step's first row.
        self.steps = list(zip(starts, sizes, [0, *starts], strict=False))
        first = torch.tensor(starts, device=device)
        rank = torch.arange(len(self.slot), device=device) - first[self.slot]
        self.mirror = first[self.from_end] + rank  # [T] the permutation that reverses each word
        self.previous = (first[self.slot - 1] + rank)[sizes[0] :]  # [T - B] previous slot's row

    def run_rnn(self, rnn: nn.RNNBase, flat: Tensor) -> Tensor:
        if not isinstance(rnn, nn.LSTM):
            raise NotImplementedError(f"the kernels are an LSTM's, not a {type(rnn).__name__}'s")

        def both(name: str) -> Tensor:
            return torch.stack([getattr(rnn, f"{name}_l0"), getattr(rnn, f"{name}_l0_reverse")])

        bias = both("bias_ih") + both("bias_hh")
        return _Recurrence.apply(flat, both("weight_ih"), both("weight_hh"), bias, self)


class _Recurrence(torch.autograd.Function):
    """Both directions of an LSTM over a `FusedLayout`: [T, D] in, [T, 2H] out."""

    @staticmethod
    def forward(
        ctx: Any, flat: Tensor, w_input: Tensor, w_hidden: Tensor, bias: Tensor, layout: FusedLayout
    ) -> Tensor:
        slots, size = len(flat), w_hidden.shape[2]
        inputs = flat, flat.index_select(0, layout.mirror)
        gates = flat.new_empty(2, slots, 4 * size)
        cells, outputs = flat.new_empty(2, slots, size), flat.new_empty(2, slots, size)
        for side in range(2):
            torch.addmm(bias[side], inputs[side], w_input[side].T, out=gates[side])
        for start, rows, before in layout.steps:
            if start:
                earlier = outputs[:, before : before + rows]
                gates[:, start : start + rows].baddbmm_(earlier, w_hidden.mT)
            grid = triton.cdiv(rows * size, BLOCK), 2
            cell_forward[grid](gates, cells, outputs, slots, start, before, rows, size, BLOCK)
        ctx.save_for_backward(*inputs, w_input, w_hidden, gates, cells, outputs)
        ctx.layout = layout
        return torch.cat([outputs[0], outputs[1].index_select(0, layout.mirror)], 1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        """Backpropagate through time. Call it only once: gradients overwrite the saved gates."""
        *inputs, w_input, w_hidden, gates, cells, outputs = ctx.saved_tensors
        layout, (_, slots, size) = ctx.layout, outputs.shape
        boards, later = len(layout.inside), 0
        d_outputs = torch.stack([grad[:, :size], grad[:, size:].index_select(0, layout.mirror)])
        d_cells = outputs.new_empty(2, boards, size)
        for start, rows, before in reversed(layout.steps):
            grid, places = (triton.cdiv(rows * size, BLOCK), 2), (start, before, rows, later)
            cell_backward[grid](
                gates, cells, d_outputs, d_cells, slots, boards, *places, size, BLOCK
            )
            if start:
                d_gates = gates[:, start : start + rows]
                d_outputs[:, before : before + rows].baddbmm_(d_gates, w_hidden)
            later = rows
        d_flat = (gates[1] @ w_input[1]).index_select(0, layout.mirror).addmm_(gates[0], w_input[0])
        d_input = [gates[side].T @ inputs[side] for side in range(2)]
        earlier = (outputs[side].index_select(0, layout.previous) for side in range(2))
        d_hidden = [gates[side, boards:].T @ each for side, each in enumerate(earlier)]
        return d_flat, torch.stack(d_input), torch.stack(d_hidden), gates.sum(1), None


@triton.jit
def _tanh(x: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def _activated(gates: tl.tensor, inside: tl.tensor, H: tl.constexpr) -> tuple:
    """Load and activate the input, forget, cell and output gates, in `nn.LSTM`'s order."""
    i = tl.sigmoid(tl.load(gates, inside).to(tl.float32))
    f = tl.sigmoid(tl.load(gates + H, inside).to(tl.float32))
    g = _tanh(tl.load(gates + 2 * H, inside).to(tl.float32))
    o = tl.sigmoid(tl.load(gates + 3 * H, inside).to(tl.float32))
    return i, f, g, o


@triton.jit(do_not_specialize=["slots", "start", "before", "rows"])
def cell_forward(
    gates: tl.tensor,
    cells: tl.tensor,
    outputs: tl.tensor,
    slots: tl.tensor,
    start: tl.tensor,
    before: tl.tensor,
    rows: tl.tensor,
    H: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Compute one time step's cell states and outputs from the gates' pre-activations.

    The step has `rows` rows from row `start`; the previous step begins at row `before`.
    """
    n = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    side, inside = tl.program_id(1).to(tl.int64) * slots, n < rows * H
    i, f, g, o = _activated(gates + (side + start) * 4 * H + (n // H * 4 * H + n % H), inside, H)
    has_previous = n < tl.minimum(start, 1) * rows * H  # the first step has no previous cell
    old = tl.load(cells + (side + before) * H + n, has_previous, other=0.0).to(tl.float32)
    cell = i * g + f * old
    tl.store(cells + (side + start) * H + n, cell, inside)
    tl.store(outputs + (side + start) * H + n, o * _tanh(cell), inside)


@triton.jit(do_not_specialize=["slots", "boards", "start", "before", "rows", "later"])
def cell_backward(
    gates: tl.tensor,
    cells: tl.tensor,
    d_outputs: tl.tensor,
    d_cells: tl.tensor,
    slots: tl.tensor,
    boards: tl.tensor,
    start: tl.tensor,
    before: tl.tensor,
    rows: tl.tensor,
    later: tl.tensor,
    H: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Overwrite one time step's `gates` with the gradients of their pre-activations.

    `d_cells` carries the cell-state gradients back from the next step, which has `later` rows.
    """
    n = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    side, inside = tl.program_id(1).to(tl.int64) * slots, n < rows * H
    own = gates + (side + start) * 4 * H + (n // H * 4 * H + n % H)
    i, f, g, o = _activated(own, inside, H)
    has_previous = n < tl.minimum(start, 1) * rows * H  # the first step has no previous cell
    old = tl.load(cells + (side + before) * H + n, has_previous, other=0.0).to(tl.float32)
    squashed = _tanh(i * g + f * old)
    d_output = tl.load(d_outputs + (side + start) * H + n, inside).to(tl.float32)
    carried = d_cells + tl.program_id(1) * boards * H + n
    d_cell = tl.load(carried, n < later * H, other=0.0).to(tl.float32)
    d_cell += d_output * o * (1 - squashed * squashed)
    tl.store(carried, d_cell * f, inside)
    tl.store(own, d_cell * g * i * (1 - i), inside)
    tl.store(own + H, d_cell * old * f * (1 - f), inside)
    tl.store(own + 2 * H, d_cell * i * (1 - g * g), inside)
    tl.store(own + 3 * H, d_output * squashed * o * (1 - o), inside)
