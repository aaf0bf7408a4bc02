"""The model file: everything that play needs, in safetensors. docs/formats.md describes it."""

import hashlib
import json
import os
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from hangman.models import format1
from hangman.models.config import NetworkConfig, build_network
from hangman.models.layers import TABLE
from hangman.models.network import config_of
from hangman.models.plugins import OutsideCodeError, by_kind, by_target, require_trust, targets
from hangman.models.speller import Speller, SpellerConfig
from hangman.ngram.tables import SearchConfig
from hangman.runtime import limits, shipped
from hangman.runtime.cache import fingerprint
from hangman.runtime.errors import HangmanError, HangmanWarning
from hangman.runtime.files import expand, write_atomically
from hangman.words.alphabet import Alphabet, is_letter
from hangman.words.loading import load_words
from hangman.words.wordlist import SPLIT_RULE, WordList

FORMAT = 5
BEST, LAST, WORDS = "model.safetensors", "last.ckpt", "words.txt"  # in a run's folder
CHECKPOINT_KEY = "model_file"  # under which last.ckpt carries a whole model file
SCALES = "windows.table.scales"  # stands beside a table that is stored in four bits
ZIP_MAGIC = b"PK\x03\x04"


@dataclass(frozen=True)
class ModelFile:
    """A model file's contents: its networks, and how and on which list they play."""

    network: nn.Module
    alphabet: Alphabet
    settings: SearchConfig
    digest: str  # of the whole word list, whose train split the network learnt from
    words: WordList | None  # None if neither the file nor its folder holds the list
    record: dict[str, Any] = field(default_factory=dict)  # facts of its training
    origin: dict[str, Any] | None = None  # the `ancestry` of the model that `init=` started from
    speller: Speller | None = None  # format 1 and `plain` have none
    described: NetworkConfig | None = None  # how to build the network, if it does not say so itself

    checksum: str = ""  # of the file that it was read from

    @property
    def config(self) -> NetworkConfig:
        return self.described or config_of(self.network)

    @property
    def teacher(self) -> dict[str, Any] | None:
        """The `ancestry` of the model that it was distilled from."""
        return self.record.get("teacher")

    def shipped_name(self) -> str | None:
        """The shipped model that it is, wherever it was copied to."""
        return _shipped_names().get(self.checksum)

    def has_unknown_training(self) -> bool:
        """Whether its weights were changed after loading, by code that left no record."""
        return bool(self.origin) and not self.digest

    def networks(self) -> dict[str, Any]:
        """Its networks, under the names that the file gives them."""
        return {"board": self.network} | ({"speller": self.speller} if self.speller else {})

    def plays_alone(self) -> bool:
        """Whether it is a `plain` network, which needs no word list."""
        return not self.config.evidence

    def brings_no_list(self) -> bool:
        """Whether it is a `plain` model whose own list is not at hand."""
        return self.plays_alone() and self.own_words() is None

    def own_words(self) -> WordList | None:
        """The list that it was trained on, if the file or the package holds it."""
        if self.words is not None:
            return self.words
        return load_words(None) if self.digest == shipped.ENGLISH_DIGEST else None

    def words_to_play(self, given: WordList | None, name: str, option: str) -> WordList:
        """The user's list, or else the model's own. `option` is how a user gives one."""
        if given is None:
            own = self.own_words()
            if own is None:
                raise HangmanError(
                    f"The model {name} holds only the hash of its word list. "
                    f"Give the list that it was trained on with {option}, or keep the {WORDS} of "
                    "its run beside it, with the same words."
                )
            return own
        if self.digest in (given.digest, "") or self.plays_alone():  # which reads no list
            return given
        if (own := self.own_words()) is None:
            message = (
                f"This is a part of the word list that {name} was trained on, or another word "
                "list; the model holds only its hash. On other words it may play worse."
            )
            warnings.warn(message, HangmanWarning, stacklevel=3)
        elif len(given.without(own)) and len(own.without(given)):  # neither holds the other
            message = f"The model {name} was trained on another word list, and may play worse."
            warnings.warn(message, HangmanWarning, stacklevel=3)
        return given

    def to_bytes(self, with_words: bool = False) -> bytes:
        networks = self.networks()
        if not all(map(_is_finite, networks.values())):
            raise HangmanError("The model is not saved, since some of its weights are not finite.")
        tensors = {
            f"{name}.{key}": value
            for name, network in networks.items()
            for key, value in _stored(network.state_dict()).items()
        }
        if with_words and self.words is not None:
            tensors |= _pack_words(self.words)
        board = asdict(self.config) | {"encoder": by_kind(self.config.encoder)}
        if any("<locals>" in name for name in targets(board)):
            raise HangmanError("A class that is defined inside a function cannot be loaded again.")
        if not board["extra"]:  # format 5 adds only this, so earlier releases can open the rest
            del board["extra"]
        shapes = {"board": board} | (
            {"speller": asdict(self.speller.config)} if self.speller else {}
        )
        header = {
            "format": FORMAT if "extra" in board else 4,
            "alphabet": self.alphabet.letters,
            "networks": shapes,
            "search": asdict(self.settings),
            "split": SPLIT_RULE,  # for people to read: the format's number fixes the rule
            "words_sha256": self.digest,
            "training": self.record,
            "origin": self.origin,
        }
        header["checksum"] = _checksum(header, tensors)
        return safetensors.torch.save(tensors, {"hangman": json.dumps(header)})


@cache
def _shipped_names() -> dict[str, str]:
    """By checksum."""
    names = {}
    for name, path in shipped.MODELS.items():
        with suppress(OSError), safe_open(path, "pt") as file:  # an image may leave some out
            names[json.loads(file.metadata()["hangman"])["checksum"]] = name
    return names


def locate(name: str | os.PathLike[str]) -> Path:
    """The file that a shipped model's name, a path or a run's folder stands for."""
    if isinstance(name, str) and name in shipped.MODELS:
        return shipped.MODELS[name]
    path = expand(name)
    for candidate in (path, path / BEST, path / LAST):
        if os.path.isfile(candidate):  # noqa: PTH113 (Path's own raises on an overlong name)
            return candidate
    raise HangmanError(
        f"There is no model at {path}. Give a model file, a run's folder, "
        f"or one of: {', '.join(shipped.MODELS)}."
    )


def file_digest(name: str | os.PathLike[str]) -> str:
    with locate(name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def ancestry(name: str | os.PathLike[str], model: ModelFile) -> dict[str, Any]:
    """How a header names the model that it started from or was taught by, with that one's own."""
    facts = {"name": os.fspath(name), "sha256": file_digest(name), "words_sha256": model.digest}
    return facts | {"origin": model.origin} | ({"teacher": model.teacher} if model.teacher else {})


def load_model(name: str | os.PathLike[str], trust_code: bool = False) -> ModelFile:
    """`trust_code` allows importing the outside classes that the file names."""
    path = locate(name)
    try:
        with path.open("rb") as file:
            zipped = file.read(len(ZIP_MAGIC)) == ZIP_MAGIC
        if path.stat().st_size > limits.MODEL_BYTES:
            raise HangmanError(f"{path} is past a model's limit of {limits.MODEL_BYTES:,} bytes.")
        if zipped:  # a checkpoint, whatever its name
            content = load_checkpoint(path)[CHECKPOINT_KEY].numpy().tobytes()
            return from_bytes(content, path, trust_code)
        return _read(path, path, trust_code)
    except OSError as error:
        raise HangmanError(f"Cannot read the model {path}: {error.strerror or error}.") from None


def weights_digest(network: nn.Module) -> str:
    """It changes when the weights are trained, and not when they move or are cast to float16."""
    return fingerprint(each.detach().half().cpu().numpy() for each in network.parameters())


def read_record(path: Path) -> dict[str, Any]:
    """The facts of a model's training, unchecked, without building the model."""
    return _open(path, path)[0]["training"]


def write_words(folder: Path, words: WordList) -> None:
    """A run's list, where its owner sees it: a word on each line, with its weight if it has one."""
    lines = words.words
    if (words.weights != 1).any():
        lines = [f"{w}\t{n!r}" for w, n in zip(words.words, words.weights.tolist(), strict=True)]
    write_atomically(folder / WORDS, "\n".join(lines) + "\n")


def words_beside(folder: Path) -> WordList | None:
    """What `write_words` left in the folder, if anything."""
    with suppress(OSError, ValueError):  # another file of that name
        if (folder / WORDS).stat().st_size <= 3 * limits.LIST_BYTES:
            lines = (folder / WORDS).read_text("utf-8-sig").splitlines()  # as an editor may save it
            cells = (line.strip().partition("\t") for line in lines if line.strip())
            return WordList.of({word: float(weight or 1) for word, _, weight in cells})
    return None


def load_checkpoint(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:  # torch.load does not check the CRCs
            if archive.testzip() is not None:
                raise zipfile.BadZipFile
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        checkpoint[CHECKPOINT_KEY].numpy()
    except Exception:  # torch reports damage with errors of many kinds
        raise HangmanError(f"{path} is cut short, damaged or not a Hangman checkpoint.") from None
    return checkpoint


def from_bytes(content: bytes, path: Path, trust_code: bool = False) -> ModelFile:
    """The model file that `path` carries."""
    with tempfile.TemporaryDirectory() as folder:  # safe_open reads files alone
        (Path(folder) / BEST).write_bytes(content)
        return _read(Path(folder) / BEST, path, trust_code)


def _open(source: Path, path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The header and the tensors of the file `source`, which messages call `path`."""
    try:
        with safe_open(source, "pt") as file:
            header = json.loads(file.metadata()["hangman"])
            version = int(header["format"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, ValueError, LookupError, TypeError, OverflowError, RuntimeError):
        raise HangmanError(f"{path} is not a Hangman model file, or is cut short.") from None
    if version > FORMAT:
        raise HangmanError(
            f"{path} has the newer format {version}; this release reads up to {FORMAT}. "
            "Pull the newer source, and install that."
        )
    return header, tensors


def _read(source: Path, path: Path, trust_code: bool) -> ModelFile:
    header, tensors = _open(source, path)
    version = header["format"]
    with _as_damage(path):
        checksum = format1.checksum if version == 1 else _checksum
        if (stated := header.pop("checksum")) != checksum(header, tensors):
            raise ValueError("its checksum does not match")
        if version == 1:
            header, tensors = format1.upgrade(header, tensors)
        require_trust(header["networks"], path, trust_code)
        model = replace(_build(header, tensors), checksum=stated)
    if model.words is None and (beside := words_beside(path.parent)) is not None:
        return replace(model, words=beside) if beside.digest == model.digest else model
    return model


@contextmanager
def _as_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except OutsideCodeError:  # the file is sound
        raise
    except Exception as error:  # every field is a stranger's, and may be wrong in any way
        reason = str(error).splitlines()[0].rstrip(".:") if str(error) else type(error).__name__
        raise HangmanError(f"The model {path} is cut short or damaged: {reason}.") from None


def _build(header: dict[str, Any], tensors: dict[str, Tensor]) -> ModelFile:
    letters = header["alphabet"]
    if not 0 < len(set(filter(is_letter, letters))) == len(letters) <= limits.ALPHABET_LETTERS:
        raise ValueError("its alphabet is not valid")
    board, speller_keys = header["networks"]["board"], header["networks"].get("speller")
    config = NetworkConfig(**board | {"encoder": by_target(board["encoder"])})
    network = _build_network("board", partial(build_network, letters), config, tensors)
    speller = speller_keys and _build_network(
        "speller", partial(Speller, len(letters)), SpellerConfig(**speller_keys), tensors
    )
    words = _unpack_words(tensors) if "words.text" in tensors else None
    if words is not None and words.digest != header["words_sha256"]:
        raise ValueError("its words do not match their hash")
    return ModelFile(
        network,
        Alphabet(letters),
        SearchConfig(**header["search"]),
        str(header["words_sha256"]),
        words,
        dict(header["training"]),
        header["origin"] and dict(header["origin"]),
        speller,
        config if config.extra else None,
    )


def _build_network(
    name: str, build: Callable[[Any], nn.Module], config: Any, tensors: dict[str, Tensor]
) -> Any:
    prefix = f"{name}."
    state = {key.removeprefix(prefix): v for key, v in tensors.items() if key.startswith(prefix)}
    for key in [key for key in state if key.endswith(SCALES)]:
        table = key.removesuffix(SCALES) + TABLE
        state[table] = _from_nibbles(state[table], state.pop(key))
    # Checked first, so that a small file cannot ask for a huge network.
    if config.least_weights() > sum(value.numel() for value in state.values()):
        raise ValueError("it holds too few weights for its shape")
    with torch.random.fork_rng(devices=[]):  # loading must not move the caller's random numbers
        network = build(config).float()
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        if outside := ", ".join(targets(asdict(config))):
            message = f"The model's weights do not fit {outside}. Has that code changed?"
            raise OutsideCodeError(message) from error
        raise
    if not _is_finite(network):
        raise ValueError("some weights are not finite")
    return network.eval()


def _is_finite(network: nn.Module) -> bool:
    return all(weights.float().isfinite().all() for weights in network.parameters())


def _stored(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """A network with a table of windows is large, so its other weights are stored in float16."""
    stored, dtype = {}, torch.half if any(name.endswith(TABLE) for name in state) else torch.float
    for name, value in state.items():
        value = value.detach()
        if name.endswith(
            TABLE
        ):  # Quantize to 4 bits: at equal size, more rows beat more precision.
            value, stored[name.removesuffix(TABLE) + SCALES] = _to_nibbles(value.float())
        elif value.is_floating_point():
            # A buffer may be a running sum, which float16 cannot hold.
            value = value.to(dtype if value.abs().le(torch.finfo(dtype).max).all() else torch.float)
        stored[name] = value
    return {k: v.cpu().clone(memory_format=torch.contiguous_format) for k, v in stored.items()}


def _to_nibbles(table: Tensor) -> tuple[Tensor, Tensor]:
    """Each weight as a whole number from -7 to 7, two to a byte, and each row's scale."""
    scales = (table.abs().amax(1, keepdim=True) / 7).half()
    if scales.isinf().any():
        raise HangmanError("The model is not saved, since its table of windows has diverged.")
    levels = (table / scales).nan_to_num_().round_().clamp_(-7, 7).add_(8).byte()
    return levels[:, 0::2] * 16 + levels[:, 1::2], scales


def _from_nibbles(nibbles: Tensor, scales: Tensor) -> Tensor:
    levels = torch.stack([nibbles >> 4, nibbles & 15], 2).flatten(1)
    return levels.float().sub_(8).mul_(scales.float())


def _checksum(header: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, list(tensor.shape)]).encode())
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()


@lru_cache(maxsize=1)  # a run saves the same list many times
def _pack_words(words: WordList) -> dict[str, Tensor]:
    parts = {
        "words.text": "\n".join(words.words).encode(),
        "words.weights": words.weights.astype("<f8").tobytes(),
    }
    packed = {name: bytearray(zlib.compress(part)) for name, part in parts.items()}
    return {name: torch.frombuffer(part, dtype=torch.uint8) for name, part in packed.items()}


def _unpack_words(tensors: dict[str, Tensor]) -> WordList:
    text, numbers = (
        zlib.decompressobj().decompress(tensors[name].numpy().tobytes(), 2 * limits.LIST_BYTES)
        for name in ("words.text", "words.weights")
    )
    words, weights = text.decode().split("\n"), np.frombuffer(numbers, "<f8")
    if len(words) != len(weights) or not (np.isfinite(weights) & (weights > 0)).all():
        raise ValueError("its words and their weights do not match")
    return WordList(words, weights)
