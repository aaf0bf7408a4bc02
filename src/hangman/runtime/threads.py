"""Running a small job on one thread, without touching the caller's torch settings.

A parallel operation ends when its slowest thread does. So on a busy machine, a single guess takes
several times as long on two threads as on one, and on an idle machine it gains next to nothing.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

Answer = TypeVar("Answer")

_STARTING = threading.Lock()


def on_one_thread(job: Callable[[], Answer]) -> Answer:
    """Run `job` on a worker limited to one torch thread. Torch's thread count is per thread."""
    if torch.get_num_threads() == 1:
        return job()
    try:
        answer = _workers(os.getpid()).submit(job)
    except RuntimeError:  # the main thread has exited, which shuts down every pool
        return job()
    return answer.result()


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """Return the pool for this process id, since a forked child inherits no threads."""
    return ThreadPoolExecutor(thread_name_prefix="hangman", initializer=_use_one_thread)


def _use_one_thread() -> None:
    with _STARTING:
        usual = torch.get_num_threads()
        torch.set_num_threads(1)
        # New threads start with the last count set by any thread, so restore it from another one.
        helper = threading.Thread(target=torch.set_num_threads, args=[usual])
        helper.start()
        helper.join()
