from itertools import product

import numpy as np
import oracle
import pytest

from hangman import Guesser, HangmanWarning
from hangman.play.phrases import Chain, Links, split
from hangman.words.alphabet import Alphabet

FILMS = ["Star Wars", "The Godfather", "Fast Cars", "Blade Runner 2049", "Ocean's Eleven"]


def one_letter_words(weights):
    (belief,) = split(oracle.belief(Alphabet("abc"), dict(zip("abc", weights, strict=True))), [1])
    return belief.at(belief.spellings[..., 0].argsort())


def test_the_chain_equals_weighing_every_phrase():
    random = np.random.default_rng(0)
    alone, lifts = random.dirichlet([1] * 3, 3), random.exponential(3, (2, 3, 3))
    links = [Links(*np.divmod(np.arange(9), 3), lift.ravel()) for lift in lifts]
    chain = Chain(list(map(one_letter_words, alone)), [0, 2, 4], 5, links)
    joint = np.einsum("a,b,c,ab,bc->abc", *alone, *(1 + lifts))
    joint /= joint.sum()

    every = chain.likeliest(27)
    found = dict(
        zip(map(tuple, every.spellings[0, :, ::2].tolist()), every.weights[0].tolist(), strict=True)
    )
    assert found == pytest.approx({abc: joint[abc] for abc in product(range(3), repeat=3)}, 1e-5)
    assert every.slots[0, 2].tolist() == pytest.approx(joint.sum((0, 2)), 1e-5)
    # A letter's chance takes the words as independent, given what their neighbours say of them.
    each = np.array([joint.sum((1, 2)), joint.sum((0, 2)), joint.sum((0, 1))])
    assert every.letters[0].tolist() == pytest.approx(1 - (1 - each).prod(0), 1e-5)
    sample = chain.sampled(1000)
    drawn = np.bincount(sample.spellings[0, :, 2], sample.weights[0])
    assert drawn == pytest.approx(joint.sum((0, 2)), abs=0.002)


@pytest.mark.parametrize(
    ("board", "secret"),
    [
        ("isn'_", "isn't"),
        ("we'__", "we'll"),
        ("o’c_oc_", "o'clock"),
        ("aardvark'_", "aardvark's"),
        ("_ell-_no_n", "well-known"),
        ("polar _ear", "polar bear"),
        ("last _ear", "last year"),
    ],
)
def test_contractions_and_neighbours_are_known(shipped, board, secret):
    hint = shipped.hint(board, count=1000)
    assert hint.guess == shipped.guess(board) and "we'am" not in dict(hint.words)
    assert (hint.words[0][0], hint.listed[0]) == (secret, True) and hint.guess in secret


def test_the_lookahead_spans_a_phrase():
    # The likeliest letter is a, but with one life it leaves three phrases to choose from.
    phrases = {"ab ba": 1, "ac ca": 1, "ad da": 1, "xy yx": 2}
    guesser = Guesser.from_words(phrases)
    hint = guesser.hint("__ __", lives=1)
    assert max(hint.letters, key=lambda pair: pair[1])[0] == "a" and hint.guess in "xy"
    assert hint.wins[0][1] == pytest.approx(0.4, abs=0.06)


def test_a_list_may_hold_phrases_alone():
    films = Guesser.from_words(FILMS)
    assert sorted(word for word, _ in films.likeliest_words("____ ____")) == [
        "fast cars",
        "star wars",
    ]
    assert all(game.won and game.misses <= 1 for game in films.solve_many(FILMS))
    assert set(films.words) == {film.lower() for film in FILMS}


def test_extra_entries_go_on_top(shipped, tmp_path):
    (path := tmp_path / "films.txt").write_text("Zyzzx\nQuux Vyx\nЖук\n", "utf-8")
    with pytest.warns(HangmanWarning, match="жук"):
        guesser = Guesser.load(extra=path)
    secrets = ["zyzzx", "quux vyx", "apple"]
    assert [game.won for game in shipped.solve_many(secrets)] == [False, False, True]
    assert all(game.won for game in guesser.solve_many(secrets))
    assert guesser.likeliest_words("____ ___")[0][0] == "quux vyx"


def test_a_contraction_knows_what_follows_it(shipped):
    assert shipped.likeliest_words("i _o_'t __o_")[0][0] == "i don't know"


def test_the_longest_board_gives_as_many_phrases_as_are_asked_for(shipped):
    words = shipped.likeliest_words("___/" * 64, count=1000)
    probs = [prob for _, prob in words]
    assert len(dict(words)) == 1000 and probs == sorted(probs, reverse=True)
