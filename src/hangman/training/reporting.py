"""What a run shows besides its metrics: its settings, a few games, and its progress."""

import sys
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import RichProgressBar
from rich.progress import BarColumn, ProgressColumn, Task, TaskProgressColumn, TimeElapsedColumn
from rich.text import Text

from hangman.config.compose import UNSAVED, to_tree
from hangman.config.launch import flatten
from hangman.config.train import TrainConfig
from hangman.game import Results
from hangman.play.notation import replay
from hangman.training.budget import Budget
from hangman.training.checkpoints import BestModel
from hangman.training.loggers import Dashboard

GAMES_SHOWN = 5


class Report(Callback):
    """Prints a line for each validation, and gives the loggers the settings and the best score."""

    def __init__(self, config: TrainConfig, best: BestModel) -> None:
        self.best = best
        self.lowest: dict[str, float] = {}  # by tag
        self.settings = {
            key: value if isinstance(value, int | float) else str(value)
            for key, value in flatten(to_tree(config)).items()
            if key not in UNSAVED
        }

    def state_dict(self) -> dict[str, Any]:
        return self.lowest

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.lowest = dict(state_dict)

    def on_fit_start(self, trainer: Trainer, *_: Any) -> None:
        for logger in trainer.loggers:
            logger.log_hyperparams(self.settings)

    def on_validation_end(self, trainer: Trainer, learner: Any) -> None:
        if not trainer.is_global_zero or trainer.sanity_checking:
            return
        step, results, metrics = trainer.global_step, learner.scores.results, learner.scores.metrics
        baselines = ", ".join(f"{n} {metrics[f'baseline/{n}']:.1%}" for n in ("ngram", "search"))
        print(
            f"Step {step:,}: won {metrics['val/win_rate']:.1%} of {len(results.words):,} games "
            f"({baselines}), loss {metrics['val/loss']:.4f}",
            file=sys.stderr,
        )
        if isinstance(trainer.logger, Dashboard):
            for name in ("loss", "mean_misses"):
                tag, value = f"val/best_{name}", metrics[f"val/{name}"]
                self.lowest[tag] = min(value, self.lowest.get(tag, value))
            trainer.logger.log_metrics(self.lowest, step)
            shown = range(0, len(results.words), 1 + len(results.words) // GAMES_SHOWN)
            stories = "\n\n".join(_story(results, game) for game in shown)
            trainer.logger.experiment.add_text("val/played", stories, step)

    def on_train_end(self, trainer: Trainer, learner: Any) -> None:
        record = self.best.record
        if isinstance(trainer.logger, Dashboard) and learner.scores and "validation_loss" in record:
            best = {
                f"val/best_{name}": record[f"validation_{name}"] for name in ("win_rate", "loss")
            }
            trainer.logger.log_hyperparams(self.settings, best, trainer.global_step)


class BudgetBar(RichProgressBar):
    """Lightning's bar, on stderr. The one epoch is endless, so it counts shares of the budget."""

    SHARES = 1000

    def __init__(self, budget: Budget) -> None:
        super().__init__(console_kwargs={"stderr": True})
        self.budget = budget

    @property
    def total_train_batches(self) -> int:
        return self.SHARES

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        done = max(1, int(self.budget.progress * self.SHARES))
        super().on_train_batch_end(trainer, module, None, None, done - 1)

    def configure_columns(self, trainer: Trainer) -> list[Any]:
        return [_Stage(), BarColumn(16), TaskProgressColumn(), TimeElapsedColumn()]

    def get_metrics(self, trainer: Trainer, module: LightningModule) -> dict[str, Any]:
        return trainer.progress_bar_metrics  # without the logger's version


class _Stage(ProgressColumn):
    def render(self, task: Task) -> Text:
        return Text("Training" if task.description.startswith("Epoch") else task.description)


def _story(results: Results, game: int) -> str:
    word = results.words[game]
    moves = " ".join(
        f"{move.letter}:`{move.board}`" for move in replay(word, results.guesses(game))
    )
    return f"**{word}** ({'won' if results.won[game] else 'lost'}) {moves}"
