"""The simulator's targets: the secret's own letters, the list's, and those of an invented bank."""

import pickle
from collections import Counter
from itertools import islice

import oracle
import pytest
import torch
from torch.testing import assert_close

from hangman import BiLSTM, HangmanError, Simulator
from hangman.game import CPU
from hangman.models.modelfile import load_model
from hangman.ngram.belief import mix
from hangman.ngram.tables import Tables
from hangman.simulator import bank, tally
from hangman.simulator.inventor import Inventor
from hangman.words.alphabet import PAD
from hangman.words.wordlist import WordList


def positions(simulator, batch):
    for mask, guessed in zip(simulator.show(batch.slots), batch.guessed, strict=True):
        tried = {simulator.alphabet[code] for code in guessed.nonzero()}
        yield mask, "".join(tried - set(mask))


def tallied(words, mask, misses, letters):
    """How many words fit, and how many of those have each letter in each blank, and anywhere."""
    fit = [word for word in words if oracle.fits(word, mask, misses)]
    slots = [Counter(word[slot] for word in fit if c == "_") for slot, c in enumerate(mask)]
    anywhere = [sum(c in word and c not in mask for word in fit) for c in letters]
    return len(fit), torch.tensor([[n[c] for c in letters] for n in slots]), torch.tensor(anywhere)


def test_without_a_teacher_the_targets_are_the_secrets_own_letters(words):
    simulator = Simulator(words, 32)
    batch = next(iter(simulator))
    for row, (mask, misses) in enumerate(positions(simulator, batch)):
        secret = simulator.show(batch.secrets[row])
        _, slots, anywhere = tallied(secret, mask, misses, words.alphabet.letters)
        assert batch.slot_probs[row].sum() == mask.count("_")
        assert_close(batch.slot_probs[row, : len(mask)], slots.float())
        assert_close(batch.letter_probs[row], anywhere.float())


def test_the_list_teaches_its_fitting_words_moved_toward_a_search_without_the_secret(words):
    simulator = pickle.loads(pickle.dumps(Simulator(words, 16, teacher=True, folds=2, beam=8)))
    batch, known = next(iter(simulator)), simulator.words
    ignorant = Tables(known.where(known.folds(2) != 0), words.alphabet).search(7)
    search = mix(ignorant(batch.board(), 8))
    rows = [each for each in enumerate(positions(simulator, batch)) if batch.folds[each[0]] == 0]
    assert rows
    for row, (mask, misses) in rows:
        count, slots, anywhere = tallied(known.words, mask, misses, words.alphabet.letters)
        expected = (anywhere + 4 * search.letters[row]) / (count + 4)
        assert_close(batch.letter_probs[row], expected * ~batch.guessed[row])
        slot = mask.index("_")
        expected = (slots[slot] + 4 * search.slots[row, slot]) / (count + 4)
        assert_close(batch.slot_probs[row, slot], expected)
    assert batch.slot_probs.sum() == pytest.approx((batch.targets >= 0).sum())


@pytest.fixture(scope="module")
def inventor(run, words):
    return Inventor(load_model(run), words.part("train"), words.alphabet, CPU)


def test_the_inventor_reads_a_word_as_the_speller_does(inventor, run, words):
    speller, some = load_model(run).speller, words.part("test").words[:50]
    ngrams = Tables(words.part("train"), words.alphabet).ngrams(speller.config.orders)
    expected = speller.log_probs(ngrams, torch.from_numpy(words.alphabet.encode(some)))
    for direction, step in enumerate([1, -1]):
        codes = torch.from_numpy(words.alphabet.encode([word[::step] for word in some]))
        read = inventor.read(direction, torch.nn.functional.pad(codes, (0, 1), value=PAD))
        assert_close(read, expected.unflatten(1, (2, -1))[:, direction, 0], atol=1e-3, rtol=0)


@pytest.mark.parametrize("direction", [0, 1])
def test_it_draws_unlisted_words_by_the_geometric_mean_of_both_directions(run, direction):
    toy = WordList.of(["a", "b", "ab", "aab", "bab", "abb", "bb"])
    inventor = Inventor(load_model(run), toy, toy.alphabet, CPU)
    drawn = inventor.invent(20_000, direction, torch.Generator().manual_seed(0))
    counts = Counter(map(toy.alphabet.decode, drawn.tolist()))
    assert not counts.keys() & set(toy.words)
    for word in ("aa", "ba", "aba", "bbb", "aaa"):
        both = (torch.from_numpy(toy.alphabet.encode([w, "aaaa"])[:1]) for w in (word, word[::-1]))
        expected = 20_000 * float((sum(map(inventor.read, (0, 1), both)) / 2).exp())
        assert counts[word] == pytest.approx(expected, abs=4 * expected**0.5)


@pytest.fixture(scope="module")
def taught(run):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bank, "MIN_ROUND_BATCHES", 9)
        return Simulator(batch_size=24, teacher=run, bank=1500, varied=0.3, short=0.5)


def test_a_banks_target_is_the_tally_of_its_words_that_fit(taught, words):
    invented = [word for each in taught.dealer.bank.values() for word in taught.show(each)]
    assert 1500 <= len(invented) < 2000 and taught.words.words == words.part("train").words
    assert 0.01 < sum(map(set(taught.words.words).__contains__, invented)) / len(invented) < 0.05
    batches = list(islice(taught, 10))
    for batch in batches[::3]:
        for row, (mask, misses) in enumerate(positions(taught, batch)):
            count, slots, anywhere = tallied(invented, mask, misses, words.alphabet.letters)
            assert oracle.fits(*taught.show(batch.secrets[row]), mask, misses) and "_" in mask
            assert_close(batch.slot_probs[row, : len(mask)], slots / count, atol=1e-3, rtol=0)
            assert_close(batch.letter_probs[row], anywhere / count, atol=1e-3, rtol=0)
        assert batch.lives.min() > 0
    assert len({tuple(batch.board().lengths().tolist()) for batch in batches}) == 1
    assert len({tuple(batch.slots.flatten().tolist()) for batch in batches}) == 10


def test_a_bank_goes_on_from_its_state(taught):
    batches = iter(taught)
    for _ in range(4):
        next(batches)
    state, expected = taught.dealer.state(), list(islice(batches, 6))
    taught.resume(state)
    assert_close(list(islice(taught, 7))[1:], expected, rtol=0, atol=0)


def test_a_crowded_board_is_tallied_on_a_fair_sample(monkeypatch):
    monkeypatch.setattr(tally, "MAX_TALLIED", 500)
    words = torch.tensor([[0, 0]] * 3000 + [[1, 2]] * 1000, dtype=torch.uint8)
    opening = next(tally.Tree(words, 3, torch.Generator().manual_seed(0)).play(5, 6, 8))
    assert opening.letter_probs[0].tolist() == pytest.approx([0.75, 0.25, 0.25], abs=0.06)


def test_the_banks_games_are_played_by_the_likeliest_letter():
    words = torch.tensor([[2, 0], [2, 1], [2, 2], [0, 1]], dtype=torch.uint8)
    _, second, *_ = tally.Tree(words, 3, torch.Generator().manual_seed(0)).play(50, 6, 100)
    assert second.guessed.tolist() == [[False, False, True]] * 2  # [2, 2] is won by now
    assert sorted(second.lives.tolist()) == [5, 6]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"teacher": "challenge", "words": None}, "only the hash.*words="),
        ({"teacher": "english", "words": ["niño", "año"] * 2 + ["señor"]}, "lacks .* ñ"),
        ({"teacher": "english", "policy": print}, "no policy"),
        ({"teacher": "english", "split": "test"}, "held-out"),
        ({"teacher": "english", "bank": 0}, "bank must be"),
        ({"teacher": "nowhere"}, "no model at nowhere"),
        ({"teacher": 7}, "teacher must be"),
        ({"device": "gpu0"}, "device must be"),
    ],
)
def test_what_cannot_teach_is_refused(words, keys, cause):
    with pytest.raises(HangmanError, match=cause):
        Simulator(**{"words": words} | keys)


def test_a_teacher_needs_a_speller(words, tmp_path):
    BiLSTM(words.alphabet, width=2, blocks=1).save(tmp_path / "alone")
    with pytest.raises(HangmanError, match="no speller"):
        Simulator(words, teacher=tmp_path / "alone")
