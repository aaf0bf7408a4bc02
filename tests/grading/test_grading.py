"""Users' guessers, as a teacher grades them."""

import html
import json
import os
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from entrants import write
from reports import ALPHABET, ORDER, STEADY, evaluated, guesser, lineup_and_course, terms

from hangman.evaluation.evaluator import likely_leaks
from hangman.evaluation.report import rank
from hangman.game import Results
from hangman.grading import process
from hangman.grading.names import find_submissions

GAMES = 30
ODD_NAME = "esc\x1b[2J\n" if os.name == "posix" else "esc"
SHOWN_NAME = ascii(ODD_NAME)[1:-1]
NOTEBOOK = {"cells": [{"cell_type": "code", "source": cell} for cell in ("!ls", guesser())]}

BY_HELPER = guesser("import helper", "return next(c for c in helper.ORDER if c not in guessed)")
CLASS = {
    "ada/main.py": BY_HELPER,
    "ada/helper.py": f"ORDER = {ORDER!r}",
    "bob/main.py": BY_HELPER,
    "bob/helper.py": "ORDER = open('order.txt').read()",
    "bob/order.txt": ORDER[::-1],
    "absent/notes.txt": "",
    "jupyter/main.ipynb": json.dumps(NOTEBOOK),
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
        top="import json; known = json.loads(open('secrets.json').read()[::-1])",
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


class Graded:
    """The evaluation of CLASS, in which a student goes by the name of their folder."""

    def __init__(self, evaluation):
        self.folder, self.report = evaluation.folder, evaluation.report
        self.terminal, self.rows, self.page = evaluation.terminal, evaluation.rows, evaluation.page

    def full(self, name):
        return next(n for n in self.report["guessers"] if n == name or f"/{name}/" in n)

    def summary(self, name):
        return self.report["guessers"][self.full(name)]

    def log(self, name):
        return self.page(self.summary(name)["log"])

    def games(self, name):
        own = [row for row in self.rows("games") if row["guesser"].lstrip("'") == self.full(name)]
        return [(game["word"], game["won"], game["misses"], game["guesses"]) for game in own]


@pytest.fixture(scope="module")
def graded(tmp_path_factory, list_file, words):
    home = tmp_path_factory.mktemp("course")
    test = words.part("test").words
    by_length = [[word for word in test if len(word) == n] for n in range(65)]
    write(home, {f"class/{name}": text for name, text in CLASS.items()})
    write(home, {"class/cheat/secrets.json": json.dumps(by_length)[::-1], "=many.py": BATCHED})
    write(home, {"lab/mine.py": guesser(top="assert 'training_set' in globals()")})
    users = "class/*/main.py:guess,class/*/*.ipynb:guess,lab.mine:guess,=many.py:guess_many"
    keys = ["ckpt=null", f"data.path={list_file}", "lives=26", f"games={GAMES}"]
    return Graded(evaluated(home, f"guessers=[{users},random,unigram]", *keys))


def test_each_student_runs_from_their_own_folder_with_their_own_helper(graded):
    assert all(ORDER.startswith(game[3]) and game[1] == "1" for game in graded.games("ada"))
    assert all(ORDER[::-1].startswith(game[3]) and game[1] == "1" for game in graded.games("bob"))
    assert not list(graded.folder.parent.rglob("__pycache__"))


@pytest.mark.parametrize(
    "name", ["stateful", "spy", "jupyter", SHOWN_NAME, "lab.mine:guess", "=many.py:guess_many"]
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
        ("absent", "was not handed in", None, "class/absent has no main.py"),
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
    ranking = graded.rows("ranking")
    scores = [float(row["mean_misses"]) for row in ranking]
    assert scores == sorted(scores) and len(scores) == len(graded.report["guessers"])
    assert [int(row["rank"]) for row in ranking] == [scores.index(s) + 1 for s in scores]
    assert all(int(row["forfeits"]) == GAMES - int(row["wins"]) for row in ranking)
    assert all(float(r["low"]) <= float(r["win_rate"]) <= float(r["high"]) for r in ranking)
    table = [
        line.split()[0] for line in graded.terminal.splitlines() if re.search(r"\d to \d", line)
    ]
    summaries = (graded.report["guessers"][row["guesser"].removeprefix("'")] for row in ranking)
    assert table[: len(ranking)] == [summary["label"] for summary in summaries]

    assert [row["guesser"] for row in ranking if not row["class_rank"]] == ["unigram", "random"]
    students = {float(r["mean_misses"]): int(r["class_rank"]) for r in ranking if r["class_rank"]}
    scores = [float(row["mean_misses"]) for row in ranking if row["class_rank"]]
    assert students == {score: scores.index(score) + 1 for score in scores}


def test_a_few_forfeits_do_not_put_a_student_below_a_random_guesser(graded):
    student, random = graded.summary("exits"), graded.summary("random")
    assert student["wins"] < random["wins"] and student["rank"] < random["rank"]
    assert {each["measure"] for each in graded.report["comparisons"]} == {"mean_misses"}
    assert rank({"student": student, "random": random}, "win_rate") == {"student": 2, "random": 1}


def test_a_students_page_has_their_own_results_and_names_no_other(graded):
    students = [name for name, each in graded.report["guessers"].items() if each["class_rank"]]
    assert len(list((graded.folder / "feedback").iterdir())) == len(students)
    for student in students:
        page = html.unescape(graded.page(graded.summary(student)["feedback"]))
        assert [name for name in students if name in page] == [student]
        assert all(f"{graded.summary(n)['mean_misses']:.2f}" in page for n in (student, "unigram"))
        assert "leak" not in page and "href" not in page
    assert "class/raises/helper.py, line 2" in graded.page("feedback/raises.html")
    worst = max(graded.games("bob"), key=lambda game: int(game[2]))
    assert f"{worst[0]} (won)" in graded.page("feedback/bob.html")


def test_only_logs_that_hold_something_are_linked(graded):
    linked = set(re.findall('href="(logs/.*?)"', graded.page()))
    assert graded.summary("raises")["log"] in linked and not graded.log("repeats")
    assert all(map(graded.page, linked))


@pytest.mark.parametrize(
    "pattern", ["*/src/main.py", "**/main.py", "*/**/*.py", "*/*/main.py", "[a-c]*/src/*.py"]
)
def test_every_students_folder_is_found_once(tmp_path, pattern):
    files = ["ada/src/main.py", "bob/notes.txt", "__MACOSX/a", "a_report/ranking.csv"]
    write(tmp_path, dict.fromkeys(files, ""))
    (found,) = find_submissions([f"{tmp_path}/{pattern}:guess"]).values()
    assert [each.missing and Path(each.missing[0]).name for each in found] == [None, "bob"]


def test_a_student_with_an_empty_inner_folder_has_one_row(tmp_path):
    write(tmp_path, dict.fromkeys(["ada/src/main.py", "bob/src/notes.txt"], ""))
    (found,) = find_submissions([f"{tmp_path}/*/*/main.py:guess"]).values()
    assert [each.home for each in found] == [tmp_path / "ada/src", tmp_path / "bob/src"]


def test_a_teachers_own_baseline_is_not_ranked_with_the_class(tmp_path, monkeypatch):
    write(tmp_path, dict.fromkeys(["class/ada.py", "model.py"], ""))
    monkeypatch.chdir(tmp_path)
    players, course = lineup_and_course(
        "ckpt=null", "guessers=[class/*.py:f,model.py:f]", "baseline=model.py:f"
    )
    assert course.students(players) == ["class/ada.py:f"]


def test_what_users_wrote_stays_text_and_out_of_the_terminal(graded):
    assert "\x1b" not in graded.terminal and "xxx" not in graded.terminal
    assert process.LOG_BYTES / 2 < len(graded.log(SHOWN_NAME)) <= process.LOG_BYTES
    for page in (graded.page(), graded.page("feedback/raises.html")):
        assert "&lt;script&gt;" in page and "<script>" not in page
    for table in ("ranking", "games"):
        assert "'=many.py:guess_many" in {row["guesser"] for row in graded.rows(table)}


def test_a_leak_and_a_missing_file_are_pointed_out(graded):
    leaks = [warning for warning in graded.report["warnings"] if "likely leak" in warning]
    assert [warning.split()[0] for warning in leaks] == ["class/cheat/main.py:guess"]
    assert "search" not in graded.report["guessers"]
    missing = [warning for warning in graded.report["warnings"] if " has no " in warning]
    assert missing == ["class/absent has no main.py, and forfeits every game."]
    compared = {each["guesser"] for each in graded.report["comparisons"]}
    assert graded.full("exits") in compared and graded.full("syntax") not in compared


def test_a_leak_is_far_above_search_and_not_merely_above_it():
    def results(*misses):
        each = np.tile(misses, 100)
        return Results(["a"] * len(each), ALPHABET, each < 6, each, np.zeros((len(each), 1)), 1)

    ours = {"unigram": results(9, 9, 9), "search": results(5, 5, 5)}
    users = {"poor": results(6, 6, 6), "better": results(5, 5, 4), "leak": results(5, 4, 4)}
    assert likely_leaks(users, ours.get) == {"leak"}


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
