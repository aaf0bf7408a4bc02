"""That the benchmark runs and its checks can fail. No test asserts a speed."""

import oracle
import pytest
import torch
from conftest import needs_gpu

from hangman import HangmanError
from hangman.apps import benchmark
from hangman.engine import build_engine
from hangman.models.modelfile import load_model
from hangman.ngram.tables import QUICK, Tables


def test_the_benchmark_prints_every_ratio(hangman, run, alone, list_file, monkeypatch):
    monkeypatch.setattr(benchmark, "REPEATS", 1)
    monkeypatch.setattr(benchmark, "GUESSES", 3)
    monkeypatch.setattr(benchmark, "POOLS", (16, 64))
    small = ["simulator.games=16", "simulator.bank=500", "model.width=8", "model.windows=99"]
    monkeypatch.setitem(benchmark.DISTILLING, "cpu", small)
    monkeypatch.setattr(
        benchmark, "load_model", lambda name: load_model(alone if name == "plain" else name)
    )
    arguments = ["--words", list_file, "--model", run, "--games", 50, "--no-starts", "--json"]
    findings = hangman("benchmark", *arguments).json()
    rows = findings["rows"]
    assert len(rows) >= 8 and all(row["ratio"] > 0 for row in rows)
    assert any(row["what"].startswith("distilling step") for row in rows)
    assert {"a single guess, idle", "a single guess, busy"} <= {row["what"] for row in rows}
    # The yardstick plays the same games as the n-gram that it measures.
    assert rows[0]["what"].split()[-1] == rows[0]["against"].split()[-1]


def test_a_start_is_measured_in_its_own_process(tmp_path):
    code = "import time; x = b'x' * 10**8; time.sleep(0.5)"
    _, megabytes = benchmark.cost(["-c", code], str(tmp_path))
    assert 100 < megabytes < 140  # this process has torch, and is larger


@needs_gpu
def test_a_gpu_agrees_with_the_cpu(run, words):
    secrets, known = words.part("test").words, words.part("train")
    _, finding = benchmark.compare_play(known, secrets, load_model(run), torch.device("cuda"))
    assert "chose the same letter" in finding


def test_the_device_check_notices_a_difference(words):
    policy = build_engine(Tables(words, words.alphabet), QUICK, unseen=True)
    games = oracle.midgames(words.words[::100], words.alphabet)
    with pytest.raises(HangmanError, match="disagree"):
        benchmark.check(
            policy, build_engine(Tables(words, words.alphabet), QUICK, unseen=False), games
        )
