"""Training on any machine: a GPU that fails, a slow validation, busy cores, and a real GPU."""

import os
import shutil
import time
import warnings
from types import SimpleNamespace

import pytest
import torch
from conftest import call, needs_gpu, train_config
from lightning.pytorch.strategies import DDPStrategy

from hangman import HangmanError, HangmanWarning
from hangman.models.modelfile import LAST, load_checkpoint, load_model
from hangman.runtime import cores
from hangman.runtime import devices as gpu
from hangman.training.callbacks import QuickerThreadCount
from hangman.training.hardware import hardware
from hangman.training.module import HangmanModule
from hangman.training.optimizer import Muon
from hangman.training.train import _callbacks

ONE_STEP = [
    "trainer.max_steps=1",
    "+trainer.limit_val_batches=0",
    "model=plain",
    "model.windows=99",
]


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def imitate_gpu(monkeypatch, kernel, count=1, available=True):
    """`kernel` stands for whatever is first computed on it."""
    ones = torch.ones
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    monkeypatch.setattr(
        torch, "ones", lambda *a, **k: (kernel if "cuda" in str(k.get("device")) else ones)(*a, **k)
    )


def old_driver(*_, **__):
    warnings.warn("The NVIDIA driver on your system is too old. Please update it.", stacklevel=1)
    raise RuntimeError("No CUDA GPUs are available")


def working(*_, **__):
    return torch.zeros(2)


@pytest.mark.parametrize(
    ("kernel", "available", "said"),
    [
        (old_driver, False, "driver on your system is too old.*pytorch.org"),
        (raising(RuntimeError("CUDA error: no kernel image\nmore")), True, "image.*pytorch.org"),
        (raising(RuntimeError("CUDA error: out of memory")), True, "CUDA_VISIBLE_DEVICES"),
    ],
)
def test_an_unusable_gpu_is_named_with_its_cure(monkeypatch, kernel, available, said):
    imitate_gpu(monkeypatch, kernel, available=available)
    with pytest.warns(HangmanWarning, match=said) as caught:
        assert gpu.choose_device("auto").type == "cpu"
    assert len(caught) == 1
    with pytest.raises(HangmanError, match=f"device=cuda, but .*{said}"):
        gpu.choose_device("cuda", "device")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("count", "kind"), [(0, "cpu"), (1, "cuda")])
def test_no_gpu_and_a_working_one_need_no_warning(monkeypatch, count, kind):
    imitate_gpu(monkeypatch, working, count, available=bool(count))
    assert gpu.choose_device().type == kind


def test_training_falls_back_from_an_unusable_gpu(hangman, tiny, tmp_path, monkeypatch):
    imitate_gpu(monkeypatch, old_driver, available=False)
    assert hangman("train", *tiny, "trainer.accelerator=gpu").refused("driver")
    assert not any(tmp_path.iterdir())
    result = hangman("train", *tiny, *ONE_STEP, "trainer.accelerator=auto", "trainer.devices=[0]")
    assert result.status == 0 and result.err.count("Warning") == 1


def test_a_run_that_is_out_of_memory_resumes_with_smaller_batches(
    hangman, run, tmp_path, monkeypatch
):
    folder, keys = shutil.copytree(run, tmp_path / "run"), ["resume=run", "trainer.max_steps=21"]
    with monkeypatch.context() as patch:
        patch.setattr(HangmanModule, "training_step", raising(torch.OutOfMemoryError("CUDA")))
        assert hangman("train", *keys).refused("simulator.games (now 32), speller.words")
    smaller = [
        "simulator.games=16",
        "speller.words=8",
        "simulator.beam=4",
        "validation.games=5",
        "search.order=4",
    ]
    assert hangman("train", *keys, *smaller, "+optimizer.foreach=false").status == 0
    checkpoint = load_checkpoint(folder / LAST)
    assert (checkpoint["global_step"], len(checkpoint["HangmanData"]["games"][0][0])) == (21, 16)
    assert checkpoint["optimizer_states"][0]["param_groups"][0]["foreach"] is False


def test_another_command_that_is_out_of_memory_says_so(hangman, monkeypatch):
    error = RuntimeError("cuDNN error: CUDNN_STATUS_ALLOC_FAILED")
    monkeypatch.setattr("hangman.apps.lineup.Evaluator", raising(error))
    assert hangman("evaluate").refused("search.beam")


def test_an_optimizer_key_that_is_refused_is_named(hangman, tiny, tmp_path):
    keys = [*tiny, *ONE_STEP, "out=run"]
    both = ["+optimizer.fused=true", "+optimizer.foreach=true"]
    assert hangman("train", *keys, *both).refused("fused")
    assert not any(tmp_path.iterdir())


def test_an_error_in_a_step_keeps_its_traceback(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(Muon, "step", raising(RuntimeError("CUDA error: illegal memory access")))
    with pytest.raises(RuntimeError, match="illegal memory"):
        call("train", *tiny, *ONE_STEP, "+optimizer.foreach=true", f"out={tmp_path}")


def test_a_rank_whose_gpu_is_full_does_not_fall_back(monkeypatch):
    imitate_gpu(monkeypatch, raising(RuntimeError("CUDA error: out of memory")), count=2)
    with pytest.raises(HangmanError, match="Free it"):
        hardware(train_config(["trainer.devices=2"]))


@pytest.mark.parametrize(
    ("own", "policy"),
    [({}, "passive"), ({"OMP_WAIT_POLICY": "active"}, "active"), ({"GOMP_SPINCOUNT": "9"}, None)],
)
def test_idle_threads_sleep_unless_the_user_has_a_setting(hangman, monkeypatch, own, policy):
    for key in cores.WAIT_SETTINGS:
        monkeypatch.setenv(key, own.get(key, ""))
        if key not in own:
            del os.environ[key]
    hangman("train", "--cfg", "job")
    assert os.environ.get("OMP_WAIT_POLICY") == policy


def test_training_keeps_to_fewer_threads_while_that_is_quicker(monkeypatch):
    machine, used = SimpleNamespace(now=0, threads=4), []
    monkeypatch.setattr(time, "monotonic", lambda: machine.now)
    monkeypatch.setattr(torch, "get_num_threads", lambda: machine.threads)
    monkeypatch.setattr(torch, "set_num_threads", lambda n: setattr(machine, "threads", n))
    callback = QuickerThreadCount()
    callback.on_train_start()
    for batch in range(400):
        callback.on_train_batch_start()
        busy = 50 <= batch < 150 or batch >= 250
        machine.now += {2: 2, 4: 3 if busy else 1}[machine.threads]
        machine.now += 5 * (batch % 2)  # an optimizer step, as with accumulated gradients
        used.append(machine.threads)
        callback.on_train_batch_end()
    assert [set(used[start + 8 : start + 100]) for start in range(0, 400, 100)] == [{4}, {2}] * 2
    callback.on_train_end()
    assert machine.threads == 4


@pytest.mark.parametrize(("key", "adapts"), [("max_time=1m", True), ("max_steps=9", False)])
def test_a_step_budget_keeps_its_thread_count(tmp_path, key, adapts):
    config = train_config([f"trainer.{key}", "trainer.accelerator=cpu"])
    callbacks = _callbacks(config, hardware(config), tmp_path, None, None, None)
    assert any(isinstance(each, QuickerThreadCount) for each in callbacks) == adapts


@pytest.mark.parametrize(("nccl", "backend"), [(True, "nccl"), (False, "gloo")])
def test_gpus_are_joined_by_a_back_end_that_exists(monkeypatch, nccl, backend):
    imitate_gpu(monkeypatch, working, count=2)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: nccl)
    strategy = hardware(train_config(["trainer.devices=2"]))["strategy"]
    assert strategy.process_group_backend == backend


@pytest.mark.skipif(os.cpu_count() < 2, reason="two ranks need two cores")
def test_ranks_that_cannot_connect_name_the_variable(hangman, tiny, monkeypatch):
    error = RuntimeError("[enforce fail at gloo/transport/tcp/device.cc] Unable to find address")
    monkeypatch.setenv("LOCAL_RANK", "0")  # no second one starts
    monkeypatch.setattr(DDPStrategy, "setup_distributed", raising(error))
    assert hangman("train", *tiny, "trainer.devices=2").refused("GLOO_SOCKET_IFNAME")


@needs_gpu
def test_a_run_trains_resumes_and_is_evaluated_on_cuda(hangman, tiny, tmp_path):
    result = hangman("train", *tiny, "trainer.accelerator=gpu", "out=run")
    assert result.status == 0 and result.out.endswith("train experiment=distil data.teacher=run\n")
    assert hangman("train", "resume=run", "trainer.max_steps=30").status == 0
    record = load_model(tmp_path / "run" / LAST).record
    assert (record["steps"], record["precision"]) == (30, "16-mixed")
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    result = hangman("evaluate", "ckpt=run", "device=cuda", "guessers=[neural]", "games=50")
    assert result.status == 0 and "neural" in result.out
    assert torch.cuda.max_memory_allocated() > held
    assert (
        hangman("train", "resume=run", "trainer.max_steps=31", "trainer.accelerator=cpu").status
        == 0
    )
