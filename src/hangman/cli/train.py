"""train: one run, or a sweep."""

import shlex
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from hangman.cli import keys
from hangman.cli.output import say, show_table
from hangman.config.shared import Data
from hangman.devices.threads import yield_idle_cores

if TYPE_CHECKING:
    from hangman.config.train import TrainConfig
    from hangman.training.run import Ending
    from hangman.training.sweep import Summary


def train(
    overrides: keys.Overrides = None,
    multirun: Annotated[bool, Option("--multirun", "-m", help="Sweep, as in seed=1,2.")] = False,
    cfg: keys.Cfg = None,
    resolve: keys.Resolve = False,
    package: keys.Package = None,
    info: keys.Info = False,
    config_dir: keys.ConfigDir = None,
    config_name: keys.ConfigName = None,
    config_path: keys.ConfigPath = None,
) -> None:
    """Train a model.

    Choose its parts with model=bilstm|plain, model/encoder=lstm|gru|transformer,
    optimizer=muon|adamw and logger=tensorboard|csv, or a recipe with experiment=smoke|release.
    """
    yield_idle_cores()
    from hangman.config.launch import Sources, launch

    arguments, sources = overrides or [], Sources(config_dir, config_name, config_path)
    if keys.show_config("train", arguments, sources, cfg, resolve, package, info):
        return
    # Composing takes a while, and our own configs never set Hydra's mode.
    may_sweep = sources != Sources() or any("hydra.mode" in each for each in arguments)
    with launch("train", sources) as session:
        if multirun or (may_sweep and session.asks_for_sweep(arguments)):
            from hangman.training.sweep import sweep

            raise Exit(_report_sweep(sweep(session, arguments)))
    from hangman.config.compose import train_config

    config = train_config(arguments, sources)
    from hangman.training.run import train

    ending = train(config, [*arguments, repr(sources)])
    if ending.folder:
        _report_run(config, ending, ending.folder)
    raise Exit(ending.signal and 128 + ending.signal)


def _report_run(config: "TrainConfig", ending: "Ending", folder: Path) -> None:
    from hangman.config.compose import to_tree
    from hangman.networks.outside import targets

    if ending.requeued:
        return say("Stopped, saved and requeued. The job will resume by itself.")
    if ending.signal:
        trust = ["trust_code=true"] if any(targets(to_tree(config))) else []
        command = _command("train", f"resume={folder}", *trust)
        return say(f"Stopped and saved. Resume with:\n  {command}")
    needs = [] if config.store_words or not config.data.path else _list_keys(config.data)
    needs += ["trust_code=true"] if any(targets(config.model.encoder)) else []
    if (win_rate := ending.best.get("validation_win_rate")) is None:
        say("The model was not validated. Evaluate it with:")
    else:
        say(f"The best model won {win_rate:.1%} of its validation games. Evaluate it with:")
    say(f"  {_command('evaluate', f'ckpt={folder}', *needs)}")
    return _point_to_tensorboard(folder)


def _list_keys(data: Data) -> list[str]:
    """The keys that read a run's list again, for a model that does not hold it."""
    keys = {field.name: getattr(data, field.name) for field in fields(Data)}
    return [f"data.{key}={value}" for key, value in keys.items() if value not in (None, "utf-8")]


def _report_sweep(summary: "Summary") -> int:
    """Returns the exit status."""
    from hangman.training.sweep import SUMMARY

    def cell(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    rows = (
        [row["overrides"], row["folder"], row["status"]]
        + [cell(row["val/win_rate"], ".1%"), cell(row["val/loss"], ".4f")]
        for row in summary.rows
    )
    say()
    show_table(["Overrides", "Folder", "Status", "val/win_rate", "val/loss"], rows, left=3)
    say(f"\nThe table is {summary.folder / SUMMARY}")
    _point_to_tensorboard(summary.folder)
    if summary.signal:
        return 128 + summary.signal
    return int(any(row["status"] != "finished" for row in summary.rows))


def _point_to_tensorboard(folder: Path) -> None:
    if any(folder.rglob("events.*")):
        say("For the dashboards, run this and open http://localhost:6006/#custom_scalars")
        say(f"  {_typed([_beside_python('tensorboard'), '--logdir', str(folder)])}")


def _command(name: str, *arguments: str) -> str:
    """A command in the form that this one was given in."""
    script = Path(sys.argv[0])
    if script.name == "train.py":
        return _typed([_beside_python("python"), str(script.with_name(f"{name}.py")), *arguments])
    return _typed([_beside_python("hangman"), name, *arguments])


def _typed(command: list[str]) -> str:
    """Quoted for this platform's shell."""
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)


def _beside_python(program: str) -> str:
    """The program's bare name if that finds this environment's copy, or else its path."""
    path = Path(sys.executable).with_name(f"{program}.exe" if sys.platform == "win32" else program)
    if not path.exists() or Path(shutil.which(program) or "") == path:
        return program
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
