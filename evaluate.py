"""Play guessers on held-out words. See `python evaluate.py --help` and docs/evaluating.md."""

import hydra
from omegaconf import DictConfig

from hangman.apps.evaluate import evaluate
from hangman.apps.launch import launch


@hydra.main(config_path="configs", config_name="evaluate", version_base="1.3")
def main(keys: DictConfig) -> None:
    evaluate(keys)


if __name__ == "__main__":
    launch(main, "evaluate")
