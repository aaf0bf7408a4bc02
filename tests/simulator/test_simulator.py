import warnings
from itertools import islice
from types import SimpleNamespace

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader

from hangman import BiLSTM, HangmanError, Simulator


@pytest.mark.parametrize("turns", [1, 4])
def test_it_deals_training_words_and_legal_boards(words, turns):
    simulator, dealt = Simulator(words, 32, turns=turns, varied=0.5, folds=2), set()
    folds = dict(zip(words.words, words.folds(2).tolist(), strict=True))
    for batch in islice(simulator, 150):
        secrets = simulator.show(batch.secrets)
        for row, (board, secret) in enumerate(
            zip(simulator.show(batch.slots), secrets, strict=True)
        ):
            guessed = {simulator.alphabet[code] for code in batch.guessed[row].nonzero()}
            assert "_" in board and board == "".join(c if c in guessed else "_" for c in secret)
            targets = [simulator.alphabet[code] for code in batch.targets[row] if code != -100]
            assert targets == [c for c in secret if c not in guessed]
        assert batch.lives.min() > 0 and batch.folds.tolist() == [folds[each] for each in secrets]
        dealt.update(secrets)
    assert len(dealt) > 300 and dealt <= set(words.part("train").words)


def test_it_deals_every_length():
    words = [letter * length + "b"[: length // 2] for letter in "acd" for length in range(1, 25)]
    simulator = Simulator(words, 512)
    assert set(simulator.show(next(iter(simulator)).secrets)) == set(simulator.words.words)


def test_short_makes_long_words_rarer(words):
    lengths = [(next(iter(Simulator(words, short=short))).secrets < 26).sum() for short in (0, 0.5)]
    assert lengths[1] < 0.9 * lengths[0]


def test_a_policy_plays_its_best_letter(words):
    def in_order(slots, guessed, lives):
        return None, -4.0 * torch.arange(26).expand(len(slots), 26) + 4 * guessed.sum(1)[:, None]

    batch = next(iter(Simulator(words, 32, policy=in_order)))
    assert torch.equal(batch.guessed, torch.arange(26) < batch.guessed.sum(1)[:, None])
    with pytest.raises(HangmanError, match="letters"):
        Simulator(words, policy=BiLSTM("abc"))


def test_a_loops_own_logits_make_the_guesses_once(words):
    simulator = Simulator(words, 32, lives=26, greed=100)
    batches = iter(simulator)
    before = next(batches)
    simulator.advance(torch.eye(26)[25].expand(32, 26) * 99 - 50)
    after, rows = next(batches), ~before.guessed[:, 25] & (before.secrets != 25).all(1)
    assert rows.any() and (after.guessed ^ before.guessed)[rows].nonzero()[:, 1].unique() == 25


def test_plausible_play_hits_more_than_chance(words):
    batch = next(iter(Simulator(words)))
    assert (6 - batch.lives).sum() < 0.5 * batch.guessed.sum()


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_workers_and_passes_deal_other_games_and_a_seed_the_same(words):
    def secrets(batches):
        return [tuple(batch.secrets.flatten().tolist()) for batch in islice(batches, 2)]

    loader = DataLoader(Simulator(words, 8), batch_size=None, num_workers=2)
    assert len({*secrets(loader), *secrets(loader)}) == 4
    first, again, other = (secrets(Simulator(words, 8, seed=seed)) for seed in (0, 0, 1))
    assert first == again != other


def test_a_network_learns_from_it(list_file):
    torch.manual_seed(0)
    simulator = Simulator(list_file, batch_size=32)
    network, losses = BiLSTM(simulator.alphabet, width=16, blocks=1), []
    optimizer = torch.optim.AdamW(network.parameters(), 1e-2)
    for batch in islice(simulator, 40):
        slots, _ = network(batch.slots, batch.guessed, batch.lives)
        optimizer.zero_grad()
        losses.append(cross_entropy(slots.transpose(1, 2), batch.targets))
        losses[-1].backward()
        optimizer.step()
    assert sum(losses[-5:]) / 5 < losses[0] - 0.1


@pytest.mark.parametrize(
    "key", [{"folds": 0}, {"turns": 0}, {"varied": 7}, {"greed": -5}, {"turns": 1.5}], ids=str
)
def test_it_has_the_checks_of_the_config(words, key):
    with pytest.raises(HangmanError, match=next(iter(key))):
        Simulator(words, **key)


def test_varied_games_start_with_other_lives(words):
    def starting_lives(varied):
        batch = next(iter(Simulator(words, 256, varied=varied)))
        shown = (batch.slots[:, :, None] == torch.arange(26)).any(1)
        return set((batch.lives + (batch.guessed & ~shown).sum(1)).tolist())

    assert starting_lives(0) == {6} and starting_lives(1) == set(range(1, 11))


def test_a_worker_refuses_a_policy_that_it_would_not_see_learn(words, monkeypatch):
    network = BiLSTM(words.alphabet.letters, width=8, blocks=1)
    simulator = Simulator(words, 4, policy=network)
    monkeypatch.setattr("hangman.simulator.stream.get_worker_info", lambda: SimpleNamespace(id=0))
    with pytest.raises(HangmanError, match="num_workers=0"):
        next(iter(simulator))
    network.share_memory()
    assert len(next(iter(simulator)).slots) == 4


def test_it_deals_in_a_networks_alphabet(words, tmp_path):
    path, letters = tmp_path / "words.txt", words.alphabet.letters
    path.write_text("\n".join(["año", *(w for w in words.words if "k" not in w)]), "latin-1")
    with warnings.catch_warnings(action="ignore"):  # that a word is left out
        simulator = Simulator(path, 64, alphabet=letters, encoding="latin-1")
    secrets = next(iter(simulator)).secrets.tolist()
    assert {"".join(letters[c] for c in row if c < 26) for row in secrets} <= set(words.words)
