"""Training output: TensorBoard and CSV loggers that survive a resume, and terminal progress."""

import csv
import inspect
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.loggers import CSVLogger, Logger, TensorBoardLogger
from lightning.pytorch.loggers.logger import rank_zero_experiment
from lightning.pytorch.utilities import rank_zero_only
from torch.utils.tensorboard import SummaryWriter

from hangman.game import Results
from hangman.models.plugins import TARGET, instantiate, is_built_in
from hangman.runtime.console import print_err, progress_bar
from hangman.runtime.records import flatten
from hangman.training.callbacks import BestModel, Budget
from hangman.training.config import UNSAVED, TrainConfig
from hangman.training.validation import BANDS
from hangman.words.textgame import replay

GAMES_SHOWN = 5  # the most validation games that are logged to TensorBoard as text
HEADLINE = "1_win_rate"  # a copy of val/win_rate, named to sort first among TensorBoard's charts
# The subfolder for the model's events. TensorBoard names each run after its subfolder, and would
# name events in the top folder ".".
MODEL_RUN = "neural"
# TensorBoard colours lines by run, not by tag. So each baseline is logged as a separate run, under
# the tag of the model's metric that it is compared with. This maps a metric to its (run, tag).
BASELINES = {
    "baseline/ngram": ("ngram", "val/win_rate"),
    "baseline/search": ("search", "val/win_rate"),
    "baseline/ngram_nats": ("ngram", "val/speller_nats"),
}
# The layout of the Custom Scalars tab: each section maps its charts' titles to a regex of tags.
# If a chart's only line has two points, TensorBoard treats both as outliers and shows the range
# from 0 to 1. So a chart needs a second line unless its values lie in that range.
CHARTS = {
    "1. Validation": {
        "Win rate, against ngram and search": "val/win_rate",
        "Held-out loss, and the lowest so far": "val/(best_)?loss",
        "The speller's nats a word, against the n-gram's": "val/speller_nats",
        "Guess accuracy": "val/accuracy",
        "Mean misses, and the lowest so far": "val/(best_)?mean_misses",
    },
    "2. Win rate by word length": {band: f"win_rate_by_length/{band}" for band in BANDS},
    "3. Accuracy by turn": {"The share of guesses that hit": "accuracy_by_turn/.."},
    "4. Training": {
        "Loss": "train/loss",
        "Learning rate": "train/learning_rate",
        "Boards a second": "train/boards_per_second",
    },
}


def build_logger(keys: dict[str, Any], folder: Path, step: int) -> Logger | None:
    """Instantiate the logger that the `logger.*` keys name, or return None if they name none.

    `step` is the step that the run starts or resumes from. The built-in loggers drop anything that
    a killed run logged after it.
    """
    if keys.get(TARGET) is None:
        return None
    return instantiate(keys, folder, step) if is_built_in(keys) else instantiate(keys)


class Dashboard(TensorBoardLogger):
    """The TensorBoard logger (`logger=tensorboard`): Lightning's TensorBoardLogger, extended.

    It writes one TensorBoard run for the model and one for each baseline, in subfolders of
    `folder`, so that they share charts. On a resume, it purges the events logged after `step`.
    `keys` are passed to torch's SummaryWriter.
    """

    def __init__(self, folder: Path, step: int, **keys: Any) -> None:
        # Check the arguments now, because the writers are not created until training starts.
        inspect.signature(SummaryWriter).bind(**keys)
        super().__init__(folder, name="", version="", default_hp_metric=False)
        self.folder, self.keys = folder, keys | {"purge_step": step + 1 if step else 0}
        self.writers: dict[str, SummaryWriter] = {}

    @property
    @rank_zero_experiment
    def experiment(self) -> SummaryWriter:
        return self._writer(MODEL_RUN)

    @property
    def log_dir(self) -> str:
        return str(self.folder)  # the parent class would expand any $VARIABLE in the path

    def open(self) -> None:
        """Create the model's event file, and write the layout of the custom charts to it."""
        if any(self.folder.glob(f"{MODEL_RUN}/events.out.tfevents.{int(time.time())}.*")):
            # TensorBoard reads event files in name order, and their timestamps are whole seconds.
            time.sleep(1)
        self.experiment.add_custom_scalars(
            {
                section: {title: ["Multiline", [f"{tag}$"]] for title, tag in charts.items()}
                for section, charts in CHARTS.items()
            }
        )

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        runs: dict[str, dict[str, float]] = {}
        for name in metrics.keys() - {"epoch"}:  # a run has a single epoch
            run, tag = BASELINES.get(name, (MODEL_RUN, name))
            tags = [tag, HEADLINE] if tag == "val/win_rate" else [tag]
            runs.setdefault(run, {}).update(dict.fromkeys(tags, metrics[name]))
        super().log_metrics(runs.pop(MODEL_RUN, {}), step)
        for run, values in runs.items():
            for tag, value in values.items():
                self._writer(run).add_scalar(tag, value, step)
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
    """The CSV logger (`logger=csv`): Lightning's CSVLogger, extended to survive a resume.

    It writes metrics.csv in `folder`. On a resume, it keeps the rows up to `step` and drops the
    later ones. `keys` are passed to CSVLogger.
    """

    def __init__(self, folder: Path, step: int, **keys: Any) -> None:
        super().__init__(folder, name="", version="", **keys)
        self.path, self.step = folder / "metrics.csv", step

    def open(self) -> None:
        """Log the existing rows again, because CSVLogger deletes any metrics.csv that it finds."""
        if self.path.exists():
            rows = csv.DictReader(self.path.read_text("utf-8").splitlines())
            for row in list(rows):
                if (
                    None not in row.values()
                    and row["step"].isdigit()
                    and int(row["step"]) <= self.step
                ):
                    self.log_metrics({k: float(v) for k, v in row.items() if v}, int(row["step"]))
            self.save()


class Report(Callback):
    """A callback that prints a line after each validation.

    It also logs the hyperparameters and, to TensorBoard, the best scores and a few sample games.
    """

    def __init__(self, config: TrainConfig, best: BestModel) -> None:
        self.best = best
        self.lowest: dict[str, float] = {}  # the lowest value so far of each val/best_* tag
        self.settings = {
            key: value if isinstance(value, int | float) else str(value)
            for key, value in flatten(config.tree()).items()
            if key not in UNSAVED
        }

    def state_dict(self) -> dict[str, Any]:
        return self.lowest

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.lowest = dict(state_dict)

    def on_fit_start(self, trainer: Trainer, *_: Any) -> None:
        for logger in trainer.loggers:
            logger.log_hyperparams(self.settings)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if not trainer.is_global_zero or trainer.sanity_checking:
            return
        step, results, metrics = trainer.global_step, module.scores.results, module.scores.metrics
        baselines = ", ".join(f"{n} {metrics[f'baseline/{n}']:.1%}" for n in ("ngram", "search"))
        print_err(
            f"Step {step:,}: won {metrics['val/win_rate']:.1%} of {len(results.words):,} games "
            f"({baselines}), loss {metrics['val/loss']:.4f}"
        )
        if isinstance(trainer.logger, Dashboard):
            for name in ("loss", "mean_misses"):
                tag, value = f"val/best_{name}", metrics[f"val/{name}"]
                self.lowest[tag] = min(value, self.lowest.get(tag, value))
            trainer.logger.log_metrics(self.lowest, step)
            shown = range(0, len(results.words), 1 + len(results.words) // GAMES_SHOWN)
            transcripts = "\n\n".join(_game_as_markdown(results, game) for game in shown)
            trainer.logger.experiment.add_text("val/played", transcripts, step)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        record = self.best.record
        if isinstance(trainer.logger, Dashboard) and module.scores and "validation_loss" in record:
            best = {
                f"val/best_{name}": record[f"validation_{name}"] for name in ("win_rate", "loss")
            }
            trainer.logger.log_hyperparams(self.settings, best, trainer.global_step)


class BudgetBar(Callback):
    """A progress bar over the training budget, since a run's single epoch has no end."""

    def __init__(self, budget: Budget) -> None:
        self.budget, self.bar = budget, progress_bar()

    def on_train_start(self, *_: Any) -> None:
        self.task = self.bar.add_task("Training", total=1)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.is_global_zero:
            self.bar.start()
            self.bar.update(self.task, completed=self.budget.progress)

    def on_train_end(self, *_: Any) -> None:
        self.bar.stop()

    def on_exception(self, *_: Any) -> None:
        self.bar.stop()


def _game_as_markdown(results: Results, game: int) -> str:
    """Format one game as Markdown: the word, the outcome, and the board after each guess."""
    word = results.words[game]
    moves = " ".join(
        f"{move.letter}:`{move.board}`" for move in replay(word, results.guesses(game))
    )
    return f"**{word}** ({'won' if results.won[game] else 'lost'}) {moves}"
