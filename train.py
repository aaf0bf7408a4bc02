"""Train a model. See `python train.py --help` and docs/training.md."""

import hydra
from omegaconf import DictConfig

from hangman.apps.launch import launch


@hydra.main(config_path="configs", config_name="train", version_base="1.3")
def main(keys: DictConfig) -> float:
    from hangman.training.train import train  # here, so that --help need not wait for torch

    return train(keys)


if __name__ == "__main__":
    launch(main, "train")
