"""`experiment=distil`, at a small size."""

import shlex
import shutil
import signal
from pathlib import Path

import pytest
import torch
from conftest import call, needs_gpu, train_config
from runs import scalars, weights

from hangman import BiLSTM, Simulator, evaluate
from hangman.models.modelfile import BEST, LAST, file_digest, load_model
from hangman.simulator import bank
from hangman.simulator.inventor import Inventor
from hangman.training import distilling
from hangman.training.distilling import teacher_of
from hangman.training.module import HangmanModule

SMALL = """experiment=distil model.width=16 model.blocks=1 model.windows=500 simulator.games=16
simulator.bank=1000 simulator.short=1 optimizer.lr=0.02 optimizer.warmup_steps=1 search.order=5
validation.games=4 validation.checks=1 trainer.log_every_n_steps=1 trainer.accelerator=cpu"""
SMALL = SMALL.split()


@pytest.fixture(scope="module", autouse=True)
def brief():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bank, "MIN_ROUND_BATCHES", 9)
        patch.setattr(distilling, "TRIAL_WORDS", 16)
        patch.setattr(distilling, "TRIAL_BOARDS", 4)
        yield


@pytest.fixture(scope="module")
def student(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("student")
    assert (
        call("train", *SMALL, f"data.teacher={run}", "trainer.max_steps=12", f"out={folder}") == 0
    )
    return folder


def test_a_student_learns_its_teachers_list_and_names_its_teacher(student, run, words):
    model, losses = load_model(student), list(scalars(student, "train/slots").values())
    assert model.digest == words.digest and model.is_board_only()
    assert (model.teacher["sha256"], model.teacher["name"]) == (file_digest(run), str(run))
    assert max(losses[-3:]) < losses[0] - 0.05 and scalars(student, "val/win_rate", "ngram")
    assert evaluate(student, games=5)["warnings"] == []


def test_it_learns_from_the_simulators_batches_through_forward(hangman, run, monkeypatch):
    dealt, seen, deal, forward = [], [], Simulator.__iter__, BiLSTM.forward
    monkeypatch.setattr(Simulator, "__iter__", lambda s: (dealt.append(b) or b for b in deal(s)))
    monkeypatch.setattr(BiLSTM, "forward", lambda *a: seen.append(forward(*a)) or seen[-1])
    keys = ["trainer.max_steps=1", "+trainer.limit_val_batches=0", "out=a"]
    result = hangman("train", *SMALL, f"data.teacher={run}", *keys)
    (batch,), (slots, _) = dealt, seen[-1]
    expected = -(batch.slot_probs * slots).sum() / (batch.targets >= 0).sum()
    assert scalars(Path("a"), "train/slots")[1] == pytest.approx(expected.item(), rel=1e-3)
    assert result.err.index("On this CPU, inventing would take") < result.err.index("words: 100%")


def test_a_stopped_run_resumes_exactly_with_its_own_teacher(hangman, student, run, monkeypatch):
    step = HangmanModule.training_step

    def interrupted(self, batch, number):
        return (number == 4 and signal.raise_signal(signal.SIGINT)) or step(self, batch, number)

    shutil.copytree(run, "teacher")
    with monkeypatch.context() as patch:
        patch.setattr(HangmanModule, "training_step", interrupted)
        keys = ["data.teacher=teacher", "trainer.max_steps=12", "out=a"]
        assert hangman("train", *SMALL, *keys).status == 130
    Path("teacher").rename("moved")
    assert hangman("train", "resume=a", "data.teacher=true").refused("cannot change it")
    assert hangman("train", "resume=a", "data.teacher=english").refused("is not the teacher")
    assert hangman("train", "resume=a", "data.teacher=moved").status == 0
    assert torch.equal(weights(Path("a")), weights(student))


def test_ctrl_c_ends_the_inventing_at_once(hangman, run, monkeypatch):
    monkeypatch.setattr(Inventor, "bank", lambda *_: signal.raise_signal(signal.SIGINT) or 1 / 0)
    result = hangman("train", *SMALL, f"data.teacher={run}", "out=a")
    assert result.status == 130 and "resume=a" in result.out


def test_another_list_is_reported_as_one_that_the_teacher_has_seen(hangman, run, words):
    Path("other.txt").write_text("\n".join(word for word in words.words if "q" not in word))
    keys = [f"data.teacher={run}", "data.path=other.txt", "trainer.max_steps=1", "out=a"]
    result = hangman("train", *SMALL, *keys, "model.evidence=true", "speller.enabled=false")
    assert result.status == 0 and "Warning" not in result.err
    (warning,) = evaluate("a", games=2)["warnings"]
    assert f"distilled from {run}, so it has seen another word list" in warning


def test_the_recipe_finds_a_shipped_teacher_or_says_how_to_train_one(hangman, english, list_file):
    assert teacher_of(train_config(["experiment=distil"]), english, None).name == "english"
    result = hangman("train", *SMALL, f"data.path={list_file}")
    assert result.refused("data.teacher=teacher") and not any(Path().iterdir())
    command = shlex.split(result.err.splitlines()[-1])
    assert command[1:] == ["train", f"data.path={list_file}", "out=teacher"]


@pytest.mark.parametrize(
    ("typed", "teacher"), [("true", True), ("False", False), ("null", None), ("a=1,b", "a=1,b")]
)
def test_a_teacher_is_a_switch_or_a_path(typed, teacher):
    assert train_config([f"data.teacher={typed}"]).data.teacher == teacher


@needs_gpu
@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("+trainer.accumulate_grad_batches=2 model.dropout=0.1", "gives the plain step's"),
        ("model/encoder=transformer", "gives the plain step's"),
        ("model/encoder=gru", "without the CUDA graph, which is slower: the kernels"),
    ],
)
def test_a_gpu_distils_resumes_and_plays(hangman, run, keys, said):
    keys = [*keys.split(), f"data.teacher={run}", "trainer.accelerator=gpu", "simulator.games=256"]
    result = hangman("train", *SMALL, *keys, "trainer.max_steps=30", "out=a")
    assert result.status == 0 and result.err.count(said) == 1
    assert hangman("train", "resume=a", "trainer.max_steps=32").status == 0
    losses = list(scalars(Path("a"), "train/slots").values())
    assert losses[-1] < losses[0] - 0.1 and load_model(Path("a", LAST)).record["steps"] == 32
    assert evaluate(Path("a", BEST), games=50)["guessers"][f"a/{BEST}"]["device"] == "cuda"
