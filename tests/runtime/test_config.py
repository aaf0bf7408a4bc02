import re

import pytest
from conftest import evaluate_config, train_config

from hangman.models.plugins import BUILT_IN

PATHS = ["my words (1).txt", "a=b,c.txt", "it's.txt", "~/wörter.txt", "123", "true", "${x}", "[a"]


@pytest.mark.parametrize(
    ("model", "experiment", "encoder"),
    [("bilstm", "smoke", "lstm"), ("plain", "smoke", "gru")]
    + [("bilstm", "release", "gru"), ("plain", "release", "transformer")],
)
def test_every_recipe_composes(model, experiment, encoder):
    keys = [f"model={model}", f"model/encoder={encoder}", f"experiment={experiment}"]
    shape = train_config(keys).model
    assert (shape.evidence, shape.encoder["_target_"]) == (model == "bilstm", BUILT_IN[encoder])


def test_plain_has_its_own_batch_and_rate_unless_they_are_given():
    config = train_config(["model=plain"])
    assert (config.simulator.games, config.optimizer.lr) == (384, 0.007)
    assert train_config(["optimizer.lr=0.1", "model=plain"]).optimizer.lr == 0.1


@pytest.mark.parametrize("path", PATHS)
def test_a_path_arrives_as_typed(path):
    config = evaluate_config([f"{key}={path}" for key in ("ckpt", "data.path", "data.test", "out")])
    assert [*config.ckpt, config.data.path, config.data.test, config.out] == [path] * 4


def test_a_path_may_hold_resolvers_and_keys(monkeypatch):
    monkeypatch.setenv("RUNS", "my runs")
    out = train_config(["seed=7", "out=${oc.env:RUNS}/${now:%H-%M}_${seed}_${model.width}"]).out
    assert re.fullmatch(r"my runs/\d\d-\d\d_7_64", out)


@pytest.mark.parametrize(
    ("group", "accelerator", "devices"),
    [("cpu", "cpu", 1), ("gpu", "gpu", 1), ("ddp", "auto", "auto")],
)
def test_a_trainer_group_chooses_the_devices_and_not_the_budget(run, group, accelerator, devices):
    for keys, steps in (["experiment=smoke"], 100), ([f"resume={run}"], 20):
        trainer = train_config([*keys, f"trainer={group}"]).trainer
        assert (trainer.accelerator, trainer.devices, trainer.max_steps) == (
            accelerator,
            devices,
            steps,
        )


def test_a_folder_of_configs_is_searched_only_when_it_is_named(hangman, tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / "mine.yaml").write_text("# @package _global_\nseed: 9")
    assert "seed: 9" in hangman("train", "--cfg", "job", "experiment=mine", "-cd", ".", "out=a").out
    assert hangman("train", "experiment=mine").refused("no experiment 'mine'")


def test_lists_of_models_and_guessers():
    config = evaluate_config(["ckpt=[a b, 'c,d']", "guessers=[ngram,my.py:guess]"])
    assert (config.ckpt, config.guessers) == (["a b", "c,d"], ["ngram", "my.py:guess"])
    assert evaluate_config(["ckpt=null"]).ckpt == []


@pytest.mark.parametrize(
    "time", ["600", "10m", "00:10:00", "00:00:10:00", "'00:00:10:00'", "10:00"]
)
def test_each_form_of_a_time_clears_the_step_budget(time):
    trainer = train_config(["experiment=smoke", f"trainer.max_time={time}"]).trainer
    assert (trainer.max_seconds(), trainer.max_steps) == (600, None)


def test_a_step_budget_clears_the_time():
    assert train_config(["trainer.max_steps=5"]).trainer.max_time is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train trainer.max_step=5", "Did you mean trainer.max_steps?"),
        ("train +trainer.epochs=5", "no config key"),
        ("train +seedd=1", "no config key 'seedd'"),
        ("train trainer.profiler=simple", "+trainer.profiler="),
        ("train +trainer.accumulate_grad_batches=0", "1 or more"),
        ("train +trainer.strategy=fastest", "fastest"),
        ("train model/encoder=cnn", "only gru, lstm, transformer"),
        ("train +model.encoder.kernel=5", "kernel"),
        ("train model/encoder=transformer model.encoder.heads=5", "must divide"),
        ("train +callbacks.stop.monitor=val/loss", "callbacks.stop._target_"),
        ("train +callbacks.stop._target_=absent.Stop", "absent.Stop"),
        ("train logger=wandb", "only csv, none, tensorboard"),
        ("train +logger.flush=1", "flush"),
        ("train data.sampled=9", "no config key"),
        ("evaluate guessers=ngram", "takes a list"),
        ("train init=absent", "no model at absent"),
        ("train init=english resume=run", "only one"),
        ("train --config-dir absent", "absent"),
        ("train --multirun model.width=8,7", "even"),
        ("train model=gru", "only bilstm, plain"),
        ("train seed", "key=value"),
        ("train seed=many", "seed"),
        ("train seed=1,2", "--multirun"),
        ("train trainer.max_time=soon", "trainer.max_time"),
        ("train trainer.max_steps=0", "trainer.max_steps"),
        ("train trainer.devices=999", "trainer.devices=999"),
        ("train model.width=7", "even"),
        ("train data.path=absent.txt", "absent.txt cannot be read"),
        ("train data.path=empty.txt", "holds no words"),
        ("train data.path=short.txt", "too small to split"),
        ("train resume=nowhere", "not a run's folder"),
        ("evaluate ckpt=null data.path=short.txt", "too small to split"),
        ("evaluate lives=0", "lives must be"),
        ("evaluate games=-1", "games must be"),
        ("evaluate secrets=known", "unseen, listed"),
        ("evaluate guessers=[ngram,serch]", "no guesser 'serch'"),
        ("evaluate guessers=[absent.py:guess]", "absent.py"),
        ("evaluate ckpt=null guessers=[neural]", "needs a model"),
        ("evaluate ckpt=absent", "no model at absent"),
        ("evaluate ckpt=challenge", "data.path="),
    ],
)
def test_a_mistake_is_refused_before_any_work(hangman, tmp_path, list_file, arguments, cause):
    (tmp_path / "empty.txt").touch()
    (tmp_path / "short.txt").write_text("apple\n")
    command, *keys = arguments.split()
    short_list = [f"data.path={list_file}"] if command == "train" else []  # read in no time
    assert hangman(command, *short_list, *keys).refused(cause)
    assert len(list(tmp_path.iterdir())) == 2
