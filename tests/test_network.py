from dataclasses import replace

import oracle
import pytest
import torch
from torch.testing import assert_close

from hangman.game import CPU, Board
from hangman.networks.board import Network, Shape
from hangman.networks.features import FLOOR, Evidence
from hangman.networks.layout import Layout
from hangman.networks.transfer import transfer
from hangman.search.belief import mix
from hangman.search.tables import Tables
from hangman.words.alphabet import PAD


@pytest.fixture(scope="module")
def search(words):
    return Tables(words, words.alphabet).search(4)


@pytest.fixture(scope="module")
def board(words):
    return oracle.midgames(words.words[::150], words.alphabet).board


class MeanField(torch.nn.Module):
    """A user's encoder, which relies on `inside` and on zeros in the padding."""

    def __init__(self, width):
        super().__init__()
        self.mix = torch.nn.Linear(width, width)

    def forward(self, state, inside):
        return state + self.mix(state.sum(1) / inside.sum(1, keepdim=True))[:, None]


SHAPES = {
    "bilstm": Shape(16, 2, 0, True),
    "plain": Shape(16, 2, 0, False),
    "windows": Shape(16, 1, 0, False, windows=500),
    "gru": Shape(16, 2, 0, True, {"kind": "gru"}),
    "transformer": Shape(16, 2, 0, False, {"kind": "transformer", "heads": 2}),
    "own": Shape(16, 2, 0, True, {"_target_": f"{__name__}.MeanField"}),
}


def scrambled(letters, shape):
    network = Network(letters, shape)
    for weights in network.parameters():  # the heads start at zero, which would hide any fault
        torch.nn.init.normal_(weights, std=0.3)
    return network


@pytest.fixture(params=SHAPES)
def predict(request, search):
    torch.manual_seed(0)
    network = scrambled(26, SHAPES[request.param])

    def predict(board, packed=False):
        evidence = Evidence.of(search(board, 8)) if network.shape.evidence else None
        return network(board, Layout(board.lengths(), CPU, packed), evidence).letters

    return predict


def same(first, second):
    assert_close(first, second, atol=1e-3, rtol=1e-3)


def test_padding_and_batch_order_do_not_change_a_prediction(predict, board):
    expected, order = predict(board), torch.randperm(len(board))
    padded = replace(board, slots=torch.nn.functional.pad(board.slots, (0, 9), value=PAD))
    same(predict(padded), expected)
    same(predict(board.take(order)), expected[order])
    same(torch.cat([predict(one) for one in board.chunks(1)]), expected)


def test_the_layout_for_a_gpu_gives_the_same_prediction(predict, board):
    same(predict(board, packed=True), predict(board))


def test_a_miss_changes_the_prediction_for_other_letters(predict, words):
    before, after = predict(oracle.boards(words.alphabet, ("_a__e", "q"), ("_a__e", "s")))
    assert not torch.allclose(before[:4], after[:4], atol=1e-3)


def test_an_untrained_network_repeats_the_search(search, board):
    directions = search(board, 8)
    network = Network(26, Shape(16, 1, 0, True))
    prediction = network(board, Layout(board.lengths(), CPU), Evidence.of(directions))
    same(prediction.letters.sigmoid(), mix(directions).letters.clamp(FLOOR, 1 - FLOOR))


def test_weights_follow_their_letters_to_another_alphabet(search, board, words):
    """Through a larger alphabet in another order, and on to a third: every chance is kept."""
    letters, shape = words.alphabet.letters, SHAPES["bilstm"]
    first, larger, last = (scrambled(count, shape) for count in (26, 28, 26))
    transfer(first, letters, larger, f"é{letters[9:]}ñ{letters[:9]}")
    transfer(larger, f"é{letters[9:]}ñ{letters[:9]}", last, letters[::-1])

    found, layout = Evidence.of(search(board, 8)), Layout(board.lengths(), CPU)
    slots = board.slots.where(board.slots < 0, 25 - board.slots)
    mirrored = Evidence(found.slots.flip(-1), found.letters.flip(-1), found.search_stats)
    prediction = last(Board(slots, board.guessed.flip(1), board.lives), layout, mirrored)
    same(prediction.letters.flip(1), first(board, layout, found).letters)
