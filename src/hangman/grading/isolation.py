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
from bisect import bisect
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from hangman.evaluation.options import EvaluateConfig
from hangman.grading.confinement import Copy, is_in, real
from hangman.grading.loader import digest, is_library
from hangman.grading.names import MOODLE, SUFFIXES, Submission, is_report, search_path
from hangman.runtime import shipped
from hangman.runtime.cache import KERNEL, cache_folder
from hangman.runtime.files import expand
from hangman.words.wordlist import WordList

# A folder is scanned breadth-first and copied smallest file first, up to these limits. The rest is
# copied only when the entrant needs it.
SURVEYED_ENTRIES, COPIED_BYTES = 10_000, 1_000_000_000
TOOL_MARKERS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "HEAD"}  # environments, caches and .git
SEARCHED_BYTES = 50_000_000  # the most text to search for secrets
FEWEST_SECRETS = 5  # fewer could appear in any text by coincidence
SAMPLED_SECRETS = 24
PICKLES = (".pkl", ".pickle", ".joblib", ".p")

# Environment variables that Python and its libraries need, except names that suggest a credential.
ALLOWED_VARS = re.compile(
    r"(?!.*(TOKEN|KEY|SECRET|PASS))"
    r"(PATH|PATHEXT|LANG|LANGUAGE|TZ|USER|USERNAME|LOGNAME|SYSTEMROOT|WINDIR|COMSPEC|APPDATA"
    r"|VIRTUAL_ENV|CONDA_PREFIX|LD_LIBRARY_PATH|NLTK_DATA|KERAS_BACKEND"
    r"|PYTHON(PATH|HOME|USERBASE|NOUSERSITE|UTF8|WARNINGS)"
    r"|(LC|DYLD|CUDA|NVIDIA|HIP|OMP|GOMP|KMP|MKL|OPENBLAS|NUMBA|PYTORCH|TF|XLA|JAX)_.*)"
)
# Variables that relocate a model cache. Like HOME, they are redirected into the mirror.
CACHE_VARS = re.compile(r"(HF|HUGGINGFACE|(SENTENCE_)?TRANSFORMERS|TORCH|KERAS|XDG)_.*(HOME|CACHE)")
# Not \w, which excludes the combining marks that many scripts use for vowels.
LETTERS = r"[^\s\x00-@\[-`{-\xa9\u2010-\u2027\ufeff\ufffd]+"
WORD = re.compile(rf"{LETTERS}(?:['-]{LETTERS})*")


@dataclass(frozen=True)
class Secrets:
    """The words and files that an entrant must not see."""

    played: Sequence[str]
    test: Sequence[str]  # the test words, from which `played` was sampled
    known: Sequence[str]  # the training words of the built-in guessers
    list_file: Path | None = None
    test_file: Path | None = None
    encoding: str | None = None  # of `list_file` and `test_file`
    runs: Sequence[Path] = ()  # the models' folders, where a run keeps its list

    @classmethod
    def of(
        cls,
        config: EvaluateConfig,
        played: WordList,
        test: WordList,
        known: WordList,
        whole: WordList,
    ) -> "Secrets":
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

    @cached_property
    def digests(self) -> set[bytes]:
        """Return the secrets' hashes, so a worker can filter `training_set` without the words."""
        return set(map(digest, {*self.played, *self.test}.difference(self.known)))

    def cleaned(self, file: Path) -> bytes | None:
        """Return `file`'s content with only the known words, or None if it needs no change.

        Return empty bytes for the test file, and for a binary file that contains secrets.
        """
        is_list, is_test = (
            f and f.resolve() == file.resolve() for f in (self.list_file, self.test_file)
        )
        if is_test and not is_list:
            return b""
        try:
            content = file.read_bytes()
            is_gzip = content.startswith(b"\x1f\x8b")
            content = gzip.decompress(content) if is_gzip else content
        except (OSError, EOFError, zlib.error):
            return None
        text, encoding = _decoded(content, self.encoding)
        if not (is_list or self._has_secrets(text)):
            return None
        if not encoding:
            return b""
        keep = set(self.known)
        if (self._test - keep).isdisjoint(WORD.findall(_plain(text))):
            return None
        return (gzip.compress if is_gzip else bytes)(self._trimmed(text, keep).encode(encoding))

    def _has_secrets(self, text: str) -> bool:
        """Return whether `text` contains most of the played secrets, or most of the test words."""
        text = _plain(text)
        for words in self.played, self.test:
            some = words[:: 1 + len(words) // SAMPLED_SECRETS]  # a cheap check before tokenising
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
        if 2 * secrets < places.total() and len(lines) < len(self.test) / 2:  # running text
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
        """Filter JSON to `keep`: lists of words, records that start with one, or keys of a dict."""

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
    """Return the decoded text and its encoding, which is None for binary content."""
    is_utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    has_bom = content.startswith(b"\xef\xbb\xbf")
    first = "utf-16" if is_utf16 else "utf-8-sig" if has_bom else "utf-8"
    for each in filter(None, [first, encoding, "latin-1"]):
        with suppress(UnicodeError):
            if "\0" not in (text := content.decode(each)):
                return text, each
    # Older pickles follow each string with the opcode q or r, which would read as part of the word.
    return re.sub(r"(?s)q(?=.X)|r(?=..\0\0X)", " ", content.decode(errors="replace")), None


def _may_hold_words(file: Path) -> bool:
    """Return whether to search `file` for secrets. Skip code, which removing words could break."""
    with suppress(OSError), file.open("rb") as stream:
        start = stream.read(1024)
        is_text = b"\0" not in start or start.startswith((b"\xff\xfe", b"\xfe\xff"))
        return file.suffix not in SUFFIXES and (is_text or file.suffix in (*PICKLES, ".gz"))
    return False


def environment(copy: Copy | None, seed: int) -> dict[str, str]:
    """Return an entrant's environment variables. Without a `copy`, it inherits all the user's."""
    variables = dict(os.environ)
    if copy:
        folders = {k: v for k, v in variables.items() if v and CACHE_VARS.fullmatch(k)}
        folders |= dict.fromkeys(["HOME", "USERPROFILE"], "~")
        variables = {
            **{k: v for k, v in variables.items() if ALLOWED_VARS.fullmatch(k)},
            **{k: str(copy.mirrored(real(expand(v)))) for k, v in folders.items()},
            **dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(copy.folder / "tmp")),
            "HANGMAN_CACHE": str(cache_folder().absolute()),
            "HF_HUB_OFFLINE": "1",  # or huggingface_hub retries the network before using its cache
        }
    return variables | {
        "PYTHONHASHSEED": str(seed % 2**32),  # or the order of a set differs from run to run
        "PYTHONIOENCODING": "utf-8:backslashreplace",
        "MPLBACKEND": "agg",  # a notebook's plt.show() would wait for its window to be closed
    }


class Isolation:
    """Keeps the entrants of one evaluation away from the secrets and from each other's files."""

    def __init__(
        self, secrets: Secrets, everyone: Sequence[Submission], report: Path, root: Path
    ) -> None:
        """Collect the paths that no entrant may read. The copies will be made in `root`."""
        self.secrets, self.everyone, self.root = secrets, everyone, root
        self._cleaned = cache(secrets.cleaned)
        # Hide reports, which list their secrets, and the cache's word lists and n-gram tables.
        reports = filter(is_report, [*report.parent.glob("*"), *Path.cwd().glob("reports/*")])
        tables = (f for f in cache_folder().glob("*.arrays") if not f.name.startswith(KERNEL))
        beside = (f for top in {each.home.parent for each in everyone} for f in top.glob("*_*"))
        moodle = (folder for folder in beside if MOODLE.search(folder.name))
        self._hidden = {path.resolve() for path in [root, report, *reports, *tables, *moodle]}

    def copy_for(self, submission: Submission) -> Copy:
        home, lists = submission.home, self.secrets.files
        hidden = {*self._hidden, *self._others(submission)} - {home, *home.parents}
        folders, sizes = _survey(home, hidden)
        # Also trim the shipped list and each run's list, which a `Guesser` opens from any folder.
        english = shipped.ENGLISH_WORDS.resolve()
        suspects = {file for file in lists if file.is_relative_to(home) or file == english}
        suspects |= {file for run in self.secrets.runs for file in run.glob("words.*")} - lists
        suspects.update(_smallest(filter(_may_hold_words, sizes), sizes, SEARCHED_BYTES))
        trimmed = {file: text for file in suspects if (text := self._cleaned(file)) is not None}
        copied = _smallest(sizes, sizes, min(COPIED_BYTES, shutil.disk_usage(self.root).free // 10))

        copy = Copy(
            Path(tempfile.mkdtemp(prefix="", dir=self.root)),
            hidden | lists | {file.resolve() for file in trimmed},
            sorted(f.relative_to(home).as_posix() for f in trimmed if f.is_relative_to(home)),
            english if english in lists else None,
            [file for file in sizes.keys() - copied if submission.has(re.escape(file.name))],
        )
        (copy.folder / "tmp").mkdir()
        # A symlink to a hidden list is unreadable, so copy the list even if it has no secrets.
        copied += [file for file in suspects if file.resolve() in lists]
        if submission.file and submission.file.is_relative_to(home):
            copied.append(submission.file)
        _mirror(copy, home, {*folders, submission.folder, *copied} - trimmed.keys(), hidden)
        for file, content in trimmed.items():
            copy.materialise(target := copy.mirrored(file), content=False)
            target.unlink(missing_ok=True)
            # Omit a pickle rather than empty it, so the entrant may rebuild it without the secrets.
            if content or file.suffix not in PICKLES:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)
        return copy

    def _others(self, submission: Submission) -> Iterator[Path]:
        """Yield the other entrants' folders, or only their files if this one needs the folder."""
        needed = [submission.home, Path(sys.prefix), Path(sys.base_prefix), Path.home(), self.root]
        needed += [Path(folder).resolve() for folder in search_path()]
        for other in self.everyone:
            is_inside = other.home.is_relative_to(submission.home) and not other.by_pattern
            is_rival = other.defines and other.file != submission.file  # not a shared helper
            if not (is_inside or any(path.is_relative_to(other.home) for path in needed)):
                yield other.home
            elif is_rival and other.file and not is_library(str(other.file)):
                yield other.file.resolve()


def _survey(home: Path, hidden: set[Path]) -> tuple[list[Path], dict[Path, int]]:
    """Scan `home` breadth-first, and return the folders found and each file's size."""
    folders, sizes, waiting, room = [], {}, deque([home]), SURVEYED_ENTRIES
    while waiting and room > 0:
        with suppress(OSError), os.scandir(folder := waiting.popleft()) as listing:
            names = sorted(entry.name for entry in islice(listing, room + 1))
            if folder != home and (len(names) > room or TOOL_MARKERS.intersection(names)):
                continue
            room -= len(names)
            folders.append(folder)
            for path in (folder / name for name in names):
                target = real(path) if path.is_symlink() else path
                if path in hidden or (target != path and is_in(target, hidden)):
                    continue
                if path.is_file():
                    sizes[path] = path.stat().st_size
                elif not (
                    os.path.ismount(path) or folder.is_relative_to(target)
                ):  # skip mounted drives and symlink loops
                    waiting.append(path)
    return folders, sizes


def _smallest(files: Iterable[Path], sizes: dict[Path, int], budget: int) -> list[Path]:
    """Return as many of the smallest `files` as fit in `budget` bytes."""
    files = sorted(files, key=sizes.__getitem__)
    return files[: bisect(list(accumulate(sizes[file] for file in files)), budget)]


def _mirror(copy: Copy, home: Path, own: set[Path], hidden: set[Path]) -> None:
    """Symlink the whole disk into `copy`, and then copy the paths in `own`."""
    user = Path.home().resolve()
    try:
        for root in {Path(home.anchor), Path(user.anchor)}:
            copy.link(copy.mirrored(root), root)
    except OSError:  # Windows allows links only in its Developer Mode

        def left_out(folder: str, names: list[str]) -> list[str]:
            return [name for name in names if Path(folder, name) in hidden]

        shutil.copytree(home, copy.mirrored(home), ignore=left_out)
        copy.mirrored(user).mkdir(parents=True, exist_ok=True)
    for path in {user, *own}:
        with suppress(OSError):  # what the user cannot read, the entrant cannot either
            copy.materialise(copy.mirrored(path))
