"""The pretrained sentence model, which turns a text into a vector of its meaning.

Its libraries come with the extra `clues`, and are imported at the first clue.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from hangman.devices.compiled import map_on_two_threads
from hangman.errors import HangmanError
from hangman.storage.progress import working_on

# sentence-transformers/all-MiniLM-L6-v2 (Apache 2.0), exported to ONNX with 8-bit weights.
MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FILES = "tokenizer.json", "onnx/model_quantized.onnx"
DIMENSIONS = 384
MOST_TOKENS = 512  # that the model has positions for
BATCH = 128


class Encoder:
    """Gives texts unit vectors, whose dot product says how alike they are in meaning."""

    def __init__(self) -> None:
        # ONNX Runtime reports its use to Microsoft, unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import onnxruntime
            import tokenizers
            from huggingface_hub import hf_hub_download
        except ImportError as error:
            message = f"A clue needs {error.name}: pip install 'hangman-guesser[clues]'"
            raise HangmanError(message) from error

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a pool of its own would not survive a fork
        try:
            # With a commit as the revision, files that are on disk need no network.
            vocabulary, weights = (hf_hub_download(MODEL, f, revision=REVISION) for f in FILES)
            tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # each of the three libraries has errors of its own
            raise HangmanError(
                f"A clue needs the model {MODEL} (24 MB), which could not be downloaded or read "
                f"({type(error).__name__}). Connect to the network for the first clue, and unset "
                "HF_HUB_OFFLINE; or delete a damaged copy from Hugging Face's cache."
            ) from error
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(MOST_TOKENS)
        self._tokenizer = tokenizer.compile()

    def one(self, text: str) -> Tensor:
        """[D]. The model rounds by the batch, so a clue goes alone, and always means the same."""
        return self._run([self._tokenizer.encode(text).ids])[0]

    def many(self, texts: Sequence[str], what: str) -> Tensor:
        """[N, D]. `what` names the texts in the progress display."""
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
        """[N, D], for texts of equally many tokens: the mean of each one's token vectors."""
        ids = np.array(tokens, np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        (states,) = self._session.run(None, inputs)
        return torch.nn.functional.normalize(torch.from_numpy(states.mean(1)), dim=1)


@cache
def encoder() -> Encoder:
    """The process's one copy of the model."""
    return Encoder()


def embed_clues(clues: Sequence[str | None]) -> Tensor:
    """[B, D], as `Board.clues` holds them: zeros where there is no clue."""
    vectors = {clue: encoder().one(clue) for clue in set(clues) if clue}
    nothing = torch.zeros(DIMENSIONS, dtype=torch.float32)
    return torch.stack([vectors[clue] if clue else nothing for clue in clues])
