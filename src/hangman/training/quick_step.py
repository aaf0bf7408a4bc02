"""The quick step: a BiLSTM's forward and backward passes, replayed from a CUDA graph.

Launching its thousand kernels one by one would take the CPU longer than the GPU needs to run them.
The loss and the optimizer stay outside, so a user's own work as in any run.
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

TOLERANCE = 0.05  # relative. Rounding to float16 parts the two ways by about a hundredth.
CHECK_SCALE = 2.0**12  # of the loss, so that float16 holds the gradients


class Passes:
    """The two passes of a copy of the network, on tensors that never move.

    The copy is in `dtype`, so no pass casts. The network's own weights move when cuDNN packs
    them, so a graph could not read those.
    """

    def __init__(
        self, network: nn.Module, batch: Batch, layout: Layout, dtype: torch.dtype
    ) -> None:
        self.copy, self.layout = deepcopy(network).to(dtype).requires_grad_(), layout
        for name, weights in self.copy.named_parameters():
            if name.endswith(TABLE):  # a row's gradient is a sum over thousands of slots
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
    """Functions that replay the forward and the backward pass."""
    graphs, side = (torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()), torch.cuda.Stream()
    steps, pool = (passes.forward, passes.backward), torch.cuda.graph_pool_handle()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        for work in steps:  # this compiles the kernels, and lets cuBLAS allocate
            work()
        with _refusing_waits():  # a wait inside a capture would leave CUDA unusable
            for work in steps:
                work()
        for graph, work in zip(graphs, steps, strict=True):
            # Only this thread is held to the capture's rules: NCCL's watchdog goes on polling.
            with torch.cuda.graph(graph, pool, side, capture_error_mode="thread_local"):
                work()
    return [graph.replay for graph in graphs]


@contextmanager
def _refusing_waits() -> Iterator[None]:
    usual = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that this mode may miss some waits
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(usual)


class QuickStep:
    """Computes `network(slots, guessed, lives)` for batches with the first one's lengths."""

    def __init__(self, network: nn.Module, batch: Batch, dtype: torch.dtype) -> None:
        from hangman.models.fused_lstm import FusedLayout

        self.layout: Layout = FusedLayout(batch.board().lengths(), batch.slots.device)
        self.passes = Passes(network, batch, self.layout, dtype)
        with torch.autocast(batch.slots.device.type, enabled=False):
            self.forward, self.backward = capture(self.passes)

    def __call__(self, network: nn.Module, batch: Batch) -> Logits:
        return _Replay.apply(self, *batch[:3], *network.parameters())


class _Replay(torch.autograd.Function):
    """One node of autograd, so that DDP, accumulation and the loss's scaling work as ever."""

    @staticmethod
    def forward(ctx: Any, step: QuickStep, *inputs_and_weights: Tensor) -> tuple[Tensor, ...]:
        ctx.step, passes = step, step.passes
        for own, given in zip(passes.inputs + passes.weights, inputs_and_weights, strict=True):
            own.copy_(given)
        step.forward()
        return tuple(each.detach().clone() for each in passes.logits)

    @staticmethod
    def backward(ctx: Any, *d_logits: Tensor) -> tuple[Tensor | None, ...]:
        passes = ctx.step.passes
        for own, given in zip(passes.d_logits, d_logits, strict=True):
            own.copy_(given)
        ctx.step.backward()
        # Copies, since the next replay overwrites these, and autograd may keep what it is given.
        return None, None, None, None, *(g.to(torch.float, copy=True) for g in passes.gradients)


def checked_quick_step(network: nn.Module, batch: Batch, dtype: torch.dtype) -> QuickStep:
    """A quick step that gives the plain one's values and gradients on `batch`, or else an error."""
    if not is_built_in(network):
        raise NotImplementedError("a graph would not repeat the Python code of an outside class")
    trial = deepcopy(network).eval().requires_grad_()
    for weights in trial.parameters():
        if not weights.any():  # a layer that starts at zero would hide the gradients before it
            nn.init.normal_(weights, std=0.02)
    layout = Layout(batch.board().lengths(), batch.slots.device)

    def outcome(logits: Logits) -> dict[str, Tensor]:
        names, weights = zip(*trial.named_parameters(), strict=True)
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
        plain = outcome(trial(*batch[:3]))
    step = QuickStep(trial, batch, dtype)
    for name, quick in outcome(step(trial, batch)).items():
        if not (error := (quick - plain[name]).norm()) <= TOLERANCE * plain[name].norm():
            raise ArithmeticError(f"{name} would be off by {error / plain[name].norm():.0%}")
    if config_of(network).dropout:  # which the check has to do without
        del step
        return QuickStep(trial.train(), batch, dtype)
    return step
