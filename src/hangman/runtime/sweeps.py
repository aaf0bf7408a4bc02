"""What a sweep's jobs record of themselves, and the mean and spread of a score over their seeds."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from statistics import fmean, stdev

import yaml

from hangman.runtime.files import expand

JOB = "job.yaml"  # in a job's folder


def overrides_of(run: str) -> str:
    """What sets a run apart in its sweep. Empty if it is no job of one."""
    with suppress(OSError, LookupError, TypeError, ValueError, yaml.YAMLError):
        return str(yaml.safe_load((expand(run) / JOB).read_text("utf-8"))["overrides"])
    return ""


def without_seed(overrides: str) -> str:
    """What the jobs of a sweep share, if they differ only in their seed."""
    return re.sub(r"(^| )\+*seed=\S+", "", overrides).strip()


def over_seeds(scores: Iterable[tuple[str, float]]) -> dict[str, tuple[int, float, float]]:
    """From each job's overrides and score: the count, mean and sample standard deviation.

    They are keyed by `without_seed`, and given only where there are two seeds or more.
    """
    groups = defaultdict(list)
    for overrides, score in scores:
        groups[without_seed(overrides)].append(score)
    return {key: (len(v), fmean(v), stdev(v)) for key, v in groups.items() if len(v) > 1}
