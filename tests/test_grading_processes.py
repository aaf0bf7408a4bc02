"""A user's guesser in its own process: limits, seeds, forks, notebooks, and what outlives it."""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
from reports import ALPHABET, ORDER, guesser, terms

from hangman.grading import keeper, process
from hangman.grading.match import FATAL_IN_A_ROW, Match
from hangman.grading.names import find_submissions
from hangman.grading.notebook import code_cells


def played(folder, source, secrets=("cat",), file="mine.py", **limits):
    (folder / file).write_text(source)
    ((submission,),) = find_submissions([f"{folder / file}:guess"]).values()
    match = Match(submission, terms(secrets, **limits), folder / "log", threading.Event())
    match.play()
    return match


def first_error(match):
    return next(iter(match.forfeits.values())).error


def test_an_endless_loop_is_stopped_after_a_few_games(tmp_path):
    match = played(tmp_path, guesser("import time", "time.sleep(600)"), ["cat"] * 9, timeout=0.1)
    assert list(match.causes().values()) == [FATAL_IN_A_ROW, 9 - FATAL_IN_A_ROW]
    assert match.causes()["timed out"] and "Timeout" in first_error(match)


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


def notebook(*cells):
    """Its first cell is prose."""
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# It's mine"}, *code]})


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("%matplotlib inline\n!echo don't (\nx = 1", 1),
        ("for x in (1, 2):\n    !ls\n    %cd ..", 2),
        ("!pip install a \\\n    b c\nx = 3", 3),
        ("x = (7\n  % 3\n  != 0)", True),
        ("x = '''\n!kept\n%too'''\n!gone", "\n!kept\n%too"),
        ("%%time\nx = 4", 4),
        ("%time x = 5", 5),
        ("files = !ls\nlen?\n?len\nx = 6", 6),
        ("  x = 7", 7),
        ("%%bash\nx=8", None),
    ],
)
def test_a_notebook_loses_its_magics_and_shell_lines_alone(tmp_path, cell, value):
    (tmp_path / "mine.ipynb").write_text(notebook(cell))
    names = {}
    for _, source in code_cells(tmp_path / "mine.ipynb"):
        assert source.count("\n") == cell.count("\n")  # or errors would name the wrong line
        exec(source, names)
    assert names.get("x") == value


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        (notebook("!ls\nk = training_set", guesser("k[0]")), "mine.ipynb, cell 3, line 3)"),
        (notebook("x = 1", "", "%cd\ndef guess(:"), "mine.ipynb, cell 4, line 2)"),
        ('{"cells": [', "is not a Jupyter notebook, or is cut short"),
    ],
    ids=["in play", "syntax", "damaged"],
)
def test_an_error_in_a_notebook_names_its_cell(tmp_path, text, ending):
    assert ending in first_error(played(tmp_path, text, file="mine.ipynb"))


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
    return list(filter(keeper._is_alive, running))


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
def test_they_end_too_on_a_system_without_process_groups_or_poll(tmp_path, monkeypatch):
    def popen(command, real=subprocess.Popen, **options):
        script = command.index(str(process.HERE / "keeper.py"))
        return real([*command[:script], "-c", PLAIN_KEEPER, *command[script:]], **options)

    monkeypatch.setattr(subprocess, "Popen", popen)
    monkeypatch.delattr(os, "killpg")
    monkeypatch.delattr(select, "poll")
    assert played(tmp_path, PARENT_OF_TWO + guesser()).results().won.all()
    eventually(lambda: not survivors(tmp_path))


# A killed evaluation does nothing more, so its pipes can stand in for it, and need no torch.
BARE_EVALUATION = """
import pathlib, threading
from hangman.grading.names import find_submissions
from hangman.grading.process import GuesserProcess
(submissions,) = find_submissions(["*/main.py:guess"]).values()
for each in submissions:
    guesser = GuesserProcess(each, 0, pathlib.Path("log"), threading.Event())
    threading.Thread(target=guesser.load, args=[b"[]", 600]).start()
"""


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_nothing_outlives_an_evaluation_that_is_stopped(tmp_path, list_file, name):
    # Two at once, and each in a call that never lets another thread of its process run.
    folders = [tmp_path / "ada", tmp_path / "bob"]
    for folder in folders:
        folder.mkdir()
        stuck = "import ctypes; ctypes.PyDLL(None).sleep(600)"
        (folder / "main.py").write_text(PARENT_OF_TWO + stuck)
    keys = ["ckpt=null", f"data.path={list_file}", "guessers=*/main.py:guess"]
    arguments = (
        ["-c", BARE_EVALUATION] if name == "SIGKILL" else ["-m", "hangman", "evaluate", *keys]
    )
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as evaluation:
        try:
            eventually(lambda: all((folder / "pids").exists() for folder in folders))
            assert len(survivors(folders[0])) == 4
            evaluation.send_signal(signal.Signals[name])
            assert "Traceback" not in evaluation.communicate(timeout=60)[1]
        finally:
            evaluation.kill()
    eventually(lambda: not any(map(survivors, folders)))
