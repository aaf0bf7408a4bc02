"""Intervals and paired tests."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multinomial

from hangman.evaluation.statistics import Comparison, mcnemar_test, t_test, wilson

LABELS = {"a": "a", "b": "b"}


def by_wins(gained, lost, same):
    first, second = (np.repeat(row, [gained, lost, same]) > 0 for row in ([1, 0, 1], [0, 1, 1]))
    return Comparison.of("a", "b", first.astype(int) - second, "win_rate", 6)


def test_wilson_matches_a_published_interval():
    assert wilson(81, 263) == pytest.approx([0.2553, 0.3662], abs=1e-4)  # Newcombe, 1998


def test_the_paired_test_counts_only_the_words_that_differ():
    comparison = by_wins(9, 1, 90)
    assert (comparison.difference, comparison.p_value) == pytest.approx((0.08, 22 / 1024))
    assert comparison.verdict(LABELS).startswith("a beat b")
    assert "could be chance" in by_wins(0, 0, 100).verdict(LABELS)


def test_paired_intervals_are_the_95_percent_ones():
    # On many games, every sound interval is close to Wald's.
    reach = 1.96 * np.sqrt(730 - 470**2 / 12_000) / 12_000
    wald = [470 / 12_000 - reach, 470 / 12_000 + reach]
    assert by_wins(600, 130, 11_270).interval == pytest.approx(wald, abs=2e-4)
    # A mean of 3 and a standard error of sqrt(1/2); Student's t with 4 degrees of freedom is 2.776.
    assert t_test(np.arange(1, 6), 0, 26)[0] == pytest.approx([1.037, 4.963], abs=1e-3)


def test_on_few_games_the_interval_holds_the_truth_95_times_in_100():
    games = 10
    tables = np.array([(a, b, games - a - b) for a in range(11) for b in range(11 - a)])
    low, high = np.transpose([mcnemar_test(a, b, games)[0] for a, b, _ in tables.tolist()])
    for shares in ([0.3, 0.02, 0.68], [0.25, 0.25, 0.5], [0.1, 0.8, 0.1], [0.05, 0.001, 0.949]):
        truth = shares[0] - shares[1]
        assert multinomial.pmf(tables, games, shares)[(low <= truth) & (truth <= high)].sum() > 0.95


def assert_agrees(comparison):
    """In its figures, and as they are rounded in its verdict."""
    low, high = comparison.interval
    assert low <= comparison.difference <= high and comparison.real == (low > 0 or high < 0)
    printed = re.search(r"interval (\S+) to (\S+), p [=<] (\S+)\)", comparison.verdict(LABELS))
    low, high, p_value = map(float, printed.groups())
    assert comparison.real == (low > 0 or high < 0) == (p_value < 0.05)


@pytest.mark.parametrize("same", [0, 20_000])
def test_an_interval_of_wins_and_its_p_agree_at_the_edge_of_significance(same):
    for gained, lost in [(5, 0), (6, 0), (7, 1), (8, 1), (2, 9), (13, 4), (60, 40), (61, 40)]:
        assert_agrees(by_wins(gained, lost, same))


@settings(max_examples=50)
@given(st.lists(st.integers(-2, 4), min_size=1, max_size=12))
def test_an_interval_of_misses_and_its_p_agree(extra):
    assert_agrees(Comparison.of("a", "b", np.array(extra), "mean_misses", 26))


def test_one_game_or_two_equal_ones_prove_nothing():
    assert not any(Comparison.of("a", "b", np.full(n, 3), "mean_misses", 26).real for n in (1, 2))
