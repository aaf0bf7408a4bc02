"""Saving and loading the safetensors file that play needs. docs/formats.md has the format."""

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
from hangman.models.plugins import OutsideCodeError, by_kind, kind_to_target, require_trust, targets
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
CHECKPOINT_KEY = "model_file"  # the key in last.ckpt that holds a whole model file's bytes
SCALES = "windows.table.scales"  # the key suffix of a 4-bit table's per-row scales
ZIP_MAGIC = b"PK\x03\x04"


@dataclass(frozen=True)
class ModelFile:
    """A model file's contents: its networks, search settings, word list and provenance."""

    network: nn.Module
    alphabet: Alphabet
    settings: SearchConfig
    digest: str  # SHA-256 of the whole word list whose train split was used; "" if unknown
    words: WordList | None  # None if neither the file nor its folder holds the list
    record: dict[str, Any] = field(default_factory=dict)  # training metadata
    origin: dict[str, Any] | None = None  # the `ancestry` of the model that `init=` started from
    speller: Speller | None = None  # format 1 and `plain` have none
    described: NetworkConfig | None = None  # overrides `network.config`, for a custom network

    checksum: str = ""  # of the file, if the model was loaded from one

    @property
    def config(self) -> NetworkConfig:
        return self.described or config_of(self.network)

    @property
    def teacher(self) -> dict[str, Any] | None:
        """Return the `ancestry` of the model that this one was distilled from, if any."""
        return self.record.get("teacher")

    def shipped_name(self) -> str | None:
        """Return the name of the shipped model with the same checksum, if any."""
        return _shipped_names().get(self.checksum)

    def has_unknown_training(self) -> bool:
        """Return whether the weights were changed after loading, by code that left no record."""
        return bool(self.origin) and not self.digest

    def networks(self) -> dict[str, Any]:
        """Return the networks, keyed by their tensors' prefix in the file."""
        return {"board": self.network} | ({"speller": self.speller} if self.speller else {})

    def is_board_only(self) -> bool:
        """Return whether the network reads only the board, like `plain`, and needs no word list."""
        return not self.config.evidence

    def lacks_word_list(self) -> bool:
        """Return whether the network reads only the board and its training list is unavailable."""
        return self.is_board_only() and self.own_words() is None

    def own_words(self) -> WordList | None:
        """Return the training list, if it came with the model or ships with the package."""
        if self.words is not None:
            return self.words
        return load_words(None) if self.digest == shipped.ENGLISH_DIGEST else None

    def words_to_play(self, given: WordList | None, name: str, option: str) -> WordList:
        """Return the `given` list or else the model's own, and warn if the two do not match.

        `name` (the model's) and `option` (how a user passes a list) appear in the messages.
        """
        if given is None:
            own = self.own_words()
            if own is None:
                raise HangmanError(
                    f"The model {name} holds only the hash of its word list. "
                    f"Give the list that it was trained on with {option}, or keep the {WORDS} of "
                    "its run beside it, with the same words."
                )
            return own
        if self.digest in (given.digest, "") or self.is_board_only():  # any list will do
            return given
        if (own := self.own_words()) is None:
            message = (
                f"This is a part of the word list that {name} was trained on, or another word "
                "list; the model holds only its hash. On other words it may play worse."
            )
            warnings.warn(message, HangmanWarning, stacklevel=3)
        elif len(given.without(own)) and len(own.without(given)):  # neither is a subset
            message = f"The model {name} was trained on another word list, and may play worse."
            warnings.warn(message, HangmanWarning, stacklevel=3)
        return given

    def to_bytes(self, with_words: bool = False) -> bytes:
        """Serialize to safetensors, with a checksummed JSON header and optionally the word list."""
        networks = self.networks()
        if not all(map(_is_finite, networks.values())):
            raise HangmanError("The model is not saved, since some of its weights are not finite.")
        tensors = {
            f"{name}.{key}": value
            for name, network in networks.items()
            for key, value in _compressed_state(network.state_dict()).items()
        }
        if with_words and self.words is not None:
            tensors |= _pack_words(self.words)
        board = asdict(self.config) | {"encoder": by_kind(self.config.encoder)}
        if any("<locals>" in name for name in targets(board)):
            raise HangmanError("A class that is defined inside a function cannot be loaded again.")
        if not board["extra"]:  # format 5 adds only `extra`; write format 4 for older releases
            del board["extra"]
        shapes = {"board": board} | (
            {"speller": asdict(self.speller.config)} if self.speller else {}
        )
        header = {
            "format": FORMAT if "extra" in board else 4,
            "alphabet": self.alphabet.letters,
            "networks": shapes,
            "search": asdict(self.settings),
            "split": SPLIT_RULE,  # informational: the format version determines the rule
            "words_sha256": self.digest,
            "training": self.record,
            "origin": self.origin,
        }
        header["checksum"] = _checksum(header, tensors)
        return safetensors.torch.save(tensors, {"hangman": json.dumps(header)})


@cache
def _shipped_names() -> dict[str, str]:
    """Return the shipped models' names, keyed by checksum."""
    names = {}
    for name, path in shipped.MODELS.items():
        with suppress(OSError), safe_open(path, "pt") as file:  # a container may omit a model
            names[json.loads(file.metadata()["hangman"])["checksum"]] = name
    return names


def locate(name: str | os.PathLike[str]) -> Path:
    """Resolve a shipped model's name, a file's path or a run's folder to a file."""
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
    """Return the header entry that identifies a parent or teacher model, with its own ancestors."""
    facts = {"name": os.fspath(name), "sha256": file_digest(name), "words_sha256": model.digest}
    return facts | {"origin": model.origin} | ({"teacher": model.teacher} if model.teacher else {})


def load_model(name: str | os.PathLike[str], trust_code: bool = False) -> ModelFile:
    """Load a model file or a checkpoint. `trust_code` allows importing its custom classes."""
    path = locate(name)
    try:
        with path.open("rb") as file:
            zipped = file.read(len(ZIP_MAGIC)) == ZIP_MAGIC
        if path.stat().st_size > limits.MODEL_BYTES:
            raise HangmanError(f"{path} is past a model's limit of {limits.MODEL_BYTES:,} bytes.")
        if zipped:  # a torch checkpoint, whatever its extension
            content = load_checkpoint(path)[CHECKPOINT_KEY].numpy().tobytes()
            return from_bytes(content, path, trust_code)
        return _read(path, path, trust_code)
    except OSError as error:
        raise HangmanError(f"Cannot read the model {path}: {error.strerror or error}.") from None


def weights_digest(network: nn.Module) -> str:
    """Hash the parameters. Training changes the hash; a device move or float16 cast does not."""
    return fingerprint(each.detach().half().cpu().numpy() for each in network.parameters())


def read_record(path: Path) -> dict[str, Any]:
    """Return a model's training metadata, without verifying the checksum or building the model."""
    return _open(path, path)[0]["training"]


def write_words(folder: Path, words: WordList) -> None:
    """Write a run's word list as text: one word a line, with weights unless all are 1."""
    lines = words.words
    if (words.weights != 1).any():
        lines = [f"{w}\t{n!r}" for w, n in zip(words.words, words.weights.tolist(), strict=True)]
    write_atomically(folder / WORDS, "\n".join(lines) + "\n")


def words_beside(folder: Path) -> WordList | None:
    """Read the list that `write_words` saved in `folder`, or return None."""
    with suppress(OSError, ValueError):  # missing, or an unrelated file of that name
        if (folder / WORDS).stat().st_size <= 3 * limits.LIST_BYTES:
            lines = (folder / WORDS).read_text("utf-8-sig").splitlines()  # editors may add a BOM
            cells = (line.strip().partition("\t") for line in lines if line.strip())
            return WordList.of({word: float(weight or 1) for word, _, weight in cells})
    return None


def load_checkpoint(path: Path) -> dict[str, Any]:
    """Load a training checkpoint on the CPU, checking its CRCs and that it holds a model file."""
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
    """Load a model from `content`, a model file's bytes taken from the checkpoint at `path`."""
    with tempfile.TemporaryDirectory() as folder:  # safe_open needs a file, not bytes
        (Path(folder) / BEST).write_bytes(content)
        return _read(Path(folder) / BEST, path, trust_code)


def _open(source: Path, path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return the header and tensors of the file `source`. Error messages name `path` instead."""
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
    """Verify and build the model in `source`. Look beside `path` for a missing word list."""
    header, tensors = _open(source, path)
    version = header["format"]
    with _report_as_damaged(path):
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
def _report_as_damaged(path: Path) -> Iterator[None]:
    """Report any error in the block as a damaged model file, unless custom code is at fault."""
    try:
        yield
    except OutsideCodeError:  # the file is not damaged
        raise
    except Exception as error:  # the file is untrusted, so any field may be malformed
        reason = str(error).splitlines()[0].rstrip(".:") if str(error) else type(error).__name__
        raise HangmanError(f"The model {path} is cut short or damaged: {reason}.") from None


def _build(header: dict[str, Any], tensors: dict[str, Tensor]) -> ModelFile:
    letters = header["alphabet"]
    if not 0 < len(set(filter(is_letter, letters))) == len(letters) <= limits.ALPHABET_LETTERS:
        raise ValueError("its alphabet is not valid")
    board, speller_keys = header["networks"]["board"], header["networks"].get("speller")
    config = NetworkConfig(**board | {"encoder": kind_to_target(board["encoder"])})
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
    """Build the network `name` from its config, load its weights, and return it in eval mode."""
    prefix = f"{name}."
    state = {key.removeprefix(prefix): v for key, v in tensors.items() if key.startswith(prefix)}
    for key in [key for key in state if key.endswith(SCALES)]:
        table = key.removesuffix(SCALES) + TABLE
        state[table] = _dequantize(state[table], state.pop(key))
    # Check before building, so that a small file cannot allocate a huge network.
    if config.min_parameters() > sum(value.numel() for value in state.values()):
        raise ValueError("it holds too few weights for its shape")
    with torch.random.fork_rng(devices=[]):  # loading must not advance the caller's RNG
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


def _compressed_state(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """Prepare a state dict for saving. With a window table, the other weights go to float16."""
    stored, dtype = {}, torch.half if any(name.endswith(TABLE) for name in state) else torch.float
    for name, value in state.items():
        value = value.detach()
        if name.endswith(TABLE):
            # Quantize to 4 bits: at equal size, more rows beat more precision.
            value, stored[name.removesuffix(TABLE) + SCALES] = _quantize(value.float())
        elif value.is_floating_point():
            # Keep float32 where float16 would overflow, as it may for a running sum in a buffer.
            value = value.to(dtype if value.abs().le(torch.finfo(dtype).max).all() else torch.float)
        stored[name] = value
    return {k: v.cpu().clone(memory_format=torch.contiguous_format) for k, v in stored.items()}


def _quantize(table: Tensor) -> tuple[Tensor, Tensor]:
    """Quantize each row to integers in [-7, 7]. Return them packed two a byte, and the scales."""
    scales = (table.abs().amax(1, keepdim=True) / 7).half()
    if scales.isinf().any():
        raise HangmanError("The model is not saved, since its table of windows has diverged.")
    levels = (table / scales).nan_to_num_().round_().clamp_(-7, 7).add_(8).byte()
    return levels[:, 0::2] * 16 + levels[:, 1::2], scales


def _dequantize(nibbles: Tensor, scales: Tensor) -> Tensor:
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
    """Compress the words and their weights into two byte tensors."""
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
