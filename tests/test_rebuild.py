import json
import os
import subprocess
import sys
from pathlib import Path

from conftest import evaluate_config, train_config

from hangman.runtime import shipped

SCRIPT = Path(__file__).parents[1] / "checkpoints" / "rebuild.sh"
# Stands in for `python -m hangman`: it notes its arguments, and leaves a model's file.
RECORDER = f"""#!{sys.executable}
import json, pathlib, sys
command, *keys = sys.argv[3:]
with open("calls", "a") as calls:
    print(json.dumps([command, keys]), file=calls)
if command == "train":
    out = pathlib.Path(dict(key.split("=") for key in keys)["out"])
    out.mkdir()
    (out / "model.safetensors").touch()
"""


def test_the_script_trains_and_evaluates_every_shipped_model(tmp_path):
    (python := tmp_path / "python").write_text(RECORDER)
    python.chmod(0o755)
    subprocess.run(
        ["bash", SCRIPT, "new models", "list.txt", "dev.txt", "seed=3"],
        cwd=tmp_path,
        env=os.environ | {"PYTHON": str(python)},
        check=True,
    )
    assert {path.stem for path in tmp_path.glob("new models/*.safetensors")} == {*shipped.MODELS}

    calls = [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]
    trained = [train_config(keys) for command, keys in calls if command == "train"]
    assert [(c.data.path, c.model.evidence, c.seed) for c in trained] == [
        ("list.txt", True, 3),
        (None, True, 3),
        ("list.txt", False, 3),
    ]
    assert (trained[2].data.teacher, trained[2].model.width) == (
        "new models/challenge.safetensors",
        512,
    )
    played = [evaluate_config(keys) for command, keys in calls if command == "evaluate"]
    assert [(c.ckpt, c.data.test) for c in played] == [
        ([c.out], test) for c, test in zip(trained, ["dev.txt", None, "dev.txt"], strict=True)
    ]
