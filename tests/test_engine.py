"""Each stage of the engine, against a plain reference on a small input."""

import itertools
import math
from dataclasses import replace

import oracle
import pytest
import torch
from oracle import spelt
from torch.testing import assert_close

from hangman.engine import Engine, build_engine
from hangman.game import play
from hangman.models.evidence import Evidence
from hangman.models.modelfile import load_model
from hangman.models.network import probabilities
from hangman.models.speller import Speller
from hangman.ngram.belief import ScoreCache, Shortlist, mix
from hangman.ngram.listed import Lexicon, WeightedUnion, bayes_rule
from hangman.ngram.tables import SearchConfig, Tables
from hangman.words.alphabet import Alphabet
from hangman.words.wordlist import WordList

ABC = Alphabet("abc")
SETTINGS = SearchConfig(5, 32, 5)
POSITIONS = [("_________", ""), ("_a__er", "stio"), ("s__e", "trio"), ("_o_n_", "eatsr")]


@pytest.fixture(scope="module")
def model(run):
    model = load_model(run)
    model.speller.mix.copy_(torch.linspace(-0.4, 0.5, len(model.speller.mix)))
    model.speller.board_share.fill_(0.8)
    return model


@pytest.fixture(scope="module")
def tables(words):
    return Tables(words, words.alphabet)


@pytest.fixture(scope="module")
def engine(tables, model):
    return build_engine(tables, SETTINGS, model, unseen=False)


@pytest.fixture(scope="module")
def board(words):
    return oracle.boards(words.alphabet, *POSITIONS)


@pytest.fixture(scope="module")
def stages(engine, board):
    return dict(engine.stages(board))


def assert_belief(found, weights):
    expected = oracle.belief(ABC, weights)
    assert spelt(found, 0, ABC, 2) == pytest.approx(weights)
    assert found.weights.count_nonzero() == len(weights)
    assert_close((found.slots, found.letters), (expected.slots, expected.letters))


def test_mixing_is_bayes_rule_and_merging_adds_equal_spellings():
    first = oracle.belief(ABC, {"ab": 0.5, "cc": 0.5}, math.log(0.3), listed=True)
    second = oracle.belief(ABC, {"ba": 0.75, "ab": 0.25}, math.log(0.1))
    both = mix([first, second], [0.25, 0.75]).merged()
    assert_belief(both, {"ab": 0.375, "cc": 0.25, "ba": 0.375})
    assert both.log_mass.exp().item() == pytest.approx(0.15)
    assert both.listed_weights()[0].tolist() == pytest.approx([0.375, 0.25, 0, 0])


def test_reweighing_equals_counting_anew():
    belief = oracle.belief(ABC, {"ab": 0.5, "cc": 0.25, "ba": 0.25})
    after = belief.reweighed(belief.weights * torch.tensor([1, 4, 2]))
    assert_belief(after, {"ab": 0.25, "cc": 0.5, "ba": 0.25})


def test_a_union_gives_each_list_its_own_share():
    lists = (WordList.of(text.split()) for text in ("ab", "ab ba cc abc"))
    union = WeightedUnion(*(Lexicon(words, ABC, 4) for words in lists), first_share=0.2)
    assert_belief(union(oracle.boards(ABC, ("__", ""))), {"ab": 0.5, "ba": 0.25, "cc": 0.25})


@pytest.mark.parametrize(
    ("prior", "mass", "share"), [(0.01, 0.99, 0.99), (0.9, 0.1, 0.9 / 1.0), (0.9, 0.001, 0.8)]
)
def test_the_listed_words_get_their_posterior_or_their_least_share(prior, mass, share):
    listed = oracle.belief(ABC, {"ab": 1}, math.log(mass), listed=True)
    unlisted = oracle.belief(ABC, {"cc": 1}, math.log(0.1 if prior > 0.5 else 1e-4 / 0.99))
    assert_belief(bayes_rule(listed, unlisted, prior), {"ab": share, "cc": 1 - share})


def test_the_search_weighs_each_direction_by_its_mass(engine, board, stages, words):
    left, right = engine.search(board, 32)
    share = (left.log_mass[1] - right.log_mass[1]).sigmoid().item()
    one, other = (spelt(each, 1, words.alphabet, 6) for each in (left, right))
    expected = {word: share * one[word] + (1 - share) * other[word] for word in one | other}
    assert spelt(stages["search"], 1, words.alphabet, 6) == pytest.approx(expected, rel=1e-4)


def test_the_network_moves_the_letters_by_its_share(engine, board, stages):
    _, letters = probabilities(engine.network, board, Evidence.of(engine.search(board, 32)))
    before, after = stages["search"], stages["network"]
    assert_close(after.letters, 0.2 * before.letters + 0.8 * letters)
    assert torch.equal(after.weights, before.weights)


@pytest.mark.parametrize("row", [1, 2, 3])
def test_the_speller_parts_the_shortlists_weight_by_its_blend(engine, stages, words, row):
    alphabet, length = words.alphabet, len(POSITIONS[row][0])
    before, after = (spelt(stages[s], row, alphabet, length) for s in ("network", "speller"))
    short = {word: p for word, p in before.items() if p >= SETTINGS.least_weight}

    def odds(word):
        read = engine.ngrams.read(torch.from_numpy(alphabet.encode([word])))
        scores = [math.log(short[word]), *engine.speller(read).flatten().tolist()]
        return short[word] * math.exp(torch.tensor(scores) @ engine.speller.mix)

    scale = sum(short.values()) / sum(map(odds, short))
    expected = dict(before) | {word: odds(word) * scale for word in short}
    assert len(short) > 3 and after == pytest.approx(expected, rel=2e-3)
    moved = [sum(after[w] - before[w] for w in short if c in w) for c in alphabet.letters]
    letters = (stages["network"].letters[row] + 0.6 * torch.tensor(moved)).clamp(0, 1)
    assert_close(stages["speller"].letters[row], letters)


def test_the_speller_reads_late_boards_however_many_lives_are_left(engine, words):
    board = oracle.boards(words.alphabet, *[("_a__er", "stio")] * 4, ("_a__er", "s"))
    board = replace(board, lives=torch.tensor([2, 6, 12, 22, 22]))
    belief = Engine(SETTINGS, engine.search).believe(board)
    assert Shortlist.of(board, belief, 0.01).rows.tolist() == [0, 1, 2, 3]


def test_each_network_can_be_turned_off(tables, model, board):
    def letters(model=model, **changes):
        return build_engine(tables, SETTINGS.changed(**changes), model, unseen=True).probs(board)

    search = letters(model=None)
    assert torch.equal(letters(speller=False, network=False), search)
    found = [search, letters(), letters(speller=False), letters(network=False)]
    assert not any(torch.allclose(a, b) for a, b in itertools.combinations(found, 2))


def test_a_board_is_answered_alike_alone_and_in_any_batch(engine, words):
    many = oracle.midgames(words.words[::25], words.alphabet, turns=8).board
    together = engine.probs(many)
    alone = torch.cat([engine.probs(one) for one in itertools.islice(many.chunks(1), 20)])
    assert_close(alone, together[:20], atol=1e-4, rtol=0)
    assert torch.equal(engine.probs(many), together)


def test_a_turn_recalls_earlier_turns_scores_each_in_its_own_place():
    memory, asked = ScoreCache(), []

    def score(spellings):
        asked.append(" ".join(map(ABC.decode, spellings.tolist())))
        return spellings[:, :2].float()

    for turn in (["ab ca", "ca"], ["bc ca abc ab"], ["ab bc"]):
        for text in turn:
            spellings = torch.from_numpy(ABC.encode(text.split()))
            assert torch.equal(memory.scores(score, spellings), spellings[:, :2].float())
        memory.end_turn()
    assert asked == ["ab ca", "ca", "bc abc"]


def test_the_loop_of_play_remembers_scores_and_the_engine_does_not(
    tables, model, words, monkeypatch
):
    engine, scored, score = (
        build_engine(tables, SETTINGS, model, unseen=True),
        [],
        Speller.log_probs,
    )

    def counted(self, ngrams, spellings):
        scored[-1] += len(spellings)
        return score(self, ngrams, spellings)

    def letters(policy):
        scored.append(0)
        return play(policy, [word[::-1] for word in words.words[::200]], words.alphabet, 6).letters

    monkeypatch.setattr(Speller, "log_probs", counted)
    first, again, forgetful = map(letters, (engine, engine, lambda board: engine(board)))
    assert (first == again).all() and (first == forgetful).all()
    assert 0 < scored[0] == scored[1] < scored[2]


def test_of_two_equal_hits_the_one_that_tells_more_is_chosen():
    # Each is in half of the words, but a is always first, and the place of b tells three apart.
    weights = dict.fromkeys(["acc", "add", "aee", "bff", "gbg", "hhb"], 1 / 6)
    alphabet = Alphabet("abcdefgh")
    board, belief = oracle.boards(alphabet, ("___", "")), oracle.belief(alphabet, weights)
    assert belief.information(board)[0, 0].item() == pytest.approx(math.log(2))
    assert [Engine(SearchConfig(lookahead=n)).choose(board, belief).item() for n in (0, 2)] == [
        0,
        1,
    ]
