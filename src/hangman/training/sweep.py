"""Sweeps with Hydra's --multirun: each job gets a folder, and a row in the sweep's summary."""

import math
import re
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from itertools import product
from pathlib import Path
from typing import Any

import yaml
from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from hangman.runtime.compose import key_of, literal
from hangman.runtime.console import plain_errors, print_err, print_out, show_table
from hangman.runtime.errors import HangmanError
from hangman.runtime.files import claim_folder, write_atomically
from hangman.runtime.records import csv_table
from hangman.runtime.sweeps import JOB, over_seeds, without_seed

SUMMARY, SHARED = "summary.csv", "shared_keys.yaml"  # in the sweep's folder
COLUMNS = ["overrides", "folder", "val/win_rate", "val/loss", "status"]
SCORES = {"val/win_rate": ".1%", "val/loss": ".4f"}  # each with its format
# Statistics over the finished jobs that differ only in their seed, if there are several.
SEED_COLUMNS = ["seeds", *(f"{score}_{each}" for score in SCORES for each in ("mean", "std"))]


def sweepable(train: Callable[[DictConfig], float]) -> Callable[[DictConfig], float]:
    """Wrap `train` so that a failed job does not stop its sweep. Only a signal stops a sweep."""

    @wraps(train)
    def job(keys: DictConfig) -> float:
        if not HydraConfig.initialized() or HydraConfig.get().mode != RunMode.MULTIRUN:
            return train(keys)
        hydra = HydraConfig.get()
        parent = Path(hydra.sweep.dir)
        shared = yaml.safe_load((parent / SHARED).read_text("utf-8"))
        own = [each for each in hydra.overrides.task if key_of(each) not in shared]
        # Name the folder after the job's own overrides, since TensorBoard labels runs by folder.
        name = "_".join([str(hydra.job.num), *(each.lstrip("+").replace("'", "") for each in own)])
        folder = parent / re.sub(r"[^\w.=-]", "_", name)[:100]
        print_err(f"Job {folder.name}")
        keys.out, status = literal(str(folder)), "stopped"
        try:
            loss, status = train(keys), "finished"
        except Exception as error:
            print_err(
                f"Error: {error}" if isinstance(error, HangmanError) else traceback.format_exc(),
                "red",
            )
            loss, status = math.inf, "failed"
        finally:
            folder.mkdir(exist_ok=True)
            facts = {"number": hydra.job.num, "overrides": " ".join(own), "status": status}
            write_atomically(folder / JOB, yaml.safe_dump(facts))
            if status == "stopped":
                summarise(parent)
        return loss

    return job


class Summary(Callback):
    """Checks every job's keys before the first starts, and ends the sweep with its table."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        parser = OverridesParser.create(GlobalHydra.instance().config_loader())
        overrides = parser.parse_overrides(list(config.hydra.overrides.task))
        with plain_errors():  # Hydra would turn an exception into a warning, and continue
            if config.resume is not None:
                raise HangmanError("Resume the jobs of a sweep one by one, without --multirun.")
            _check_jobs(config.hydra.job.config_name, overrides)
            folder = claim_folder(config.hydra.sweep.dir, "")
        shared = [each.key_or_group for each in overrides if not each.is_sweep_override()]
        write_atomically(folder / SHARED, yaml.safe_dump(shared))

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        if sys.exception():  # Hydra 1.4 also calls this after a refusal or a signal
            return
        if any(row["status"] != "finished" for row in summarise(Path(config.hydra.sweep.dir))):
            sys.exit(1)


def _check_jobs(name: str, overrides: list[Any]) -> None:
    from hangman.training.config import TrainConfig

    choices = []
    for each in overrides:
        if each.is_discrete_sweep():
            choices.append([f"{each.get_key_element()}={v}" for v in each.sweep_string_iterator()])
        elif not each.is_sweep_override():  # a continuous range has no values to check
            choices.append([each.input_line])
    for job in product(*choices):
        config = compose(name, list(job), return_hydra_config=True)
        config.hydra.job.id, config.hydra.job.num = "0", 0
        HydraConfig.instance().set_config(config)  # so that ${hydra:…} interpolations resolve
        keys = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        TrainConfig.of(OmegaConf.to_container(keys, resolve=True))  # type: ignore[arg-type]


def summarise(parent: Path) -> list[dict[str, Any]]:
    """Write and print the table of the jobs so far."""
    from hangman.models.modelfile import BEST, read_record

    rows = []
    for path in parent.glob(f"*/{JOB}"):
        record = read_record(path.with_name(BEST)) if path.with_name(BEST).exists() else {}
        scores = {f"val/{name}": record.get(f"validation_{name}") for name in ("win_rate", "loss")}
        rows.append(
            {"folder": str(path.parent), **scores, **yaml.safe_load(path.read_text("utf-8"))}
        )
    rows.sort(key=lambda row: row["number"])
    done = [row for row in rows if row["status"] == "finished" and row["val/loss"] is not None]
    wins, losses = (over_seeds((row["overrides"], row[score]) for row in done) for score in SCORES)
    groups = {keys: (*wins[keys], *losses[keys][1:]) for keys in wins}  # as SEED_COLUMNS
    columns = COLUMNS + SEED_COLUMNS * bool(groups)
    for row in rows:
        row |= zip(SEED_COLUMNS, groups.get(without_seed(row["overrides"]), ()), strict=False)
    write_atomically(parent / SUMMARY, csv_table(columns, (map(row.get, columns) for row in rows)))

    def cells(row: dict[str, Any]) -> list[str]:
        scores = ["-" if row[key] is None else format(row[key], f) for key, f in SCORES.items()]
        return [row["overrides"], row["folder"], row["status"], *scores]

    print_out()
    show_table(["Overrides", "Folder", "Status", *SCORES], map(cells, rows), left=3)
    if groups:
        print_out("\nThe mean and the standard deviation over the seeds:")
        lines = (
            [keys or "(none)", str(seeds), f"{won:.1%} ± {won_std:.1%}", f"{loss:.4f} ± {std:.4f}"]
            for keys, (seeds, won, won_std, loss, std) in groups.items()
        )
        show_table(["Overrides", "Seeds", *SCORES], lines)
    print_out(f"\nThe table is {parent / SUMMARY}")
    return rows
