import gc
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

# Before the package is imported: it picks the kernels' folder then.
_cache = tempfile.TemporaryDirectory(prefix="hangman-tests-")
os.environ.setdefault("HANGMAN_CACHE", _cache.name)  # set it to keep kernels between runs
os.environ["OMP_NUM_THREADS"] = "1"  # the workers share the cores

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402

from hangman import BiLSTM, Guesser  # noqa: E402
from hangman.apps.app import main  # noqa: E402
from hangman.apps.lineup import CommandConfig  # noqa: E402
from hangman.runtime.compose import composed, resolved, typed  # noqa: E402
from hangman.runtime.devices import gpu_fault  # noqa: E402
from hangman.words.loading import load_words  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

TINY = ["experiment=smoke", "trainer.accelerator=cpu", "simulator.games=32", "validation.games=30"]
TINY.append("trainer.save_every=1h")  # it still saves after the first step, and at the end
needs_gpu = pytest.mark.skipif(gpu_fault() is not None, reason="there is no usable GPU")


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all of torch and Lightning again


@dataclass
class Result:
    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def refused(self, cause):
        """A user's mistake: a short message that names the cause."""
        message = self.err[self.err.index("Error: ") :]
        return self.status != 0 and cause in message and len(message.splitlines()) <= 2


def train_config(arguments):
    from hangman.training import resume

    return resume.train_config(composed("train", arguments), arguments)


def evaluate_config(arguments):
    return typed(CommandConfig, resolved(composed("evaluate", arguments)))


def prepared(arguments, words):
    """A module with its data, ready for a step."""
    from hangman.training.data import HangmanData
    from hangman.training.module import HangmanModule

    config = train_config(arguments)
    config.size_batches("cpu")
    data = HangmanData(config, words)
    data.setup("fit")
    return HangmanModule(config, data)


def call(*arguments):
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, arguments)))
    return ending.value.code or 0


@pytest.fixture
def hangman(capsys, tmp_path, monkeypatch):
    """The command, run in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(*arguments):
        capsys.readouterr()
        return Result(call(*arguments), *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def english():
    return load_words(None)


@pytest.fixture(scope="session")
def words(english):
    return english.sample(4000, 0)


@pytest.fixture(scope="session")
def list_file(words, tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "words.txt"
    path.write_text("\n".join(words.words))
    return path


@pytest.fixture(scope="session")
def tiny(list_file):
    """The arguments of a run that takes a second."""
    return [*TINY, f"data.path={list_file}", "trainer.max_steps=20"]


@pytest.fixture(scope="session")
def run(tiny, tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("run")
    assert call("train", *tiny, f"out={folder}") == 0
    return folder


@pytest.fixture(scope="session")
def alone(words, tmp_path_factory) -> Path:
    """A tiny network that plays alone, for wherever the weights of `plain` do not matter."""
    path = tmp_path_factory.mktemp("alone") / "alone.safetensors"
    BiLSTM(words.alphabet.letters, width=8, blocks=1).save(path)
    return path


@pytest.fixture(scope="session")
def small(run):
    return Guesser.load(run)


@pytest.fixture(scope="session")
def shipped():
    return Guesser.load()
