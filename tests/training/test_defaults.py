"""What a run does when nobody asks: its measure, its candidates, its step and its refusals."""

import shutil

import pytest
import torch
from conftest import prepared, train_config
from runs import weights
from torch import nn

from hangman.game import Games
from hangman.models.modelfile import BEST, LAST, load_model
from hangman.runtime.files import lock_folder
from hangman.training import validation
from hangman.training.optimizer import Muon
from hangman.training.validation import Validation, log_loss


def validation_loss(module):
    module.on_fit_start()
    module.validate()
    return module.scores.metrics["val/loss"]


def test_the_log_loss_is_of_the_unguessed_letters():
    games = Games.deal(torch.tensor([[0, 1]], dtype=torch.int16), 3, 6).step(torch.tensor([1]))
    nats, letters = log_loss(torch.tensor([[0.5, 0.1, 0.75]]), games)
    assert (nats, letters) == (pytest.approx(torch.tensor(8.0).log().item()), 2)


def test_no_weight_of_the_loss_moves_the_validation_loss(words, tiny):
    keys = [], ["loss.letters=0.01", "loss.speller=5"]
    first, second = (validation_loss(prepared([*tiny, *each], words)) for each in keys)
    assert first == second


def test_every_model_is_validated_on_the_same_boards(words, tiny):
    modules = (prepared([*tiny, *keys], words) for keys in ([], ["model=plain", "search.order=3"]))
    first, second = (Validation(m.config, m.data, m.settings).loss_boards[0][0] for m in modules)
    assert torch.equal(first.board.guessed, second.board.guessed)


def test_fine_tuning_takes_a_lower_rate_unless_one_is_typed(run):
    assert train_config([f"init={run}"]).optimizer.lr < train_config([]).optimizer.lr / 2
    assert train_config([f"init={run}", "optimizer.lr=0.008"]).optimizer.lr == 0.008


def test_fine_tuning_that_does_harm_keeps_the_starting_weights(hangman, run, list_file, tmp_path):
    keys = "validation.games=30", "validation.checks=1", "simulator.games=8", "speller.words=8"
    harm = "optimizer.lr=1", "optimizer.warmup_steps=0", "trainer.max_steps=4"
    result = hangman("train", f"init={run}", f"data.path={list_file}", *keys, *harm, "out=a")
    assert "keeps its starting weights" in result.err + result.out
    before, after = (next(load_model(each).network.parameters()) for each in (run, tmp_path / "a"))
    assert torch.equal(before, after)


def test_a_model_that_was_never_validated_has_a_fitted_blend(hangman, tiny, tmp_path, monkeypatch):
    fits = []

    def marked(speller, trials, count):
        fits.append(trials)
        speller.mix.fill_(len(fits))

    monkeypatch.setattr(validation, "fit_blend", marked)
    hangman("train", *tiny, "trainer.max_steps=3", "+trainer.limit_val_batches=0", "out=a")
    assert len(fits) == 2 and all(fits)  # for the save after the first step, and at the end
    for name in BEST, LAST:
        assert (load_model(tmp_path / "a" / name).speller.mix == 2).all()


def test_training_plays_the_networks_own_guesses(words, tiny, monkeypatch):
    module = prepared([*tiny, "simulator.varied=0", "simulator.turns=1"], words)
    dealer, forward = module.data.simulator.dealer, module.forward
    fond_of_q = 200.0 * (torch.arange(26) == words.alphabet.letters.index("q")) - 100
    monkeypatch.setattr(
        module, "forward", lambda *inputs: (forward(*inputs)[0], fond_of_q.expand(32, -1))
    )
    module.board_losses(dealer.batch())
    assert dealer.batch().guessed[:, fond_of_q.argmax()].sum() > 16  # the rest have just been dealt


def test_muon_steps_about_as_far_in_every_direction():
    matrix = nn.Parameter(torch.zeros(4, 4))
    matrix.grad = torch.diag(torch.tensor([30.0, 10, 3, 1]))
    Muon([{"params": [matrix]}, {"params": []}], lr=1).step()
    sizes = torch.linalg.svdvals(matrix.detach())
    assert sizes.max() < 2 * sizes.min()


def test_the_gradients_are_clipped(hangman, tiny, tmp_path):
    keys = *tiny, "optimizer._target_=torch.optim.SGD", "optimizer.warmup_steps=0"
    for name, rate in ("still", 1e-12), ("moved", 1):
        clipping = (
            "trainer.gradient_clip_val=0.001",
            "trainer.max_steps=1",
            "optimizer.weight_decay=0",
        )
        hangman("train", *keys, *clipping, f"optimizer.lr={rate}", f"out={name}")
    assert 0 < (weights(tmp_path / "still") - weights(tmp_path / "moved")).norm() < 0.0011


@pytest.mark.parametrize(
    ("key", "advice"),
    [
        ("+trainer.overfit_batches=1", "no effect"),
        ("+trainer.max_epochs=2", "trainer.max_steps"),
        ("+trainer.limit_val_batches=0.5", "validation.games"),
        ("logger=[csv,tensorboard]", "one choice"),
        ("ckpt_path=a", "resume="),
        ("data.batch_size=8", "simulator.games"),
    ],
)
def test_a_key_that_would_be_ignored_is_refused(hangman, tiny, key, advice):
    assert hangman("train", *tiny, key).refused(advice)


def test_a_callbacks_missing_file_is_its_own_error(hangman, tiny, tmp_path):
    (tmp_path / "reads_notes.py").write_text(
        "from lightning.pytorch import Callback\n"
        "class Notes(Callback):\n"
        "    def on_train_start(self, *_): open('notes.txt')\n"
    )
    with pytest.raises(FileNotFoundError, match="notes"):
        hangman("train", *tiny, "+callbacks.notes._target_=reads_notes.Notes")


def test_a_run_that_is_being_trained_cannot_be_resumed(hangman, run, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    with lock_folder(folder):
        assert hangman("train", f"resume={folder}", "trainer.max_steps=21").refused("Another")
    assert hangman("train", f"resume={folder}", "trainer.max_steps=21").status == 0
