"""What a list ten times as long costs to prepare and to play."""

import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from hangman import limits
from hangman.benchmark.memory import peak_bytes
from hangman.benchmark.playing import speed
from hangman.benchmark.timing import Row
from hangman.engine import build_engine
from hangman.search.settings import QUICK
from hangman.search.tables import Tables
from hangman.storage.cache import cache_folder
from hangman.wordfiles.reader import load_words

GROWTH = 10


def rows(known: list[str], secrets: list[str], orders: list[int]) -> Iterator[Row]:
    """Preparing includes the tables of the speller's `orders`."""
    costs = []
    for growth in (1, GROWTH):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "words.txt"
            _apart(_write_grown, path, known, secrets, growth)
            costs.append(_apart(_costs, path, secrets, orders))
    kinds = [("time to prepare", "s"), ("memory to prepare", "MB"), ("search", "games/s")]
    for (what, unit), small, large in zip(kinds, *costs, strict=True):
        yield Row.of(f"list × {GROWTH}: {what}", large, unit, small, f"{len(known):,} words")


def _apart(function: Callable[..., Any], *arguments: object) -> Any:
    """In a process of its own, so that the peak of memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _write_grown(path: Path, known: list[str], secrets: list[str], growth: int) -> None:
    """New words join the start of one listed word to the end of another."""
    words, withheld, draw = set(known), set(secrets), random.Random(0)
    for _ in range(4 * growth * len(known)):  # a tiny list runs out of new words
        if len(words) >= growth * len(known):
            break
        start, end = draw.choices(known, k=2)
        word = (start[: (len(start) + 1) // 2] + end[len(end) // 2 :])[: limits.WORD_LETTERS]
        if word not in withheld:
            words.add(word)
    path.write_text("\n".join(sorted(words)), "utf-8")


def _costs(path: Path, secrets: list[str], orders: list[int]) -> tuple[float, float, float]:
    usual_cache = str(cache_folder())
    os.environ["HANGMAN_CACHE"] = str(path.parent)  # empty, so that nothing is read ready-made
    before, started = peak_bytes(), time.perf_counter()
    words = load_words(path)
    tables = Tables(words, words.alphabet)
    search = build_engine(tables, QUICK, unseen=True)
    tables.ngrams(orders)
    seconds, megabytes = time.perf_counter() - started, max(1, (peak_bytes() - before) / 1e6)
    os.environ["HANGMAN_CACHE"] = usual_cache  # which has the kernels
    return seconds, megabytes, speed(search, secrets, words.alphabet)[0]
