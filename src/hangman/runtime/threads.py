"""How threads share the cores with other programs. This is set before torch is imported."""

import os

# Each says how long OpenMP's idle threads spin, in one runtime or another.
WAIT_SETTINGS = {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME", "KMP_LIBRARY"}


def cores() -> int:
    """How many this process may use. OMP_NUM_THREADS=1 asks it to keep to one."""
    if os.environ.get("OMP_NUM_THREADS") == "1":
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def yield_idle_cores() -> None:
    """Make torch's idle threads sleep, unless the user has said how they wait.

    By default they spin. If another program holds a core, a spinning thread then takes the time of
    the very thread that it waits for, and two threads train slower than one.
    """
    if not WAIT_SETTINGS & os.environ.keys():
        os.environ["OMP_WAIT_POLICY"] = "passive"
