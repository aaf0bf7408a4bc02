"""Evaluating the package's own guessers."""

import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from reports import evaluated, players_of, secrets_of

from hangman import game as rules
from hangman.evaluation import lineup
from hangman.evaluation.report import pairs_to_compare
from hangman.models.bilstm import BiLSTM
from hangman.models.modelfile import load_model

ABLATIONS = ["neural-speller", "neural-network", "neural-lookahead"]


@pytest.fixture
def evaluate(run, tmp_path):
    return lambda *keys, **options: evaluated(tmp_path, f"ckpt={run}", *keys, **options)


@pytest.fixture(scope="module")
def plain(run, tmp_path_factory):
    """An untrained network that reads the board alone, and whose list is not at hand."""
    model, path = load_model(run), tmp_path_factory.mktemp("plain") / "plain.safetensors"
    network = BiLSTM(model.alphabet, model.network.config, evidence=False)
    path.write_bytes(replace(model, network=network, speller=None, words=None).to_bytes())
    return path


def test_the_report_agrees_with_its_games(evaluate, words):
    done = evaluate("games=40", charts=True)
    report, games = done.report, done.rows("games")
    assert list(report["guessers"]) == ["neural", "search", "ngram"]
    assert list(games[0]) == ["guesser", "word", "won", "misses", "guesses"]
    for name, summary in report["guessers"].items():
        own = [game for game in games if game["guesser"] == name]
        assert [game["word"] for game in own] == words.part("test").sample(40, 0).words
        for game in own:
            assert int(game["won"]) == (set(game["word"]) <= set(game["guesses"]))
            assert int(game["misses"]) == len(set(game["guesses"]) - set(game["word"])) <= 6
        assert summary["wins"] == sum(int(game["won"]) for game in own)
        assert summary["mean_misses"] == pytest.approx(np.mean([int(g["misses"]) for g in own]))
        assert sum(tally["games"] for tally in summary["by_length"].values()) == len(own)
        assert len(summary["by_turn"]) == max(len(game["guesses"]) for game in own)
        for at, turn in enumerate(summary["by_turn"]):
            hit = [g["guesses"][at] in g["word"] for g in own if len(g["guesses"]) > at]
            assert turn == {"turn": at + 1, "games": len(hit), "accuracy": np.mean(hit)}
    assert report["data"]["list_sha256"] == words.digest and report["measure"] == "win_rate"
    assert sum("too small" in warning for warning in report["warnings"]) == 1
    page = html.unescape(done.page())
    assert page.count("data:image/png") == len(list(done.folder.glob("*.png"))) == 5
    assert not re.search("https?://", page) and not (done.folder / "feedback").exists()
    assert all(summary["about"] in page for summary in report["guessers"].values())
    assert "order {order}, beam {beam}".format(**report["guessers"]["search"]["settings"]) in page


def test_guessers_that_cannot_run_out_of_lives_are_compared_by_misses(evaluate):
    report = evaluate("guessers=[unigram,random]", "lives=26").report
    (comparison,), (first, second) = report["comparisons"], report["guessers"].values()
    assert comparison["measure"] == report["measure"] == "mean_misses" and not report["warnings"]
    assert comparison["difference"] == pytest.approx(first["mean_misses"] - second["mean_misses"])
    assert comparison["verdict"].startswith("unigram beat random: -")


@pytest.mark.parametrize(
    ("keys", "measure"),
    [
        ("lives=23", "win_rate"),  # 23 letters are not in "cat"
        ("lives=24", "mean_misses"),
        ("lives=26 measure=win_rate", "win_rate"),
        ("measure=mean_misses", "mean_misses"),
    ],
)
def test_the_measure_follows_the_lives_unless_it_is_set(keys, measure, list_file, tmp_path):
    (tmp_path / "test.txt").write_text("cat\nzebra\npiñata", "utf-8")
    files = f"data.path={list_file}", f"data.test={tmp_path / 'test.txt'}"
    assert secrets_of("ckpt=null", *files, *keys.split()).measure == measure


def test_a_seed_gives_the_same_games_in_chunks_of_any_size(evaluate, monkeypatch):
    def games(seed, guessers):
        return evaluate("games=10", f"guessers={guessers}", f"seed={seed}").rows("games")

    whole = games(1, "[random,search,ngram]")
    assert whole[:10] == games(1, "[random]") != games(2, "[random]")
    monkeypatch.setitem(rules.GAMES_AT_ONCE, "cpu", 4)
    assert games(1, "[search,ngram]") == whole[10:]


@pytest.mark.parametrize("split", ["test", "validation", "train"])
def test_the_guessers_know_the_train_split_whichever_is_played(list_file, words, split):
    test_set = secrets_of("ckpt=null", f"data.path={list_file}", f"data.split={split}")
    assert test_set.known.words == words.part("train").words
    assert test_set.secrets.words == words.part(split).words
    assert test_set.is_unseen == (split != "train")  # or learning the list would be called a leak


def test_the_train_split_is_named_at_the_top_and_raises_no_alarm(evaluate):
    report = evaluate("data.split=train", "guessers=[neural]", "games=3").report
    assert report["description"].startswith("3 training secrets from the train split")
    assert "unseen" not in report["description"] and not report["warnings"]


def test_test_words_are_taken_out_of_the_list_and_counted(evaluate, words, tmp_path):
    shared = words.part("train").words[:7] + words.part("test").words[:3]
    (tmp_path / "test.txt").write_text("\n".join([*shared, "zzyzx", "café"]), "utf-8")
    done = evaluate("data.test=test.txt", "guessers=[neural,ngram]")
    assert done.report["data"]["known_words"] == len(words) - 10
    assert done.report["models"]["neural"]["test_words_trained_on"] == 7
    assert "10 test words were in the training list" in done.report["warnings"][0]
    assert {game["won"] for game in done.rows("games") if game["word"] == "café"} == {"0"}


def test_a_part_of_a_models_own_list_is_not_called_another_list(evaluate, words, tmp_path):
    (tmp_path / "part.txt").write_text("\n".join(words.words[:600]))
    (tmp_path / "other.txt").write_text("\n".join([*words.words[:600], "zxqvish"]))
    part, other = (
        evaluate(f"data.path={name}.txt", "guessers=[neural]", "games=1").terminal
        for name in ("part", "other")
    )
    assert "Warning" not in part and "another word list" in other


def test_listed_secrets_are_easier_and_said_to_be(evaluate):
    report = evaluate("secrets=listed", "guessers=[search]", "games=40").report
    assert report["guessers"]["search"]["win_rate"] > 0.9 and "listed" in report["description"]


def test_a_fine_tuned_model_is_said_to_have_seen_another_list(evaluate, monkeypatch):
    def tuned(name, trust_code):
        assert trust_code is True
        origin = {"name": "medical", "words_sha256": "0" * 64, "origin": None}
        return replace(load_model(name), origin=origin)

    monkeypatch.setattr(lineup, "load_model", tuned)
    report = evaluate("guessers=[neural]", "games=1", "trust_code=true").report
    assert "its board network" in report["guessers"]["neural"]["about"]
    assert "fine-tuned from medical, so it has seen another word list" in report["warnings"][0]
    assert report["models"]["neural"]["origin"]["name"] == "medical"


def test_each_ablation_lacks_one_part_and_is_paired_with_the_whole(evaluate):
    done = evaluate("guessers=[neural,ngram]", "ablate=true", "games=30")
    guessers = done.report["guessers"]
    assert list(guessers) == ["neural", *ABLATIONS, "ngram"]
    assert done.pairs() == [*((name, "neural") for name in ABLATIONS), ("neural", "ngram")]
    whole = guessers["neural"]["settings"].items()
    changes = [dict(guessers[name]["settings"].items() - whole) for name in ABLATIONS]
    assert changes == [{"speller": False}, {"network": False}, {"lookahead": 0}]
    page, gains = done.page(), [part["difference"] for part in done.report["parts"]]
    assert "neural without its speller" in page and "neural-speller" not in page
    assert "What its board network adds to neural: " in page
    rates = [guessers["neural"]["win_rate"] - guessers[name]["win_rate"] for name in ABLATIONS]
    assert gains == pytest.approx(rates) and any(gains)


def test_the_report_says_which_networks_played(evaluate):
    keys = "search.network=false", "search.lookahead=0", "search.speller=false", "ablate=true"
    report = evaluate("guessers=[neural,search]", "games=1", *keys).report
    neural, search = report["guessers"].values()
    assert "board network" not in neural["about"] and neural["settings"]["network"] is False
    assert list(search["settings"]) == ["order", "beam", "lookahead"]
    assert " or ".join(ABLATIONS) in report["warnings"][0]


def test_each_of_several_models_loses_the_parts_that_it_has(run, plain):
    players = players_of(f"ckpt=[{plain},{run}]", "ablate=true", "guessers=[neural]")
    assert list(players) == [f"neural:{plain}", *(f"{n}:{run}" for n in ["neural", *ABLATIONS])]
    assert {each.whole for each in players.values() if each.without} == {f"neural:{run}"}
    assert players.main_ckpt == str(run)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("guessers=[neural,search,ngram]", "neural-ngram search-ngram neural-search"),
        ("guessers=[length,random,ngram]", "length-ngram random-ngram length-random"),
        (
            "guessers=[a/m.py:f,neural,search,ngram]",
            "a-ngram neural-ngram search-ngram neural-search a-neural a-search",
        ),
        ("guessers=[random,*/m.py:f]", "a-random b-random c-random"),
        ("guessers=[*/m.py:f,search,ngram]", "a-ngram b-ngram c-ngram search-ngram"),
        ("ckpt=[a/m,b/m,c/m] guessers=[neural,ngram]", "a-ngram b-ngram c-ngram b-a c-a c-b"),
    ],
)
def test_the_pairs_are_those_that_a_reader_asks_about(run, tmp_path, monkeypatch, keys, expected):
    monkeypatch.chdir(tmp_path)
    for folder in map(Path, "abc"):
        folder.mkdir()
        (folder / "m").symlink_to(run)
        (folder / "m.py").touch()

    players = players_of(f"ckpt={run}", *keys.split())
    pairs = pairs_to_compare(players, {name: rank for rank, name in enumerate(players)})
    shown = ["-".join(re.sub("neural:|/.*", "", name) for name in pair) for pair in pairs]
    assert shown == expected.split()


def test_two_checkpoints_are_compared(evaluate, run):
    report = evaluate(f"ckpt=[{run},{run}/last.ckpt]", "guessers=[neural]", "games=2").report
    assert len(report["guessers"]) == len(report["models"]) == 2 and len(report["comparisons"]) == 1


def test_a_pattern_plays_a_sweeps_runs_and_gives_their_spread(alone, list_file, tmp_path):
    for seed in range(2):
        (job := tmp_path / "sweep" / f"{seed}_seed={seed}").mkdir(parents=True)
        (job / "job.yaml").write_text(f"overrides: model=plain seed={seed}")
        (job / "model.safetensors").symlink_to(alone)
    (tmp_path / "sweep" / "summary.csv").touch()
    done = evaluated(
        tmp_path, "ckpt=sweep/*", f"data.path={list_file}", "games=3", "guessers=[neural]"
    )
    assert list(done.report["guessers"]) == ["neural:sweep/0_seed=0", "neural:sweep/1_seed=1"]
    assert re.search(r"model=plain +2 +[\d.]+% +0.0%", done.terminal)


def test_the_weights_of_the_list_can_be_chosen(run, tmp_path, words):
    path = tmp_path / "counts.csv"
    path.write_text("word,count,votes\n" + "".join(f"{w},7,{len(w)}\n" for w in words.words))
    known = secrets_of("ckpt=null", f"data.path={path}", "data.weights=votes").known
    assert known.weights.tolist() == list(map(len, known.words))
    assert set(secrets_of("ckpt=null", "data.weights=none").known.weights) == {1}


@pytest.mark.parametrize("secrets", ["unseen", "people"])
def test_a_plain_model_plays_a_file_with_no_list(plain, tmp_path, secrets):
    (tmp_path / "test.txt").write_text("zebra\nkitten")
    report = evaluated(tmp_path, f"ckpt={plain}", "data.test=test.txt", f"secrets={secrets}").report
    assert list(report["guessers"]) == ["neural"] and report["data"]["known_words"] == 0
    assert "no word list" in report["description"]


def test_a_plain_model_alone_plays_the_english_list_and_says_so(plain, english, tmp_path):
    done = evaluated(tmp_path, f"ckpt={plain}", "guessers=[neural]", "games=2")
    assert done.report["data"]["list_sha256"] == english.digest and "Warning" not in done.terminal
    assert "learnt from another list, which may hold some" in done.report["description"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("data.test=x guessers=[neural,ngram]", "ngram needs a word list"),
        ("data.test=x secrets=listed", "secrets=listed needs a word list"),
        ("data.test=x data.split=train", "give only one"),
        ("data.split=dev", "test, validation, train"),
        ("ckpt=sweep/*", "No run or model file matches sweep/*"),
        ("measure=misses", "win_rate, mean_misses"),
        ("ablate=true guessers=[ngram]", "out of neural"),
        ("device=cuda", "cannot use this machine's GPU"),
    ],
)
def test_what_cannot_be_done_is_refused_and_leaves_no_folder(
    hangman, plain, monkeypatch, keys, cause
):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    if "cuda" in keys and torch.cuda.is_available():
        pytest.skip("this machine's GPU works")
    assert hangman("evaluate", f"ckpt={plain}", *keys.split()).refused(cause)
    assert not list(Path().iterdir())


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine's GPU works")
def test_auto_tries_a_gpu_for_a_network_alone_and_warns_once(evaluate, plain, alone, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    keys = ["device=auto", "guessers=[neural,search]", "games=1"]
    assert "Using the CPU" not in evaluate(*keys).terminal
    done = evaluate(*keys, f"ckpt=[{plain},{alone}]")
    assert done.terminal.count("Using the CPU") == 1
    assert done.report["guessers"][f"neural:{plain}"]["device"] == "cpu"


def test_the_shipped_model_beats_the_ngram_and_is_calibrated(tmp_path):
    report = evaluated(tmp_path, "games=200", "guessers=[neural,ngram]").report
    assert report["comparisons"][0]["verdict"].startswith("neural beat ngram")
    neural = report["guessers"]["neural"]
    assert neural["win_rate"] > 0.83 and neural["calibration"]["expected_error"] < 0.025
