import shlex
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import prepared, train_config
from runs import scalars, weights
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hangman import HangmanError, HangmanWarning
from hangman.game import Games
from hangman.models.modelfile import load_model
from hangman.models.network import as_logits
from hangman.runtime.console import shell_command
from hangman.simulator.batch import Batch
from hangman.training import validation
from hangman.training.callbacks import Budget
from hangman.training.hardware import hardware
from hangman.training.losses import BoardLoss
from hangman.training.optimizer import build_optimizer, learning_rate
from hangman.training.validation import Validation


def test_the_evidence_comes_from_tables_without_the_secret(words, tiny):
    module, found = prepared(tiny, words), []
    batch = module.data.simulator.dealer.batch()
    module.network.features.register_forward_pre_hook(
        lambda _, args: found.append(args[0].evidence)
    )
    module.board_losses(batch)
    ignorant = prepared(tiny, words.where(words.folds(2) != 0)).data.tables.search(5)
    expected, rows = ignorant(batch.board(), 16)[0], batch.folds == 0
    assert rows.any() and torch.allclose(found[0].slots[rows, :, 1], expected.slots[rows])


def test_the_letter_loss_leaves_out_the_guessed_letters():
    games = Games.deal(torch.tensor([[0, 1]], dtype=torch.int16), 2, 6).step(torch.tensor([1]))
    batch = Batch.of(games, torch.zeros(1))
    logits = as_logits(torch.tensor([[0.0, -9]]), batch.slots, batch.guessed)
    losses = BoardLoss(train_config([]).loss)(logits, batch, None)
    assert losses["letters"] == pytest.approx(np.log(2))


def test_validation_plays_each_half_with_the_other_halfs_blend(words, tiny, monkeypatch):
    module, events = prepared(tiny, words), []
    validate = Validation(module.config, module.data, module.settings)
    play = validate._play
    monkeypatch.setattr(validate, "_trials", lambda _, batches: [[g.secrets] for g in batches])
    monkeypatch.setattr(validation, "fit_blend", lambda _, trials, count: events.append(trials))
    monkeypatch.setattr(
        validate, "_play", lambda policy, own: events.append(own) or play(policy, own)
    )
    validate(module.model_file())
    for trials, played in (events[0:2], events[2:4]):
        fitted = {words.alphabet.decode(row) for (secrets,) in trials for row in secrets.tolist()}
        assert fitted and played and not fitted & set(played)


def test_a_run_first_says_its_device_precision_and_list(hangman, tiny, list_file):
    result = hangman(
        "train", *tiny, "trainer.max_steps=1", "validation.games=2", "logger=null", "out=a"
    )
    assert (
        result.err.splitlines()[0] == f"Training on the CPU in 32-true precision, on {list_file}."
    )
    assert " secrets from " in result.err.splitlines()[1]
    assert "Warning" not in result.err
    files = {path.name for path in Path().rglob("*")}
    assert files == {"a", "config.yaml", "last.ckpt", "model.safetensors", "words.txt"}


def test_held_out_words_leave_no_trace_in_the_weights(hangman, tiny, run, words, english, tmp_path):
    others = [word for part in ("test", "validation") for word in english.part(part).words[::50]]
    (tmp_path / "other.txt").write_text("\n".join(words.part("train").words + others))
    assert (
        hangman("train", *tiny, "data.path=other.txt", "validation.checks=1", "out=other").status
        == 0
    )
    assert torch.equal(weights(tmp_path / "other"), weights(run))


def test_another_seed_gives_other_weights(hangman, tiny, run, tmp_path):
    result = hangman("train", *tiny, "seed=1", "validation.games=2", "out=my run (2), it's=ö")
    assert "evaluate" in result.out and "--logdir" in result.out
    assert not torch.equal(weights(tmp_path / "my run (2), it's=ö"), weights(run))


def test_the_printed_command_finds_a_list_that_the_model_does_not_hold(hangman, tiny, words):
    Path("my list.txt").write_text("\n".join(words.words), "utf-16")
    keys = ["data.path=my list.txt", "data.encoding=utf-16", "store_words=false"]
    out = hangman("train", *tiny, *keys, "trainer.max_steps=1", "validation.games=2").out
    (command,) = (shlex.split(line) for line in out.splitlines() if "ckpt=" in line)
    assert hangman(*command[1:], "games=5", "guessers=[neural]").status == 0


def test_a_plain_network_learns(hangman, tiny, tmp_path):
    keys = ["model=plain", "model.windows=5000", "simulator.games=64", "trainer.max_steps=80"]
    hangman("train", *tiny, *keys, "validation.games=2", "out=a")
    losses = list(scalars(tmp_path / "a", "train/slots").values())
    assert np.mean(losses[-5:]) < losses[0] - 0.15


def test_one_run_trains_both_networks(run):
    model = load_model(run)
    for network in (model.network, model.speller):  # their heads start at zero
        assert all(weights.any() for weights in network.parameters() if weights.ndim > 1)


def test_the_default_network_learns(hangman, tiny, tmp_path):
    """Untrained, it repeats the search, so the held-out loss shows what it adds."""
    keys = ["simulator.games=128", "trainer.max_steps=60", "validation.checks=12"]
    keys.append("speller.enabled=false")  # its gain would hide the board network's
    assert hangman("train", *tiny, *keys, "validation.games=20", "out=a").status == 0
    losses = list(scalars(tmp_path / "a", "val/loss").values())
    assert losses[-1] < losses[0] - 0.03


@pytest.mark.parametrize("kind", ["muon", "adamw"])
def test_an_optimizer_descends_on_the_bodys_matrices(kind):
    torch.manual_seed(0)
    module = torch.nn.ModuleDict({"blocks": torch.nn.Linear(8, 8, bias=False)})
    optimizer = build_optimizer(module, train_config([f"optimizer={kind}"]).optimizer)
    matrix = module["blocks"].weight
    before = (matrix.detach() - torch.eye(8)).norm()
    for _ in range(100):
        optimizer.zero_grad()
        (matrix - torch.eye(8)).square().sum().backward()
        optimizer.step()
    assert (matrix - torch.eye(8)).norm() < 0.95 * before
    assert ("momentum" in optimizer.state[matrix]) == (kind == "muon")


@pytest.mark.parametrize("kind", ["muon", "adamw"])
def test_only_the_bodys_matrices_decay(kind):
    module = torch.nn.ModuleDict({"blocks": torch.nn.Linear(8, 8)})
    keys = [f"optimizer={kind}", "optimizer.lr=0.1", "optimizer.weight_decay=0.5"]
    optimizer = build_optimizer(module, train_config(keys).optimizer)
    matrix, bias = (weights.detach().clone() for weights in module.parameters())
    for each in module.parameters():
        each.grad = torch.zeros_like(each)
    optimizer.step()
    torch.testing.assert_close(list(module.parameters()), [0.95 * matrix, bias])


def test_the_rate_warms_up():
    config = train_config(["optimizer.lr=1", "optimizer.warmup_steps=4"]).optimizer
    assert [learning_rate(config, step, 0) for step in range(5)] == [0.25, 0.5, 0.75, 1, 1]


def test_validation_plays_the_validation_split(hangman, tiny, words, monkeypatch):
    met, validate = [], Validation.__call__

    def watched(self, *arguments):
        scores = validate(self, *arguments)
        secrets = [row for games in sum(self.loss_boards, []) for row in games.secrets.tolist()]
        met.extend([set(scores.results.words), set(map(words.alphabet.decode, secrets))])
        return scores

    monkeypatch.setattr(Validation, "__call__", watched)
    hangman("train", *tiny, "trainer.max_steps=1", "validation.games=null")
    played, examined = met
    assert played == set(words.part("validation").words)
    assert examined <= played and len(examined) > 0.9 * len(played)


def test_the_model_with_the_lowest_loss_is_kept(hangman, tiny, tmp_path, monkeypatch):
    figures, validate = iter([(3.0, 0.9), (1.0, 0.1), (2.0, 0.5)]), Validation.__call__

    def scripted(self, *arguments):
        scores = validate(self, *arguments)
        scores.metrics["val/loss"], scores.metrics["val/win_rate"] = next(figures)
        return scores

    monkeypatch.setattr(Validation, "__call__", scripted)
    hangman(
        "train", *tiny, "trainer.max_steps=6", "validation.checks=3", "validation.games=2", "out=a"
    )
    best = load_model(tmp_path / "a")
    assert (best.record["steps"], best.record["validation_win_rate"]) == (4, 0.1)
    assert not torch.equal(
        torch.cat([p.flatten() for p in best.network.parameters()]), weights(tmp_path / "a")
    )


def test_a_time_budget_sets_the_whole_schedule(hangman, tiny, tmp_path, monkeypatch):
    seconds = count(1)
    monkeypatch.setattr(Budget, "time_elapsed", lambda _: next(seconds))
    budget = ["trainer.max_steps=null", "trainer.max_time=10", "trainer.log_every_n_steps=1"]
    budget += ["validation.checks=1", "validation.games=2"]
    assert hangman("train", *tiny[:-1], *budget, "optimizer.warmup_steps=0", "out=a").status == 0
    rates = list(scalars(tmp_path / "a", "train/learning_rate").values())
    shares = [rate / rates[0] for rate in rates]  # a step takes a second here
    assert shares == pytest.approx([min(1, left / 7) for left in range(10, 0, -1)])


@pytest.mark.parametrize(
    ("keys", "ranks", "steps"),
    [("", 1, 4500), ("", 3, 1500), ("", 9, 1000), ("trainer.max_steps=9000", 1, 9000)],
)
def test_a_quick_machine_stops_before_the_speller_overfits(keys, ranks, steps):
    budget = Budget(train_config(["speller.words=256", *keys.split()]), 256_000, ranks)
    assert budget.share_spent(steps // 2) == 0.5


def test_the_dashboard_has_every_chart(run):
    events = EventAccumulator(str(run / "neural")).Reload()
    expected = "val/win_rate val/loss val/accuracy val/mean_misses train/loss"
    expected += (
        " accuracy_by_turn/03 win_rate_by_length/08-09 train/learning_rate train/boards_per_second"
    )
    assert set(expected.split()) <= set(events.Tags()["scalars"])
    assert "val/played/text_summary" in events.Tags()["tensors"]
    assert events.PluginTagToContent("hparams")
    assert list(scalars(run, "train/loss")) == [5, 10, 15, 20]
    assert list(scalars(run, "val/loss")) == [10, 20]
    for name in ("ngram", "search"):  # runs of their own, which TensorBoard gives other colours
        assert len(set(scalars(run, "val/win_rate", name).values())) == 1
    first = min(events.Tags()["scalars"])  # the chart that TensorBoard opens with
    assert scalars(run, first) == scalars(run, "val/win_rate") != scalars(run, first, "ngram")


def test_a_run_is_never_overwritten(hangman, tiny, run):
    assert hangman("train", *tiny, f"out={run}").refused("in use")


def test_a_folder_that_cannot_be_made_is_refused(hangman, tiny, list_file):
    assert hangman("train", *tiny, f"out={list_file}/run").refused("Cannot write")


def test_a_gpu_always_scales_its_loss(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr("hangman.runtime.devices.gpu_fault", lambda index: None)
    assert hardware(train_config([]))["precision"] == "16-mixed"
    with pytest.raises(HangmanError, match="fused=true does not go with 16-mixed"):
        hardware(train_config(["+optimizer.fused=true"]))
    with pytest.warns(HangmanWarning, match="uses 16-mixed"):
        assert hardware(train_config(["trainer.precision=bf16-mixed"]))["precision"] == "16-mixed"


@pytest.mark.parametrize(
    ("keys", "device", "sizes"),
    [
        ("", "cpu", (192, 256)),
        ("", "cuda", (512, 1024)),
        ("simulator.games=9", "cuda", (9, 1024)),
        ("experiment=release", "cuda", (128, 256)),
    ],
)
def test_a_gpu_has_larger_batches_unless_they_are_set(keys, device, sizes):
    config = train_config(keys.split())
    config.size_batches(device)
    assert (config.simulator.games, config.speller.words) == sizes


def test_a_run_records_the_precision_that_it_used(run):
    assert load_model(run).record["precision"] == "32-true"
    assert train_config([f"resume={run}"]).trainer.precision == "32-true"


def test_a_run_from_a_gpu_resumes_on_a_cpu():
    config = train_config(["trainer.accelerator=cpu", "trainer.precision=16-mixed"])
    with pytest.raises(HangmanError, match="needs a GPU"):
        hardware(config)
    with pytest.warns(HangmanWarning, match="uses 32-true"):
        assert hardware(replace(config, resume="run"))["precision"] == "32-true"


def test_bf16_is_refused_by_a_torch_without_mkldnn(monkeypatch):
    config = train_config(["trainer.accelerator=cpu", "trainer.precision=bf16-mixed"])
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    with pytest.raises(HangmanError, match="needs a CPU with"):
        hardware(config)


@pytest.mark.parametrize(("platform", "quote"), [("win32", '"'), ("linux", "'")])
def test_a_printed_command_is_quoted_for_the_platform(monkeypatch, platform, quote):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        printed = shell_command("train", "resume=my runs\\a")
    assert printed.endswith(f" {quote}resume=my runs\\a{quote}")
