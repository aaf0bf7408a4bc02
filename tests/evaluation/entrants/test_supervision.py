"""An entrant in its own process: limits, seeds, forks, extra processes, and what outlives it."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from entrants import first_error, match_of, played, write
from reports import ALPHABET, ORDER, guesser

from hangman.evaluation.entrants import process
from hangman.evaluation.entrants.match import FATAL_IN_A_ROW, WORTH_A_PROCESS, Match


def test_an_endless_loop_is_stopped_after_a_few_games(tmp_path):
    match = played(tmp_path, guesser("import time", "time.sleep(600)"), ["cat"] * 9, timeout=0.1)
    assert list(match.causes().values()) == [FATAL_IN_A_ROW, 9 - FATAL_IN_A_ROW]
    assert match.causes()["timed out"] and "Timeout" in first_error(match)


def test_a_good_game_resets_the_count_of_crashes(tmp_path, monkeypatch):
    monkeypatch.setattr("hangman.evaluation.entrants.match.FATAL_IN_A_ROW", 2)
    monkeypatch.setattr(
        "hangman.evaluation.entrants.match.Terms.order", lambda terms: list(range(4))
    )
    source = guesser("if len(mask) == 3: os._exit(1)", top="import os")
    match = played(tmp_path, source, ["cat", "jazz", "dog", "quiz"])
    assert match.causes() == {"crashed": 2}
    assert match.results().won.tolist() == [False, True, False, True]


def test_loading_has_a_limit_and_says_where_it_was(tmp_path):
    match = played(tmp_path, "import time\ntime.sleep(600)", ["cat", "dog"], load_timeout=2)
    assert match.causes() == {"could not be loaded": 2}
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
    monkeypatch.setattr(
        "hangman.evaluation.entrants.match.Terms.order", lambda terms: list(range(8))
    )
    monkeypatch.setattr(Match, "seconds_to_gain", lambda m: 9 * (m.finished == 2 > m.extras + 1))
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
        assert (match.seconds_to_gain() > WORTH_A_PROCESS) == is_worth


PARENT_OF_TWO = """
import os, subprocess, sys, time
sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
children = [subprocess.Popen(sleep, start_new_session=own).pid for own in (False, True)]
with open("partial", "w") as file:
    print(os.getppid(), os.getpid(), *children, file=file)
os.replace("partial", "pids")
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(folder):
    pids = set(map(int, (folder / "pids").read_text().split()))
    running = (each for each in psutil.process_iter() if each.pid in pids)
    return list(filter(process.is_running, running))


# On a system with no process groups and no subreaper, as Windows is.
PLAIN_KEEPER = """
import os, runpy, sys, psutil
del os.killpg
sys.platform, sys.argv = "plain", sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.parametrize("ending", ["pass", "os._exit(1)", "time.sleep(600)"])
def test_a_guessers_children_end_with_it(tmp_path, ending):
    played(tmp_path, PARENT_OF_TWO + guesser(ending), timeout=0.5 if "sleep" in ending else 60)
    assert not survivors(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="it is the real thing there")
def test_they_end_too_on_a_system_without_process_groups(tmp_path, monkeypatch):
    def popen(command, real=subprocess.Popen, **options):
        script = command.index(process.__file__)
        return real([*command[:script], "-c", PLAIN_KEEPER, *command[script:]], **options)

    monkeypatch.setattr(subprocess, "Popen", popen)
    monkeypatch.delattr(os, "killpg")
    assert played(tmp_path, PARENT_OF_TWO + guesser()).results().won.all()
    eventually(lambda: not survivors(tmp_path))


# A killed evaluation does nothing more, so its pipes can stand in for it, and need no torch.
BARE_EVALUATION = """
import os, pathlib, threading
from hangman.evaluation.entrants.names import find_submissions, search_path
from hangman.evaluation.entrants.process import EntrantProcess
(submissions,) = find_submissions(["*/main.py:guess"]).values()
for each in submissions:
    entrant = EntrantProcess("", os.environ, None, pathlib.Path("log"), lambda: False)
    orders = dict(submission=each, copy=None, search_path=search_path(), seed=0, training_set=[])
    threading.Thread(target=entrant.ask, args=[orders, 600]).start()
"""
# In a call that never lets another thread of its process run.
STUCK = PARENT_OF_TWO + "import ctypes; ctypes.PyDLL(None).sleep(600)"
only_posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no such signals")


@only_posix
def test_nothing_outlives_an_evaluation_that_is_killed(tmp_path):
    write(tmp_path, {"ada/main.py": STUCK, "bob/main.py": STUCK})
    folders = [tmp_path / "ada", tmp_path / "bob"]
    with subprocess.Popen([sys.executable, "-c", BARE_EVALUATION], cwd=tmp_path) as evaluation:
        try:
            eventually(lambda: all((folder / "pids").exists() for folder in folders))
            assert len(survivors(folders[0])) == 4
        finally:
            evaluation.kill()
    eventually(lambda: not any(map(survivors, folders)))


@only_posix
def test_ctrl_c_gives_the_report_for_those_who_finished_and_leaves_nothing(tmp_path, list_file):
    write(tmp_path, {"class/ada/main.py": guesser(), "class/bob/main.py": STUCK, "tmp/.keep": ""})
    keys = ["ckpt=null", f"data.path={list_file}", "games=5", "workers=1", "out=out"]
    command = [
        sys.executable,
        "-m",
        "hangman",
        "evaluate",
        "guessers=[class/*/main.py:guess]",
        *keys,
    ]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
        stderr=subprocess.PIPE,
        text=True,
    ) as evaluation:
        try:
            copies = f"tmp/hangman-*/*/root{tmp_path}/class/bob/pids"
            eventually(lambda: any(tmp_path.glob(copies)))
            (tmp_path / "pids").write_text(next(tmp_path.glob(copies)).read_text())
            assert len(survivors(tmp_path)) == 4
            evaluation.send_signal(signal.SIGINT)
            assert "Traceback" not in evaluation.communicate(timeout=120)[1]
        finally:
            evaluation.kill()
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert evaluation.returncode == 130 and list(report["guessers"]) == ["class/ada/main.py:guess"]
    assert any("no grade: class/bob/main.py:guess" in each for each in report["warnings"])
    assert not survivors(tmp_path) and not any(tmp_path.glob("tmp/hangman-*"))
