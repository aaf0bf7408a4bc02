"""The whole benchmark. Every figure stands beside a yardstick from the same run."""

import os
import platform
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from hangman.benchmark import devices, learning, playing, scaling, starting
from hangman.benchmark.memory import peak_bytes
from hangman.devices.gpu import choose_device
from hangman.errors import HangmanError
from hangman.networks.modelfile import load_model
from hangman.wordfiles.reader import load_words

GAMES_A_STEP = 100  # so that fewer games also shorten the training figures


def benchmark(
    path: str | None, test: str | None, model_name: str, games: int, starts: bool
) -> dict[str, Any]:
    device = choose_device()
    words, model = load_words(path), load_model(model_name)
    words.require_parts("train", "validation")
    held_out = (load_words(test) if test else words).sample(games, 0)
    known, secrets = words.without(held_out), held_out.words
    if not len(known):
        raise HangmanError("Every word of the list would be a secret. Ask for fewer --games.")
    steps = 1 + games // GAMES_A_STEP

    rows = [*playing.rows(known, secrets, model), *learning.rows(words, path, steps)]
    rows += scaling.rows(known.words, secrets, model.speller.shape.orders if model.speller else [])
    rows += starting.rows() if starts else []
    cuda = "There is no usable GPU, so CUDA was not checked."
    if device.type == "cuda":
        row, cuda = devices.compare_play(known, secrets, model, device)
        rows += [row, *devices.training_rows(words, path, steps)]
    return {
        "hardware": _hardware(device),
        "games": len(secrets),
        "rows": list(map(asdict, rows)),
        "peak_bytes": peak_bytes(),
        "cuda": cuda,
    }


def _hardware(device: torch.device) -> str:
    facts = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", facts.read_text()) if facts.exists() else None
    gpu = f", {torch.cuda.get_device_name()}" if device.type == "cuda" else ""
    return (
        f"{named[1] if named else platform.machine()} ({torch.backends.cpu.get_cpu_capability()}), "
        f"{torch.get_num_threads()} threads of {os.cpu_count()}{gpu}; "
        f"Python {platform.python_version()}, torch {torch.__version__}"
    )
