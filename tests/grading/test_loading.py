"""Code as people hand it in: notebooks, solutions to the challenge, and a student's folder."""

import pytest
from entrants import first_error, match_of, matches_of, mock_server, notebook, played, write
from reports import ORDER, guesser

from hangman.grading.challenge import without_token
from hangman.grading.isolation import Secrets
from hangman.grading.loader import code_of
from hangman.grading.names import find_submissions
from hangman.grading.notices import entrants_warnings
from hangman.runtime.errors import HangmanError


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("%matplotlib inline\n!echo don't (\nx = 1", 1),
        ("for x in (1, 2):\n    !ls\n    %pwd", 2),
        ("!pip install a \\\n    b c\nx = 3", 3),
        ("x = (7\n  % 3\n  != 0)", True),
        ("x = '''\n!kept\n%too'''\n!gone", "\n!kept\n%too"),
        ("# slow\n%%time\nx = 4", 4),
        ("%time x = 5", 5),
        ("files = !ls\nlen?\n?len\nx = 6", 6),
        ("  x = 7", 7),
        ("pip install numpy\nx = 8", 8),
        ("ls = x = 9", 9),
        ("# what is here?\nls -la", None),
        ("#@title Set-up\n%%bash\nx=8", None),
    ],
)
def test_a_notebook_loses_its_magics_and_shell_lines_alone(tmp_path, cell, value):
    write(tmp_path, {"mine.ipynb": notebook(cell)})
    ((_, source),), names = code_of(str(tmp_path / "mine.ipynb")), {}
    assert not source or source.count("\n") == cell.count("\n")  # or errors name the wrong line
    exec(source, names)
    assert names.get("x") == value


def test_a_notebook_from_colab_plays_and_its_failures_are_told(tmp_path):
    text = notebook(
        "try:\n    import google.colab\n    1 / 0\nexcept ImportError:\n    pass",
        "from google.colab import drive\ndrive.mount('/content/drive')",
        "cd /content/drive",
        "cd inner",
        "get_ipython().system('ls')\nimport asyncio\nfirst = await asyncio.sleep(0, 'z')",
        "%%writefile helper.py\nSECOND = 'q'",
        "%%writefile -a helper.py\nTHIRD = open('third.txt').read()",
        "def by_hand(): return input()",
        "by_hand()\nfrom helper import SECOND, THIRD",
        "not python at all",
        guesser("if len(guessed) < 3: return (first, SECOND, THIRD)[len(guessed)]"),
    )
    write(tmp_path, {"inner/third.txt": "x"})
    match = played(tmp_path, text, file="mine.ipynb", isolate=True)
    assert match.games[0].guesses.startswith("zqx") and not match.forfeits
    asks, broken = match.facts["failed_statements"]
    assert "called input()" in asks and asks.endswith("(mine.ipynb, cell 10, line 1)")
    assert broken.startswith("SyntaxError") and "cell 11" in broken
    (warning,) = entrants_warnings({"mine": match.facts})
    assert asks in warning and not list(tmp_path.rglob("helper.py"))


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        (notebook("!ls\nk = training_set", guesser("k[0]")), "mine.ipynb, cell 3, line 3)"),
        (notebook("1 / 0", "", "%cd\ndef guess(:"), "mine.ipynb, cell 4, line 2)"),
        ('{"cells": [', "is not a Jupyter notebook, or is cut short"),
    ],
    ids=["in play", "syntax", "damaged"],
)
def test_an_error_in_a_notebook_names_its_cell(tmp_path, text, ending):
    assert ending in first_error(played(tmp_path, text, file="mine.ipynb"))


TOKEN = "0123456789abcdef0123456789abcd"
SOLUTION = f"""
import time, requests
class HangmanAPI:
    def __init__(self, access_token):
        self.url, self.token = open("server.txt").read(), access_token
        requests.get(self.url)

    def guess(self, word, tries):
        assert word.endswith(" ") and tries == 6 - len(set(self.tried) - set(word))
        if len(word) == 2 * 5: return "e"
        if len(word) == 2 * 8: raise KeyError
        return next(c for c in {ORDER!r} if c not in self.tried)

    def start_game(self, practice=True, verbose=True):
        self.tried, reply = [], self.request("/new_game", {{"practice": practice}})
        while reply["status"] in ("approved", "ongoing"):
            self.tried.append(self.guess(reply["word"], reply["tries_remains"]))
            try:
                reply = self.request("/guess_letter", {{"letter": self.tried[-1]}})
            except Exception:
                continue
        print(reply["status"], self.token)

    def request(self, path, args):
        time.sleep(600)
        response = requests.Session().get(self.url + path, params=args | {{"token": self.token}})
        assert "json" in response.headers["content-type"]
        return response.json()
"""
START = f'api = HangmanAPI(access_token="{TOKEN}")\n'
SUBMISSION = """
for _ in range(1000):
    api.start_game(practice=0)
_, games, wins, _ = api.request("/my_status", {})
print(wins / games)
"""


def test_a_solution_plays_by_its_own_loop_and_sends_nothing(tmp_path):
    secrets = ["sea", "otter", "jazz", "elephant", "raisin"]
    files = {"a.ipynb": notebook(SOLUTION, START, SUBMISSION), "b.py": SOLUTION}
    files["c.py"] = f"{SOLUTION}{START}import urllib.request as u\nu.urlopen(api.url){SUBMISSION}"
    names = ["a.ipynb", "a.ipynb:api.guess", "b.py:HangmanAPI", "c.py:api"]
    with mock_server() as (address, heard):
        write(tmp_path, files | {"server.txt": address})
        matches = matches_of(tmp_path, names, secrets, isolate=False, lives=6, load_timeout=120)
    assert not heard and list(matches) == names
    for match in matches.values():
        results = match.results()
        assert results.won.tolist() == [True, False, False, False, True]
        assert [results.guesses(game) for game in (0, 2)] == [ORDER[:4], ORDER[:7]]
        assert match.results().facts["forfeits"] == {"repeated a letter": 1, "raised KeyError": 1}
        log = match.log.read_text()
        assert (log.count("success"), log.count("failed")) == (2, 2) and TOKEN not in log
    (warning,) = entrants_warnings({name: matches[name].facts for name in names[:3]})
    assert warning.startswith("a.ipynb, a.ipynb:api.guess: statements that play games")
    (failure,) = matches["c.py:api"].facts["failed_statements"]
    assert "sends nothing" in failure


def test_a_token_is_taken_out_and_other_texts_stay():
    kept = 'tokenizer = "bert-base-uncased"; pad_token = "pad"; url = "?access_token="+a+"&b"'
    tokens = 'API_TOKEN = "{0}"; HangmanAPI("{0}"); f(access_token="{1}")'
    assert without_token(kept) == kept
    assert without_token(tokens.format(TOKEN, "abc")) == tokens.format("none", "none")


@pytest.mark.parametrize("name", ["mine.py", "mine.py:guess", "mine.py:guess_many"])
def test_a_function_that_we_cannot_call_is_refused_unrun(tmp_path, name):
    write(tmp_path, {"mine.py": "def guess(word): ...\ndef guess_many(mask, guessed): ..."})
    with pytest.raises(HangmanError, match=r"function\(mask, guessed\), guess_many\(boards\)"):
        find_submissions([f"{tmp_path}/{name}"])


def test_so_is_a_method_but_a_student_only_forfeits(tmp_path):
    write(tmp_path, {"mine.py": "class Mine:\n    def guess(self, word): ...\nmine = Mine()"})
    with pytest.raises(HangmanError, match=r"it takes \(word\). The forms that we take"):
        match_of(tmp_path, "mine.py:mine.guess")
    (match,) = matches_of(tmp_path, ["*.py:mine.guess"]).values()
    assert match.results().facts["forfeits"] == {
        "could not be loaded": 1
    } and "it takes (word)" in first_error(match)


@pytest.mark.parametrize("folders", ["*", "**"])
def test_a_student_has_one_row_for_the_file_that_defines_the_function(
    tmp_path, monkeypatch, folders
):
    sound, empty = notebook(guesser()), notebook("x = 1")
    write(tmp_path, {"ada/homework_1.ipynb": sound, "ada/a.ipynb": empty, "ada/helper.py": ""})
    write(tmp_path, {"bob/homework_1.ipynb": sound, "bob/Untitled.ipynb": sound})
    write(tmp_path, {"cy/main.py": guesser(), "cy/a.ipynb": empty, "di/a.py": "", "di/b.py": ""})
    monkeypatch.chdir(tmp_path)
    found = find_submissions([f"{folders}/*.ipynb:guess", f"{folders}/*.py:guess"])
    assert {each.name: each.not_played for matched in found.values() for each in matched} == {
        "ada/homework_1.ipynb:guess": (),
        "bob/homework_1.ipynb:guess": ("bob/Untitled.ipynb:guess",),
        "cy/main.py:guess": (),
        "di/a.py:guess": (),
    }


def test_a_students_helper_moodle_folders_and_misplaced_work_are_told_apart(tmp_path, monkeypatch):
    method, moodle = "class M:\n    def guess(self, mask, guessed): ...", "cy_1_assignsubmission_"
    write(tmp_path, {"ada/solution.py": guesser(), "ada/m.py": method})
    write(tmp_path, {"bob/solution.py": guesser(top="import os, m"), "bob/m.py": guesser()})
    write(tmp_path, {f"{moodle}file_/hw.py": guesser(), f"{moodle}onlinetext_/text.html": ""})
    write(tmp_path, {"di/hw1/hw.py": guesser(), "ed/setup.py": "", "ed/src/hw.py": guesser()})
    monkeypatch.chdir(tmp_path)
    (found,) = find_submissions(["*/*.py:guess"]).values()
    assert {each.name: each.not_played for each in found} == {
        "ada/solution.py:guess": (),
        "bob/solution.py:guess": (),
        f"{moodle}file_/hw.py:guess": (),
        "di/*.py:guess": ("di/hw1/hw.py",),
        "ed/setup.py:guess": ("ed/src/hw.py:guess",),
    }


RETRY = """
def ask():
    while True:
        try:
            return int(input())
        except:
            pass
"""
OWN_FUNCTION = """
import joblib, multiprocessing, pickle
def same(x): return x
assert pickle.loads(pickle.dumps(same)) is same
with multiprocessing.Pool(1) as pool: assert pool.map(same, [1]) == [1]
assert joblib.Parallel(2)([joblib.delayed(same)(1)]) == [1]
"""
# What runs under Python or Jupyter: the files, the first of which plays, and its failed statements.
LAYOUTS = {
    "helper of its name": (
        {"hangman.ipynb": notebook("from hangman import guess"), "hangman.py": guesser()},
        0,
    ),
    "pools and pickles": ({"hw1.v2.ipynb": notebook(OWN_FUNCTION, guesser())}, 0),
    "exit": (
        {"hw.py": f"{guesser()}def f(): return __name__ == '__main__'\nexit(f())\ndel guess"},
        0,
    ),
    "failing unittest": (
        {
            "hw.py": f"{guesser()}import unittest\nclass T(unittest.TestCase):\n"
            "    def test(self): assert False\nunittest.main()"
        },
        1,
    ),
    "retries": (
        {
            "hw.py": f"import ask\nwhile True:\n    try: ask.ask()\n    except: pass\n{guesser()}",
            "ask.py": RETRY,
        },
        1,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_runs_as_python_or_jupyter_would_run_it(tmp_path, layout):
    files, failures = LAYOUTS[layout]
    write(tmp_path, files)
    match = match_of(tmp_path, f"{next(iter(files))}:guess", load_timeout=30)
    assert match.results().won.all() and len(match.facts["failed_statements"]) == failures


def test_a_missing_function_is_the_reason_and_the_failed_statements_follow(tmp_path):
    match = played(tmp_path, notebook("import absent", "def my_guess(): ..."), file="hw.ipynb")
    (failure,) = match.facts["failed_statements"]
    reason = "hw.ipynb defines no function named guess. These statements failed: "
    assert first_error(match) == reason + failure and "'absent'" in failure


CANDIDATE = f"""
import requests
class HangmanAPI:
    def __init__(self, order={ORDER[::-1]!r}):
        self.order, self.before = order, self.request("my_status")
        for folder in "", "/content/", "sample_data/", "C:\\\\data\\\\":
            assert open(folder + "words_250000_train.txt").read() == "apple\\n"
    def request(self, path, **query):
        return requests.get("http://127.0.0.1:1/trexsim/hangman/" + path, params=query).json()
    def start_game(self, practice):
        self.request("new_game", practice=practice)
        for letter in self.order:
            if self.request("guess_letter", letter=letter)["status"] != "ongoing": return
api, good = HangmanAPI(), {ORDER!r}
"""
RECORDED = """
def submit():
    better = HangmanAPI(good)
    for number in range(1000):
        print(number)
        while True:
            try: better.start_game(practice=False); break
            except: __import__("time").sleep(600)
api.start_game(1)
submit()
"""


@pytest.mark.parametrize(
    ("ending", "doubt"),
    [
        (RECORDED, None),
        ("better = HangmanAPI(good)\nbetter.start_game(1)", "so better was graded"),
        ("for api.order in good, '':\n    api.start_game(1)", "games (hw.ipynb, cell 3, line 1)"),
    ],
    ids=["recorded", "practice alone", "a loop of settings"],
)
def test_what_the_candidate_would_submit_plays_or_the_doubt_is_named(tmp_path, ending, doubt):
    write(tmp_path, {"hw.ipynb": notebook(CANDIDATE, ending)})
    match = match_of(tmp_path, "hw.ipynb", withheld=Secrets(["cat"], ["cat"], ["apple"]))
    assert match.results().won.all() and ORDER.startswith(match.games[0].guesses)
    _passed_over, *doubts = entrants_warnings({"hw": match.facts})
    assert [doubt in each for each in doubts] == [True] * bool(doubt)
