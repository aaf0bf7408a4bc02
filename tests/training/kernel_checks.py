"""Checks of the Triton kernels that need no GPU. Triton picks its mode when it is imported, so
test_quick_step.py runs each in a process of its own.
"""

import sys

import torch
import triton
from torch.testing import assert_close

from hangman.models import fused_lstm
from hangman.models.layers import Layout


def against_torch(device="cpu"):
    """Values and gradients, for lengths in any order and a size that fills no whole block."""
    torch.manual_seed(0)
    lengths, device = torch.tensor([3, 1, 5, 3, 2]), torch.device(device)
    rnn = torch.nn.LSTM(6, 5, bidirectional=True).to(device)
    flat, weights = torch.randn(14, 6).to(device).requires_grad_(), torch.randn(14, 10).to(device)

    def outcome(layout):
        output = layout.run_rnn(rnn, flat)
        return output, *torch.autograd.grad((output * weights).sum(), [flat, *rnn.parameters()])

    tolerance = 1e-5 if device.type == "cpu" else 1e-2  # cuDNN rounds to TF32
    layouts = fused_lstm.FusedLayout(lengths, device), Layout(lengths, device, packed=True)
    assert_close(*map(outcome, layouts), atol=tolerance, rtol=tolerance)


def interpreted():
    fused_lstm.BLOCK = 16  # so that a step takes several programs
    against_torch()


def compiled():
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    tensors = {"gates", "cells", "outputs", "d_outputs", "d_cells"}
    constants = {"H": 256, "BLOCK": fused_lstm.BLOCK}
    for kernel in fused_lstm.cell_forward, fused_lstm.cell_backward:
        kinds = {name: "*fp16" if name in tensors else "i32" for name in kernel.arg_names}
        source = ASTSource(kernel, kinds | dict.fromkeys(constants, "constexpr"), constants)
        for capability in 80, 90:
            code = triton.compile(source, target=GPUTarget("cuda", capability, 32)).asm
            assert code["cubin"] and f".target sm_{capability}" in code["ptx"]


if __name__ == "__main__":
    globals()[sys.argv[1]]()
