"""That the benchmark runs and its checks can fail. No test asserts a speed."""

import oracle
import pytest
import torch
from runs import PROCESSES

from hangman import HangmanError
from hangman.apps.benchmark import speeds, yardsticks
from hangman.engine import build_engine
from hangman.game import CPU
from hangman.models.modelfile import load_model
from hangman.ngram.tables import QUICK, Tables
from hangman.runtime.devices import gpu_fault


def test_the_benchmark_prints_every_ratio(hangman, run, list_file, monkeypatch):
    monkeypatch.setattr(yardsticks, "REPEATS", 1)
    monkeypatch.setattr(speeds, "get_context", lambda _: PROCESSES)
    monkeypatch.setattr(speeds, "LARGE_POOL", 64)
    arguments = ["--words", list_file, "--model", run, "--games", 50, "--no-starts", "--json"]
    findings = hangman("benchmark", *arguments).json()
    rows = findings["rows"]
    assert len(rows) >= 9 and all(row["ratio"] > 0 for row in rows)
    # The yardstick plays the same games as the n-gram that it measures.
    assert rows[0]["what"].split()[-1] == rows[0]["against"].split()[-1]


def test_a_start_is_measured_in_its_own_process(tmp_path):
    bare, large = (speeds._cost(f"x = b'x' * {size}", str(tmp_path))[1] for size in (0, 10**8))
    assert large - bare == pytest.approx(100, abs=10)


@pytest.mark.skipif(gpu_fault() is not None, reason="there is no usable GPU")
def test_a_gpu_agrees_with_the_cpu(run, words):
    secrets, known = words.part("test").words, words.part("train")
    _, finding = speeds.compare_play(known, secrets, load_model(run), torch.device("cuda"))
    assert "chose the same letter" in finding


def test_the_device_check_notices_a_difference(words):
    policy = build_engine(Tables(words, words.alphabet), QUICK, unseen=True)
    games = oracle.midgames(words.words[::100], words.alphabet)
    with pytest.raises(HangmanError, match="disagree"):
        speeds.check(
            policy, build_engine(Tables(words, words.alphabet), QUICK, unseen=False), games, CPU
        )
