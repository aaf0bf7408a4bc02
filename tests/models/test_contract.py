"""One contract for a network: the BiLSTM, each encoder, and users' own modules."""

from itertools import islice

import lightning
import pytest
import torch
from networks import Contrary, LettersAlone, SlotsAlone, TwoHeads, Wrapped
from torch import nn
from torch.testing import assert_close

from hangman import BiLSTM, Guesser, HangmanError, Simulator, evaluate
from hangman.models.network import as_logits

LETTERS = "abcdefghijklmnopqrstuvwxyz"
SMALL = {"width": 8, "blocks": 1}


def hooked():
    network = BiLSTM(LETTERS, **SMALL)
    network.register_forward_hook(
        lambda _, __, logits: (logits[0], logits[1] - torch.arange(26) / 9)
    )
    return network


NETWORKS = {
    "lstm": lambda: BiLSTM(LETTERS, **SMALL, dropout=0.2),
    "gru": lambda: BiLSTM(LETTERS, **SMALL, encoder="gru"),
    "transformer": lambda: BiLSTM(LETTERS, **SMALL, encoder="transformer"),
    "float64": lambda: BiLSTM(LETTERS, **SMALL).double(),
    "subclass": lambda: Contrary(LETTERS, **SMALL),
    "hook": hooked,
    "wrapper": lambda: Wrapped(BiLSTM(LETTERS, **SMALL)),
    "compiled": lambda: torch.compile(SlotsAlone(26), backend="eager", dynamic=True),
    "two heads": lambda: TwoHeads(26),
    "slots alone": lambda: SlotsAlone(26),
    "letters alone": lambda: LettersAlone(26),
}


@pytest.fixture(params=NETWORKS)
def network(request):
    torch.manual_seed(0)
    network = NETWORKS[request.param]()
    for weights in network.parameters():  # our heads start at zero, which would tie every letter
        nn.init.normal_(weights, std=0.2)
    return network


@pytest.fixture(scope="module")
def batches(words):
    return list(islice(Simulator(words, 32), 12))


def by_hand(network):
    """A function that plays the module's own answer, one board at a time."""

    @torch.no_grad()
    def guess(mask, guessed, lives):
        slots = torch.tensor([[(LETTERS + "_").index(each) for each in mask]])
        tried = torch.tensor([[letter in guessed for letter in LETTERS]])
        output = network.eval()(slots, tried, torch.tensor([lives]))
        letters = output[1] if isinstance(output, tuple) else output
        if letters.ndim == 3:
            blanks = letters[slots == 26].masked_fill(tried, -torch.inf).softmax(1)
            letters = 1 - (1 - blanks).prod(0, keepdim=True)
        return LETTERS[letters.masked_fill(tried, -torch.inf).argmax()]

    return guess


def test_every_interface_plays_a_network_through_its_own_call(network, words):
    secrets = ["banana", "wrote", "hangman"]
    guesser = Guesser.from_network(network.train(), LETTERS)
    games = guesser.solve_many(secrets, lives=9)
    report = evaluate({"a": network, "b": guesser}, words, test=secrets, lives=9)["guessers"]
    assert all(part.training for part in network.modules())
    expected = evaluate(by_hand(network), words, test=secrets, lives=9)["guessers"]["guess"]
    assert report["a"]["by_turn"] == report["b"]["by_turn"] == expected["by_turn"]
    assert sum(game.misses for game in games) == pytest.approx(3 * expected["mean_misses"])
    letter = by_hand(network)(list("_a__e"), set("aes"), 5)
    assert guesser.guess("_ a _ _ e ", "s") == guesser.hint("_a__e", "s").guess == letter


def test_a_batchs_loss_trains_the_letters_that_are_played(network, batches):
    def letters_loss():
        batch = batches[0]
        letters = as_logits(network.eval()(*batch[:3]), batch.slots, batch.guessed)[1]
        return nn.functional.binary_cross_entropy_with_logits(letters, batch.letter_probs)

    before, optimizer = letters_loss(), torch.optim.Adam(network.parameters(), 0.02)
    for batch in batches:
        optimizer.zero_grad()
        batch.loss(network.train()(*batch[:3])).backward()
        optimizer.step()
    assert letters_loss() < 0.95 * before


@pytest.mark.parametrize("kind", [TwoHeads, lambda _: BiLSTM(LETTERS, **SMALL)])
def test_a_network_in_bfloat16_plays(kind, words):
    assert evaluate({"a": kind(26).bfloat16()}, words, games=2)["guessers"]["a"]["by_turn"]


class Fixed(nn.Module):
    def __init__(self, answer):
        super().__init__()
        self.answer = answer

    def forward(self, slots, guessed, lives):
        return self.answer(slots, guessed)


@pytest.mark.parametrize("offset", [-900, 900])
def test_logits_far_from_zero_keep_their_order(offset):
    guesser = Guesser.from_network(
        Fixed(lambda _, g: offset + torch.arange(3.0).expand(g.shape)), "abc"
    )
    assert (
        guesser.guess("__") == guesser.hint("__").guess == "c" and guesser.guess("__", "c") == "b"
    )


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda s, g: g * torch.nan, "NaN"),
        (lambda s, g: (torch.full((*s.shape, 26), torch.nan), g.float()), "NaN"),
        (lambda s, g: torch.zeros(*s.shape, 28), r"slots' logits \[.*26\].* not \[.*28\]"),
        (lambda s, g: {"logits": g.float()}, "not dict"),
        (lambda s, g: None, "not None"),
    ],
)
def test_an_answer_that_is_no_logits_is_an_error(words, answer, cause):
    with pytest.raises(HangmanError, match=cause):
        evaluate({"a": Fixed(answer)}, words, games=2)


def test_what_a_network_says_of_padding_and_guessed_letters_does_not_count(batches):
    batch = batches[0]
    clean = torch.randn(*batch.slots.shape, 26)
    masked = clean.masked_fill(batch.guessed[:, None], -torch.inf)
    masked[batch.slots != 26] = torch.nan
    assert_close(batch.loss(masked), batch.loss(clean))


def test_a_bilstm_of_nan_is_an_error(words):
    network = BiLSTM(LETTERS, **SMALL)
    nn.init.constant_(network.heads.board_head.bias, torch.nan)
    with pytest.raises(HangmanError, match="NaN"):
        evaluate({"a": network}, words, games=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((SlotsAlone(3),), "no `alphabet`"),
        ((SlotsAlone(3), "aab"), "different letters"),
        ((SlotsAlone(3), 3), "different letters"),
        ((BiLSTM("abc", **SMALL), "cba"), "own alphabet"),
        ((print, "abc"), "no torch.nn.Module"),
    ],
)
def test_a_guesser_needs_a_module_and_its_letters(arguments, cause):
    with pytest.raises(HangmanError, match=cause):
        Guesser.from_network(*arguments)


def test_a_subclass_is_exported_and_saved_as_itself(batches, tmp_path):
    network, batch = Contrary(LETTERS, **SMALL), batches[0]
    for weights in network.parameters():
        nn.init.normal_(weights, std=0.3)
    rows = (batch.slots < 27).sum(1) == 8
    inputs = batch.slots[rows, :8], batch.guessed[rows], batch.lives[rows]
    network.export(tmp_path / "onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "onnx")
    _, letters = session.run(
        None, dict(zip(batch._fields, (x.numpy() for x in inputs), strict=False))
    )
    assert_close(torch.from_numpy(letters), network(*inputs)[1], atol=1e-3, rtol=1e-3)

    network.save(tmp_path / "saved")
    with pytest.raises(HangmanError, match="networks.Contrary.*trust_code"):
        BiLSTM.load(tmp_path / "saved")
    assert_close(BiLSTM.load(tmp_path / "saved", trust_code=True)(*inputs), network(*inputs))


class Learner(lightning.LightningModule):
    def __init__(self, alphabet):
        super().__init__()
        self.save_hyperparameters()
        self.network = BiLSTM(alphabet, **SMALL)

    def training_step(self, batch):
        return batch.loss(self.network(*batch[:3]))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


@pytest.mark.filterwarnings("ignore")
def test_an_alphabet_is_a_hyperparameter_that_loads_weights_only(words, tmp_path):
    simulator = Simulator(words, 4)
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    lightning.Trainer(max_steps=1, default_root_dir=tmp_path, **quiet).fit(
        Learner(simulator.alphabet), simulator
    )
    (path,) = tmp_path.rglob("*.ckpt")
    assert Learner.load_from_checkpoint(path, weights_only=True).network.alphabet == LETTERS
