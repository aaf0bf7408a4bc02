"""The same as `hangman train`. See `python train.py --help` and docs/training.md."""

import sys

from hangman.cli.app import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
