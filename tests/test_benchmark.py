"""That the benchmark runs and its checks can fail. No test asserts a speed."""

from dataclasses import replace

import oracle
import pytest
import torch

from hangman import HangmanError
from hangman.benchmark import devices
from hangman.modelfile import load_model
from hangman.ngram.search import CPU
from hangman.policies.bayes import QUICK, Bayes


def test_the_benchmark_prints_every_ratio(hangman, run, list_file):
    arguments = ["--words", list_file, "--model", run, "--games", 100, "--json"]
    findings = hangman("benchmark", *arguments).json()
    rows = findings["rows"]
    assert len(rows) >= 9 and all(row["ratio"] > 0 for row in rows)
    # The yardstick plays the same games as the n-gram that it measures.
    assert rows[0]["what"].split()[-1] == rows[0]["against"].split()[-1]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_device_agrees_with_the_cpu(run, words, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    secrets, known = words.part("test").words, words.part("train")
    _, finding = devices.compare_play(known, secrets, load_model(run), torch.device(device))
    assert "chose the same letter" in finding


def test_the_device_check_notices_a_difference(words):
    policy = Bayes.of(words, words.alphabet, QUICK, unseen=True)
    games = oracle.midgames(words.words[::100], words.alphabet)
    with pytest.raises(HangmanError, match="disagree"):
        devices.check(policy, replace(policy, unseen=False), games, CPU)
