from dataclasses import replace
from string import ascii_lowercase

import oracle
import pytest
import torch
from conftest import needs_gpu
from torch.testing import assert_close

from hangman import Guesser, HangmanError, Simulator
from hangman.game import CPU, Board, to_indices
from hangman.models import export
from hangman.models.bilstm import BiLSTM
from hangman.models.config import NetworkConfig
from hangman.models.evidence import Evidence
from hangman.models.layers import PROB_FLOOR, Layout, transfer
from hangman.models.network import probabilities
from hangman.models.plugins import BUILT_IN
from hangman.ngram.belief import mix
from hangman.ngram.tables import Tables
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
    "bilstm": NetworkConfig(16, 2, 0, True),
    "plain": NetworkConfig(16, 2, 0, False),
    "windows": NetworkConfig(16, 1, 0, False, windows=500),
    "windows apart": NetworkConfig(16, 1, 0, False, windows=500, windows_apart=True),
    "gru": NetworkConfig(16, 2, 0, True, {"_target_": BUILT_IN["gru"]}),
    "transformer": NetworkConfig(
        16, 2, 0, False, {"_target_": BUILT_IN["transformer"], "heads": 2}
    ),
    "own": NetworkConfig(16, 2, 0, True, {"_target_": f"{__name__}.MeanField"}),
}


def scrambled(letters, shape):
    network = BiLSTM((ascii_lowercase + "éñ")[:letters], shape)
    for weights in network.parameters():  # the heads start at zero, which would hide any fault
        torch.nn.init.normal_(weights, std=0.3)
    return network


@pytest.fixture(params=SHAPES)
def predict(request, search):
    torch.manual_seed(0)
    network = scrambled(26, SHAPES[request.param])

    def predict(board, packed=False):
        evidence = Evidence.of(search(board, 8)) if network.config.evidence else None
        slots = to_indices(board.slots, 26)
        with Layout(board.lengths(), CPU, packed).in_use(slots):
            return network(slots, board.guessed, board.lives, evidence)[1]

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


@pytest.mark.parametrize("shape", ["windows apart", "gru", "transformer"])
def test_play_skips_only_what_it_does_not_read(shape, board):
    network, blanks = scrambled(26, replace(SHAPES[shape], evidence=False)), board.hidden()
    slots, letters = network(to_indices(board.slots, 26), board.guessed, board.lives)
    played_slots, played_letters = probabilities(network, board)
    same(
        [played_slots[blanks], played_letters * ~board.guessed],
        [slots[blanks].exp(), letters.sigmoid()],
    )


def test_a_miss_changes_the_prediction_for_other_letters(predict, words):
    before, after = predict(oracle.boards(words.alphabet, ("_a__e", "q"), ("_a__e", "s")))
    assert not torch.allclose(before[:4], after[:4], atol=1e-3)


def test_an_untrained_network_repeats_the_search(search, board):
    directions = search(board, 8)
    network = BiLSTM(ascii_lowercase, NetworkConfig(16, 1, 0, True))
    letters, unguessed = probabilities(network, board, Evidence.of(directions))[1], ~board.guessed
    same(letters[unguessed], mix(directions).letters.clamp(PROB_FLOOR, 1 - PROB_FLOOR)[unguessed])


def test_weights_follow_their_letters_to_another_alphabet(search, board, words):
    """Through a larger alphabet in another order, and on to a third: every chance is kept."""
    letters, shape = words.alphabet.letters, SHAPES["bilstm"]
    first, larger, last = (scrambled(count, shape) for count in (26, 28, 26))
    transfer(first, letters, larger, f"é{letters[9:]}ñ{letters[:9]}")
    transfer(larger, f"é{letters[9:]}ñ{letters[:9]}", last, letters[::-1])

    found = Evidence.of(search(board, 8))
    slots = board.slots.where(board.slots < 0, 25 - board.slots)
    mirrored = Evidence(found.slots.flip(-1), found.letters.flip(-1), found.search_stats)
    _, letters = probabilities(last, Board(slots, board.guessed.flip(1), board.lives), mirrored)
    same(letters.flip(1), probabilities(first, board, found)[1])


@pytest.fixture(scope="module")
def batch(words):
    return next(iter(Simulator(words, 64)))


def test_the_logits_rule_out_guessed_letters_and_a_wrong_input_is_refused(batch):
    network = scrambled(26, SHAPES["plain"])
    slots, letters = network(*batch[:3])
    assert slots.shape == (*batch.slots.shape, 26) and letters.shape == (64, 26)
    assert not batch.guessed.gather(1, letters.argmax(1, keepdim=True)).any()
    assert not batch.guessed.gather(1, slots.argmax(2))[batch.targets >= 0].any()
    with pytest.raises(HangmanError, match="26 for a blank"):
        network(batch.targets, batch.guessed, batch.lives)
    with pytest.raises(HangmanError, match="evidence"):
        BiLSTM.load("english")(*batch[:3])


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("dtype", [torch.float, torch.half, torch.double])
def test_a_loaded_network_learns_in_any_precision(batch, tmp_path, device, dtype):
    torch.manual_seed(0)
    scrambled(26, SHAPES["windows apart"]).save(tmp_path / "saved")
    network = BiLSTM.load(tmp_path / "saved")
    expected = network(*batch[:3])[1].sigmoid()
    letters = network.to(device, dtype)(*batch.to(device)[:3])[1].sigmoid()
    assert_close(letters.cpu(), expected, atol=0.02, rtol=0)
    letters.sum().backward()
    assert network.encoder.blocks[0].rnn.weight_hh_l0.grad.any()
    assert not any(module.training for module in network.modules())


def test_a_saved_network_plays_and_survives_another_save(batch, tmp_path):
    network = scrambled(26, SHAPES["windows apart"])
    network.save(tmp_path / "first")
    loaded = BiLSTM.load(tmp_path / "first")
    tables = (each.features.windows.table.weight for each in (network, loaded))
    assert 0 < torch.dist(*tables) < 0.1 * loaded.features.windows.table.weight.norm()
    loaded.save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    slots = torch.tensor([[26, 0, 26]])
    best = loaded(slots, torch.arange(26)[None] == 0, torch.tensor([6]))[1].argmax()
    assert Guesser.load(tmp_path / "first").guess("_a_") == loaded.alphabet[best]


def test_an_onnx_file_holds_a_large_table_and_exact_weights_in_float16(
    batch, tmp_path, monkeypatch
):
    monkeypatch.setattr(export, "LARGE_TENSOR", 10**5)
    scrambled(26, replace(SHAPES["windows apart"], width=96, windows=10**4)).save(
        tmp_path / "saved"
    )
    (network := BiLSTM.load(tmp_path / "saved")).export(path := tmp_path / "network.onnx")
    assert path.stat().st_size < 2.4 * sum(weights.numel() for weights in network.parameters())
    inputs = [field[(batch.slots < 27).sum(1) == 8] for field in batch[:3]]
    inputs[0] = inputs[0][:, :8]
    named = dict(zip(batch._fields, (each.numpy() for each in inputs), strict=False))
    _, letters = pytest.importorskip("onnxruntime").InferenceSession(path).run(None, named)
    assert_close(torch.from_numpy(letters), network(*inputs)[1], atol=0.1, rtol=0)


@pytest.mark.parametrize("name", ["windows", "windows apart", "gru", "transformer"])
def test_onnxruntime_gives_the_same_logits_for_any_length(name, batch, tmp_path):
    network = scrambled(26, replace(SHAPES[name], evidence=False))
    network.export(tmp_path / "network.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "network.onnx")
    assert session.get_modelmeta().custom_metadata_map == {"alphabet": ascii_lowercase}
    for length in (4, 7, 11):
        rows = (batch.slots < 27).sum(1) == length
        inputs = batch.slots[rows, :length], batch.guessed[rows], batch.lives[rows]
        named = dict(zip(batch._fields, (each.numpy() for each in inputs), strict=False))
        same(list(map(torch.from_numpy, session.run(None, named))), list(network(*inputs)))
