import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hangman import Guesser, HangmanError
from hangman.storage import cache
from hangman.storage.cache import cached
from hangman.storage.files import claim_folder, write_atomically


@pytest.fixture
def builds(tmp_path, monkeypatch):
    monkeypatch.setenv("HANGMAN_CACHE", str(tmp_path))
    return []


def numbers(builds, count=100):
    return cached("numbers", [count], lambda: builds.append(count) or (np.arange(count),))[0].sum()


def test_the_cache_builds_once_for_each_input(builds):
    assert [numbers(builds), numbers(builds), numbers(builds, 3)] == [4950, 4950, 3]
    assert builds == [100, 3]


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-1] + b"\1", lambda b: b""])
def test_a_damaged_entry_is_rebuilt(builds, tmp_path, damage):
    numbers(builds)
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert (numbers(builds), numbers(builds), len(builds)) == (4950, 4950, 2)


def test_an_entry_of_an_older_layout_is_not_read(builds, monkeypatch):
    numbers(builds)
    monkeypatch.setattr(cache, "LAYOUT", cache.LAYOUT + 1)
    assert (numbers(builds), len(builds)) == (4950, 2)


def test_two_builders_at_once_both_succeed(builds, tmp_path):
    both = threading.Barrier(2, timeout=30)

    def build():
        both.wait()
        return (np.arange(10**6),)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: cached("numbers", [], build)[0], range(2))
    assert (first == second).all() and len(list(tmp_path.iterdir())) == 1


def test_the_cache_keeps_to_its_budget(builds, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "BUDGET_BYTES", 2500)
    for count in range(100, 105):
        numbers(builds, count)
    assert len(list(tmp_path.iterdir())) == 2


def test_play_needs_no_writable_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HANGMAN_CACHE", str(tmp_path / "file" / "cache"))
    assert Guesser.from_words(["cat", "dog"]).guess("ca_") == "t"


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(tmp_path / "model", "good")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(HangmanError, match="model: No space left"):
        write_atomically(tmp_path / "model", "newer")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["good"]


def test_runs_that_start_together_get_a_folder_each(tmp_path):
    assert len({claim_folder(None, str(tmp_path)) for _ in range(3)}) == 3
