"""The report of a class. The students' games are made here, so no process is started."""

import html
import json
import re
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from browser import CHROMIUM, is_whole, needs_chromium
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from reports import ALPHABET, NO_CHARTS, ORDER, Evaluation, guesser, lineup_and_course

from hangman.evaluation import charts, outputs
from hangman.evaluation.measures import summary_of
from hangman.evaluation.report import assemble, distinct
from hangman.game import play
from hangman.grading.labels import feedback_files, short_labels

LIVES, LONG = 26, 11
LONG_NAME = "María de los Ángeles Fernández-Wolfeschlegelstein"
STUDENTS = {"Ada Lovelace": 0, LONG_NAME: 1, "प्रिया शर्मा": 4, "Crash": 0, "Cheat": 0}
STUDENTS |= {f"Student {letter}": shift for shift, letter in enumerate("ABC", 12)}
FAILED = "NameError: <demo> (hw.ipynb, cell 4)"


def path_of(student):
    number = 4410020 + list(STUDENTS).index(student)
    return f"class/{student}_{number}_assignsubmission_file_/hw.py:guess"


def in_order(letters, words):
    scores = torch.tensor([-float(letters.index(letter)) for letter in ALPHABET.letters])
    return play(lambda board: board.best(scores), words, ALPHABET, LIVES)


def games_of(student, words):
    """Each student puts off more of the best letters than the one before."""
    shift = STUDENTS[student]
    games = in_order(ORDER[shift:] + ORDER[:shift], words)
    if student == "Cheat":
        games.letters[:] = ALPHABET.encode(["".join(sorted(set(w))).ljust(26) for w in words])
        games.misses[:] = 0
    if student == "Crash":
        long = games.lengths() >= LONG
        games.letters[long], games.misses[long], games.won[long] = -1, LIVES, False
    return games


def conduct_of(student, games):
    lost = int((~games.won).sum())
    errors = [{"cause": "crashed", "error": "Oops", "games": lost}] * bool(lost)
    return {
        "kind": "entrant",
        "about": "",
        "forfeits": {"crashed": lost} if lost else {},
        "forfeit_misses": LIVES,
        "first_error": "Oops" if lost else None,
        "errors": errors,
        "log": "logs/none.txt",
        "likely_leak": student == "Cheat",
        "failed_statements": [FAILED] * (student == "Ada Lovelace"),
    }


def report_of(home, list_file, students, draw=outputs.draw):
    for student in STUDENTS:
        path = home / path_of(student).removesuffix(":guess")
        path.parent.mkdir(parents=True)
        path.write_text(guesser())
    with chdir(home), patch.object(outputs, "draw", draw):
        keys = "ckpt=null", f"data.path={list_file}", f"lives={LIVES}", "games=150"
        players, course = lineup_and_course("guessers=[class/*/hw.py:guess,unigram]", *keys)
        test_set = players.test_set()
        words = test_set.secrets.words
        results = {"unigram": replace(in_order(ORDER[1:] + "e", words), seconds=1)}
        summaries = {
            "unigram": summary_of(results["unigram"], LIVES) | {"kind": "built_in", "about": ""}
        }
        for student in students:
            results[path_of(student)] = games = games_of(student, words)
            conduct = conduct_of(student, games)
            summaries[path_of(student)] = summary_of(games, LIVES) | conduct
        report = assemble(players, test_set, results, summaries, [course])
        outputs.write_outputs(home, report, test_set, results)
        course.write(home, report, test_set, results)
    return Evaluation(home, "", json.loads((home / "report.json").read_text()))


@pytest.fixture(scope="module")
def graded(tmp_path_factory, list_file):
    return report_of(tmp_path_factory.mktemp("course"), list_file, STUDENTS)


@pytest.fixture
def quick(tmp_path_factory, list_file):
    return lambda *students: report_of(
        tmp_path_factory.mktemp("course"), list_file, students, lambda report: NO_CHARTS
    )


def test_the_ranking_marks_a_likely_leak_in_its_last_column(graded):
    ranking = graded.rows("ranking")
    old = "rank,guesser,games,wins,win_rate,low,high,mean_misses,forfeits,class_rank"
    assert ",".join(ranking[0]) == f"{old},likely_leak"
    assert [row["likely_leak"] for row in ranking] == ["1"] + ["0"] * len(STUDENTS)


def test_the_verdict_of_a_class_crowns_no_leak_and_counts_who_beat_the_baseline(graded):
    leader, against = graded.report["verdict"]
    assert leader.startswith("Ada Lovelace_4410020 did best in the class of 8, 1 likely leak aside")
    assert f"{graded.report['guessers'][path_of('Ada Lovelace')]['mean_misses']:.2f}" in leader
    real = [each["difference"] for each in graded.report["comparisons"] if each["real"]]
    assert f"{sum(d < 0 for d in real)} did better, {sum(d > 0 for d in real)} did worse" in against


def test_those_who_did_not_finish_are_named_and_not_ranked(quick):
    done = quick("Ada Lovelace")
    assert done.report["unfinished"] == sorted(map(path_of, list(STUDENTS)[1:]))
    assert len(done.rows("ranking")) == 2 and "Student B_4410026" in done.page()
    assert done.report["verdict"][1].startswith("Ada Lovelace_4410020 beat unigram")


def test_words_that_a_guesser_crashes_on_are_not_the_hardest(quick):
    def hardest(done):
        return re.findall(r"<summary>(\w+) <span", done.page())

    with_crashes, without = hardest(quick("Crash")), hardest(quick("Ada Lovelace"))
    assert len(with_crashes) == outputs.HARDEST and max(map(len, with_crashes)) < LONG
    assert with_crashes[:3] == [word for word in without if len(word) < LONG][:3]


def test_a_forfeit_is_no_guess(graded):
    rows = [row for row in graded.rows("games") if row["guesser"] == path_of("Crash")]
    hit = [letter in row["word"] for row in rows for letter in row["guesses"]]
    assert graded.report["guessers"][path_of("Crash")]["accuracy"] == pytest.approx(np.mean(hit))


def test_a_students_page_has_their_failed_statements_and_accuracy_by_turn(graded):
    failed, ada = html.escape(FAILED), graded.page("feedback/Ada_Lovelace_4410020.html")
    assert failed in ada and failed not in graded.page("feedback/Crash_4410023.html")
    first = graded.report["guessers"][path_of("Ada Lovelace")]["by_turn"][0]["accuracy"]
    assert f"<td>1</td><td>{first:.0%}</td>" in ada


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("c/ada/main.py c/adam/src/hw.ipynb", "ada adam"),
        ("c/ada/main.py c/ada_2/main.py", "ada ada_2"),
        ("c/hw1_ada_final.py c/hw1_bob_final.ipynb", "ada bob"),
        ("c/team_1/m.py c/team_2/m.py", "team_1 team_2"),
        ("c/Ann-Li/m.py c/Bo-Li/m.py", "Ann-Li Bo-Li"),
        ("a/jo_sub/m.py b/jo_sub/m.py b/al_sub/m.py", "a/jo b/jo b/al"),
        (
            "c/李_1_assignsubmission_file_/m.py c/Jo_2_assignsubmission_onlinetext_/m.py",
            "李_1 Jo_2",
        ),
    ],
)
def test_a_label_drops_what_all_share_and_cuts_no_name(paths, expected):
    assert list(short_labels([f"{p}:guess" for p in paths.split()]).values()) == expected.split()


def test_no_two_guessers_share_a_label_or_a_page():
    assert distinct({"c/ngram.py:f": "ngram", "ngram": "ngram"})["c/ngram.py:f"] == "c/ngram.py:f"
    names = "Jo Li", "jo_li", "../..", "प्रिया शर्मा", "李" * 99
    stems = [Path(file).stem for file in feedback_files({name: name for name in names}).values()]
    assert stems == ["Jo_Li", "jo_li_2", "student", "प्रिया_शर्मा", "李" * 66]


def test_the_charts_show_every_length_and_whole_names(graded):
    figure = Figure(figsize=(charts.WIDTH, 7), layout="constrained")
    charts._by_length(figure, graded.report)
    lines, lengths = figure.axes[0].lines, sorted({len(g["word"]) for g in graded.rows("games")})
    assert [list(line.get_xdata()) for line in lines] == [lengths] * (len(STUDENTS) + 1)
    labels = ["".join(text.get_text().split()) for text in figure.legends[0].texts]
    assert labels[0] == "1.Cheat_4410024(leak?)" and labels[-1] == "theother2"
    assert any(LONG_NAME.replace(" ", "") in label for label in labels), labels


def test_a_chart_takes_another_font_for_a_letter_that_its_own_lacks():
    assert len(charts._fonts_for("Ada Ω")) == 1
    assert len(charts._fonts_for("の")) == 2  # one of matplotlib's STIX fonts has it


@needs_chromium
def test_a_phone_shows_the_verdict_first_and_the_class_rank(graded):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 390, "height": 640})
        for name in (graded.report["guessers"][path_of(LONG_NAME)]["feedback"], "report.html"):
            page.goto((graded.folder / name).as_uri())
            verdict = page.locator(".verdict").bounding_box()
            assert is_whole(page, "html") and verdict["y"] + verdict["height"] < 640
        shown = [row.split()[0] for row in page.locator(".scores tr").all_inner_texts()]
        assert shown == ["Class", *(row["class_rank"] or "–" for row in graded.rows("ranking"))]
        lines = [" ".join(x.split()) for x in page.locator(".warnings li").all_inner_texts()]
        assert "Ada Lovelace_4410020: statements failed" in lines and "hw.py" not in str(lines)
        assert len(lines) == len(graded.report["warnings"])
        target = page.get_by_role("link", name="forfeit").get_attribute("href")
        assert page.locator(target).inner_text().startswith("Crash_4410023")
        for width in page.locator("img").evaluate_all("images => images.map(each => each.width)"):
            assert charts.STYLE["font.size"] / 72 * width / charts.WIDTH >= 12  # pixels
