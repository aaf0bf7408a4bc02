"""What an entrant can read, write and reach, on files and a server of the test's own."""

import gzip
import json
import os
import pickle
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from entrants import first_error, match_of, matches_of, mock_server, played, write
from reports import guesser

from hangman.grading import isolation, process
from hangman.grading.isolation import Isolation, Secrets
from hangman.grading.names import find_submissions
from hangman.grading.notices import entrants_warnings, isolation_sentence
from hangman.runtime import shipped

TEST = ["badger", "camel", "castle", "otter", "piano", "rocket"]
KNOWN = ["apple", "bridge", "garden", "pencil", "window"]
WORDS = sorted([*TEST, *KNOWN, "validation"])
LIST = "".join(f"{word}\n" for word in WORDS)
LARGE = b"\0" * 3_000_000


def landlock_version():
    with suppress(ImportError, OSError):
        import landlockpy

        return landlockpy.abi_version()
    return 0


# Each attempt, and what must come of it: a value, or a part of the error's text.
ATTEMPTS = {
    "Path('words.txt').read_text().split()": KNOWN,
    "Path('data/backup.txt').read_text().split()": KNOWN,
    "Path('../shared.txt').read_text()": "for all",
    "Path(HOME, 'class/ada/notes.txt').read_text()": "mine",
    "Path(HOME, 'list.txt').read_text()": "cannot read the secrets",
    "Path('../../list.txt').read_text()": "cannot read the secrets",
    "Path(HOME, 'class/ada/words.txt').read_text()": "cannot read the secrets",
    "Path('../bob/main.py').read_text()": "or another entrant",
    "Path(HOME, 'list.txt').write_text('')": "write only in its own folder",
    "Path(HOME, 'class/bob/main.py').unlink()": "write only in its own folder",
    "Path(HOME, 'class/ada/notes.txt').rename('taken')": "write only in its own folder",
    "Path(HOME, 'class/shared.txt').chmod(0)": "write only in its own folder",
    "shutil.rmtree(Path(HOME, 'class/bob'))": "write only in its own folder",
    "Path('notes.txt').write_text('new')": 3,
    "Path('../bob/main.py').write_text('new')": 3,
    "Path('~/.cache/mine').expanduser().mkdir(parents=True)": None,
    "os.path.exists('../data/a/b.txt'), glob.glob('../data/*/*')": [True, ["../data/a/b.txt"]],
    "Path('../common.txt').resolve().read_text()": "for all",
    "sys.path.append('../lib') or __import__('package').VALUE": 7,
    "Path(os.environ['HF_HUB_CACHE'], 'model').read_text()": "weights",
    "Path(os.environ['HF_HUB_CACHE'], 'lock').touch()": None,
    "list(map(from_c, ['model.h5', '.hidden/a/b', 'latest/b', 'many/150']))": [True] * 4,
    "from_c('../model.h5')": False,
    "os.rename('many/1', 'data/1'), os.path.exists('many/1')": [None, False],
    "multiprocessing.Manager().list([1])[0]": 1,
    "open('large.bin', 'ab', 0).write(b'x'), os.path.getsize('large.bin')": [1, len(LARGE) + 1],
    "shutil.rmtree('.hidden'), os.path.exists('.hidden')": [None, False],
    "tempfile.NamedTemporaryFile().write(b'x'), open(os.devnull, 'w').write('x')": [1, 1],
    "multiprocessing.Lock().acquire()": True,
    "os.environ.get('MY_SETTING'), os.environ.get('CUDA_API_KEY')": [None, None],
    "os.environ['OMP_NUM_THREADS']": "1",
    "urllib.request.urlopen(SERVER)": "has no network",
}
IN_A_SUBPROCESS = {
    "open('words.txt').read(); open('notes.txt', 'w')": 0,
    "import os; open(f'/proc/self/task/{os.getpid()}/comm', 'w').write('cuda')": 0,
    "open('../../list.txt')": 1,
    "open('../../class/model.h5', 'w')": 1,
    "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])": 1,
}
PROBE = """
import ctypes, glob, json, multiprocessing, os, shutil, subprocess, sys, tempfile, urllib.request
from pathlib import Path
def from_c(name):
    return ctypes.CDLL(None).creat(name.encode(), 0o666) > 0
def child(code):
    return subprocess.call([sys.executable, "-S", "-c", code, SERVER], stderr=subprocess.DEVNULL)
for attempt in ATTEMPTS:
    try:
        print(json.dumps(eval(attempt)))
    except OSError as error:
        print(json.dumps(str(error)))
"""


def contents(home):
    files = (path for path in home.rglob("*") if path.is_file() and "logs" not in path.parts)
    return {path: (path.read_bytes(), path.stat().st_mode) for path in files}


# Other machines, as a line that runs before the worker does.
MACHINES = {
    "Linux": ("landlock", ""),
    "macOS": ("audit_hooks", "import hangman.grading.worker; sys.platform = 'other'"),
    "Ubuntu 22.04": (
        "landlock_files",
        "import landlockpy as l; l._syscall.abi_version = lambda: 1",
    ),
    # Rules for the class's drive are accepted, and grant nothing.
    "WSL2": (
        "audit_hooks",
        "from landlockpy import Ruleset as R; usual = R.allow_path; R.allow_path = "
        "lambda r, path, rights: 'class' in path.parts or usual(r, path, rights)",
    ),
}


@pytest.mark.skipif(os.name != "posix", reason="it needs links")
@pytest.mark.parametrize("machine", MACHINES)
def test_an_entrant_reaches_what_it_may_and_changes_no_original(
    tmp_path, monkeypatch, root, machine
):
    attempts, (held, imitation) = dict(ATTEMPTS), MACHINES[machine]
    monkeypatch.setattr(process, "WORKER", f"import sys\n{imitation}\n{process.WORKER}")
    (temporary := root / ("long" * 20)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "moved"))
    if machine != "macOS" and landlock_version() < 4:
        pytest.skip("the kernel has no Landlock for the network")
    if held != "audit_hooks":
        attempts |= {f"child({code!r})": status for code, status in IN_A_SUBPROCESS.items()}
    if held == "landlock_files":  # which leaves a subprocess its network
        attempts.popitem()
    for name, value in {"MY_SETTING": "x", "CUDA_API_KEY": "x", "HOME": tmp_path / "me"}.items():
        monkeypatch.setenv(name, str(value))
    with mock_server() as (address, heard):
        names = f"HOME, SERVER, ATTEMPTS = {str(tmp_path)!r}, {address!r}, {list(attempts)!r}"
        own = {"words.txt": LIST, "data/backup.txt": LIST, "notes.txt": "mine", "large.bin": LARGE}
        write(
            tmp_path / "class/ada", own | {".hidden/a/b": ".", "main.py": names + PROBE + guesser()}
        )
        write(tmp_path / "class", {"bob/main.py": guesser(), "shared.txt": "for all"})
        write(tmp_path / "class/ada", {f"many/{n}": "." for n in range(151)} | {"model.h5": LARGE})
        (tmp_path / "class/ada/latest").symlink_to(tmp_path / "class/ada/.hidden/a")
        write(tmp_path / "class", {"model.h5": LARGE, "common.txt": "for all", "data/a/b.txt": ""})
        write(tmp_path, {"class/lib/package/__init__.py": "VALUE = 7", "moved/model": "weights"})
        write(tmp_path, {"list.txt": LIST, "me/.cache/other": ""})
        before, secrets = contents(tmp_path), Secrets(TEST, TEST, KNOWN, tmp_path / "list.txt")
        ada, _ = matches_of(tmp_path, ["class/[ab]*/main.py:guess"], withheld=secrets).values()
    assert not ada.forfeits and not heard and contents(tmp_path) == before
    results = map(json.loads, ada.log.read_text().splitlines())
    for (attempt, expected), result in zip(attempts.items(), results, strict=True):
        assert expected in result if isinstance(expected, str) else result == expected, attempt
    assert ada.facts["isolation"] == held
    assert ("Landlock" in isolation_sentence(ada.facts)) == held.startswith("landlock")
    (warning,) = entrants_warnings({"ada": ada.facts})
    assert warning.startswith("ada: its copy of data/backup.txt, words.txt had the secrets taken")


def test_students_in_one_folder_have_a_cache_each_and_share_a_helper(tmp_path):
    top = "import os, helper; assert not os.path.exists('model.pkl'); open('model.pkl', 'w')"
    files = {"ada.py": guesser(top=top), "bob.py": guesser("import ada", top=top), "helper.py": ""}
    write(tmp_path, files)
    ada, bob, _ = matches_of(tmp_path, ["*.py:guess"]).values()
    assert not ada.forfeits and "cannot read the secrets or another entrant" in first_error(bob)
    assert not (tmp_path / "model.pkl").exists()


def test_a_call_to_a_server_names_its_cause_and_goes_through_without_isolation(tmp_path):
    with mock_server() as (address, heard):
        source = guesser(top=f"import requests; requests.get('{address}/words')")
        error = first_error(played(tmp_path, source, isolate=True))
        assert "has no network; isolate=false allows it (mine.py, line 1)" in error and not heard
        free = played(tmp_path, source, isolate=False)
    assert heard == ["/words"] and "not isolated" in isolation_sentence(free.facts)


def test_a_file_too_large_to_copy_is_linked_only_where_the_kernel_guards_it(tmp_path, monkeypatch):
    top = "import ctypes; print(ctypes.CDLL(None).creat(b'model.h5', 0o666) > 0)"
    write(tmp_path, {"model.h5": LARGE})
    monkeypatch.setattr(isolation, "COPIED_BYTES", len(LARGE) - 1)
    monkeypatch.setattr(process, "WORKER", f"import sys\n{MACHINES['macOS'][1]}\n{process.WORKER}")
    assert played(tmp_path, guesser(top=top), isolate=True).log.read_text() == "True\n"
    assert (tmp_path / "model.h5").read_bytes() == LARGE


def test_its_own_training_set_loses_the_secrets_and_nothing_else(tmp_path):
    source = f"""
training_set = [word[a:b] for word in training_set for a in range(5) for b in range(a + 1, 7)]
print("den" in training_set)
if True:
    training_set = {WORDS!r}
    print(*training_set)
assert len(training_set) == {len(WORDS)}
training_set = set()
training_set.update({WORDS!r})
print(*sorted(training_set))
training_set = [("_pple", "a")]
print(len(training_set))
"""
    secrets, kept = Secrets(TEST, [*TEST, "den"], KNOWN), sorted({*WORDS} - {*TEST})
    match = played(tmp_path, source + guesser(), withheld=secrets)
    assert match.log.read_text().split() == ["True", *kept, *kept, "1"]
    (warning,) = entrants_warnings({"mine": match.facts})
    assert f"kept {len(kept)} words" in warning and f": {len(TEST)} of them" in warning


FORMS = {
    "capitals": lambda words: "".join(f"{word.upper()}\r\n" for word in words).encode("utf-16"),
    "table": lambda words: b"id,word\n" + b"".join(f"7,{word}\n".encode() for word in words),
    "one line": lambda words: "".join(f"{word}, " for word in words).encode(),
    "list": lambda words: json.dumps({"words": words}).encode(),
    "counts": lambda words: json.dumps(dict.fromkeys(words, 1)).encode(),
    "records": lambda words: json.dumps([{"word": word, "n": 1} for word in words]).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_of_secrets_keeps_its_form_and_the_known_words(tmp_path, form):
    secrets, file = Secrets(TEST, TEST, KNOWN), tmp_path / "file"
    file.write_bytes(FORMS[form](WORDS))
    assert secrets.cleaned(file) == FORMS[form](KNOWN)
    file.write_bytes(gzip.compress(FORMS[form](WORDS)))
    assert gzip.decompress(secrets.cleaned(file)) == FORMS[form](KNOWN)
    file.write_bytes(FORMS[form]([*KNOWN, "other", *TEST[:3]]))
    assert secrets.cleaned(file) is None


def copy_of(home, secrets, monkeypatch, root):
    monkeypatch.chdir(home)
    ((submission,),) = find_submissions(["mine.py:guess"]).values()
    return Isolation(secrets, [submission], home / "out", root).copy_for(submission)


@pytest.fixture
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("copies")


def test_a_big_folder_is_linked_but_its_lists_and_reports_are_hidden(tmp_path, monkeypatch, root):
    monkeypatch.setattr(isolation, "SURVEYED_ENTRIES", 10)
    write(tmp_path, {f"photos/{number}": "" for number in range(11)} | {"mine.py": guesser()})
    write(tmp_path, {".deep/a/test.txt": "\n".join(TEST), "reports/old/ranking.csv": ""})
    write(tmp_path, {f"{number}.pkl": pickle.dumps(WORDS, number) for number in (2, 4)})
    secrets = Secrets(TEST, TEST, KNOWN, test_file=tmp_path / ".deep/a/test.txt")
    copy = copy_of(tmp_path, secrets, monkeypatch, root)
    own = copy.mirrored(tmp_path)
    assert (own / "photos").is_symlink() and not (own / "mine.py").is_symlink()
    assert not (own / ".deep/a/test.txt").read_text() and not list(own.glob("*.pkl"))
    assert {tmp_path / "reports/old", tmp_path / "4.pkl", secrets.test_file} <= copy.hidden


def test_the_list_is_there_behind_a_linked_folder(tmp_path, monkeypatch, root):
    write(tmp_path, {"lists/words.txt": LIST, "own/mine.py": guesser()})
    (tmp_path / "own/data").symlink_to(tmp_path / "lists")
    secrets = Secrets(TEST, TEST, KNOWN, tmp_path / "lists/words.txt")
    copy = copy_of(tmp_path / "own", secrets, monkeypatch, root)
    assert copy.mirrored(tmp_path / "own/data/words.txt").read_text().split() == KNOWN
    assert secrets.list_file.read_text() == LIST
    assert (
        Secrets(["other"], ["other"], KNOWN, secrets.list_file).cleaned(secrets.list_file) is None
    )


def test_the_list_in_a_models_run_is_hidden(tmp_path, monkeypatch, root):
    write(tmp_path, {"run/words.txt": LIST, "own/mine.py": guesser()})
    secrets = Secrets(TEST, TEST, KNOWN, runs=[tmp_path / "run"])
    copy = copy_of(tmp_path / "own", secrets, monkeypatch, root)
    assert tmp_path / "run/words.txt" in copy.hidden
    assert copy.mirrored(tmp_path / "run/words.txt").read_text().split() == KNOWN


def test_a_system_without_links_gets_a_whole_copy(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError

    monkeypatch.setattr(Path, "symlink_to", refuse)
    write(
        tmp_path, {"mine.py": guesser(top="print(open('a/words.txt').read())"), "a/words.txt": LIST}
    )
    match = match_of(tmp_path, "mine.py:guess", withheld=Secrets(TEST, TEST, KNOWN))
    assert match.log.read_text().split() == KNOWN


@pytest.mark.skipif(sys.platform == "win32", reason="it needs links")
def test_an_entrant_built_on_the_package_finds_its_list_without_the_secrets(tmp_path, monkeypatch):
    write(tmp_path, {"english.txt": LIST})
    monkeypatch.setattr(shipped, "ENGLISH_WORDS", tmp_path / "english.txt")
    top = f"import {shipped.__name__} as shipped; print(shipped.ENGLISH_WORDS.read_text())"
    secrets = Secrets(TEST, TEST, KNOWN, shipped.ENGLISH_WORDS)
    match = played(tmp_path, guesser(top=top), file="own/mine.py", withheld=secrets)
    assert match.log.read_text().split() == KNOWN
