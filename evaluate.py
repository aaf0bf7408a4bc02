"""The same as `hangman evaluate`. See `python evaluate.py --help` and docs/evaluating.md."""

import sys

from hangman.cli.app import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
