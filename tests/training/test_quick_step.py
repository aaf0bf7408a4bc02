"""The CUDA graph and its kernels: what can be proved on a CPU, and the rest on a real GPU."""

import os
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest
import torch
from conftest import needs_gpu
from test_gpu_steps import META, Counter
from torch.testing import assert_close

from hangman import BiLSTM, Simulator
from hangman.models.layers import Layout
from hangman.training import quick_step
from hangman.training.optimizer import NoWaitScaler

pytest.importorskip("triton")

from hangman.models import fused_lstm  # noqa: E402

SHAPE = {"width": 16, "blocks": 2, "windows": 500, "windows_apart": True}


@pytest.fixture(scope="module")
def batch(words):
    return next(iter(Simulator(words, 32)))


@pytest.fixture
def no_graph(monkeypatch):
    """The quick step's own logic on a CPU: a replay runs the pass, and torch runs the LSTM."""
    monkeypatch.setattr(quick_step, "capture", lambda passes: [passes.forward, passes.backward])
    monkeypatch.setattr(fused_lstm.FusedLayout, "run_rnn", Layout.run_rnn)


@pytest.mark.parametrize(("check", "interpret"), [("interpreted", "1"), ("compiled", "0")])
def test_the_kernels_match_torchs_lstm_and_compile_for_both_cards(check, interpret, tmp_path):
    own = {"TRITON_INTERPRET": interpret, "TRITON_CACHE_DIR": str(tmp_path)}
    script = Path(__file__).with_name("kernel_checks.py")
    subprocess.run([sys.executable, script, check], env=os.environ | own, check=True)


def test_the_captured_passes_never_wait(batch, words, monkeypatch):
    class Idle:
        def __getitem__(self, grid):
            return lambda *arguments: None

    for kernel in "cell_forward", "cell_backward":
        monkeypatch.setattr(fused_lstm, kernel, Idle())
    layout = fused_lstm.FusedLayout(batch.board().lengths(), META)
    network = BiLSTM(words.alphabet, **SHAPE).to(META)
    passes = quick_step.Passes(network, batch.to(META), layout, torch.half)
    with Counter() as counter:
        passes.forward()
        passes.backward()
    assert counter.waits == counter.uploads == 0 and counter.launches > 100


def test_the_quick_step_follows_the_weights_and_accumulates(batch, words, no_graph):
    network = BiLSTM(words.alphabet, **SHAPE)
    step = quick_step.checked_quick_step(network, batch, torch.float)
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.3)

    def gradients(forward):
        network.zero_grad()
        for each in batch, batch._replace(lives=batch.lives + 1):
            forward(each)[1].sigmoid().sum().backward()
        return [weights.grad for weights in network.parameters()]

    quick, plain = gradients(lambda b: step(network, b)), gradients(lambda b: network(*b[:3]))
    assert_close(quick, plain, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (lambda output: output.flip(0) * 9, "off by"),
        (lambda output: output + (output - output.detach()) / 5, "the gradient of .* off by"),
        (lambda output: output * torch.nan, "probabilities would be off by"),
    ],
    ids=["values", "gradients alone", "not finite"],
)
def test_the_first_batch_finds_a_faulty_kernel(batch, words, no_graph, monkeypatch, fault, named):
    monkeypatch.setattr(fused_lstm.FusedLayout, "run_rnn", lambda *a: fault(Layout.run_rnn(*a)))
    with pytest.raises(ArithmeticError, match=named):
        quick_step.checked_quick_step(BiLSTM(words.alphabet, **SHAPE), batch, torch.float)


def test_dropout_is_off_for_the_check_alone(batch, words, no_graph):
    network = BiLSTM(words.alphabet, **SHAPE, dropout=0.5)
    step = quick_step.checked_quick_step(network, batch, torch.float)
    torch.nn.init.normal_(network.heads.board_head.weight)
    assert not torch.equal(step(network, batch)[1], step(network, batch)[1])


def test_an_overflow_moves_no_weight_and_lowers_the_scale():
    weights, scaler = torch.nn.Parameter(torch.ones(2)), NoWaitScaler("cpu", init_scale=4)
    optimizer = torch.optim.SGD([weights], lr=1)
    for slope, expected in ([1, torch.inf], [1, 1]), ([1, 2], [0, -1]):
        optimizer.zero_grad()
        scaler.scale((weights * torch.tensor(slope)).sum()).backward()
        scaler.unscale_(optimizer)
        scaler.step(optimizer)
        scaler.update()
        assert weights.tolist() == expected and scaler.get_scale() == 2


@needs_gpu
def test_the_kernels_match_cudnn():
    from kernel_checks import against_torch

    against_torch("cuda")


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.half, torch.float])
def test_a_graph_serves_later_batches_and_weights_that_have_moved(run, dtype):
    simulator = Simulator(batch_size=256, teacher=run, bank=20_000, device="cuda")
    (first, later), network = islice(simulator, 2), BiLSTM(simulator.alphabet, **SHAPE).cuda()
    step = quick_step.checked_quick_step(network, first, dtype)
    for weights in network.cpu().cuda().parameters():
        torch.nn.init.normal_(weights, std=0.1)
    quick, plain = step(network, later)[1], network(*later[:3])[1]
    assert_close(quick.sigmoid(), plain.sigmoid(), atol=5e-3, rtol=0)


@needs_gpu
def test_a_capture_that_fails_leaves_the_gpu_usable(run, monkeypatch):
    simulator = Simulator(batch_size=64, teacher=run, bank=2000, device="cuda")
    batch, network = next(iter(simulator)), BiLSTM(simulator.alphabet, **SHAPE, dropout=0.1).cuda()
    run_rnn = fused_lstm.FusedLayout.run_rnn
    monkeypatch.setattr(
        fused_lstm.FusedLayout, "run_rnn", lambda *a: a[2].any().item() * run_rnn(*a)
    )
    with pytest.raises(RuntimeError, match="synchroniz"):
        quick_step.checked_quick_step(network, batch, torch.half)
    network(*batch[:3])[1].sigmoid().sum().backward()
    assert network.heads.board_head.bias.grad.any()
    assert torch.cuda.current_stream() == torch.cuda.default_stream()
