import itertools
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pytest
import torch
from oracle import spelt
from torch.testing import assert_close

from hangman.apps.benchmark import threads
from hangman.ngram import lookahead
from hangman.ngram.listed import Lexicon
from hangman.ngram.tables import Tables
from hangman.words.wordlist import WordList

POSITIONS = [("____", ""), ("_a__", "d"), ("b__b_", "c"), ("_", ""), ("__", "ab")]


@pytest.fixture(scope="module")
def toy():
    draw = random.Random(0)
    spellings = (
        "".join(draw.choices("abcd", [4, 3, 2, 1], k=draw.randint(1, 7))) for _ in range(400)
    )
    return WordList.of({word: draw.randint(1, 9) for word in spellings})


@pytest.mark.parametrize("order", [2, 4, 7])
def test_a_wide_beam_equals_brute_force(toy, order):
    search, board = Tables(toy, toy.alphabet).search(order), oracle.boards(toy.alphabet, *POSITIONS)
    for belief, step in zip(search(board, 256), (1, -1), strict=True):
        prob = oracle.kneser_ney([word[::step] for word in toy.words], "abcd", order)
        for row, (mask, misses) in enumerate(POSITIONS):
            every = map("".join, itertools.product("abcd", repeat=len(mask)))
            unlisted = (w for w in every if oracle.fits(w, mask, misses) and w not in toy.words)
            probs = {word: prob(word[::step]) for word in unlisted}
            mass = sum(probs.values())
            expected = {word: p / mass for word, p in probs.items()}
            assert spelt(belief, row, toy.alphabet, len(mask)) == pytest.approx(expected, rel=1e-3)
            assert belief.log_mass[row].exp() == pytest.approx(mass, rel=1e-3)
            present = [sum(p for word, p in expected.items() if c in word) for c in "abcd"]
            assert belief.letters[row].tolist() == pytest.approx(present, abs=1e-4)


def test_threads_do_not_change_what_is_found(words):
    search = Tables(words, words.alphabet).search(5)
    board = oracle.midgames(words.words[::20], words.alphabet).board
    with threads(1):
        alone = search(board, 24)
    with threads(3):
        shared = search(board, 24)
    assert_close(list(map(vars, shared)), list(map(vars, alone)))


def test_threads_do_not_change_the_games_or_torchs_setting(small, words):
    secrets = words.words[::50]
    with threads(1):
        alone = small.solve_many(secrets)
    with threads(2), ThreadPoolExecutor(1) as later:
        assert small.solve_many(secrets) == alone
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2


def test_a_fold_searches_as_if_its_words_had_never_been_listed(words):
    alphabet, folds = words.alphabet, words.folds(4)
    board = oracle.midgames(words.where(folds == 1).words[::10], alphabet, turns=6).board
    folded = Tables(words, alphabet, folds=4).search(7)
    ignorant = Tables(words.where(folds != 1), alphabet).search(7)(board, 32)
    for left_out, never in zip(
        folded(board, 32, torch.ones_like(board.lives)), ignorant, strict=True
    ):
        assert_close(left_out.slots, never.slots)
        assert_close(left_out.log_mass, never.log_mass)
    assert not torch.allclose(folded(board, 32)[0].slots, ignorant[0].slots, atol=0.1)


def test_the_lexicon_finds_the_listed_words_that_fit(toy):
    positions = [*POSITIONS, ("_" * 12, "")]
    belief = Lexicon(toy, toy.alphabet, 128)(oracle.boards(toy.alphabet, *positions))
    for row, (mask, misses) in enumerate(positions):
        fitting = toy.where(np.array([oracle.fits(word, mask, misses) for word in toy.words]))
        expected = dict(zip(fitting.words, fitting.weights / fitting.weights.sum(), strict=True))
        assert spelt(belief, row, toy.alphabet, len(mask)) == pytest.approx(expected, rel=1e-4)
        assert belief.log_mass[row].exp() == pytest.approx(
            fitting.weights.sum() / toy.weights.sum()
        )


def test_lookahead_equals_playing_each_spelling_out(words):
    alphabet, draw = words.alphabet, random.Random(0)
    weights = {word: draw.random() for word in words.words if len(word) == 5}
    board, firsts = oracle.boards(alphabet, ("_____", "")), "esqa"

    def player(first):
        def guess(mask, guessed):
            votes = Counter()
            for word in (word for word in weights if oracle.fits(word, mask, guessed)):
                votes.update(dict.fromkeys(set(word) - guessed, weights[word]))
            return oracle.commonest(guessed, votes) if guessed else first

        return guess

    board.lives[0] = 2
    expected = [
        sum(p for w, p in weights.items() if oracle.play(player(c), w, 2)[0]) for c in firsts
    ]
    guesses = torch.from_numpy(alphabet.encode([firsts])).long()
    won = lookahead.win_probs(board, oracle.belief(alphabet, weights), guesses, guesses * 0, False)
    assert won[0].tolist() == pytest.approx(expected, rel=1e-4)


def test_giving_up_on_beaten_guesses_changes_no_choice(words):
    board = oracle.midgames(words.words[::20], words.alphabet, turns=6).board
    belief = Tables(words.part("train"), words.alphabet).search(4)(board, 64)[0]
    top, guesses = belief.letters.masked_fill(board.guessed, 0).topk(5)
    arguments, bonuses = (board, belief, guesses), top / 10
    full, cut = (lookahead.win_probs(*arguments, bonuses, cut) for cut in (False, True))
    assert torch.equal((full + bonuses).argmax(1), (cut + bonuses).argmax(1))
    assert (full + bonuses).argmax(1).any() and (cut < full).float().mean() > 0.5
