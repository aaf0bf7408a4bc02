import math
from dataclasses import replace
from pathlib import Path

import oracle
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.testing import assert_close

from hangman.engine import Engine, build_engine
from hangman.game import Games, play
from hangman.models.layers import transfer
from hangman.models.modelfile import load_model
from hangman.models.speller import Speller, SpellerConfig
from hangman.ngram.tables import SearchConfig, Tables
from hangman.training.data import SpellerBatches
from hangman.training.validation import BlendData, fit_blend, fit_conditional_logit
from hangman.words.wordlist import WordList

SHAPE = SpellerConfig(8, 2, 0, [2, 5])
SETTINGS = SearchConfig(5, 32, 5)


def encoded(alphabet, words):
    return torch.from_numpy(alphabet.encode(words))


@pytest.fixture(scope="module")
def speller():
    torch.manual_seed(0)
    speller = Speller(26, SHAPE).requires_grad_(False)
    for weights in speller.parameters():  # the heads start at zero, which would hide any fault
        torch.nn.init.normal_(weights, std=0.3)
    return speller


@pytest.fixture(scope="module")
def ngrams(words):
    return Tables(words, words.alphabet, folds=3).ngrams(SHAPE.orders)


def test_the_ngrams_that_it_reads_are_kneser_neys(speller, ngrams, words):
    spellings = ["a", "banana", "bandana", "zqx"]
    logs = speller(ngrams.read(encoded(words.alphabet, spellings)))
    for direction, step in enumerate((1, -1)):
        prob = oracle.kneser_ney([w[::step] for w in words.words], words.alphabet.letters, 5)
        expected = [math.log(prob(word[::step])) for word in spellings]
        assert logs[:, direction, 2].tolist() == pytest.approx(expected, rel=1e-4)


def test_sharing_prefixes_changes_no_chance(speller, ngrams, words):
    spellings = encoded(words.alphabet, ["cart", "car", "carts", "dart", "cart", "a"])
    directions = ngrams.read(spellings)
    assert directions[0].sizes == [1, 3, 2, 2, 2, 1]
    assert_close(speller(directions), torch.cat([speller(ngrams.read(s[None])) for s in spellings]))
    assert_close(speller.readers[0](directions[0]).sum(1), torch.ones(11))


def test_a_word_is_read_as_if_its_fold_had_never_been_listed(speller, ngrams, words):
    own = words.folds(3) == 1
    spellings = encoded(words.alphabet, words.where(own).words[::40])
    ignorant = Tables(words.where(~own), words.alphabet).ngrams(SHAPE.orders)
    left_out = speller(ngrams.read(spellings, torch.ones(len(spellings), dtype=torch.int64)))
    assert_close(left_out, speller(ignorant.read(spellings)), atol=1e-3, rtol=1e-4)
    assert (speller(ngrams.read(spellings)) - left_out)[..., 2].mean() > 1


def test_an_epoch_has_every_word_once_with_its_fold(words):
    few = words.sample(10, 0)
    epochs = SpellerBatches(few, words.alphabet, 3, 0)
    codes, folds = map(torch.cat, zip(*(epochs.batch(n, 4) for n in range(5)), strict=True))
    seen = [words.alphabet.decode(row) for row in codes.tolist()]
    assert sorted(seen[:10]) == sorted(seen[10:]) == few.words and seen[:10] != seen[10:]
    assert folds.tolist() == [WordList.of([word]).folds(3)[0] for word in seen]


def test_the_mix_recovers_the_weights_that_made_the_choices():
    torch.manual_seed(0)
    scores, truth = torch.randn(3000, 6, 3), torch.tensor([-0.5, 2.0, 0.0])
    filled = (torch.arange(6) < 5).expand(3000, -1)
    logits = (scores[..., 0] + scores @ truth).masked_fill(~filled, -torch.inf)
    answers = logits.softmax(1).multinomial(1)[:, 0]
    assert_close(fit_conditional_logit(scores, filled, answers), truth, atol=0.12, rtol=0)


def test_the_speller_equals_a_plain_lstm_over_each_spelling(speller, ngrams, words):
    """Torch's own LSTM, with the same weights, reads one spelling at a time."""
    block, reference = speller.readers[0].blocks[0], torch.nn.LSTM(8, 8).requires_grad_(False)
    # Our gates are write, keep, read and candidate, and 2 sigmoid(x) - 1 is tanh(x / 2).
    ours = block.from_input.weight, block.from_parent.weight, block.from_input.bias
    for theirs, weights in zip(reference.parameters(), ours, strict=False):
        write, keep, read, candidate = weights.chunk(4)
        theirs.copy_(torch.cat([write, keep, candidate / 2, read]))
    reference.bias_hh_l0.zero_()
    spellings = ["cart", "car", "carts", "dart"]
    prefixes = ngrams.read(encoded(words.alphabet, spellings))[0]
    state = torch.randn(sum(prefixes.sizes), 8)
    outputs = block(state, prefixes)
    for path, word in zip(prefixes.path, spellings, strict=True):
        own = path[: len(word) + 1]
        recurrent = state[own] + reference(block.norm(state[own]))[0]
        assert_close(outputs[own], recurrent + block.mlp(recurrent))


def test_the_speller_learns_to_beat_its_ngrams(run):
    def nats(folder):
        return [e.value for e in EventAccumulator(str(folder)).Reload().Scalars("val/speller_nats")]

    # An untrained speller, which averages its n-gram models, is 0.06 ahead of the best one.
    assert nats(run / "neural")[-1] < nats(run / "ngram")[-1] - 0.12


@pytest.fixture(scope="module")
def late_games(words):
    """Games of unlisted words, with what the search makes of them."""
    games = Games.deal(encoded(words.alphabet, words.part("test").words), 26, 26)
    for letter in "esiarntolc":
        games = games.step(torch.full_like(games.board.lives, words.alphabet.letters.index(letter)))
    games = games.take((~games.won()).nonzero()[:, 0])
    games = replace(games, board=replace(games.board, lives=games.board.lives * 0 + 2))
    search = Tables(words.part("train"), words.alphabet).search(5)
    return games, Engine(SETTINGS, search).believe(games.board)


def test_the_board_networks_share_follows_how_right_it_is(late_games, ngrams):
    games, search = late_games
    truth = (games.secrets[..., None] == torch.arange(26)).any(1).float()
    speller, shares = Speller(26, SHAPE), []
    for reach in (1, 2, -1):  # right, twice as bold as it should be, and wrong
        letters = search.letters.lerp(truth, reach)
        fit_blend(speller, [BlendData.of(games, search, letters, speller, ngrams)], 300)
        shares.append(float(speller.board_share))
    assert shares == pytest.approx([0.75, 0.375, 0], abs=1e-4)


def test_the_mix_is_fitted_to_each_boards_own_secret(late_games, speller, ngrams):
    games, search = late_games
    trial = BlendData.of(games, search, search.letters, speller, ngrams)
    chosen = trial.scores[torch.arange(len(trial.answers)), trial.answers, 1:]
    gaps = torch.cdist(chosen, speller.log_probs(ngrams, games.secrets), p=1)
    distances, secrets = gaps.min(1)
    assert len(chosen) > 20 and distances.max() < 1e-2 and (secrets.diff() > 0).all()


def test_an_overfitted_tiny_list_plays_as_well_as_the_search(hangman, tiny, english):
    few, secrets = english.sample(150, 1), english.sample(300, 2).words
    Path("few.txt").write_text("\n".join(few.words))
    eager = [
        "data.path=few.txt",
        "trainer.max_steps=50",
        "optimizer.lr=0.05",
        "validation.checks=1",
    ]
    assert hangman("train", *tiny, *eager, "out=few").status == 0
    model = load_model("few")
    policies = (
        build_engine(Tables(few, few.alphabet), SETTINGS, model, unseen=True),
        build_engine(Tables(few, few.alphabet), SETTINGS, unseen=True),
        build_engine(
            Tables(few, few.alphabet), SETTINGS, replace(model, speller=None), unseen=True
        ),
    )
    neural, search, unguarded = (play(p, secrets, few.alphabet, 26).misses.mean() for p in policies)
    assert neural < search + 0.1 < unguarded


def test_another_alphabet_keeps_the_shared_letters_weights(speller):
    wider = Speller(27, SHAPE)
    letters = "abcdefghijklmnopqrstuvwxyz"
    transfer(speller, letters, wider, "á" + letters)
    old, new = speller.readers[1], wider.readers[1]
    assert torch.equal(new.logits.weight[1:], old.logits.weight)
    assert torch.equal(new.expected.weight[:, 28:], old.expected.weight[:, 26:])
