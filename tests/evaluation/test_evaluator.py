"""`hangman.evaluate`, and the guessers that it takes in memory."""

import json
from pathlib import Path

import pytest
import torch
from reports import NO_CHARTS, ORDER, evaluated, players_of
from torch import nn

from hangman import BiLSTM, Guesser, HangmanError, evaluate
from hangman.evaluation import outputs, players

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


class Wrapped(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network, self.alphabet = network, network.alphabet

    def forward(self, slots, guessed, lives):
        return self.network(slots, guessed, lives)


class SlotsAlone(nn.Module):
    alphabet = "abc"

    def forward(self, slots, guessed, lives):
        return torch.zeros(*slots.shape, 3)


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
    network.words_sha256 = "0" * 64
    (warning,) = evaluate({"mine": network}, test=secrets)["warnings"]
    assert "may have been trained on test words" in warning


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
        ({"a": SlotsAlone()}, {}, r"two tensors of logits.* 3 letters"),
        (
            {"a": lambda mask, guessed: "e"},
            {},
            "returned 'e' for the board .* after the guesses 'e'",
        ),
        ({"a": lambda mask, guessed: None}, {}, "returned None"),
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
    monkeypatch.setattr(players, "is_challenge_list", lambda given: given.digest == words.digest)
    assert model() == ["challenge"] and model("ckpt=english") == ["english"]
