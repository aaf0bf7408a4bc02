"""No process and no copy outlives an entrant, however it or the evaluation ends."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time

import psutil
import pytest
from entrants import played, write
from reports import guesser

from hangman.grading import match, process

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
from hangman.grading.names import find_submissions, search_path
from hangman.grading.process import EntrantProcess
(submissions,) = find_submissions(["*/main.py:guess"]).values()
for each in submissions:
    (private := pathlib.Path("copies", each.home.name)).mkdir(parents=True)
    entrant = EntrantProcess("", os.environ, private, pathlib.Path("log"), lambda: False)
    orders = dict(submission=each, copy=None, search_path=search_path(), seed=0, training_set=[])
    orders["digests"] = None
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
    eventually(lambda: not any(map(survivors, folders)) and not (tmp_path / "copies").exists())


@only_posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_gives_the_report_for_those_who_finished_and_leaves_nothing(
    hangman, tmp_path, monkeypatch, list_file, number
):
    def interrupt_once_bob_is_stuck(bars):
        for pids in tmp_path.glob(f"tmp/hangman-*/*/root{tmp_path}/class/bob/pids"):
            (tmp_path / "pids").write_text(pids.read_text())
            assert len(survivors(tmp_path)) == 4
            signal.raise_signal(number)

    write(tmp_path, {"class/ada/main.py": guesser(), "class/bob/main.py": STUCK, "tmp/.keep": ""})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # which a background job ignores
    monkeypatch.setattr(match._Bars, "update", interrupt_once_bob_is_stuck)
    keys = ["ckpt=null", f"data.path={list_file}", "games=5", "workers=1", "out=out"]
    result = hangman("evaluate", "guessers=[class/*/main.py:guess]", *keys)
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert result.status == 130 and list(report["guessers"]) == ["class/ada/main.py:guess"]
    assert any("no grade: class/bob/main.py:guess" in each for each in report["warnings"])
    assert not survivors(tmp_path) and not any(tmp_path.glob("tmp/hangman-*"))
