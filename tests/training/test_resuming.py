"""Runs that can be trusted: stopped, damaged, diverging, or under SLURM."""

import csv
import itertools
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import call
from lightning.pytorch.plugins import MixedPrecision
from runs import scalars, weights
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hangman import Guesser, HangmanError
from hangman.models.modelfile import BEST, LAST, load_checkpoint, load_model
from hangman.training.loggers import CHARTS
from hangman.training.module import HangmanModule

RICH = ["+trainer.accumulate_grad_batches=2", "model.dropout=0.1", "trainer.max_steps=8"]
RICH += ["logger=csv", "trainer.log_every_n_steps=1", "validation.games=2"]


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run, tmp_path / "run")


@pytest.fixture
def tamper(monkeypatch):
    """Have `change(loss, batch)` see the loss of each batch, by its number in this start."""
    step = HangmanModule.training_step

    def install(change):
        numbers = itertools.count()

        def training_step(self, batch, batch_idx):
            return change(step(self, batch, batch_idx), next(numbers))

        monkeypatch.setattr(HangmanModule, "training_step", training_step)

    return install


def signal_at(moment, number):
    return lambda loss, batch: (batch == moment and signal.raise_signal(number)) or loss


def logged(folder, name):
    rows = csv.DictReader((folder / "metrics.csv").read_text().splitlines())
    return [(row["step"], row[name]) for row in rows if row[name]]


@pytest.fixture(scope="module")
def unbroken(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert call("train", *tiny, *RICH, f"out={folder}") == 0
    return folder


@pytest.mark.parametrize(
    ("number", "batch", "step"),
    [(signal.SIGINT, 4, 3), (signal.SIGTERM, 7, 4)],
    ids=["between the batches of a step", "at a validation"],
)
def test_a_stopped_run_resumes_exactly(
    hangman, tiny, unbroken, tmp_path, tamper, number, batch, step
):
    folder = tmp_path / "http_words"  # which Lightning would read as a URL
    tamper(signal_at(batch, number))
    stopped = hangman("train", *tiny, *RICH, "out=http_words")
    assert stopped.status == 128 + number and "resume=http_words" in stopped.out
    assert load_checkpoint(folder / LAST)["global_step"] == step
    tamper(lambda loss, batch: loss)
    assert hangman("train", "resume=http_words").status == 0
    assert torch.equal(weights(folder), weights(unbroken))
    assert all(
        logged(folder, name) == logged(unbroken, name) for name in ("train/loss", "val/loss")
    )


def test_a_step_counts_all_its_accumulated_batches(unbroken):
    checkpoint = load_checkpoint(unbroken / LAST)
    assert (checkpoint["global_step"], checkpoint["callbacks"]["Budget"]["boards"]) == (8, 16 * 32)


def test_resuming_notices_what_has_changed(hangman, copy, words, tmp_path):
    (tmp_path / "fewer.txt").write_text("\n".join(words.words[1:]))
    assert hangman("train", "resume=run", "data.path=fewer.txt").refused("list has changed")
    for change in ("model.width=64", "model/encoder=gru", "optimizer=adamw"):
        assert hangman("train", "resume=run", change).refused("cannot change it")
    assert hangman("train", "resume=run").status == 0
    assert load_checkpoint(copy / LAST)["global_step"] == 20


def test_each_line_has_a_name_and_two_validations_leave_no_chart_blank(run):
    lines = {path.parent for path in run.rglob("events.*")}
    assert lines == {run / name for name in ("neural", "ngram", "search")}
    events = [EventAccumulator(str(line)).Reload() for line in lines]
    for title, pattern in CHARTS["1. Validation"].items():
        series = [
            e.Scalars(t) for e in events for t in e.Tags()["scalars"] if re.fullmatch(pattern, t)
        ]
        values = np.array([point.value for points in series for point in points])
        # TensorBoard scales a chart to the points between these quantiles, or else from 0 to 1.
        low, high = np.quantile(values, [0.05, 0.95])
        assert ((low <= values) & (values <= high)).any() or values.max() <= 1, title


def test_a_private_list_stays_in_a_visible_file(hangman, tiny, words, tmp_path):
    Path("private.txt").write_text("\n".join(words.words))
    keys = ["trainer.max_steps=1", "validation.games=2", "data.path=private.txt"]
    assert hangman("train", *tiny, *keys, "out=first").status == 0
    Path("private.txt").unlink()
    Path("first").rename("moved")
    assert hangman("train", "resume=moved", "trainer.max_steps=2").status == 0
    for name in (BEST, LAST):
        assert list(Guesser.load(f"moved/{name}", clean=False).words) == words.words
        with pytest.raises(HangmanError, match="only the hash.*words.txt"):
            Guesser.load(shutil.copy(f"moved/{name}", tmp_path))
    assert Path("moved/words.txt").read_text().split() == words.words


def test_store_words_makes_one_file(hangman, tiny, words, tmp_path):
    keys = ["trainer.max_steps=1", "validation.games=2", "store_words=true", "out=a"]
    assert hangman("train", *tiny, *keys).status == 0
    assert load_model(shutil.copy(f"a/{BEST}", tmp_path)).words.words == words.words


def test_a_run_without_its_checkpoint_keeps_its_model(hangman, copy, run):
    (copy / LAST).unlink()
    assert hangman("train", "resume=run").refused("last.ckpt is missing")
    assert (copy / BEST).read_bytes() == (run / BEST).read_bytes()


def test_a_damaged_checkpoint_is_refused(hangman, copy):
    content = (copy / LAST).read_bytes()
    weight = max(load_checkpoint(copy / LAST)["state_dict"].values(), key=torch.numel)
    start = content.index(weight.numpy().tobytes())  # here torch.load notices nothing
    (copy / LAST).write_bytes(content[:start] + bytes(4096) + content[start + 4096 :])
    assert hangman("train", "resume=run", "trainer.max_steps=21").refused("last.ckpt is cut short")


def test_a_cut_model_is_restored_from_the_checkpoint(hangman, copy):
    os.truncate(copy / BEST, 1000)
    result = hangman("train", "resume=run")
    assert result.status == 0 and "now holds the model in last.ckpt" in result.err
    assert load_model(copy).to_bytes() == load_model(copy / LAST).to_bytes()


@pytest.fixture(params=[False, True], ids=["bare", "under a gradient scaler"])
def scaled(request, monkeypatch):
    if request.param:  # Lightning allows it on a GPU alone, and torch on a CPU too
        plugin = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu"))
        plugin.autocast_context_manager = lambda: torch.autocast("cpu", enabled=False)
        connector = "lightning.pytorch.trainer.connectors.accelerator_connector"
        monkeypatch.setattr(
            f"{connector}._AcceleratorConnector._check_and_init_precision", lambda self: plugin
        )
    return request.param


def test_a_loss_that_stops_being_finite_replaces_nothing(hangman, copy, run, tamper, scaled):
    tamper(lambda loss, batch: loss * torch.nan)
    keys = ["trainer.max_steps=30", "trainer.save_every=1h"]
    assert hangman("train", "resume=run", *keys).refused("finite")
    assert all((copy / name).read_bytes() == (run / name).read_bytes() for name in (BEST, LAST))


@pytest.mark.parametrize("scaled", [True], indirect=True)
def test_an_occasional_skipped_step_does_not_stop_a_run(hangman, tiny, tamper, scaled, tmp_path):
    tamper(lambda loss, batch: loss * torch.nan if batch % 3 == 1 else loss)
    keys = ["model=plain", "model.windows=500", "validation.games=6", "out=a"]
    assert hangman("train", *tiny, *keys).status == 0
    assert len(scalars(tmp_path / "a", "val/loss")) == 2


@pytest.fixture
def slurm(monkeypatch):
    """A job of one task. Returns the commands that were given to scontrol."""
    job = {"JOB_ID": "77", "JOB_NAME": "train", "NTASKS": "1", "PROCID": "0", "LOCALID": "0"}
    for name, value in (job | {"NODEID": "0"}).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    commands = []
    monkeypatch.setattr(subprocess, "call", lambda command: commands.append(command) or 0)
    return commands


@pytest.mark.skipif(not hasattr(signal, "SIGUSR1"), reason="SLURM needs POSIX signals")
def test_a_requeued_job_resumes_itself_alone(
    hangman, tiny, unbroken, slurm, tamper, tmp_path, monkeypatch
):
    tamper(signal_at(3, signal.SIGUSR1))
    assert "requeued" in hangman("train", *tiny, *RICH).out
    assert slurm == [["scontrol", "requeue", "77"]]
    (folder,) = (tmp_path / "checkpoints").iterdir()
    tamper(lambda loss, batch: loss)

    shutil.copy(folder / LAST, tmp_path / "hpc_ckpt_1.ckpt")  # as earlier releases left one
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    assert hangman("train", *tiny, "trainer.max_steps=1", "validation.games=2").status == 0
    (other,) = set((tmp_path / "checkpoints").iterdir()) - {folder}
    assert load_model(other / LAST).record["steps"] == 1

    assert hangman("train", *tiny, *RICH).status == 0
    assert torch.equal(weights(folder), weights(unbroken))


@pytest.mark.skipif(os.cpu_count() < 2, reason="two ranks need two cores")
@pytest.mark.parametrize("tasks", ["1", "4"])
def test_slurms_tasks_must_match_the_devices(hangman, tiny, slurm, monkeypatch, tasks):
    monkeypatch.setenv("SLURM_NTASKS", tasks)
    result = hangman("train", *tiny, "trainer.devices=2")
    assert result.refused(f"SLURM_NTASKS={tasks}, but trainer.devices=2")


@pytest.mark.skipif(os.cpu_count() < 2, reason="two ranks need two cores")
def test_several_ranks_under_sbatch_need_srun(hangman, tiny, slurm, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "2")
    assert hangman("train", *tiny, "trainer.devices=2").refused("srun")
