"""The benchmark. Every figure stands beside a yardstick from the same run."""

import io
import os
import platform
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from copy import deepcopy
from dataclasses import asdict
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig

from hangman.apps.benchmark.yardsticks import (
    REPEATS,
    Row,
    StringNgram,
    peak_bytes,
    per_second,
    string_batches,
    threads,
)
from hangman.engine import Engine, build_engine
from hangman.game import CPU, Board, Games, Policy, play, rollout
from hangman.models.layers import Layout
from hangman.models.modelfile import BEST, ModelFile, load_model, read_record
from hangman.ngram.baselines import Ngram, letter_counts
from hangman.ngram.tables import QUICK, Tables
from hangman.runtime import limits
from hangman.runtime.cache import cache_folder
from hangman.runtime.compose import composed
from hangman.runtime.devices import choose_device
from hangman.runtime.errors import HangmanError
from hangman.runtime.limits import USUAL_LIVES
from hangman.simulator import Simulator
from hangman.training.data import HangmanData
from hangman.training.losses import Target
from hangman.training.module import HangmanModule
from hangman.training.resume import train_config
from hangman.training.train import train
from hangman.words.alphabet import Alphabet
from hangman.words.files.reader import load_words
from hangman.words.wordlist import WordList

GAMES_A_STEP = 100  # so that fewer games also shorten the training figures
LARGE_POOL = 4096  # live games, as suits a GPU
GROWTH = 10
COMPARED_GAMES = 500
# Half precision, and ties at the edge of the beam, part the two a little.
LEAST_AGREEMENT = 0.97
MOST_DRIFT = 0.005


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

    rows = [*playing_rows(known, secrets, model), *learning_rows(words, path, steps)]
    rows += scaling_rows(known.words, secrets, model.speller.config.orders if model.speller else [])
    rows += starting_rows() if starts else []
    cuda = "There is no usable GPU, so CUDA was not checked."
    if device.type == "cuda":
        row, cuda = compare_play(known, secrets, model, device)
        rows += [row, *gpu_training_rows(words, path, steps)]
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


def speed(policy: Policy, secrets: list[str], alphabet: Alphabet) -> tuple[float, float]:
    """Games a second, and the share won."""
    play(policy, secrets[:64], alphabet, USUAL_LIVES)  # compiles
    played = []
    rate = per_second(
        len(secrets), lambda: played.append(play(policy, secrets, alphabet, USUAL_LIVES))
    )
    return rate, float(played[0].won.mean())


def playing_rows(known: WordList, secrets: list[str], model: ModelFile) -> Iterator[Row]:
    baseline, won = _baseline(known, secrets)
    name, alphabet = f"plain Python, winning {won:.1%}", known.alphabet
    rate, won = speed(Ngram(known, alphabet), secrets, alphabet)
    yield Row.of(f"ngram, winning {won:.1%}", rate, "games/s", baseline, name)

    search = build_engine(Tables(known, alphabet), QUICK, unseen=True)
    rate, won = speed(search, secrets, alphabet)
    yield Row.of(f"search, winning {won:.1%}", rate, "games/s", baseline, name)
    by_threads = []
    for count in (1, 2):
        with threads(count):
            by_threads.append(speed(search, secrets, alphabet)[0])
    yield Row.of("search on two threads", by_threads[1], "games/s", by_threads[0], "one thread")

    # No win rate: the network may have trained on these secrets.
    variants = {"neural": model.settings}
    if model.speller:
        variants["neural, no speller"] = model.settings.changed(speller=False)
    tables = Tables(known, model.alphabet)
    for what, settings in variants.items():
        neural = build_engine(tables, settings, model, unseen=True)
        yield Row.of(what, speed(neural, secrets, model.alphabet)[0], "games/s", baseline, name)
    plain = load_model("plain")
    engine = build_engine(None, plain.settings, plain, unseen=True)
    yield Row.of("plain", speed(engine, secrets, plain.alphabet)[0], "games/s", baseline, name)


def _baseline(known: WordList, secrets: list[str]) -> tuple[float, float]:
    ngram = StringNgram(known.words)
    rate = per_second(len(secrets), lambda: sum(map(ngram.wins, secrets)))
    return rate, sum(map(ngram.wins, secrets)) / len(secrets)


def short_run(path: str | None, steps: int, *overrides: str) -> DictConfig:
    quiet = ["validation.games=1", "validation.checks=1", "store_words=false"]
    quiet.append("trainer.enable_progress_bar=false")
    data = [f"data.path={path}"] if path else []
    return composed("train", [*quiet, *data, f"trainer.max_steps={steps}", *overrides])


def training_speed(keys: DictConfig) -> float:
    """Of a real run, with Lightning, the dashboard and the saving."""
    with tempfile.TemporaryDirectory() as keys.out, redirect_stdout(io.StringIO()):
        train(keys)
        record = read_record(Path(keys.out, BEST))
    return record["boards"] / record["seconds"]


def learning_rows(words: WordList, path: str | None, steps: int) -> Iterator[Row]:
    keys = short_run(path, steps, "model=plain", "trainer.accelerator=cpu")
    for pool in (keys.simulator.games, LARGE_POOL):
        yield _simulator_row(words, pool, 1 + steps * keys.simulator.games // pool)
    yield step_row(keys, words, steps, CPU)


def step_row(keys: DictConfig, words: WordList, steps: int, device: torch.device) -> Row:
    """A `plain` run, beside the same network learning one fixed batch over and over."""
    config = train_config(keys, [])
    module = HangmanModule(config, HangmanData(config, words)).to(device)
    optimizer, games = (
        module.configure_optimizers(),
        module.data.simulator.batch().games().to(device),
    )
    layout = Layout(games.board.lengths(), device)
    target = Target.of_secrets(games, layout)

    def bare() -> None:
        for _ in range(steps):
            optimizer.zero_grad()
            with torch.autocast(device.type, enabled=device.type == "cuda"):
                prediction = module.network.predict(games.board, layout)
            loss = module.loss(prediction, target)["loss"]
            loss.backward()
            module.configure_gradient_clipping(optimizer, config.trainer.gradient_clip_val)
            optimizer.step()
        loss.item()  # waits for a GPU

    yardstick = per_second(steps * config.simulator.games, bare)
    what = f"plain training step on {device.type}"
    return Row.of(what, training_speed(keys), "boards/s", yardstick, "bare network")


def _simulator_row(words: WordList, pool: int, steps: int) -> Row:
    """Both simulators draw one guess a step, by letter frequency."""
    simulator = Simulator(words, pool, greed=1)
    words, alphabet = simulator.words, simulator.alphabet
    counts = letter_counts(words, alphabet).sum(0) + 1
    chances = (counts / counts.sum()).float()
    logits = chances.logit().repeat(pool, 1)
    strings = string_batches(words.words, alphabet.letters, chances.tolist(), pool)

    def simulate() -> None:
        for _ in range(steps):
            simulator.advance(logits)
            simulator.batch()

    by_tensors = per_second(steps * pool, simulate)
    by_strings = per_second(steps * pool, lambda: deque(islice(strings, steps), 0))
    return Row.of(f"simulator, {pool:,} games", by_tensors, "boards/s", by_strings, "string loop")


def scaling_rows(known: list[str], secrets: list[str], orders: list[int]) -> Iterator[Row]:
    """Preparing includes the tables of the speller's `orders`."""
    costs = []
    for growth in (1, GROWTH):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "words.txt"
            _apart(_write_grown, path, known, secrets, growth)
            costs.append(_apart(_costs, path, secrets, orders))
    kinds = [("time to prepare", "s"), ("memory to prepare", "MB"), ("search", "games/s")]
    for (what, unit), small, large in zip(kinds, *costs, strict=True):
        yield Row.of(f"list × {GROWTH}: {what}", large, unit, small, f"{len(known):,} words")


def _apart(function: Callable[..., Any], *arguments: object) -> Any:
    """In a process of its own, so that the peak of memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _write_grown(path: Path, known: list[str], secrets: list[str], growth: int) -> None:
    """New words join the start of one listed word to the end of another."""
    words, withheld, draw = set(known), set(secrets), random.Random(0)
    for _ in range(4 * growth * len(known)):  # a tiny list runs out of new words
        if len(words) >= growth * len(known):
            break
        start, end = draw.choices(known, k=2)
        word = (start[: (len(start) + 1) // 2] + end[len(end) // 2 :])[: limits.WORD_LETTERS]
        if word not in withheld:
            words.add(word)
    path.write_text("\n".join(sorted(words)), "utf-8")


def _costs(path: Path, secrets: list[str], orders: list[int]) -> tuple[float, float, float]:
    usual_cache = str(cache_folder())
    os.environ["HANGMAN_CACHE"] = str(path.parent)  # empty, so that nothing is read ready-made
    before, started = peak_bytes(), time.perf_counter()
    words = load_words(path)
    tables = Tables(words, words.alphabet)
    search = build_engine(tables, QUICK, unseen=True)
    tables.ngrams(orders)
    seconds, megabytes = time.perf_counter() - started, max(1, (peak_bytes() - before) / 1e6)
    os.environ["HANGMAN_CACHE"] = usual_cache  # which has the kernels
    return seconds, megabytes, speed(search, secrets, words.alphabet)[0]


# A late board, so that the speller runs too.
HINT = "from hangman.apps.app import main; main(['hint', '_a__er', '-g', 'st'])"
PEAK = "import atexit; atexit.register(lambda: print(peak_bytes()))"


def starting_rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        first = _cost(HINT, cache)
        size = sum(path.stat().st_size for path in Path(cache).rglob("*") if path.is_file()) / 1e6
        tries = [(_cost(HINT, cache), _cost("import torch", cache)) for _ in range(REPEATS)]
    warm, bare = map(min, zip(*tries, strict=True))
    for what, (seconds, megabytes) in (("first hint", first), ("warm hint", warm)):
        yield Row.of(f"{what}: time", seconds, "s", bare[0], "import torch")
        yield Row.of(f"{what}: memory", megabytes, "MB", bare[1], "import torch")
    yield Row.of("the cache after it", size, "MB", bare[1], "import torch's memory")


def _cost(code: str, cache: str) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    script = f"from hangman.apps.benchmark.yardsticks import peak_bytes; {PEAK}; {code}"
    started = time.perf_counter()
    printed = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"HANGMAN_CACHE": cache},
        capture_output=True,
        check=True,
    ).stdout
    return time.perf_counter() - started, int(printed.split()[-1]) / 1e6


def check(on_cpu: Engine, on_device: Engine, games: Games, device: torch.device) -> str:
    """Follow the CPU's games, and ask the device about every board of them."""
    same, drifts = [], []

    def guess(board: Board) -> torch.Tensor:
        guesses = on_cpu(board)
        same.append(on_device(board) == guesses)
        drifts.append((on_device.chances(board) - on_cpu.chances(board)).abs())
        return guesses

    rollout(guess, games)
    agreement, drift = torch.cat(same).float().mean(), torch.cat(drifts).mean()
    finding = (
        f"{device.type} and the CPU chose the same letter on {agreement:.1%} of boards, "
        f"and their chances differ by {drift:.4f} on average."
    )
    if not (agreement >= LEAST_AGREEMENT and drift <= MOST_DRIFT):
        raise HangmanError(f"The devices disagree: {finding}")
    return finding


def compare_play(
    known: WordList, secrets: list[str], model: ModelFile, device: torch.device
) -> tuple[Row, str]:
    tables = Tables(known, model.alphabet)
    on_cpu, on_device = (
        build_engine(tables, model.settings, deepcopy(model), unseen=True, device=where)
        for where in (CPU, device)
    )
    codes = torch.from_numpy(model.alphabet.encode(secrets[:COMPARED_GAMES]))
    finding = check(on_cpu, on_device, Games.deal(codes, len(model.alphabet), USUAL_LIVES), device)
    here, there = (speed(policy, secrets, model.alphabet)[0] for policy in (on_cpu, on_device))
    return Row.of(f"neural on {device.type}", there, "games/s", here, "CPU"), finding


def gpu_training_rows(words: WordList, path: str | None, steps: int) -> Iterator[Row]:
    on_gpu = ["trainer.accelerator=gpu", f"simulator.games={LARGE_POOL}"]
    yield step_row(
        short_run(path, steps, "model=plain", *on_gpu), words, steps, torch.device("cuda")
    )
    for name in ("bilstm", "plain"):
        there, here = (
            training_speed(short_run(path, steps, f"model={name}", *where))
            for where in (on_gpu, ["trainer.accelerator=cpu"])
        )
        yield Row.of(f"{name} training on cuda", there, "boards/s", here, "CPU")
