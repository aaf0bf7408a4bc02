import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLE = Path(__file__).parents[1] / "docs" / "example.ipynb"


def test_the_example_notebook_runs(tmp_path, list_file):
    shutil.copy(list_file, tmp_path / "words_250000_train.txt")
    notebook = nbformat.read(EXAMPLE, as_version=4)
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
