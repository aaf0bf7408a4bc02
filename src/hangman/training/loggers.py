"""Lightning's TensorBoard and CSV loggers, writing into the run's folder across its resumes."""

import csv
import inspect
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import CSVLogger, Logger, TensorBoardLogger
from lightning.pytorch.loggers.logger import rank_zero_experiment
from lightning.pytorch.utilities import rank_zero_only
from torch.utils.tensorboard import SummaryWriter

from hangman.errors import HangmanError
from hangman.networks.outside import TARGET, instantiate
from hangman.training.validation import BANDS

MODEL_RUN = "neural"  # TensorBoard names a line by its subfolder, and the folder's own as "."
# TensorBoard gives a colour to each run, not to each line. So a chart has one tag, and a
# baseline is drawn as a run of its own: each metric here is copied to a run, under a tag.
BASELINES = {
    "baseline/ngram": ("ngram", "val/win_rate"),
    "baseline/search": ("search", "val/win_rate"),
    "baseline/ngram_nats": ("ngram", "val/speller_nats"),
}
# Each chart's tags, as a pattern. TensorBoard takes both points of a lone line of two for outliers,
# and then shows the range from 0 to 1. So a chart of anything but a share needs a second line.
CHARTS = {
    "1. Validation": {
        "Win rate, against ngram and search": "val/win_rate",
        "Held-out loss, and the lowest so far": "val/(best_)?loss",
        "The speller's nats a word, against the n-gram's": "val/speller_nats",
        "Guess accuracy": "val/accuracy",
        "Mean misses, and the lowest so far": "val/(best_)?mean_misses",
    },
    "2. Win rate by word length": {band: f"win_rate_by_length/{band}" for band in BANDS},
    "3. Training": {
        "Loss": "train/loss",
        "Learning rate": "train/learning_rate",
        "Boards a second": "train/boards_per_second",
    },
}


def build_logger(config: dict[str, Any], folder: Path, step: int) -> Logger:
    """`step` is where the run starts. What a killed run logged past it is dropped."""
    keys = {key: value for key, value in config.items() if key != "kind"}
    if keys.get(TARGET) is not None:
        return instantiate(keys)
    keys.pop(TARGET, None)
    try:
        if config["kind"] == "csv":
            return Table(folder, step, **keys)
        inspect.signature(SummaryWriter).bind(**keys)  # which is built only once the run is on
        return Dashboard(folder, step, **keys)
    except TypeError as error:
        raise HangmanError(f"The logger refuses its keys: {error}") from None


class Dashboard(TensorBoardLogger):
    """Writes a TensorBoard run for the model, and one for each baseline."""

    def __init__(self, folder: Path, step: int, **keys: Any) -> None:
        super().__init__(folder, name="", version="", default_hp_metric=False)
        self.folder, self.keys = folder, keys | {"purge_step": step + 1 if step else 0}
        self.writers: dict[str, SummaryWriter] = {}

    @property
    @rank_zero_experiment
    def experiment(self) -> SummaryWriter:
        return self._writer(MODEL_RUN)

    @property
    def log_dir(self) -> str:
        return str(self.folder)  # Lightning would expand a $NAME in it

    def open(self) -> None:
        """Start this run's event file, with the charts."""
        (self.folder / MODEL_RUN).mkdir(exist_ok=True)
        for path in self.folder.glob("events.*"):  # where older releases put the model's
            path.replace(self.folder / MODEL_RUN / path.name)
        if any(self.folder.glob(f"{MODEL_RUN}/events.*")):
            time.sleep(1)  # the files are read in the order of their names, which count seconds
        self.experiment.add_custom_scalars(
            {
                section: {title: ["Multiline", [f"{tag}$"]] for title, tag in charts.items()}
                for section, charts in CHARTS.items()
            }
        )

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        super().log_metrics(metrics, step)
        for name in metrics.keys() & BASELINES.keys():
            run, tag = BASELINES[name]
            self._writer(run).add_scalar(tag, metrics[name], step)
            self._writer(run).flush()

    @rank_zero_only
    def finalize(self, status: str) -> None:
        super().finalize(status)
        for writer in self.writers.values():
            writer.close()

    def _writer(self, run: str) -> SummaryWriter:
        if run not in self.writers:
            self.writers[run] = SummaryWriter(self.folder / run, **self.keys)
        return self.writers[run]


class Table(CSVLogger):
    """Writes metrics.csv."""

    def __init__(self, folder: Path, step: int, **keys: Any) -> None:
        super().__init__(folder, name="", version="", **keys)
        self.path, self.step = folder / "metrics.csv", step

    def open(self) -> None:
        """Carry the rows so far over: Lightning's logger deletes the file that it finds."""
        if self.path.exists():
            rows = csv.DictReader(self.path.read_text("utf-8").splitlines())
            whole = [row for row in rows if None not in row.values() and row["step"].isdigit()]
            self.experiment.metrics = [row for row in whole if int(row["step"]) <= self.step]
            self.save()
