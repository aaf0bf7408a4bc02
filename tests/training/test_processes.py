"""Runs as real processes: signals, several ranks and sweeps."""

import csv
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from conftest import call
from runs import PROCESSES, scalars, weights

from hangman.models.modelfile import LAST, load_checkpoint, load_model
from hangman.models.plugins import BUILT_IN
from hangman.training.sweep import summarise

TRAIN = [sys.executable, str(Path(__file__).parents[2] / "train.py")]
STEPS = 10
LONGER = [f"trainer.max_steps={STEPS}", "validation.games=11", "trainer.save_every=0.2s"]


def train_with(environment, *arguments):
    os.environ.update(environment)
    sys.exit(call("train", *arguments))


def start(*arguments, **environment):
    process = PROCESSES.Process(target=train_with, args=(environment, *arguments))
    process.start()
    return process


def two_ranks(*arguments):
    """Their exit codes. A launcher starts both, as torchrun would."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    ranks = [start(*arguments, LOCAL_RANK=rank, **shared) for rank in "01"]
    return [rank.join(200) or rank.exitcode for rank in ranks]


def wait_for_a_save(folder, alive):
    while not (folder / LAST).exists():
        assert alive()
        time.sleep(0.005)


def test_a_killed_run_resumes_to_the_same_weights(hangman, tiny, tmp_path):
    longer, folder = [*tiny, *LONGER], tmp_path / "run"
    process = start(*longer, f"out={folder}")
    wait_for_a_save(folder, process.is_alive)
    time.sleep(0.05)
    process.kill(), process.join()
    assert load_checkpoint(folder / LAST)["global_step"] < STEPS
    assert hangman("train", f"resume={folder}").status == 0
    assert hangman("train", *longer, "out=unbroken").status == 0
    assert torch.equal(weights(folder), weights(tmp_path / "unbroken"))
    for tag in ("train/loss", "val/loss"):
        assert scalars(folder, tag) == scalars(tmp_path / "unbroken", tag)


@pytest.mark.skipif(os.cpu_count() < 2, reason="two ranks need two cores")
@pytest.mark.slow
def test_two_ranks_share_a_run_and_resume_it(tiny, tmp_path):
    folder = tmp_path / "two ranks, one=folder"
    with subprocess.Popen([*TRAIN, *tiny, *LONGER, "trainer.devices=2", f"out={folder}"]) as first:
        wait_for_a_save(folder, lambda: first.poll() is None)
        first.terminate()
    assert first.returncode != 0 and load_checkpoint(folder / LAST)["global_step"] < STEPS

    assert two_ranks(f"resume={folder}") == [0, 0]
    checkpoint = load_checkpoint(folder / LAST)
    first, second = checkpoint["HangmanData"]["games"]
    assert checkpoint["global_step"] == STEPS and not torch.equal(first[0], second[0])
    assert set(scalars(folder, "val/games").values()) == {11}
    assert len(list(folder.glob("neural/events.*"))) == 2  # one writer for each start


@pytest.mark.skipif(os.cpu_count() < 2, reason="two ranks need two cores")
def test_two_ranks_distil_banks_of_their_own(tiny, run, tmp_path):
    keys = ["model=plain", "model.windows=99", f"data.teacher={run}", "simulator.bank=300"]
    keys += ["simulator.games=4", "trainer.max_steps=2", "validation.games=4", "trainer.devices=2"]
    assert two_ranks(*tiny, *keys, f"out={tmp_path}") == [0, 0]
    first, second = load_checkpoint(tmp_path / LAST)["HangmanData"]["games"]
    assert not torch.equal(first[0], second[0]) and first[1] == second[1] == 2


def test_a_sweep_runs_on_a_launcher_and_ends_with_a_table(hangman, tiny, tmp_path):
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=1"]
    keys = ["model/encoder=glob(*,exclude=lstm)", "trainer.max_steps=1", "out=sweep"]
    keys.append("validation.games=5")
    result = hangman("train", "--multirun", *launcher, *tiny, *keys)
    rows = list(csv.DictReader((tmp_path / "sweep" / "summary.csv").read_text().splitlines()))
    assert result.status == 0 and len(rows) == 2
    for number, (row, kind) in enumerate(zip(rows, ["gru", "transformer"], strict=True)):
        assert row["overrides"] == f"model/encoder={kind}" and row["folder"] in result.out
        assert Path(row["folder"]).name == f"{number}_model_encoder={kind}"
        model = load_model(row["folder"])
        assert model.network.config.encoder["_target_"] == BUILT_IN[kind]
        assert float(row["val/loss"]) == model.record["validation_loss"]
        assert float(row["val/win_rate"]) == model.record["validation_win_rate"]


def test_a_sweeps_table_has_the_mean_and_the_spread_over_seeds(tmp_path, monkeypatch, capsys):
    jobs = {"a=1 seed=1": 0.5, "a=1 seed=2": 0.7, "a=2 seed=1": 0.9}
    for number, (overrides, won) in enumerate(jobs.items()):
        (folder := tmp_path / str(number)).mkdir()
        (folder / "job.yaml").write_text(
            f"number: {number}\noverrides: {overrides}\nstatus: finished"
        )
        (folder / "model.safetensors").write_text(str(won))

    def record(path):
        return {"validation_win_rate": float(path.read_text()), "validation_loss": 3.0}

    monkeypatch.setattr("hangman.models.modelfile.read_record", record)
    summarise(tmp_path)
    first, _, alone = csv.DictReader((tmp_path / "summary.csv").read_text().splitlines())
    figures = [float(first[key]) for key in ("seeds", "val/win_rate_mean", "val/win_rate_std")]
    assert figures == pytest.approx([2, 0.6, 0.02**0.5]) and alone["seeds"] == ""
    assert "60.0% ± 14.1%" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("ending", "status", "outcomes"),
    [(RuntimeError("a fault"), 1, ["failed", "failed"]), (SystemExit(130), 130, ["stopped"])],
)
def test_a_sweep_outlasts_a_failure_but_not_a_signal(
    hangman, monkeypatch, ending, status, outcomes
):
    monkeypatch.setattr("hangman.training.train.hardware", Mock(side_effect=ending))
    assert hangman("train", "-m", "seed=1,2", "out=sweep").status == status
    rows = csv.DictReader(Path("sweep/summary.csv").read_text().splitlines())
    assert [row["status"] for row in rows] == outcomes
    assert hangman("train", "-m", "seed=1,2", "out=sweep").refused("in use")
