"""`hangman.evaluate`, and the guessers that it takes in memory."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from networks import Wrapped
from reports import NO_CHARTS, ORDER, evaluated, players_of
from torch import nn

from hangman import BiLSTM, Guesser, HangmanError, evaluate
from hangman.evaluation import outputs
from hangman.game import play
from hangman.models.modelfile import load_model
from hangman.runtime import console, shipped
from hangman.runtime.console import working_on

pytestmark = pytest.mark.filterwarnings("error::hangman.HangmanWarning")


def steady(mask, guessed):
    return next(letter for letter in ORDER if letter not in guessed)


class Steady(nn.Module):
    """Plays as `steady` does, unless its dropout is on."""

    def __init__(self, letters):
        super().__init__()
        self.scores = nn.Parameter(torch.tensor([-1.0 - ORDER.index(c) for c in letters]))
        self.dropout, self.frozen = nn.Dropout(0.5), nn.Dropout().eval()

    def forward(self, slots, guessed, lives):
        letters = self.dropout(self.scores.expand(guessed.shape))
        return letters[:, None].expand(-1, slots.shape[1], -1), letters


def games_of(report, name):
    return {key: report["guessers"][name][key] for key in ("wins", "by_length", "by_turn")}


def test_it_returns_the_commands_report_and_writes_only_to_out(
    run, list_file, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(outputs, "draw", lambda report: NO_CHARTS)
    report = evaluate({"neural": run, "ngram": "ngram"}, games=20, lives=5, seed=3)
    assert not list(Path().iterdir()) and capsys.readouterr().out == ""
    keys = f"ckpt={run}", "guessers=[neural,ngram]", "games=20", "lives=5", "seed=3"
    command = evaluated(tmp_path, *keys).report
    assert report.keys() == command.keys() and report["verdict"] == command["verdict"]
    assert games_of(report, "neural") == games_of(command, "neural")

    written = evaluate(["unigram", steady], list_file, games=5, out=tmp_path / "mine")
    assert written == json.loads(Path("mine/report.json").read_text())
    assert "<bdi>steady</bdi>" in Path("mine/report.html").read_text("utf-8")


def test_a_network_plays_as_its_file_does_and_as_any_module_would(words, tmp_path):
    torch.manual_seed(0)
    network = BiLSTM(words.alphabet, width=16, blocks=1, dropout=0.5)
    for weights in network.heads.parameters():
        nn.init.normal_(weights, std=0.3)
    network.save(tmp_path / "saved.safetensors")
    guessers = {"random": network, "file": tmp_path / "saved.safetensors", "own": Wrapped(network)}
    report = evaluate(guessers | {"old": "ngram"}, words.words, games=30, lives=12)
    assert games_of(report, "random") == games_of(report, "file") == games_of(report, "own")
    assert all(part.training for part in network.modules())
    assert report["baseline"] == "old" and "another list" not in report["description"]
    assert [model["sha256"] is None for model in report["models"].values()] == [True, False]


def test_a_new_network_is_not_suspected_of_knowing_the_test_words(words):
    network, secrets = BiLSTM(words.alphabet, width=16, blocks=1), words.part("train").words[:3]
    report = evaluate({"mine": network}, test=secrets)
    assert report["warnings"] == [] and report["models"]["mine"]["test_words_trained_on"] is None


def test_changed_weights_say_where_they_came_from_and_no_more(run, words, tmp_path):
    network, path = BiLSTM.load(run), tmp_path / "mine.safetensors"
    network.save(path)
    assert (load_model(path).digest, load_model(path).origin) == (words.digest, None)
    with torch.no_grad():
        next(network.parameters()).add_(0.1)
    network.save(path)
    saved = load_model(path)
    assert (saved.digest, saved.origin["words_sha256"]) == ("", words.digest)
    report = evaluate({"mine": path}, words, games=3)
    assert any("learnt since is unknown" in warning for warning in report["warnings"])
    assert report["models"]["mine"]["test_words_trained_on"] is None


def test_each_model_meets_a_search_with_its_own_settings_in_any_order(run, words, tmp_path):
    model = load_model(run)
    for name, beam in ("a", 2), ("b", 32):
        changed = replace(model, settings=replace(model.settings, beam=beam))
        (tmp_path / f"{name}.safetensors").write_bytes(changed.to_bytes(with_words=True))
    reports = [
        evaluated(tmp_path, f"ckpt=[{x}.safetensors,{y}.safetensors]", "games=20").report
        for x, y in ("ab", "ba")
    ]
    findings = []
    for report in reports:
        guessers = report["guessers"]
        met = [c for c in report["comparisons"] if c["guesser"].startswith("neural")]
        met = sorted((c for c in met if c["against"].startswith("search")), key=str)
        beams = [[guessers[c[k]]["settings"]["beam"] for k in ("guesser", "against")] for c in met]
        assert [2, 2] in beams and [32, 32] in beams
        findings.append((met, {name: each["wins"] for name, each in guessers.items()}))
    assert findings[0] == findings[1]


def test_the_verdict_tells_of_a_model_that_ranks_last(alone, words):
    report = evaluate({"search": "search", "ngram": "ngram", "mine": alone}, words, games=150)
    verdict = report["verdict"]
    assert report["guessers"]["mine"]["rank"] == 3
    assert any(sentence.startswith("mine ranks 3 of 3") for sentence in verdict)
    assert len(set(verdict)) == len(verdict)


def test_a_network_that_plays_alone_gets_no_warning_of_its_list(words):
    assert Guesser.load("plain", words).guess("_a_") != "a"  # a warning is an error in this file


def test_preparing_in_mid_play_is_not_counted_as_play(words, monkeypatch):
    def slow_to_prepare(*arguments):
        with working_on("a kernel"):
            clock.append(clock[-1] + 100)
        return replace(play(*arguments), seconds=101)

    clock = [0]
    monkeypatch.setattr(console, "time", SimpleNamespace(perf_counter=lambda: clock[-1]))
    monkeypatch.setattr("hangman.evaluation.players.play", slow_to_prepare)
    assert evaluate({"ngram": "ngram"}, words, games=3)["guessers"]["ngram"]["seconds"] == 1


def test_a_module_plays_in_eval_mode_with_its_own_alphabet_and_keeps_its_modes(words):
    listed, own = Steady(words.alphabet.letters), Steady(ORDER)
    own.alphabet = ORDER
    report = evaluate({"listed": listed, "own": own, "steady": steady}, words, games=40, lives=9)
    assert games_of(report, "listed") == games_of(report, "own") == games_of(report, "steady")
    assert 0 < report["guessers"]["steady"]["wins"] < 40
    assert own.training and own.dropout.training and not own.frozen.training


def test_a_function_gets_one_game_at_a_time_as_an_entrant_does(words):
    boards = []

    def spy(mask, guessed):
        boards.append((mask, guessed))
        return "TAXC"[len(guessed)]

    summary = evaluate(spy, words, test=["cat"])["guessers"]["spy"]
    assert boards[0] == (["_"] * 3, set()) and boards[3] == (["_", "a", "t"], set("tax"))
    assert (summary["wins"], summary["mean_misses"], summary["accuracy"]) == (1, 1, 0.75)


def test_a_function_may_take_lives_or_many_boards(words):
    def with_lives(mask, guessed, lives=None):
        assert lives == 9 - len(guessed - set(mask))
        return steady(mask, guessed)

    def guess_many(positions):
        sizes.append(len(positions))
        return [with_lives(*position) for position in positions]

    sizes = []
    report = evaluate([steady, with_lives, guess_many], words, games=20, lives=9)
    assert (
        games_of(report, "steady")
        == games_of(report, "with_lives")
        == games_of(report, "guess_many")
    )
    assert sizes[0] == 20 > sizes[-1]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [("E", "repeated a letter"), (None, "returned no letter"), ("I pick a", "returned no letter")],
)
def test_an_answer_that_is_no_new_letter_forfeits_that_game_alone(
    words, tmp_path, monkeypatch, answer, cause
):
    def slips(mask, guessed):
        return answer if len(mask) == 3 and guessed else steady(mask, guessed)

    monkeypatch.setattr(outputs, "draw", lambda report: NO_CHARTS)
    report = evaluate(slips, words, test=["sea", "seas"], out=tmp_path)
    summary = report["guessers"]["slips"]
    assert (summary["wins"], summary["forfeits"], summary["mean_misses"]) == (1, {cause: 1}, 3.5)
    assert f"returned {answer!r} for the board _e_" in report["warnings"][-1]
    assert f"1: {cause}" in (tmp_path / "report.html").read_text("utf-8")


def test_the_core_is_imported_alone():
    script = """
import sys
from hangman import BiLSTM, Simulator, evaluate
ours = [module for name, module in sys.modules.items() if name.startswith("hangman")]
assert sum(len(open(module.__file__, "rb").readlines()) for module in ours) <= 8500
assert not {"hangman.play", "hangman.grading", "hangman.words.files"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_guesser_that_knows_the_secrets_is_refused(small, words, tmp_path):
    for knowing in (small, small.guess, Guesser.from_words(words.words, unseen=True)):
        with pytest.raises(HangmanError, match="mine knows 9 of the 9 secrets"):
            evaluate({"mine": knowing}, words, games=9, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_guesser_that_does_not_know_them_plays_its_own_games(run, small, words):
    secrets = ["zxqvish", "blorping", "untrammed"]
    report = evaluate({"mine": small}, words, test=secrets)
    misses = [game.misses for game in small.solve_many(secrets)]
    assert report["guessers"]["mine"]["mean_misses"] == pytest.approx(sum(misses) / 3)

    learnt = words.part("train").sample(4, 0)
    listless = Guesser.load(run, words.without(learnt))
    warnings = evaluate({"mine": listless}, words, test=learnt.words)["warnings"]
    assert "mine was trained on 4 of the test words." in warnings


def test_a_function_that_hides_such_a_guesser_is_a_likely_leak(words):
    secrets = words.part("test").sample(25, 0).words
    knowing = Guesser.from_words(secrets, beam=1, lookahead=0)
    report = evaluate({"hidden": lambda mask, guessed: knowing(mask, guessed)}, words, games=25)
    assert report["guessers"]["hidden"]["likely_leak"] and list(report["guessers"]) == ["hidden"]


@pytest.mark.parametrize(
    ("guessers", "keys", "cause"),
    [
        ({}, {}, "a name of its own"),
        ([steady, steady], {}, "a name of its own"),
        (7, {}, "int cannot play"),
        ({"a": "ngarm"}, {}, "no model at ngarm.*ngram"),
        ({"a": lambda word: "e"}, {}, r"function of \(mask, guessed\)"),
        ({"a": nn.Linear(1, 1)}, {}, r"module of \(slots, guessed, lives\)"),
        ({"a": BiLSTM}, {}, "a is a class"),
        ({"guess_many": lambda boards: []}, {}, "0 answers for 2 boards"),
        ("ngram", {"lives": 0}, "lives must be"),
        ("ngram", {"games": 2.5}, "games must be"),
        ("ngram", {"test": 7}, "must be a file's path or some words, not 7"),
        ("ngram", {"out": True}, "out must be"),
    ],
)
def test_what_cannot_play_is_refused_with_the_cause(words, guessers, keys, cause):
    with pytest.raises(HangmanError, match=cause):
        evaluate(guessers, words, **{"games": 2} | keys)


def test_the_challenges_list_gets_its_model_unless_another_is_named(list_file, words, monkeypatch):
    def model(*keys):
        return players_of(f"data.path={list_file}", *keys).config.ckpt

    assert model() == ["english"]
    monkeypatch.setattr(shipped, "CHALLENGE_DIGEST", words.digest)
    assert model() == ["challenge"] and model("ckpt=english") == ["english"]
