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
    """Run `job` on a worker for which torch uses a single thread. Torch's count is per thread."""
    if torch.get_num_threads() == 1:
        return job()
    try:
        answer = _workers(os.getpid()).submit(job)
    except RuntimeError:  # the main thread has ended, and with it every pool
        return job()
    return answer.result()


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """Each process has its own, since a forked child inherits no threads."""
    return ThreadPoolExecutor(thread_name_prefix="hangman", initializer=_keep_to_one)


def _keep_to_one() -> None:
    with _STARTING:
        usual = torch.get_num_threads()
        torch.set_num_threads(1)
        # The last count that any thread sets is what new threads start with, so set that back.
        helper = threading.Thread(target=torch.set_num_threads, args=[usual])
        helper.start()
        helper.join()
