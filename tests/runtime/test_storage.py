import errno
import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from hangman import Guesser, HangmanError
from hangman.apps import display
from hangman.apps.display import showing_progress
from hangman.runtime import cache, compiled, cores
from hangman.runtime.cache import cached
from hangman.runtime.console import working_on
from hangman.runtime.files import claim_folder, write_atomically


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


def test_an_edit_to_a_builder_or_to_what_it_imports_builds_again(builds, tmp_path, monkeypatch):
    package = tmp_path / "package"
    package.mkdir()
    monkeypatch.setattr(cache, "PACKAGE", package)
    (package / "builder.py").write_text("from hangman.rules import DISCOUNT")
    (package / "rules.py").write_text("from hangman.constants import DISCOUNT")
    build = eval(
        compile("lambda: made.append(1) or (np.arange(3),)", package / "builder.py", "eval"),
        {"made": builds, "np": np},
    )
    for edited, count in ("constants", 1), ("other", 1), ("constants", 2), ("builder", 3):
        with (package / f"{edited}.py").open("a") as file:
            file.write("\nDISCOUNT = 1")
        cache._source_digest.cache_clear()  # as in a new process
        cached("a table", [], build)
        assert len(builds) == count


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
    Guesser.from_words(["cow"]).guess("c__")  # loads the kernels, which would take long to compile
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


def test_an_entry_past_the_budget_leaves_the_others(builds, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "BUDGET_BYTES", 2500)
    numbers(builds)
    assert numbers(builds, 1000) == 499_500
    assert (numbers(builds), builds) == (4950, [100, 1000])


def test_a_killed_writers_file_is_cleared_and_a_live_ones_is_not(builds, tmp_path):
    numbers(builds)
    killed, live = (tmp_path / f".{name}.arrays.00.partial" for name in ("killed", "live"))
    with live.open("w"), killed.open("w"):
        os.utime(killed, (0, 0))
    numbers(builds)
    assert live.exists() and not killed.exists()


FACTOR = 2


@compiled.jit
def scaled(value):
    return value * FACTOR


def scale(start, stop, values):
    for place in range(start, stop):
        values[place] = scaled(values[place])


def start_kernel():
    """As a new process would. Returns whether it had to compile."""
    kernel, values = compiled.kernel(scale), np.arange(3)
    compiled.run(kernel, 3, values)
    assert values.tolist() == [0, 2, 4]
    return not kernel.stats.cache_hits


def test_a_damaged_kernel_is_compiled_again(builds, tmp_path):
    assert start_kernel() and not start_kernel()
    (path,) = tmp_path.iterdir()
    content = path.read_bytes()
    path.write_bytes(content[:600] + bytes(100) + content[700:])  # inside the machine code
    assert start_kernel() and not start_kernel()


def test_a_full_cache_that_is_read_only_starts_warm(builds, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    start_kernel(), numbers(builds)
    # Permissions would not hold root back.
    opener = Path.open
    monkeypatch.setattr(Path, "open", lambda p, mode: opener(p, mode) if mode == "rb" else refuse())
    monkeypatch.setattr(Path, "read_bytes", lambda path: opener(path, "rb").read())
    for name in ("mkdir", "utime", "open"):
        monkeypatch.setattr(os, name, refuse)
    assert not start_kernel()
    assert (numbers(builds), numbers(builds, 3), builds) == (4950, 3, [100, 3])


def test_a_kernel_is_compiled_again_when_what_it_calls_has_changed(builds, monkeypatch):
    start_kernel()
    monkeypatch.setitem(globals(), "FACTOR", 2.0)
    assert start_kernel()


def test_a_new_cache_is_filled_by_a_second_process_that_a_kernel_waits_for(
    builds, tmp_path, monkeypatch
):
    monkeypatch.setenv("HANGMAN_CACHE", str(tmp_path / "ready"))
    start_kernel()
    ready, new = str(tmp_path / "ready"), str(tmp_path / "new")
    copy = f"shutil.copytree({ready!r}, {new!r}, dirs_exist_ok=True)"
    monkeypatch.setattr(cores, "SMALL_HINT", f"import shutil, time; time.sleep(0.3); {copy}")
    monkeypatch.setattr(cores, "cores", lambda: 2)
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setenv("HANGMAN_CACHE", new)
    with cores.compiling_ahead():
        assert not start_kernel()
    with cores.compiling_ahead():
        assert not cores._compilers  # the cache is no longer new


def test_the_second_process_runs_every_kernel_of_a_hint(shipped, monkeypatch):
    def kernels_of(hint):
        met = set()
        with monkeypatch.context() as patch:
            patch.setattr(compiled, "run", lambda k, *a, **o: met.add(k) or run(k, *a, **o))
            hint()
        return {(kernel, len(kernel.signatures)) for kernel in met}

    run, code = compiled.run, cores.SMALL_HINT.replace("gc.disable", "gc.isenabled")
    ahead = kernels_of(lambda: exec(code.replace("os._exit", "int")))
    assert len(ahead) >= 5 and ahead == kernels_of(lambda: shipped.hint("_o__ed", "ai"))


def test_a_log_gets_one_line_for_all_the_work_and_none_when_warm(builds, capsys):
    for lines in (1, 0):
        with showing_progress():
            start_kernel(), numbers(builds), numbers(builds, 3)
        assert len(capsys.readouterr().err.splitlines()) == lines


def test_a_terminal_gets_one_line_that_is_erased(builds, monkeypatch):
    screen = Console(file=io.StringIO(), force_terminal=True, force_interactive=True, _environ={})
    monkeypatch.setattr(display, "err", screen)
    with showing_progress():
        start_kernel()
        with working_on("[red]meanings", total=8) as task:
            task.done = 2
    shown = screen.file.getvalue()
    assert "a compiled kernel" in shown and "25%" in shown and "[red]meanings" in shown
    assert shown.count("\n") == shown.count("\x1b[1A")  # every new line is taken back
