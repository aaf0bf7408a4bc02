"""Users' guessers, as a teacher grades them."""

import csv
import io
import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from conftest import call
from matplotlib.figure import Figure

from hangman.evaluation import charts
from hangman.evaluation.leaks import likely_leaks
from hangman.game import Results
from hangman.grading import keeper, process
from hangman.grading.match import FATAL_IN_A_ROW, Match, Terms
from hangman.grading.names import find_submissions
from hangman.words.alphabet import Alphabet

GAMES = 30
ORDER = "esianrtolcdupmghbyfvkwzxqj"
ALPHABET = Alphabet("".join(sorted(ORDER)))
STEADY = f"next(c for c in {ORDER!r} if c not in guessed)"
ODD_NAME = "esc\x1b[2J\n" if os.name == "posix" else "esc"
SHOWN_NAME = ascii(ODD_NAME)[1:-1]


def guesser(*body, top=""):
    """A file whose first line is `top`, and whose function's body starts on line 3."""
    lines = [top, "def guess(mask, guessed, **kwargs):", *(f"    {line}" for line in body)]
    return "\n".join([*lines, f"    return {STEADY}\n"])


BY_HELPER = guesser("import helper", "return next(c for c in helper.ORDER if c not in guessed)")
CLASS = {
    "ada/main.py": BY_HELPER,
    "ada/helper.py": f"ORDER = {ORDER!r}",
    "bob/main.py": BY_HELPER,
    "bob/helper.py": "ORDER = open('order.txt').read()",
    "bob/order.txt": ORDER[::-1],
    "absent/notes.txt": "",
    "course/main.py": guesser(
        "return next(c for c in sorted(sorted(counts), key=lambda c: -counts[c])"
        " if c not in guessed)",
        top="import collections; counts = collections.Counter(''.join(training_set))",
    ),
    "stateful/main.py": guesser(
        "global letters",
        f"if not guessed: letters = iter({ORDER!r}); print(len(mask))",
        "return next(letters)",
    ),
    f"{ODD_NAME}/main.py": guesser("print('x' * 9000)", top="import os; os.chdir(os.sep)"),
    "spy/main.py": guesser(
        "assert not {'torch', 'numpy', 'hangman'} & set(sys.modules)",
        "assert isinstance(mask, list) and isinstance(guessed, set)",
        "if not guessed: print(*training_set[:: len(training_set) - 1], len(training_set))",
        top="import sys",
    ),
    "cheat/main.py": guesser(
        "fits = [w for w in known[len(mask)] if [c if c in guessed else '_' for c in w] == mask]",
        "return min(set(fits[0]) - guessed)",
        top="import json; known = json.load(open('secrets.json'))",
    ),
    "syntax/main.py": "\n\ndef guess(:\n",
    "raises/main.py": guesser("import helper", "helper.check(mask)"),
    "raises/helper.py": "def check(mask):\n    if len(mask) == 8: raise KeyError('<script>')",
    "exits/main.py": guesser("if len(mask) == 6: os._exit(0)", top="import os"),
    "repeats/main.py": guesser("return 'e'"),
    "silent/main.py": guesser("return None"),
    "asks/main.py": guesser("return input()"),
}
BATCHED = f"""
def guess_many(boards):
    print(len(boards))
    return [{STEADY} for mask, guessed, lives in boards]
"""


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def graded(tmp_path_factory, list_file, words):
    home = tmp_path_factory.mktemp("course")
    files = {f"class/{name}": text for name, text in CLASS.items()}
    test = words.part("test").words
    by_length = [[word for word in test if len(word) == n] for n in range(65)]
    files |= {"class/cheat/secrets.json": json.dumps(by_length), "=many.py": BATCHED}
    files |= {"lab/mine.py": guesser(top="assert 'training_set' in globals()")}
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    names = "guessers=[class/*/main.py:guess,lab.mine:guess,=many.py:guess_many,unigram]"
    keys = ["ckpt=null", f"data.path={list_file}", "lives=26", f"games={GAMES}", "out=out"]
    with chdir(home), redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        assert call("evaluate", names, *keys) == 0, err.getvalue()
    report, games = json.loads((home / "out/report.json").read_text()), rows(home / "out/games.csv")

    def full(name):
        return f"class/{name}/main.py:guess" if name.isalpha() or name == SHOWN_NAME else name

    return SimpleNamespace(
        folder=home / "out",
        report=report,
        terminal=out.getvalue() + err.getvalue(),
        summary=lambda name: report["guessers"][full(name)],
        log=lambda name: (home / "out" / report["guessers"][full(name)]["log"]).read_text(),
        games=lambda name: [
            (game["word"], game["won"], game["misses"], game["guesses"])
            for game in games
            if game["guesser"].removeprefix("'") in (name, full(name))
        ],
    )


def test_each_student_runs_from_their_own_folder_with_their_own_helper(graded):
    assert all(ORDER.startswith(game[3]) and game[1] == "1" for game in graded.games("ada"))
    assert all(ORDER[::-1].startswith(game[3]) and game[1] == "1" for game in graded.games("bob"))
    assert not list(graded.folder.parent.rglob("__pycache__"))


@pytest.mark.parametrize(
    "name", ["stateful", "spy", SHOWN_NAME, "lab.mine:guess", "=many.py:guess_many"]
)
def test_every_kind_of_sound_guesser_gets_the_same_grade(graded, name):
    assert len(graded.games(name)) == GAMES and graded.games(name) == graded.games("ada")


def test_a_function_plays_by_the_rules_and_the_words_that_ours_do(graded, words):
    assert graded.games("course") == graded.games("unigram")
    known = words.part("train").words
    assert graded.log("spy").split()[:3] == [known[0], known[-1], str(len(known))]


def test_a_batched_guesser_is_shown_every_open_game_at_once(graded):
    assert graded.log("=many.py:guess_many").split()[0] == str(GAMES)


def test_the_order_of_games_says_nothing_of_the_secrets(graded):
    met = list(map(int, graded.log("stateful").split()))
    listed = [len(game[0]) for game in graded.games("stateful")]
    assert Counter(met) == Counter(listed) and met not in (listed, sorted(listed))
    first, second = (terms([f"{start}{n}" for n in range(20)]).order() for start in "ab")
    assert first != second  # or the seed would give away each secret's place in the alphabet


@pytest.mark.parametrize(
    ("name", "cause", "length", "error"),
    [
        ("syntax", "could not be loaded", None, "(class/syntax/main.py, line 3)"),
        ("raises", "raised KeyError", 8, "KeyError: '<script>' (class/raises/helper.py, line 2)"),
        ("exits", "crashed", 6, "exited with status 0 (class/exits/main.py, line 2)"),
        ("repeats", "repeated a letter", None, "returned 'e'"),
        ("silent", "returned no letter", None, "returned None"),
        ("asks", "raised EOFError", None, "(class/asks/main.py, line 3)"),
    ],
)
def test_a_fault_forfeits_its_own_games_and_no_others(graded, name, cause, length, error):
    lost = [game for game in graded.games(name) if game[1] == "0"]
    assert [g[0] for g in lost] == [g[0] for g in graded.games(name) if length in (None, len(g[0]))]
    assert {game[2] for game in lost} == {"26"}
    summary = graded.summary(name)
    assert summary["forfeits"] == {cause: len(lost)} and error in summary["first_error"]
    assert summary["first_error"] in graded.terminal


def test_the_ranking_is_best_first_and_ties_share_a_rank(graded):
    ranking = rows(graded.folder / "ranking.csv")
    assert ",".join(ranking[0]) == "rank,guesser,games,wins,win_rate,low,high,mean_misses,forfeits"
    scores = [(-int(row["wins"]), float(row["mean_misses"])) for row in ranking]
    assert scores == sorted(scores) and len(scores) == len(graded.report["guessers"])
    assert [int(row["rank"]) for row in ranking] == [scores.index(s) + 1 for s in scores]
    assert all(int(row["forfeits"]) == GAMES - int(row["wins"]) for row in ranking)
    assert all(float(r["low"]) <= float(r["win_rate"]) <= float(r["high"]) for r in ranking)
    table = [line.split()[0] for line in graded.terminal.splitlines() if "% to " in line]
    assert table[: len(ranking)] == [row["guesser"].removeprefix("'") for row in ranking]


def test_what_users_wrote_stays_text_and_out_of_the_terminal(graded):
    assert "\x1b" not in graded.terminal and "xxx" not in graded.terminal
    assert keeper.LOG_BYTES / 2 < len(graded.log(SHOWN_NAME)) <= keeper.LOG_BYTES
    page = (graded.folder / "report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script>" not in page
    for table in ("ranking.csv", "games.csv"):
        assert "'=many.py:guess_many" in {row["guesser"] for row in rows(graded.folder / table)}


def test_a_leak_and_a_missing_file_are_pointed_out(graded):
    leaks = [warning for warning in graded.report["warnings"] if "likely leak" in warning]
    assert [warning.split()[0] for warning in leaks] == ["class/cheat/main.py:guess"]
    assert "search" not in graded.report["guessers"]
    assert "class/absent has no main.py, and was not graded." in graded.report["warnings"]


def test_a_leak_is_far_above_search_and_not_merely_above_it():
    def results(*misses):
        each = np.tile(misses, 100)
        return Results(["a"] * len(each), ALPHABET, each < 6, each, np.zeros((len(each), 1)), 1)

    ours = {"unigram": results(9, 9, 9), "search": results(5, 5, 5)}
    users = {"poor": results(6, 6, 6), "better": results(5, 5, 4), "leak": results(5, 4, 4)}
    assert likely_leaks(users, ours.get) == {"leak"}


def test_the_charts_of_a_class_show_every_length_and_a_whole_legend(graded):
    figure = Figure(figsize=(charts.WIDTH, 5), layout="constrained")
    charts._by_length(figure, graded.report)
    figure.draw_without_rendering()
    axes, lengths = figure.axes[0], sorted({len(game[0]) for game in graded.games("ada")})
    assert len(axes.lines) == len(graded.report["guessers"])
    assert all(list(line.get_xdata()) == lengths for line in axes.lines)
    labels = [text.get_text().strip() for text in axes.get_legend().texts]
    assert labels[0] == "cheat (leak?)" and labels[-1] == f"the other {len(axes.lines) - 7}"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("class/*/main.py:guess", "no Python file matches class/*/main.py"),
        ("absent.module:guess", "there is no module absent.module"),
        ("json.absent:guess", "there is no module json.absent"),
        ("mine.py:", "names no function"),
    ],
)
def test_a_name_that_matches_nothing_is_refused(hangman, name, cause):
    assert hangman("evaluate", f"guessers=[ngram,{name}]", "out=out").refused(cause)
    assert not Path("out").exists()


def terms(secrets, seed=0, timeout=60, load_timeout=60):
    return Terms(secrets, ALPHABET, b"[]", 26, seed, timeout, load_timeout)


def played(folder, source, secrets=("cat",), **limits):
    (folder / "mine.py").write_text(source)
    (submission,) = find_submissions(f"{folder / 'mine.py'}:guess")
    match = Match(submission, terms(secrets, **limits), folder / "log", threading.Event())
    match.play()
    return match


def test_an_endless_loop_is_stopped_after_a_few_games(tmp_path):
    match = played(tmp_path, guesser("import time", "time.sleep(600)"), ["cat"] * 9, timeout=0.3)
    assert list(match.forfeits.values()) == [FATAL_IN_A_ROW, 9 - FATAL_IN_A_ROW]
    assert match.forfeits["timed out"] and "Timeout" in match.first_error


def test_loading_has_a_limit_and_says_where_it_was(tmp_path):
    match = played(tmp_path, "import time\ntime.sleep(600)", ["cat", "dog"], load_timeout=2)
    assert match.forfeits == {"could not be loaded": 2}
    assert match.first_error.endswith("mine.py, line 2)")


def test_a_seed_repeats_a_guesser_that_leaves_things_to_chance(tmp_path):
    source = guesser(
        "import numpy",
        f"left = list(set({ORDER!r}) - guessed)",
        "return random.choice(numpy.random.choice(left, 2))",
        top="import random",
    )
    first, again, other = (played(tmp_path, source, seed=s).games[0].guesses for s in (1, 1, 2))
    assert first == again != other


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
    command = [sys.executable, "-m", "hangman", "evaluate", *keys]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as evaluation:
        try:
            eventually(lambda: all((folder / "pids").exists() for folder in folders))
            assert len(survivors(folders[0])) == 4
            evaluation.send_signal(signal.Signals[name])
            assert "Traceback" not in evaluation.communicate(timeout=60)[1]
        finally:
            evaluation.kill()
    eventually(lambda: not any(map(survivors, folders)))
