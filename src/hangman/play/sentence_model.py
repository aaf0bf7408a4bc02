"""The pretrained sentence model, which embeds clues and words as vectors of size D.

Its libraries come with the extra `clues`, and are imported at the first clue.
"""

import hashlib
import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hangman.runtime.cache import cached
from hangman.runtime.compiled import map_on_two_threads
from hangman.runtime.console import working_on
from hangman.runtime.errors import HangmanError
from hangman.runtime.files import write_atomically

# sentence-transformers/all-MiniLM-L6-v2 (Apache 2.0), exported to ONNX with 8-bit weights.
MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
# The files to download, each with its SHA-256: a school's web filter may send its own page instead.
FILES = {
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
}
BYTES = 23_684_031  # the total size of both files
DIMENSIONS = 384
MAX_TOKENS = 512  # the number of position embeddings in the model
BATCH = 128

# A download may be slow, but it counts as stalled if one chunk takes `STALL_SECONDS` to arrive.
CHUNK_BYTES = 2**15
STALL_SECONDS = 8
RETRY_SECONDS = 120  # for this long after a failed load, the same error is raised at once


class SentenceModel:
    """Embeds texts as unit vectors, whose dot product measures similarity of meaning."""

    def __init__(self) -> None:
        # ONNX Runtime reports its use to Microsoft, unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import onnxruntime
            from huggingface_hub import constants
            from tokenizers import Tokenizer
        except ImportError as error:
            raise HangmanError(
                f"A clue needs {error.name}, from the extra clues: "
                "pip install onnxruntime tokenizers huggingface-hub"
            ) from error

        # The layout that Hugging Face documents for its cache.
        home = Path(constants.HF_HUB_CACHE, f"models--{MODEL.replace('/', '--')}")
        folder = home / "snapshots" / REVISION
        vocabulary, weights = (folder / name for name in FILES)
        try:
            if not (vocabulary.is_file() and weights.is_file()):
                _download(folder)
        except Exception as error:  # the HTTP library differs between the hub's versions
            cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            raise HangmanError(
                f"A clue needs the model {MODEL} (24 MB), which could not be downloaded: {cause}. "
                "Connect to the network for the first clue, or leave the clue out."
            ) from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # ONNX Runtime's thread pool would not survive a fork
        try:
            # Set padding and truncation in the JSON, since tokenizers 0.22 and 1 have different
            # APIs for them.
            rules = json.loads(vocabulary.read_bytes()) | {"padding": None}
            rules["truncation"]["max_length"] = MAX_TOKENS
            tokenizer: Any = Tokenizer.from_str(json.dumps(rules))
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # each library raises its own exception types
            message = f"The model for clues is damaged. Delete {home} to download it again."
            raise HangmanError(message) from error
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def one(self, text: str) -> Tensor:
        """Embed one text, as [D].

        The model quantizes activations per batch, so a clue runs alone to get the same embedding
        every time.
        """
        return self._run([self._tokenizer.encode(text).ids])[0]

    def many(self, texts: Sequence[str], what: str) -> Tensor:
        """Embed N texts, as [N, D]. `what` names them in the progress display."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        by_length = defaultdict(list)  # so that no batch needs padding
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        batches = [
            rows[start : start + BATCH]
            for rows in by_length.values()
            for start in range(0, len(rows), BATCH)
        ]
        with working_on(what, total=len(texts)) as task:

            def run(rows: list[int]) -> Tensor:
                vectors = self._run([tokens[row] for row in rows])
                task.done += len(rows)
                return vectors

            vectors = torch.cat(map_on_two_threads(run, batches))
        return vectors[np.concatenate(batches).argsort()]

    def _run(self, tokens: list[list[int]]) -> Tensor:
        """Embed N texts of equal token count, as [N, D], by mean pooling and normalising."""
        ids = np.array(tokens, np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        (states,) = self._session.run(None, inputs)
        return torch.nn.functional.normalize(torch.from_numpy(states.mean(1)), dim=1)


class Loader:
    """Loads the model once for all threads. A failure is cached for `RETRY_SECONDS`."""

    def __init__(self) -> None:
        self._model: SentenceModel | None = None
        self._lock, self._failure, self._retry_at = threading.Lock(), "", 0.0

    def __call__(self) -> SentenceModel:
        with self._lock:
            if self._model is None:
                if time.monotonic() < self._retry_at:
                    raise HangmanError(self._failure)
                try:
                    self._model = SentenceModel()
                except HangmanError as error:
                    self._failure, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
                    raise
            return self._model


load = Loader()


def embed_text(text: str) -> Tensor:
    """Return the embedding [D] of one text."""
    return load().one(text)


def embed_texts(texts: list[str], what: str) -> Tensor:
    """Return the embeddings [N, D] of `texts`, through the disk cache."""
    inputs = [REVISION, tuple(FILES), texts]
    return torch.from_numpy(cached(what, inputs, lambda: (load().many(texts, what).numpy(),))[0])


def _download(folder: Path) -> None:
    """Download the model's files into `folder`, and verify their checksums.

    This avoids `hf_hub_download`, which retries for minutes if the network stalls connections.
    """
    with working_on("the sentence model", total=BYTES) as task:
        for name, checksum in FILES.items():
            content = bytearray()
            for chunk in _chunks(name):
                content += chunk
                task.done += len(chunk)
            if hashlib.sha256(content).hexdigest() != checksum:
                raise ValueError(f"the network sent something else in place of {name}")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, bytes(content))


def _chunks(name: str) -> Iterator[bytes]:
    """Yield the chunks of one of the model's files, or raise TimeoutError if the download stalls.

    A thread does the reading, because a socket's timeout does not cover the DNS lookup and restarts
    for each address tried.
    """
    from huggingface_hub import get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers

    arrived: SimpleQueue[bytes | Exception] = SimpleQueue()

    def read() -> None:
        try:
            url, headers = hf_hub_url(MODEL, name, revision=REVISION), build_hf_headers()
            with get_session().stream(
                "GET", url, headers=headers, timeout=60, follow_redirects=True
            ) as response:
                for chunk in response.raise_for_status().iter_bytes(CHUNK_BYTES):
                    arrived.put(chunk)
            arrived.put(b"")
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    try:
        while chunk := arrived.get(timeout=STALL_SECONDS):
            if isinstance(chunk, Exception):
                raise chunk
            yield chunk
    except Empty:
        raise TimeoutError(f"the network gave no answer for {STALL_SECONDS} s") from None
