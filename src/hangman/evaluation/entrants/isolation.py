"""Makes each entrant's private copy, without the secrets, and decides what is hidden from it."""

import gzip
import json
import os
import re
import shutil
import sys
import tempfile
import unicodedata
import zlib
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from hangman.evaluation.entrants.challenge import TEMPLATES_LIST
from hangman.evaluation.entrants.confinement import make_own
from hangman.evaluation.entrants.names import SUFFIXES, Submission, is_report, search_path
from hangman.evaluation.options import EvaluateConfig
from hangman.runtime import shipped
from hangman.runtime.cache import KERNEL, cache_folder
from hangman.runtime.files import expand
from hangman.words.wordlist import WordList

# A folder is surveyed from the top down. What lies beyond these limits is linked, and is copied
# only if the entrant writes to it.
SURVEYED_ENTRIES = 1_000
SMALL_FILE_BYTES = 1_000_000
COPIED_FILES, COPIED_BYTES = 100, 10_000_000
SEARCHED_BYTES = 50_000_000  # of text, for secrets
FEWEST_SECRETS = 5  # fewer may stand in any text by chance
SIFTING_SECRETS = 24
PICKLES = (".pkl", ".pickle", ".joblib", ".p")

# What Python and its libraries need of the environment, unless its name suggests a credential.
NEEDED = re.compile(
    r"(PATH|PATHEXT|LANG|LANGUAGE|TZ|USER|USERNAME|LOGNAME|SYSTEMROOT|WINDIR|COMSPEC|APPDATA"
    r"|VIRTUAL_ENV|CONDA_PREFIX|LD_LIBRARY_PATH|NLTK_DATA|HF_HOME|TORCH_HOME|KERAS_BACKEND"
    r"|PYTHON(PATH|HOME|USERBASE|NOUSERSITE|UTF8|WARNINGS)"
    r"|(LC|DYLD|CUDA|NVIDIA|HIP|OMP|GOMP|KMP|MKL|OPENBLAS|NUMBA|PYTORCH|TF|XLA|JAX)_.*)"
)
CREDENTIAL = re.compile("TOKEN|KEY|SECRET|PASS")
# Not \w, which leaves out the marks that many scripts write their vowels with.
LETTERS = r"[^\s\x00-@\[-`{-\xa9\u2010-\u2027\ufeff\ufffd]+"
WORD = re.compile(rf"{LETTERS}(?:['-]{LETTERS})*")


@dataclass(frozen=True)
class Secrets:
    """What an entrant must not learn."""

    played: Sequence[str]
    test: Sequence[str]  # the words that they were drawn from
    known: Sequence[str]  # what our own guessers learn from
    list_file: Path | None = None
    test_file: Path | None = None
    encoding: str | None = None  # of those files
    runs: Sequence[Path] = ()  # the models' folders, where a run keeps its list

    @classmethod
    def of(
        cls,
        config: EvaluateConfig,
        played: WordList,
        test: WordList,
        known: WordList,
        whole: WordList,
    ) -> "Secrets | None":
        if not config.isolate:
            return None
        data = config.data
        english = shipped.ENGLISH_WORDS if whole.digest == shipped.ENGLISH_DIGEST else None
        models = [expand(ckpt) for ckpt in config.ckpt if ckpt not in shipped.MODELS]
        return cls(
            played.words,
            test.words,
            known.words,
            expand(data.path) if data.path else english,
            expand(data.test) if data.test else None,
            data.encoding,
            [(model if model.is_dir() else model.parent).resolve() for model in models],
        )

    @cached_property
    def files(self) -> set[Path]:
        return {file.resolve() for file in (self.list_file, self.test_file) if file}

    @cached_property
    def _test(self) -> frozenset[str]:
        return frozenset(self.test)

    def cleaned(self, file: Path) -> bytes | None:
        """`file` with the known words alone, or None if it may stay as it is.

        The test file comes back empty, and so does one that holds secrets and is not text.
        """
        is_list, is_test = (
            f and f.resolve() == file.resolve() for f in (self.list_file, self.test_file)
        )
        if is_test and not is_list:
            return b""
        try:
            content = file.read_bytes()
            is_packed = content.startswith(b"\x1f\x8b")
            content = gzip.decompress(content) if is_packed else content
        except (OSError, EOFError, zlib.error):
            return None
        text, encoding = _decoded(content, self.encoding)
        if not (is_list or self._are_in(text)):
            return None
        if not encoding:
            return b""
        keep = set(self.known)
        if (self._test - keep).isdisjoint(WORD.findall(_plain(text))):
            return None
        return (gzip.compress if is_packed else bytes)(self._trimmed(text, keep).encode(encoding))

    def _are_in(self, text: str) -> bool:
        """Whether it holds most of those that are played, or of the test words."""
        text = _plain(text)
        for words in self.played, self.test:
            some = words[:: 1 + len(words) // SIFTING_SECRETS]  # far quicker than to split it
            if 4 * sum(word in text for word in some) >= len(some):
                found = len(set(WORD.findall(text)).intersection(words))
                if found >= FEWEST_SECRETS and 2 * found > len(words):
                    return True
        return False

    def _trimmed(self, text: str, keep: set[str]) -> str:
        with suppress(ValueError):
            return json.dumps(self._pruned(json.loads(text), keep), ensure_ascii=False)
        lines = text.splitlines(keepends=True)
        rows = [WORD.findall(_plain(line)) for line in lines]
        places = Counter(at for row in rows for at, word in enumerate(row) if word in self._test)
        column, secrets = places.most_common(1)[0] if places else (0, 0)
        if 2 * secrets < places.total() and len(lines) < len(self.test) / 2:  # not a word a line
            word_and_gap = rf"({WORD.pattern})[,; \t]*"
            return re.sub(word_and_gap, lambda each: each[0] * (_plain(each[1]) in keep), text)
        words = [row[column] if column < len(row) else "" for row in rows]
        has_headings = bool(rows) and len(rows[0]) > 1 and words[0] not in self._test
        return "".join(
            line
            for at, (line, word) in enumerate(zip(lines, words, strict=True))
            if word in keep or not rows[at] or (at == 0 and has_headings)
        )

    def _pruned(self, value: Any, keep: set[str]) -> Any:
        """JSON: a list of words or of records that start with one, or a table keyed by word."""

        def stays(item: Any) -> bool:
            is_record = isinstance(item, dict | list) and len(item) < FEWEST_SECRETS
            fields = [*item.values()] if is_record and isinstance(item, dict) else item
            if is_record and not (isinstance(item, list) and set(map(type, item)) == {str}):
                item = next((each for each in fields if isinstance(each, str)), None)
            is_word = isinstance(item, str) and WORD.fullmatch(item)
            return not is_word or _plain(item) in keep

        if isinstance(value, list):
            return [self._pruned(item, keep) for item in value if stays(item)]
        if isinstance(value, dict):
            by_word = sum(_plain(key) in self._test for key in value) >= FEWEST_SECRETS
            kept = filter(stays, value) if by_word else value
            return {key: self._pruned(value[key], keep) for key in kept}
        return value


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower())


def _decoded(content: bytes, encoding: str | None) -> tuple[str, str | None]:
    """Its text and its encoding, which is None if it is not text."""
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    is_marked = content.startswith(b"\xef\xbb\xbf")
    first = "utf-16" if is_wide else "utf-8-sig" if is_marked else "utf-8"
    for each in filter(None, [first, encoding, "latin-1"]):
        with suppress(UnicodeError):
            if "\0" not in (text := content.decode(each)):
                return text, each
    # An older pickle ends each string with a q or an r, and then a number.
    return re.sub(r"(?s)q(?=.X)|r(?=..\0\0X)", " ", content.decode(errors="replace")), None


def _may_hold_words(file: Path) -> bool:
    """Code is left alone, since to take words out of it could change what it does."""
    with suppress(OSError), file.open("rb") as stream:
        start = stream.read(1024)
        is_text = b"\0" not in start or start.startswith((b"\xff\xfe", b"\xfe\xff"))
        return file.suffix not in SUFFIXES and (is_text or file.suffix in (*PICKLES, ".gz"))
    return False


@dataclass(frozen=True)
class Copy:
    """One process's private folder. It holds a mirror of the disk, and the temporary files."""

    folder: Path
    hidden: set[Path]
    trimmed: list[Path]  # the originals

    def mirrored(self, path: Path) -> Path:
        return self.folder.joinpath(path.drive.strip(":\\") or "root", *path.parts[1:])

    def environment(self) -> dict[str, str]:
        home, temporary = self.mirrored(Path.home().resolve()), self.folder / "tmp"
        return (
            {
                k: v
                for k, v in os.environ.items()
                if NEEDED.fullmatch(k) and not CREDENTIAL.search(k)
            }
            | dict.fromkeys(["HOME", "USERPROFILE"], str(home))
            | dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(temporary))
            | {"HANGMAN_CACHE": str(cache_folder().absolute())}
        )

    def english(self) -> dict[str, str]:
        """For an entrant built on a `Guesser`: the module that names our list, and the copy."""
        file = shipped.ENGLISH_WORDS.resolve()
        return {shipped.__name__: str(self.mirrored(file))} if file in self.hidden else {}


class Isolation:
    """What one evaluation's entrants are kept from: the secrets, and each other."""

    def __init__(self, secrets: Secrets, everyone: Sequence[Submission], report: Path) -> None:
        self.secrets, self.everyone = secrets, everyone
        self._temporary = tempfile.TemporaryDirectory(prefix="hangman-", ignore_cleanup_errors=True)
        self._cleaned: dict[Path, bytes | None] = {}
        report, root = report.resolve(), Path(self._temporary.name).resolve()
        # A report lists its secrets, and the cache holds lists and the tables made from them.
        reports = filter(is_report, [*report.parent.glob("*"), *Path.cwd().glob("reports/*")])
        tables = (f for f in cache_folder().glob("*.arrays") if not f.name.startswith(KERNEL))
        self._hidden = {root, report, *(path.resolve() for path in [*reports, *tables])}
        self._root = root

    def close(self) -> None:
        self._temporary.cleanup()

    def copy_for(self, submission: Submission) -> Copy:
        home, others = submission.home, self._others(submission)
        hidden = self._hidden | others
        hidden -= {home, *home.parents}
        folders, sizes = _survey(home, hidden, self.secrets.files)
        named = {file for file in self.secrets.files if file.is_relative_to(home)}
        searched = _smallest({f: n for f, n in sizes.items() if _may_hold_words(f)}, SEARCHED_BYTES)
        # What a `Guesser` would open, wherever the entrant is.
        ours = {shipped.ENGLISH_WORDS.resolve()} & self.secrets.files
        ours |= {
            file for run in self.secrets.runs for file in run.glob("words.*")
        } - self.secrets.files
        cleaned = {file: self._clean(file) for file in {*named, *searched, *ours}}
        trimmed = {file: content for file, content in cleaned.items() if content is not None}

        copy = Copy(
            Path(tempfile.mkdtemp(prefix="", dir=self._root)),
            hidden | self.secrets.files | {file.resolve() for file in trimmed},
            sorted(file for file in trimmed if file.is_relative_to(home)),
        )
        (copy.folder / "tmp").mkdir()
        small = [(file, size) for file, size in sizes.items() if size <= SMALL_FILE_BYTES]
        # A link to a hidden list could not be read, so one with no secrets in it is copied too.
        lists = [file for file in cleaned if file.resolve() in self.secrets.files]
        copied = [*_smallest(dict(small[:COPIED_FILES]), COPIED_BYTES), *lists, submission.folder]
        if submission.file and submission.file.is_relative_to(home):
            copied.append(submission.file)
        _mirror(copy, home, [*folders, *(path for path in copied if path not in trimmed)], hidden)
        for file, content in trimmed.items():
            make_own(target := copy.mirrored(file), copy.folder, content=False)
            target.unlink(missing_ok=True)
            if content or _may_be_empty(file):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)
        given = copy.mirrored(submission.folder / TEMPLATES_LIST)
        if submission.holds_template and not os.path.lexists(given):  # few repositories hold it
            given.write_text("".join(f"{word}\n" for word in self.secrets.known), "utf-8")
        return copy

    def _clean(self, file: Path) -> bytes | None:
        if file not in self._cleaned:
            self._cleaned[file] = self.secrets.cleaned(file)
        return self._cleaned[file]

    def _others(self, submission: Submission) -> set[Path]:
        """The other entrants' folders, or their files where the folder serves this one too."""
        needed = [submission.home, Path(sys.prefix), Path(sys.base_prefix), Path.home()]
        needed += [self._root, *(Path(folder).resolve() for folder in search_path())]
        hidden = set()
        for other in self.everyone:
            is_inside = other.home.is_relative_to(submission.home) and not other.by_pattern
            if not (is_inside or any(path.is_relative_to(other.home) for path in needed)):
                hidden.add(other.home)
            elif other.file and other.file != submission.file and _is_its_own(other, other.file):
                hidden.add(other.file.resolve())
        return hidden


def _is_its_own(entrant: Submission, file: Path) -> bool:
    """Not a helper that a pattern also matched, and not a library."""
    return (
        entrant.defines and file.is_relative_to(entrant.home) and "site-packages" not in file.parts
    )


def _may_be_empty(file: Path) -> bool:
    """A pickle is better missing: its owner may then make it again, from the trimmed list."""
    return file.suffix not in PICKLES


def _survey(home: Path, hidden: set[Path], lists: set[Path]) -> tuple[list[Path], dict[Path, int]]:
    """The folders nearest the top, and the size of each file in them."""
    folders, sizes, waiting, room = [], {}, deque([home]), SURVEYED_ENTRIES
    while waiting and room > 0:
        folder = waiting.popleft()
        with suppress(OSError), os.scandir(folder) as listing:
            entries = list(listing if folder == home else islice(listing, room + 1))
            names = {entry.name for entry in entries}
            if folder != home and (len(entries) > room or "pyvenv.cfg" in names):
                continue
            room -= len(entries)
            folders.append(folder)
            for entry in sorted(entries, key=lambda entry: entry.name)[:SURVEYED_ENTRIES]:
                path = Path(entry)
                real = Path(os.path.realpath(path)) if entry.is_symlink() else path
                if path in hidden or (real != path and _is_in(real, hidden)):
                    continue
                if entry.is_file():
                    sizes[path] = entry.stat().st_size
                elif entry.is_dir() and not entry.name.startswith("."):
                    is_followed = real == path or any(real in file.parents for file in lists)
                    waiting += [path] * is_followed
    return folders, sizes


def _is_in(path: Path, hidden: set[Path]) -> bool:
    return not hidden.isdisjoint([path, *path.parents])


def _smallest(sizes: dict[Path, int], room: int) -> list[Path]:
    return [
        file for file in sorted(sizes, key=sizes.__getitem__) if (room := room - sizes[file]) >= 0
    ]


def _mirror(copy: Copy, home: Path, own: Iterable[Path], hidden: set[Path]) -> None:
    """Links everything, so that `..` and `~` lead where they did, and then copies `own`."""
    user = Path.home().resolve()
    try:
        for root in {Path(home.anchor), Path(user.anchor)}:
            copy.mirrored(root).symlink_to(root, target_is_directory=True)
    except OSError:  # Windows allows links only in its Developer Mode

        def left_out(folder: str, names: list[str]) -> list[str]:
            return [name for name in names if Path(folder, name) in hidden]

        shutil.copytree(home, copy.mirrored(home), ignore=left_out)
        copy.mirrored(user).mkdir(parents=True, exist_ok=True)
        return
    for path in [user, *own]:
        with suppress(OSError):  # what the user cannot read, the entrant cannot either
            make_own(copy.mirrored(path), copy.folder)
