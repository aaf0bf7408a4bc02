from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / "docs" / "example.ipynb", as_version=4)
    NotebookClient(notebook, timeout=240).execute(cwd=tmp_path)
    games, ladder = (
        "".join(output.get("text", "") for output in cell.outputs) for cell in notebook.cells[3::2]
    )
    misses = {line.split()[0]: float(line.split()[1]) for line in ladder.splitlines()[1:]}
    assert "won" in games
    assert misses["random"] > misses["unigram"] > misses["ngram"] > misses["neural"]
