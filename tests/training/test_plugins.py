"""What docs/training.md promises."""

import csv
import re
import sys
from pathlib import Path

import pytest
import torch
import yaml
from runs import scalars

from hangman import HangmanError, evaluate
from hangman.models.modelfile import LAST, load_model
from hangman.models.plugins import BUILT_IN

PAGE = Path(__file__).parents[2] / "docs" / "training.md"
STOP = ["+callbacks.stop._target_=lightning.pytorch.callbacks.EarlyStopping"]
STOP += ["+callbacks.stop.monitor=val/loss"]


@pytest.fixture
def brief(tiny):
    return [*tiny, "validation.games=2", "validation.checks=1"]


@pytest.fixture
def mine(tmp_path):
    """The page's encoder and loss, saved as its reader would."""
    (tmp_path / "mine.py").write_text(
        "".join(re.findall("```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)[1:])
    )
    yield tmp_path / "mine.py"
    sys.modules.pop("mine", None)


def test_an_own_encoder_trains_and_opens_only_with_trust(hangman, brief, mine, tmp_path):
    own = ["model.encoder._target_=mine.Conv", "+model.encoder.kernel=5"]
    trained = hangman("train", *brief, *own, "trainer.max_steps=3", "trust_code=true", "out=a")
    assert trained.status == 0 and "ckpt=a trust_code=true" in trained.out

    del sys.modules["mine"]
    saved = tmp_path / "a" / "config.yaml"  # a folder cannot vouch for itself
    saved.write_text(saved.read_text().replace("trust_code: false", "trust_code: true"))
    for path in (tmp_path / "a", tmp_path / "a" / LAST):
        with pytest.raises(HangmanError, match=r"mine\.Conv.*trust_code=True"):
            load_model(path)
    for key in ("resume=a", "init=a"):
        assert hangman("train", key).refused("mine.Conv. If you trust it, allow it with trust_code")
    assert "mine" not in sys.modules

    assert hangman("train", "resume=a", "trust_code=true", "trainer.max_steps=4").status == 0
    model = load_model(tmp_path / "a" / LAST, trust_code=True)
    assert model.record["steps"] == 4 and model.network.encoder.own.conv.kernel_size == (5,)

    del sys.modules["mine"]
    mine.write_text(mine.read_text().replace("self.conv", "self.convolution"))
    with pytest.raises(HangmanError, match="do not fit mine.Conv"):
        load_model(tmp_path / "a", trust_code=True)


@pytest.mark.parametrize(
    ("keys", "own", "value"),
    [
        ("model=plain model._target_=networks.TwoHeads +model.depth=2", "layers.1.bias", 8),
        ("model._target_=mine.Net +model.depth=2", "blocks.layers.1.norm1.bias", 32),
        ("model._target_=networks.Contrary", "heads.norm.bias", 32),
    ],
)
def test_an_own_network_trains_resumes_and_is_evaluated_with_trust(
    hangman, brief, mine, keys, own, value
):
    trained = hangman("train", *brief, *keys.split(), "trainer.max_steps=2", "out=a")
    assert trained.status == 0 and "ckpt=a trust_code=true" in trained.out
    for command in ["train", "resume=a"], ["evaluate", "ckpt=a"]:
        assert hangman(*command).refused("If you trust it")
    assert hangman("train", "resume=a", "trust_code=true", "trainer.max_steps=3").status == 0
    model = load_model(Path("a", LAST), trust_code=True)
    assert model.record["steps"] == 3 and len(model.network.state_dict()[own]) == value
    assert evaluate("a", games=2, trust_code=True)["guessers"]["a"]["network_alone"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("+model.depth=2", "'model.depth' without model._target_"),
        ("model._target_=networks.TwoHeads +model.deep=2", "Cannot build networks.TwoHeads"),
        ("model._target_=argparse.Namespace", "not a torch.nn.Module"),
    ],
)
def test_a_network_that_cannot_be_built_is_refused(hangman, brief, keys, cause):
    assert hangman("train", *brief, *keys.split()).refused(cause) and not any(Path().iterdir())


def test_an_own_loss_trains_and_resumes_only_with_trust(hangman, brief, mine, tmp_path):
    keys = [*brief, "speller.enabled=false", "trainer.max_steps=1", "loss._target_=mine.Loss"]
    assert hangman("train", *keys, "+loss.power=9", "out=a").status == 0
    assert scalars(tmp_path / "a", "train/loss")[1] < 1  # the usual loss starts above 3
    del sys.modules["mine"]
    assert hangman("train", "resume=a").refused("mine.Loss. If you trust it")
    assert load_model(tmp_path / "a") and "mine" not in sys.modules
    assert hangman("train", "resume=a", "trust_code=true", "trainer.max_steps=2").status == 0

    assert hangman("train", *brief, "+loss.power=2").refused("loss.power")
    mine.write_text("Loss = lambda: lambda predicted, target: predicted.letters")
    del sys.modules["mine"]
    assert hangman("train", *keys, "out=b").refused("must return one number")


def test_a_callback_stops_a_run_and_needs_trust_to_resume(hangman, brief, tmp_path):
    impatient = ["+callbacks.stop.patience=1", "+callbacks.stop.min_delta=100"]
    keys = ["validation.checks=10", "logger=csv", "optimizer=adamw", "out=a"]
    result = hangman("train", *brief, *STOP, *impatient, *keys)
    assert result.status == 0 and "--logdir" not in result.out
    rows = csv.DictReader((tmp_path / "a" / "metrics.csv").read_text().splitlines())
    assert [row["step"] for row in rows if row["val/loss"]] == ["2", "4"]
    assert hangman("train", "resume=a").refused("EarlyStopping")


def test_fine_tuning_keeps_the_shared_letters(hangman, brief, run, words, tmp_path):
    (tmp_path / "other.txt").write_text("\n".join(words.words).replace("b", "ñ"), "utf-8")
    keys = ["data.path=other.txt", "optimizer.lr=0", "trainer.max_steps=1", "model.width=64"]
    result = hangman("train", *brief, f"init={run}", *keys, "out=a")
    assert result.status == 0 and "sets the network's shape" in result.err
    before, after = load_model(run), load_model(tmp_path / "a")
    assert after.network.config == before.network.config and after.record["steps"] == 1
    assert (after.origin["name"], after.origin["words_sha256"]) == (str(run), words.digest)
    old, new = (
        dict(zip(model.alphabet.letters, model.network.heads.slot_head.weight, strict=True))
        for model in (before, after)
    )
    assert old["z"].any() and torch.equal(new["z"], old["z"]) and not new["ñ"].any()

    assert hangman("train", "resume=a", "trainer.max_steps=2").status == 0
    assert load_model(tmp_path / "a" / LAST).origin == after.origin


def test_the_losss_weights_are_keys(hangman, brief, tmp_path):
    keys = ["loss.slots=2", "loss.letters=3", "loss.speller=4", "trainer.max_steps=1"]
    assert hangman("train", *brief, *keys, "out=a").status == 0
    loss, slots, letters, speller = (
        scalars(tmp_path / "a", f"train/{name}")[1]
        for name in ("loss", "slots", "letters", "speller")
    )
    assert loss == pytest.approx(2 * slots + 3 * letters + 4 * speller, rel=1e-5)


def test_an_own_recipe_is_found_and_printed(hangman, tmp_path):
    (tmp_path / "my_configs" / "experiment").mkdir(parents=True)
    recipe = "# @package _global_\ndefaults:\n  - override /model/encoder: gru\nseed: 5\n"
    (tmp_path / "my_configs" / "experiment" / "mine.yaml").write_text(recipe)
    result = hangman("train", "--config-dir", "my_configs", "experiment=mine", "--cfg", "job")
    config = yaml.safe_load(result.out)
    assert (config["seed"], config["model"]["encoder"]["_target_"]) == (5, BUILT_IN["gru"])
    assert [path.name for path in tmp_path.iterdir()] == ["my_configs"]
