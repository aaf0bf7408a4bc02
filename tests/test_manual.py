"""The manual's programs, run as they are written but for their size."""

import os
import re
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

DOCS = Path(__file__).parents[1] / "docs"
EXAMPLE = DOCS / "example.ipynb"
STOP_TENSORBOARD = """
import os, tensorboard.manager
(server,) = tensorboard.manager.get_all()
os.kill(server.pid, 15)
"""


def test_the_three_parts(list_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(list_file, "words.txt")
    program, names = (
        re.findall("```python\n(.*?)```", (DOCS / "training.md").read_text("utf-8"), re.S)[0],
        {},
    )
    exec(program.replace("2000", "3"), names)
    assert names["report"]["guessers"]["mine"]["games"] == 3


@pytest.mark.slow
def test_the_colab_notebook(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # where TensorBoard lists its servers
    notebook = nbformat.read(DOCS / "colab.ipynb", as_version=4)
    keys = " ".join([*tiny, "trainer.max_steps=1", "validation.games=2"])
    notebook.cells[1].source += f"\nTRAIN, EVALUATE = {keys!r}, 'games=5 guessers=[neural]'"
    assert notebook.cells.pop(3).source.startswith("%pip install")  # which needs the network
    notebook.cells.append(nbformat.v4.new_code_cell(STOP_TENSORBOARD))
    NotebookClient(notebook).execute(cwd=tmp_path)
    assert any(tmp_path.glob("reports/*/report.html"))


@pytest.mark.slow
def test_the_example_notebook_runs(tmp_path, list_file):
    shutil.copy(list_file, tmp_path / "words_250000_train.txt")
    notebook = nbformat.read(EXAMPLE, as_version=4)
    notebook.cells[5].source = notebook.cells[5].source.replace("games=300", "games=40")
    NotebookClient(notebook, timeout=240).execute(cwd=tmp_path)
    games, ladder = (
        "".join(output.get("text", "") for output in cell.outputs) for cell in notebook.cells[3::2]
    )
    misses = {line.split()[0]: float(line.split()[1]) for line in ladder.splitlines()[1:]}
    assert "won" in games
    assert misses["random"] > misses["unigram"] > misses["ngram"] > misses["neural"]


def test_it_stops_without_the_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"words_250000_train\.txt in .*, beside this"):
        exec(nbformat.read(EXAMPLE, as_version=4).cells[1].source, {})
