import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from hangman import BiLSTM, Guesser, HangmanError, Simulator
from hangman.models import modelfile
from hangman.models.format1 import weight_name
from hangman.models.modelfile import BEST, LAST, from_bytes, load_checkpoint, load_model
from hangman.runtime.shipped import ENGLISH_DIGEST, MODELS
from hangman.training.resume import games_of_format_3, upgrade_format_1

FORMAT_1, FORMAT_2, FORMAT_3, FORMAT_4 = (
    Path(__file__).parents[1] / f"format_{n}" for n in (1, 2, 3, 4)
)
FORMAT_5 = FORMAT_4.with_name("format_5")  # with a network of a user's, from tests/networks.py
DISTILLED = FORMAT_4.with_name("format_4_distilled")  # with a teacher, and a body in float16


def test_a_model_comes_back_whole(run, words):
    model = load_model(run)
    assert model.to_bytes() == (run / BEST).read_bytes()
    assert (model.words.words, model.digest) == (words.words, words.digest)


@pytest.mark.parametrize(("windows", "dtype"), [(0, torch.float), (9, torch.half)])
def test_a_network_with_a_table_stores_its_body_in_float16(windows, dtype):
    network = BiLSTM("abc", width=2, blocks=1, windows=windows)
    stored = safetensors.torch.load(network.model_file().to_bytes())
    assert {weights.dtype for name, weights in stored.items() if ".encoder." in name} == {dtype}


def test_the_shipped_plain_names_its_teacher():
    teacher = load_model("plain").teacher
    assert (teacher["name"], teacher["sha256"]) == ("challenge", modelfile.file_digest("challenge"))


def test_a_model_with_the_hash_alone_needs_its_list(run, list_file, tmp_path, small):
    path = tmp_path / "bare.safetensors"
    path.write_bytes(replace(load_model(run), words=None).to_bytes())
    with pytest.raises(HangmanError, match="only the hash"):
        Guesser.load(path)
    assert Guesser.load(path, list_file).rank("a___e") == small.rank("a___e")


@pytest.mark.parametrize("name", MODELS)
def test_a_shipped_model_is_small_and_holds_no_list(name):
    assert MODELS[name].stat().st_size < 40e6 and load_model(name).words is None


def test_a_bad_file_is_named_with_its_cause(run, tmp_path):
    whole = (run / BEST).read_bytes()
    newer = whole.replace(b'format\\": 4', b'format\\": 6')
    cases = {
        "cut.safetensors": (whole[:-100], "cut short"),
        "flipped.safetensors": (whole[:-1] + bytes([whole[-1] ^ 1]), "checksum"),
        "empty.safetensors": (b"", "not a Hangman model"),
        "foreign.safetensors": (
            safetensors.torch.save({"a": torch.ones(1)}),
            "not a Hangman model",
        ),
        "newer.safetensors": (newer, "newer format 6"),
        "cut.ckpt": ((run / LAST).read_bytes()[:5000], "cut short"),
    }
    for name, (content, cause) in cases.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(HangmanError, match=f"{name}.*{cause}"):
            load_model(tmp_path / name)


def test_a_model_outlives_a_rewording_of_the_split(run, monkeypatch):
    monkeypatch.setattr(modelfile, "SPLIT_RULE", "the same rule, in other words")
    assert load_model(run).digest and load_model(FORMAT_1 / "run").digest


def test_loading_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"model_file": Trap()}, tmp_path / "zipped.ckpt")
    (tmp_path / "bare.ckpt").write_bytes(pickle.dumps(Trap(), protocol=2))
    for name in ("zipped.ckpt", "bare.ckpt"):
        with pytest.raises(HangmanError):
            load_model(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@given(st.integers(0, 6000), st.binary(max_size=4), st.integers(0, 4))
def test_any_edit_gives_the_same_model_or_our_error(place, inserted, removed):
    whole = (FORMAT_1 / "run" / BEST).read_bytes()
    try:
        model = from_bytes(whole[:place] + inserted + whole[place + removed :], Path("edited"))
    except HangmanError:
        return
    assert model.to_bytes() == from_bytes(whole, Path("whole")).to_bytes()


@pytest.mark.parametrize("name", [BEST, LAST])
@pytest.mark.parametrize(
    "release",
    [FORMAT_1, FORMAT_2, FORMAT_3, FORMAT_4, DISTILLED, FORMAT_5],
    ids=lambda folder: folder.name,
)
def test_a_released_format_still_gives_its_chances(release, name):
    expected = json.loads((release / "chances.json").read_text())
    guesser = Guesser.load(release / "run" / name, unseen=True, trust_code=release == FORMAT_5)
    probs = guesser.rank("_a__e", "st")
    assert dict(probs) == pytest.approx(expected[name], abs=1e-4)


def test_the_stored_format_2_chances_depend_on_the_speller():
    expected = json.loads((FORMAT_2 / "chances.json").read_text())[BEST]
    probs = Guesser.load(FORMAT_2 / "run", unseen=True, speller=False).rank("_a__e", "st")
    assert dict(probs) != pytest.approx(expected, abs=1e-3)


def test_a_format_2_run_still_resumes(hangman, tmp_path):
    folder = shutil.copytree(FORMAT_2 / "run", tmp_path / "run")
    words = f"data.path={FORMAT_2 / 'words.txt'}"
    assert hangman("train", f"resume={folder}", words, "trainer.max_steps=25").status == 0
    model = load_model(folder / LAST)
    assert model.speller and model.record["steps"] == 25
    assert load_checkpoint(folder / LAST)["callbacks"]["Budget"]["boards"] == 25 * 16


def test_a_format_3_run_still_resumes_with_its_table(hangman, tmp_path):
    folder = shutil.copytree(FORMAT_3 / "run", tmp_path / "run")
    words = f"data.path={FORMAT_3 / 'words.txt'}"
    assert hangman("train", f"resume={folder}", words, "trainer.max_steps=25").status == 0
    states = (
        load_checkpoint(run / LAST)["optimizer_states"][0] for run in (FORMAT_3 / "run", folder)
    )
    before, after = (state["state"][state["param_groups"][2]["params"][0]] for state in states)
    assert (after["squares"] >= before["squares"]).all() and before["squares"].any()
    assert load_model(folder / LAST).record["steps"] == 25


@pytest.mark.parametrize("release", [FORMAT_4, DISTILLED], ids=lambda folder: folder.name)
def test_a_format_4_run_resumes_on_its_own_list(hangman, tmp_path, release):
    folder = shutil.copytree(release / "run", tmp_path / "run")
    assert hangman("train", f"resume={folder}", "trainer.max_steps=25").status == 0
    assert load_model(folder / LAST).record["steps"] == 25


def test_a_format_5_run_resumes_with_its_own_network(hangman, tmp_path):
    shutil.copytree(FORMAT_5 / "run", tmp_path / "run")
    assert hangman("train", "resume=run", "trust_code=true", "trainer.max_steps=21").status == 0
    assert load_model(tmp_path / "run" / LAST, trust_code=True).record["steps"] == 21


def test_older_live_games_are_taken_up():
    pool = load_checkpoint(FORMAT_3 / "run" / LAST)["pools"][0]
    simulator = Simulator(FORMAT_3 / "words.txt", len(pool[0]))
    simulator.dealer.restore(games_of_format_3(pool, simulator))
    assert torch.equal(simulator.dealer.pool.games.board.slots[:, : pool[1].shape[1]], pool[1])


def test_a_run_with_invented_words_resumes_on_its_list(hangman, tmp_path):
    saved = shutil.copytree(FORMAT_3 / "run", tmp_path / "run") / "config.yaml"
    saved.write_text(saved.read_text().replace("sampled: 0", "sampled: 500"))
    result = hangman(
        "train", "resume=run", f"data.path={FORMAT_3 / 'words.txt'}", "trainer.max_steps=21"
    )
    assert result.status == 0 and "on its list alone" in result.err


def test_the_english_digest_is_that_of_the_shipped_list(english):
    assert english.digest == ENGLISH_DIGEST


def test_a_format_1_run_still_resumes(hangman, tmp_path):
    folder = shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    words = f"data.path={FORMAT_1 / 'words.txt'}"
    assert hangman("train", f"resume={folder}", words, "trainer.max_steps=25").status == 0
    assert load_model(folder / LAST).speller is None
    assert load_model(folder / LAST).record["steps"] == 25
    before, after = (load_checkpoint(run / LAST) for run in (FORMAT_1 / "run", folder))
    assert after["callbacks"]["Budget"]["boards"] == 25 * 16

    # Each weight must meet its own optimizer state, though the weights' order has changed.
    def by_name(checkpoint, rename):
        weights = checkpoint["state_dict"]
        names = sorted(weights, key=lambda name: not ("blocks" in name and weights[name].ndim == 2))
        groups, state = (
            checkpoint["optimizer_states"][0][key] for key in ("param_groups", "state")
        )
        numbers = [number for group in groups for number in group["params"]]
        return {rename(name): state[number] for name, number in zip(names, numbers, strict=True)}

    expected = by_name(before, lambda name: f"network.{weight_name(name)}")
    upgrade_format_1(before, list(after["state_dict"]))
    before["state_dict"] = after["state_dict"]
    assert all(state is expected[name] for name, state in by_name(before, str).items())


def test_weights_that_are_not_finite_do_not_replace_a_file(tmp_path):
    network, path = BiLSTM("abc", width=8, blocks=1), tmp_path / "m.ckpt"
    network.save(path)
    good = next(network.parameters()).detach().clone()
    next(network.parameters()).data.fill_(torch.nan)
    with pytest.raises(HangmanError, match="not finite"):
        network.save(path)
    assert torch.equal(next(BiLSTM.load(path).parameters()), good)


def test_a_runs_list_opens_as_an_editor_saves_it(run, words, tmp_path):
    shutil.copy(run / BEST, tmp_path)
    text = (run / "words.txt").read_text().replace("\n", "\r\n\r\n", 3)
    (tmp_path / "words.txt").write_text(f"\ufeff{text}\n \n", "utf-8")
    assert load_model(tmp_path).words.words == words.words


def test_a_copy_of_a_shipped_model_is_the_same_guesser(shipped, tmp_path):
    copy = Guesser.load(shutil.copy(MODELS["english"], tmp_path / "copy.safetensors"))
    assert copy._spec.vocabulary and copy.hint("s_lf_e", "at") == shipped.hint("s_lf_e", "at")
