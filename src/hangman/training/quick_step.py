"""The quick step: the BiLSTM's forward and backward passes, replayed from CUDA graphs.

In eager mode, the CPU takes longer to launch a step's thousand kernels than the GPU takes to run
them. The loss and the optimizer stay outside the graphs, so custom ones work as in any run.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from hangman.models.layers import TABLE, Layout
from hangman.models.network import Logits, config_of, is_built_in
from hangman.simulator.batch import Batch

# The largest relative error allowed between the graph and eager mode. Rounding to float16 alone
# causes about 0.01.
TOLERANCE = 0.05
CHECK_SCALE = 2.0**12  # the loss scale in that comparison, so float16 gradients do not underflow


class Passes:
    """The forward and backward passes of a copy of the network, on static tensors.

    A CUDA graph needs fixed memory addresses, and cuDNN moves the original network's weights when
    it flattens them. The copy is stored in `dtype`, so the passes need no casts.
    """

    def __init__(
        self, network: nn.Module, batch: Batch, layout: Layout, dtype: torch.dtype
    ) -> None:
        self.copy, self.layout = deepcopy(network).to(dtype).requires_grad_(), layout
        for name, weights in self.copy.named_parameters():
            # Keep the window table in float32: a row's gradient sums over thousands of slots.
            if name.endswith(TABLE):
                weights.data = weights.data.float()
        self.weights = list(self.copy.parameters())
        self.inputs = [field.clone() for field in batch[:3]]
        self.d_logits = [torch.zeros_like(each) for each in (batch.slot_probs, batch.letter_probs)]

    def forward(self) -> None:
        with self.layout.in_use(self.inputs[0]), torch.enable_grad():
            self.logits = self.copy(*self.inputs)

    def backward(self) -> None:
        self.gradients = torch.autograd.grad(self.logits, self.weights, self.d_logits)
        self.logits = [each.detach() for each in self.logits]


def capture(passes: Passes) -> list[Callable[[], None]]:
    """Capture the forward and backward passes as CUDA graphs. Return their replay functions."""
    graphs, side = (torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()), torch.cuda.Stream()
    steps, pool = (passes.forward, passes.backward), torch.cuda.graph_pool_handle()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        for work in steps:  # warm up: compile the kernels, and let cuBLAS allocate its workspace
            work()
        # Check for synchronization first: one during the capture would leave CUDA unusable.
        with _forbidding_syncs():
            for work in steps:
                work()
        for graph, work in zip(graphs, steps, strict=True):
            # Restrict only this thread's CUDA calls, since NCCL's watchdog thread keeps polling.
            with torch.cuda.graph(graph, pool, side, capture_error_mode="thread_local"):
                work()
    return [graph.replay for graph in graphs]


@contextmanager
def _forbidding_syncs() -> Iterator[None]:
    """Raise an error on any operation in the block that synchronizes the CPU with the GPU."""
    previous_mode = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # torch warns that it may miss some syncs
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(previous_mode)


class QuickStep:
    """A replacement for `network(slots, guessed, lives)` that replays CUDA graphs.

    Every batch must have the same word length in each row as the `batch` that was captured.
    """

    def __init__(self, network: nn.Module, batch: Batch, dtype: torch.dtype) -> None:
        from hangman.models.fused_lstm import FusedLayout

        self.layout: Layout = FusedLayout(batch.board().lengths(), batch.slots.device)
        self.passes = Passes(network, batch, self.layout, dtype)
        with torch.autocast(batch.slots.device.type, enabled=False):
            self.forward, self.backward = capture(self.passes)

    def __call__(self, network: nn.Module, batch: Batch) -> Logits:
        return _Replay.apply(self, *batch[:3], *network.parameters())


class _Replay(torch.autograd.Function):
    """Both graph replays as one autograd node.

    Gradients reach the original network's parameters through autograd, so DDP, gradient
    accumulation and loss scaling work unchanged.
    """

    @staticmethod
    def forward(ctx: Any, step: QuickStep, *inputs_and_weights: Tensor) -> tuple[Tensor, ...]:
        ctx.step, passes = step, step.passes
        for static, given in zip(passes.inputs + passes.weights, inputs_and_weights, strict=True):
            static.copy_(given)
        step.forward()
        return tuple(each.detach().clone() for each in passes.logits)

    @staticmethod
    def backward(ctx: Any, *d_logits: Tensor) -> tuple[Tensor | None, ...]:
        passes = ctx.step.passes
        for static, given in zip(passes.d_logits, d_logits, strict=True):
            static.copy_(given)
        ctx.step.backward()
        # Copy the gradients: the next replay overwrites them, and autograd may keep a reference.
        return None, None, None, None, *(g.to(torch.float, copy=True) for g in passes.gradients)


def checked_quick_step(network: nn.Module, batch: Batch, dtype: torch.dtype) -> QuickStep:
    """Return a `QuickStep` whose outputs and gradients on `batch` match those of eager mode.

    Raise ArithmeticError if they differ, and NotImplementedError for a custom network.
    """
    if not is_built_in(network):
        raise NotImplementedError("a graph would not repeat the Python code of an outside class")
    probe = deepcopy(network).eval().requires_grad_()
    for weights in probe.parameters():
        if not weights.any():  # a zero-initialized layer would zero all earlier layers' gradients
            nn.init.normal_(weights, std=0.02)
    layout = Layout(batch.board().lengths(), batch.slots.device)

    def outputs_and_gradients(logits: Logits) -> dict[str, Tensor]:
        names, weights = zip(*probe.named_parameters(), strict=True)
        gradients = torch.autograd.grad(CHECK_SCALE * batch.loss(logits), weights)
        return {
            "the slots' probabilities": layout.flatten(logits[0].detach()).exp(),
            "the letters' probabilities": logits[1].detach().sigmoid(),
            **{
                f"the gradient of {name}": gradient
                for name, gradient in zip(names, gradients, strict=True)
            },
        }

    with (
        layout.in_use(batch.slots),
        torch.autocast(batch.slots.device.type, enabled=dtype != torch.float),
    ):
        eager = outputs_and_gradients(probe(*batch[:3]))
    step = QuickStep(probe, batch, dtype)
    for name, quick in outputs_and_gradients(step(probe, batch)).items():
        if not (error := (quick - eager[name]).norm()) <= TOLERANCE * eager[name].norm():
            raise ArithmeticError(f"{name} would be off by {error / eager[name].norm():.0%}")
    if config_of(network).dropout:  # the check ran without dropout, so capture again with it
        del step
        return QuickStep(probe.train(), batch, dtype)
    return step
