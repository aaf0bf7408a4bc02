"""A sweep, by Hydra's sweeper and launcher.

Each job runs as a command of its own, so that it may start ranks and its memory is freed.
"""

import csv
import io
import math
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, cast

import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from hangman.config.compose import checked, to_yaml
from hangman.config.launch import Launch, resolved
from hangman.config.overrides import key_of, literal
from hangman.errors import HangmanError
from hangman.networks.modelfile import BEST, read_record
from hangman.storage.files import claim_folder, write_atomically

SUMMARY, JOB = "summary.csv", "job.yaml"  # in the sweep's folder, and in each job's
COLUMNS = ["overrides", "folder", "val/win_rate", "val/loss", "status"]
STOPS = (signal.SIGINT, signal.SIGTERM)
# Hydra would add a folder and a log for each job, and the jobs keep their own.
QUIET = ["hydra.sweep.subdir=.", "hydra.output_subdir=null", "hydra.mode=MULTIRUN"]
QUIET += ["hydra/job_logging=none", "hydra/hydra_logging=none"]


class Stopped(BaseException):
    """A signal ends the sweep. Hydra would take an Exception for one job's failure."""


@dataclass(frozen=True)
class Summary:
    folder: Path
    rows: list[dict[str, Any]]  # by COLUMNS
    signal: int  # what stopped the sweep early, or 0


def sweep(session: Launch, arguments: Sequence[str]) -> Summary:
    overrides = session.overrides(arguments, sweep=True)
    parsed = OverridesParser.create(session.loader).parse_overrides(overrides)
    whole = resolved(session.compose(overrides, RunMode.MULTIRUN))
    if whole.get("resume") is not None:
        raise HangmanError("Resume the jobs of a sweep one by one, without --multirun.")
    if all(each.is_discrete_sweep() or not each.is_sweep_override() for each in parsed):
        _check_jobs(session, parsed)
    folder = claim_folder(whole.get("out"), "checkpoints")
    fixed = {each.key_or_group for each in parsed if not each.is_sweep_override()}
    place = QuotedString(literal(str(folder.absolute())), Quote.single).with_quotes()
    overrides, heard = [*QUIET, f"hydra.sweep.dir={place}", *overrides], 0
    try:
        with _on_stop(_raise_stopped):
            session.hydra.multirun(session.name, Job(folder.absolute(), fixed), overrides, False)
    except Stopped as stopped:
        (heard,) = stopped.args
    finally:
        rows = _summarise(folder)
    return Summary(folder, rows, heard)


@dataclass(frozen=True)
class Job:
    """What the launcher calls, perhaps in another process."""

    parent: Path
    fixed: set[str]  # the keys that every job shares

    def __call__(self, values: DictConfig) -> float:
        """Returns `val/loss`, for a sweeper that searches."""
        hydra = HydraConfig.get()
        own = [each for each in hydra.overrides.task if key_of(each) not in self.fixed]
        # Named for what sets it apart, for TensorBoard to show.
        name = "_".join([str(hydra.job.num), *(each.lstrip("+").replace("'", "") for each in own)])
        folder = self.parent / re.sub(r"[^\w.=-]", "_", name)[:100]
        tree = cast(dict[str, Any], OmegaConf.to_container(values, resolve=True))
        config = checked(tree, set(map(key_of, hydra.overrides.task)))
        print(f"Job {folder.name}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory() as configs:
            text = to_yaml(config, out=str(folder), trust_code=config.trust_code)
            Path(configs, "train.yaml").write_text(text, "utf-8")
            status, heard = _run([sys.executable, "-m", "hangman", "train", "-cp", configs])
        heard = heard or (status - 128 if status - 128 in STOPS else 0)
        outcome = "finished" if status == 0 else "stopped" if heard else "failed"
        folder.mkdir(exist_ok=True)
        facts = {"number": hydra.job.num, "overrides": " ".join(own), "status": outcome}
        write_atomically(folder / JOB, yaml.safe_dump(facts))
        if heard:
            raise Stopped(heard)
        return _scores(folder)["val/loss"] or math.inf


def _check_jobs(session: Launch, overrides: list[Override]) -> None:
    """Refuse a bad value now, and not after the jobs before it."""
    choices: dict[str, list[str]] = {}  # of each key, by its last override
    for each in overrides:
        key = each.get_key_element()
        if each.is_sweep_override():
            choices[key] = [f"{key}={value}" for value in each.sweep_string_iterator()]
        else:
            choices[key] = [f"{key}={each.get_value_element_as_str()}"]
    for job in product(*choices.values()):
        config = session.compose(list(job))
        config.hydra.job.id = config.hydra.job.num = 0
        checked(resolved(config), set())


def _run(command: list[str]) -> tuple[int, int]:
    """Its exit status, and the signal that was passed on to it, or 0."""
    heard = 0

    def pass_on(number: int) -> None:
        nonlocal heard
        heard = number
        if sys.platform != "win32":  # there, the console's Ctrl-C has reached the job too
            child.send_signal(number)

    child = subprocess.Popen(command)
    with _on_stop(pass_on):
        return child.wait(), heard


def _raise_stopped(number: int) -> None:
    raise Stopped(number)


@contextmanager
def _on_stop(act: Callable[[int], None]) -> Iterator[None]:
    before = {number: signal.signal(number, lambda heard, _: act(heard)) for number in STOPS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _scores(folder: Path) -> dict[str, float | None]:
    record = read_record(folder / BEST) if (folder / BEST).exists() else {}
    return {f"val/{name}": record.get(f"validation_{name}") for name in ("win_rate", "loss")}


def _summarise(parent: Path) -> list[dict[str, Any]]:
    jobs = {
        path.parent: yaml.safe_load(path.read_text("utf-8")) for path in parent.glob(f"*/{JOB}")
    }
    rows = [
        {"folder": str(folder), **_scores(folder), **jobs[folder]}
        for folder in sorted(jobs, key=lambda folder: jobs[folder]["number"])
    ]
    text = io.StringIO()
    table = csv.DictWriter(text, COLUMNS, extrasaction="ignore")
    table.writeheader()
    # A spreadsheet would take +key=value for a formula.
    table.writerows(row | {key: _as_text(row[key]) for key in COLUMNS[:2]} for row in rows)
    write_atomically(parent / SUMMARY, text.getvalue())
    return rows


def _as_text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
