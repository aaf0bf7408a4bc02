"""Read the overrides of a sweep's jobs, and aggregate their scores over seeds."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from statistics import fmean, stdev

import yaml

from hangman.runtime.files import expand

JOB = "job.yaml"  # in a job's folder


def overrides_of(run: str) -> str:
    """Return the overrides that distinguish a run in its sweep, or "" outside a sweep."""
    with suppress(OSError, LookupError, TypeError, ValueError, yaml.YAMLError):
        return str(yaml.safe_load((expand(run) / JOB).read_text("utf-8"))["overrides"])
    return ""


def without_seed(overrides: str) -> str:
    """Remove the seed from `overrides`, so that jobs that differ only in it compare equal."""
    return re.sub(r"(^| )\+*seed=\S+", "", overrides).strip()


def over_seeds(scores: Iterable[tuple[str, float]]) -> dict[str, tuple[int, float, float]]:
    """Group (overrides, score) pairs by `without_seed`, and summarise each group of two or more.

    A summary is the count, the mean and the sample standard deviation.
    """
    groups = defaultdict(list)
    for overrides, score in scores:
        groups[without_seed(overrides)].append(score)
    return {key: (len(v), fmean(v), stdev(v)) for key, v in groups.items() if len(v) > 1}
