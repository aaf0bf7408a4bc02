import oracle
import torch
from hypothesis import given
from hypothesis import strategies as st

from hangman.game import Games, play, rollout
from hangman.words.alphabet import Alphabet

ALPHABET = Alphabet("abcdeß")
secrets = st.text(ALPHABET.letters + " ", min_size=1, max_size=9).filter(str.strip)


@given(st.lists(secrets, min_size=1, max_size=6), st.permutations(range(6)), st.integers(1, 7))
def test_the_tensor_game_follows_the_string_rules(words, ranks, lives):
    order = sorted(ALPHABET.letters, key=lambda letter: -ranks[ALPHABET.letters.index(letter)])
    results = play(lambda board: board.best(torch.tensor(ranks).float()), words, ALPHABET, lives)
    for game, word in enumerate(words):
        expected = oracle.play(lambda _, guessed: order[len(guessed)], word, lives)
        assert (results.won[game], results.misses[game], results.guesses(game)) == expected


def deal(*words, lives=3):
    return Games.deal(torch.from_numpy(ALPHABET.encode(words)), len(ALPHABET), lives)


def test_a_policy_cannot_tell_two_secrets_of_one_length_apart():
    assert len(deal("abc", "edd").board.distinct()[0]) == 1


def test_a_repeated_hit_costs_a_life():
    outcome = rollout(lambda board: torch.zeros_like(board.lives), deal("ab"))
    assert (outcome.won.item(), outcome.misses.item()) == (False, 3)


def test_a_foreign_letter_loses_even_with_lives_to_spare():
    results = play(lambda board: board.best(torch.ones(6)), ["aé"], ALPHABET, 50)
    assert (results.won[0], results.misses[0]) == (False, 5)


def test_distinct_boards_rebuild_the_batch(words):
    board = oracle.midgames(words.words[::10], words.alphabet, turns=1).board
    distinct, rows = board.distinct()
    assert len(distinct) < len(board)
    assert all(map(torch.equal, distinct.take(rows).fields(), board.fields()))
