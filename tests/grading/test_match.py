"""An entrant's match: limits, seeds, forks and extra processes."""

import os

import pytest
from entrants import first_error, match_of, played, write
from reports import ALPHABET, ORDER, guesser

from hangman.grading.match import FATAL_IN_A_ROW, MIN_SECONDS_SAVED, Match


def test_an_endless_loop_is_stopped_after_a_few_games(tmp_path):
    match = played(tmp_path, guesser("import time", "time.sleep(600)"), ["cat"] * 9, timeout=0.1)
    assert list(match.results().facts["forfeits"].values()) == [FATAL_IN_A_ROW, 9 - FATAL_IN_A_ROW]
    assert match.results().facts["forfeits"]["timed out"] and "Timeout" in first_error(match)


def test_a_good_game_resets_the_count_of_crashes(tmp_path, monkeypatch):
    monkeypatch.setattr("hangman.grading.match.FATAL_IN_A_ROW", 2)
    monkeypatch.setattr("hangman.grading.match.Terms.order", lambda terms: list(range(4)))
    source = guesser("if len(mask) == 3: os._exit(1)", top="import os")
    match = played(tmp_path, source, ["cat", "jazz", "dog", "quiz"])
    assert match.results().facts["forfeits"] == {"crashed": 2}
    assert match.results().won.tolist() == [False, True, False, True]


def test_loading_has_a_limit_and_says_where_it_was(tmp_path):
    match = played(tmp_path, "import time\ntime.sleep(600)", ["cat", "dog"], load_timeout=2)
    assert match.results().facts["forfeits"] == {"could not be loaded": 2}
    assert first_error(match).endswith("mine.py, line 2)")


def test_spare_lives_make_a_forfeit_no_dearer(tmp_path):
    results = played(
        tmp_path, guesser("if len(mask) == 3: return"), ["cat", "jazz"], lives=200
    ).results()
    assert results.misses.tolist() == [len(ALPHABET), 23] and results.won.tolist() == [False, True]


def test_a_seed_repeats_a_guesser_that_leaves_things_to_chance(tmp_path):
    source = guesser(
        "import numpy",
        f"left = list(set({ORDER!r}) - guessed)",
        "return random.choice(numpy.random.choice(left, 2))",
        top="import random",
    )
    first, again, other = (played(tmp_path, source, seed=s).games[0].guesses for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
def test_the_copies_of_a_guesser_that_forks_do_not_answer_or_pile_up(tmp_path):
    source = guesser(
        "if not os.fork(): return 'e' if guessed else 1 / 0",
        "print(len(psutil.Process().children()) if len(guessed) == 25 else '')",
        top="import os, psutil; os.fork()",
    )
    match = played(tmp_path, source, ["jazz"] * 5)
    assert not match.forfeits and {game.guesses for game in match.games} == {ORDER}
    children = list(map(int, match.log.read_text().split()))
    assert children[-1] < 100 < 26 * len(children)


SECRETS = ["cat", "jazz", "otter", "badger", "giraffe", "elephant", "crocodile", "salamander"]
HELPER = "seen = []\ndef note(length): seen.append(length)"
# The first process stalls in its third game, until the test lets it go.
STALL = "while len(mask) == {length} and not os.path.exists({gate!r}): time.sleep(0.01)"


@pytest.mark.parametrize(
    ("top", "body", "processes"),
    [
        ("", "return random.choice(sorted(set(order) - guessed))", 2),
        ("table = collections.defaultdict(int)", "table[len(mask)]", 2),
        ("seen = []", "if len(mask) > 9: seen.append(1)", 1),  # in the last game alone
        ("own = random.Random(0)", "own.random()", 1),
        ("from helper import note", "note(len(mask))", 1),
    ],
    ids=["chance", "defaultdict", "learns late", "own generator", "in a helper"],
)
def test_extra_processes_play_only_for_an_entrant_that_keeps_no_state(
    tmp_path, monkeypatch, top, body, processes
):
    monkeypatch.setattr("hangman.grading.match.Terms.order", lambda terms: list(range(8)))
    monkeypatch.setattr(
        Match, "seconds_saved_by_extra", lambda m: 9 * (m.finished == 2 > m.extras + 1)
    )
    gate, usual = tmp_path / "gate", Match.help
    monkeypatch.setattr(Match, "help", lambda match: (usual(match), gate.touch()))
    stall = STALL.format(length=len(SECRETS[2]), gate=str(gate))
    source = guesser(
        stall, body, top=f"import collections, os, random, time; order = {ORDER!r}; {top}"
    )
    write(tmp_path, {"own/mine.py": source, "own/helper.py": HELPER})
    shared = match_of(tmp_path, "own/mine.py:guess", SECRETS, workers=2)
    assert shared.facts["processes"] == processes and not shared.forfeits
    if "random.choice" in body:
        alone = match_of(tmp_path, "own/mine.py:guess", SECRETS)
        assert [game.guesses for game in shared.games] == [game.guesses for game in alone.games]


def test_only_a_slow_entrant_is_worth_another_process(tmp_path):
    write(tmp_path, {"own/mine.py": guesser()})
    match = match_of(tmp_path, "own/mine.py:guess", SECRETS * 2)
    match.is_over, match._played, match._load_seconds = False, 2, 1
    for seconds, is_worth in [(0.01, False), (1, True)]:
        match.games[0].seconds = match.games[1].seconds = seconds
        assert (match.seconds_saved_by_extra() > MIN_SECONDS_SAVED) == is_worth
