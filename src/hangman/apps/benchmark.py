"""The speed benchmark. Each figure is compared with a baseline measured in the same run."""

import csv
import io
import os
import platform
import random
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from copy import deepcopy
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch

from hangman.engine import Engine, build_engine
from hangman.game import CPU, Board, Games, Policy, play, rollout
from hangman.models.bilstm import BiLSTM
from hangman.models.layers import Layout
from hangman.models.modelfile import ModelFile, load_model
from hangman.ngram.baselines import WINDOW, Ngram, letter_counts
from hangman.ngram.tables import QUICK, Tables
from hangman.play.guesser import Guesser
from hangman.runtime import shipped
from hangman.runtime.compose import composed, literal
from hangman.runtime.cores import cores
from hangman.runtime.devices import choose_device
from hangman.runtime.errors import HangmanError
from hangman.runtime.limits import USUAL_LIVES
from hangman.simulator.stream import Simulator
from hangman.training.optimizer import build_optimizer
from hangman.training.resume import train_config
from hangman.training.train import train
from hangman.words.alphabet import HIDDEN, PAD, Alphabet
from hangman.words.loading import load_words
from hangman.words.textgame import TextGame
from hangman.words.wordlist import WordList

Row = dict[str, Any]

REPEATS = 3
REPEAT_BUDGET_SECONDS = (
    15  # stop repeating a measurement once its runs have taken this long in total
)
GAMES_PER_STEP = 100  # one timed training step per this many --games, so both scale together
POOLS = 384, 4096  # the simulator's batch sizes, in live games
# Config overrides for timing a distillation step. A GPU trains the network of `experiment=distil`,
# and a CPU trains one of the size of `model=plain`.
DISTILLING = {
    "cuda": ["simulator.bank=20000000"],
    "cpu": [
        "simulator.bank=20000",
        "simulator.games=384",
        "model.width=128",
        "model.blocks=2",
        "model.windows=440000",
    ],
}
GUESSES = 50  # the number of boards on which single guesses are timed
# A script that keeps one core busy. It exits after two minutes, in case nothing kills it.
BUSY_LOOP = "import time\nend = time.time() + 120\nwhile time.time() < end: pass"
COMPARED_GAMES = 500
# Tolerances for comparing a GPU with the CPU. The two differ slightly, because of half precision
# and of ties at the beam's cutoff.
MIN_AGREEMENT = 0.97
MAX_MEAN_PROB_DIFF = 0.005


def measure(path: str | None, test: str | None, name: str, games: int, starts: bool) -> dict:
    """Run every benchmark, and return the table's rows with a description of the hardware.

    `path` is the word list, `test` an optional list of secrets, and `name` the model. `starts`
    adds the rows that time `hangman hint` in a new process.
    """
    device, words, model = choose_device(), load_words(path), load_model(name)
    words.require_parts("train", "validation")
    held_out = (load_words(test) if test else words).sample(games, 0)
    known, secrets = words.without(held_out), held_out.words
    if not len(known):
        raise HangmanError("Every word of the list would be a secret. Ask for fewer --games.")
    steps = 1 + games // GAMES_PER_STEP

    rows = list(playing_rows(known, secrets, model))
    rows += [simulator_row(words, pool, 1 + steps * POOLS[0] // pool) for pool in POOLS]
    rows.append(training_row("plain training", ["model=plain"], words, path, steps, CPU))
    if model.speller and not model.alphabet.lacks(words.alphabet.letters):
        keys = ["experiment=distil", f"data.teacher={name}", *DISTILLING[device.type]]
        rows.append(training_row("distilling", keys, words, path, steps, device))
    rows += guess_rows(known, name)
    rows += starting_rows() if starts else []
    cuda = "There is no usable GPU, so CUDA was not checked."
    if device.type == "cuda":
        on_gpu, cuda = compare_play(known, secrets, model, device)
        rows += [on_gpu, compare_play(known, secrets, load_model("plain"), device)[0]]
    about = {"hardware": hardware(device), "games": len(secrets), "peak_bytes": peak_bytes()}
    return about | {"rows": rows, "cuda": cuda}


def peak_bytes() -> int:
    """Return this process's peak resident memory."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource  # imported here because Windows lacks this module

    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def hardware(device: torch.device) -> str:
    facts = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", facts.read_text()) if facts.exists() else None
    gpu = f", {torch.cuda.get_device_name()}" if device.type == "cuda" else ""
    return (
        f"{named[1] if named else platform.machine()} ({torch.backends.cpu.get_cpu_capability()}), "
        f"{torch.get_num_threads()} threads of {os.cpu_count()}{gpu}; "
        f"Python {platform.python_version()}, torch {torch.__version__}"
    )


def row(what: str, value: float, unit: str, baseline: float, name: str) -> Row:
    """Format a table row that compares `value` with `baseline`, whose label is `name`."""
    ours, theirs = (f"{v:,.0f}" if v >= 100 else f"{v:.3g}" for v in (value, baseline))
    measured, against = f"{ours} {unit}", f"{theirs}, {name}"
    return {"what": what, "measured": measured, "against": against, "ratio": value / baseline}


def timed(count: int, work: Callable[[], Any]) -> tuple[float, Any]:
    """Time `work`, which processes `count` items. Return the items per second, and its result.

    The rate is that of the fastest repeat, since noise can only slow a run down.
    """
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < REPEAT_BUDGET_SECONDS:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return count / min(times), result


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Set torch's thread count temporarily, as a context manager or a decorator."""
    usual = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def speed(policy: Policy, secrets: list[str], alphabet: Alphabet) -> tuple[float, float]:
    """Return the games that `policy` plays per second, and its win rate."""
    play(policy, secrets[:64], alphabet, USUAL_LIVES)  # warm up, to compile the kernels
    return timed(len(secrets), lambda: play(policy, secrets, alphabet, USUAL_LIVES).won.mean())


def playing_rows(known: WordList, secrets: list[str], model: ModelFile) -> Iterator[Row]:
    """Yield each guesser's games per second, with the plain-Python n-gram as the baseline."""
    strings, alphabet = StringNgram(known.words), known.alphabet
    rate, won = timed(len(secrets), lambda: np.mean(list(map(strings.wins, secrets))))
    baseline = "games/s", rate, f"plain Python, winning {won:.1%}"

    search = build_engine(Tables(known, alphabet), QUICK, unseen=True)
    for what, policy in ("ngram", Ngram(known, alphabet)), ("search", search):
        rate, won = speed(policy, secrets, alphabet)
        yield row(f"{what}, winning {won:.1%}", rate, *baseline)
    on_one, on_two = (threads(count)(speed)(search, secrets, alphabet)[0] for count in (1, 2))
    yield row("search on two threads", on_two, "games/s", on_one, "one thread")

    # These rows omit the win rate, because the networks may have been trained on these secrets.
    plain = load_model("plain")
    networks = {"plain": (plain, plain.settings), "neural": (model, model.settings)}
    if model.speller:
        networks["neural, no speller"] = model, model.settings.changed(speller=False)
    for what, (network, settings) in networks.items():
        tables = None if network is plain else Tables(known, network.alphabet)
        engine = build_engine(tables, settings, network, unseen=True)
        yield row(what, speed(engine, secrets, network.alphabet)[0], *baseline)


def simulator_row(words: WordList, pool: int, steps: int) -> Row:
    """Compare the tensor simulator's boards per second with a Python loop over strings.

    Both sample one guess per game and step, in proportion to letter frequency.
    """
    simulator = Simulator(words, pool, greed=1)
    words, letters = simulator.words, simulator.alphabet
    counts = letter_counts(words, Alphabet(letters)).sum(0) + 1
    probs = (counts / counts.sum()).float()
    logits = probs.logit().repeat(pool, 1)
    boards = string_boards(words.words, letters, probs.tolist())

    def by_tensors() -> None:
        for _ in range(steps):
            simulator.dealer.advance(logits)
            simulator.dealer.batch()

    def by_strings() -> None:
        for _ in range(steps):
            string_batch(list(islice(boards, pool)), letters)

    ours, theirs = (timed(steps * pool, work)[0] for work in (by_tensors, by_strings))
    return row(f"simulator, {pool:,} games", ours, "boards/s", theirs, "string loop")


def training_row(
    what: str,
    overrides: list[str],
    words: WordList,
    path: str | None,
    steps: int,
    device: torch.device,
) -> Row:
    """Compare a real training run's throughput with a bare loop over one fixed batch.

    Both train the same architecture, so the ratio shows the overhead of simulator and trainer.
    """
    on_gpu = device.type == "cuda"
    # Report only the second of two logging intervals, so that start-up time is excluded.
    logged = [f"trainer.max_steps={2 * steps}", f"trainer.log_every_n_steps={steps}", "logger=csv"]
    brief = ["validation.games=1", "validation.checks=1", "store_words=false"]
    quiet = [f"trainer.accelerator={device.type}", "trainer.enable_progress_bar=false"]
    keys = composed("train", [*overrides, *logged, *brief, *quiet])
    keys.data.path = literal(path or str(shipped.ENGLISH_WORDS))
    with tempfile.TemporaryDirectory() as keys.out, redirect_stdout(io.StringIO()):
        train(keys)
        metrics = csv.DictReader(Path(keys.out, "metrics.csv").read_text("utf-8").splitlines())
        *_, real = filter(None, (each["train/boards_per_second"] for each in metrics))

    config = train_config(keys, [])
    games, network = config.simulator.games or 0, BiLSTM(words.alphabet, config.model).to(device)
    optimizer = build_optimizer(network, config.optimizer)
    if network.features.windows:
        network.features.windows.table.sparse = not on_gpu
    batch = next(iter(Simulator(words, games, short=config.simulator.short, device=device)))
    layout = Layout(batch.board().lengths(), device)

    def learn_one_batch() -> None:
        for _ in range(steps):
            optimizer.zero_grad()
            with layout.in_use(batch.slots), torch.autocast(device.type, enabled=on_gpu):
                loss = batch.loss(network(*batch[:3]))
            loss.backward()
            optimizer.step()
        loss.item()  # synchronize with the GPU before the timer stops

    bare, _ = timed(steps * games, learn_one_batch)
    baseline = "bare network with cuDNN" if on_gpu else "bare network"
    return row(f"{what} step on {device.type}", float(real), "boards/s", bare, baseline)


def guess_rows(known: WordList, name: str) -> Iterator[Row]:
    """Time unbatched guesses, as a bot makes them: on an idle machine, and with every core busy."""
    with warnings.catch_warnings(action="ignore"):  # `load` may warn that list and model differ
        guesser = Guesser.load(name, known)
    boards = [f"{word[0]}{'_' * (len(word) - 1)}" for word in known.sample(GUESSES, 0).words]
    boards = [board for board in boards if "_" in board and board[0] in guesser.alphabet]

    def rate() -> float:
        return timed(len(boards), lambda: list(map(guesser.guess, boards)))[0]

    for what, busy in ("idle", 0), ("busy", cores()):
        with ExitStack() as stack:
            for _ in range(busy):
                spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", BUSY_LOOP]))
                stack.callback(spinner.kill)
            ours, on_one = rate(), threads(1)(rate)()
        yield row(f"a single guess, {what}", ours, "guesses/s", on_one, "torch on one thread")


def starting_rows() -> Iterator[Row]:
    """Measure the time and memory of a new `hangman hint` process, with a cold and warm cache."""
    # The board is from late in a game, so that the speller runs too.
    hint = ["-m", "hangman", "hint", "_a__er", "-g", "st"]
    with tempfile.TemporaryDirectory() as cache:
        first = cost(hint, cache)
        size = sum(path.stat().st_size for path in Path(cache).rglob("*") if path.is_file()) / 1e6
        warm = min(cost(hint, cache) for _ in range(REPEATS))
        bare = min(cost(["-c", "import torch"], cache) for _ in range(REPEATS))
    for what, (seconds, megabytes) in ("first hint", first), ("warm hint", warm):
        yield row(f"{what}: time", seconds, "s", bare[0], "import torch")
        yield row(f"{what}: memory", megabytes, "MB", bare[1], "import torch")
    yield row("the cache after it", size, "MB", bare[1], "import torch's memory")


def cost(arguments: list[str], cache: str) -> tuple[float, float]:
    """Run Python with `arguments`, and return its wall time in seconds and peak memory in MB.

    Memory is polled, because getrusage would include the parent process's memory too.
    """
    command, environment = [sys.executable, *arguments], os.environ | {"HANGMAN_CACHE": cache}
    started, peak, quiet = time.perf_counter(), 0, subprocess.DEVNULL
    with psutil.Popen(command, env=environment, stdout=quiet, stderr=quiet) as python:
        while python.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, python.memory_info().rss)
            time.sleep(0.01)
    if python.returncode:
        raise HangmanError(f"python {' '.join(arguments)} failed. Run it to see why.")
    return time.perf_counter() - started, peak / 1e6


def compare_play(
    known: WordList, secrets: list[str], model: ModelFile, device: torch.device
) -> tuple[Row, str]:
    """Return a row comparing play on `device` with the CPU, and a sentence on their agreement."""
    tables = None if model.is_board_only() else Tables(known, model.alphabet)
    on_cpu, on_gpu = (
        build_engine(tables, model.settings, deepcopy(model), unseen=True, device=where)
        for where in (CPU, device)
    )
    codes = torch.from_numpy(model.alphabet.encode(secrets[:COMPARED_GAMES]))
    finding = check(on_cpu, on_gpu, Games.deal(codes, len(model.alphabet), USUAL_LIVES))
    cpu_rate, gpu_rate = (speed(policy, secrets, model.alphabet)[0] for policy in (on_cpu, on_gpu))
    what = "plain" if model.is_board_only() else "neural"
    return row(f"{what} on {device.type}", gpu_rate, "games/s", cpu_rate, "CPU"), finding


def check(on_cpu: Engine, on_gpu: Engine, games: Games) -> str:
    """Play `games` on the CPU, and compare the GPU's guess and probabilities on every board.

    Return a sentence on their agreement, or raise `HangmanError` if it is out of tolerance.
    """
    same, prob_diffs = [], []

    def guess(board: Board) -> torch.Tensor:
        guesses = on_cpu(board)
        same.append(on_gpu(board) == guesses)
        prob_diffs.append((on_gpu.probs(board) - on_cpu.probs(board)).abs())
        return guesses

    rollout(guess, games)
    agreement, mean_diff = torch.cat(same).float().mean(), torch.cat(prob_diffs).mean()
    finding = (
        f"The GPU and the CPU chose the same letter on {agreement:.1%} of boards, "
        f"and their chances differ by {mean_diff:.4f} on average."
    )
    if not (agreement >= MIN_AGREEMENT and mean_diff <= MAX_MEAN_PROB_DIFF):
        raise HangmanError(f"The devices disagree. {finding}")
    return finding


# The baselines: the same jobs, as plain Python on strings.


class StringNgram:
    """The `Ngram` baseline in plain Python. Each window of the board votes for one letter."""

    def __init__(self, words: Sequence[str]) -> None:
        windows = Counter(w[i : i + WINDOW] for w in words for i in range(len(w) - WINDOW + 1))
        tallies: dict[str, Counter[str]] = defaultdict(Counter)
        for size in range(1, WINDOW):
            for blanks in combinations(range(WINDOW), size):
                mask = "".join("_" if i in blanks else f"{{{i}}}" for i in range(WINDOW))
                for window, repeats in windows.items():
                    hidden = [window[i] for i in blanks]
                    tallies[mask.format(*window)][max(hidden, key=hidden.count)] += repeats
        self.ranked = {}
        for masked, tally in tallies.items():
            total, letters = tally.total(), sorted(tally, key=lambda c: (-tally[c], c))
            self.ranked[masked] = [(letter, tally[letter] / total) for letter in letters]

        overall = Counter("".join(words))
        self.alphabet_size, self.by_length = len(overall), {}
        for length in set(map(len, words)):
            own = Counter("".join(word for word in words if len(word) == length))
            self.by_length[length] = sorted(overall, key=lambda c: (-own[c], -overall[c], c))

    def __call__(self, board: str, guessed: Container[str]) -> str:
        votes: dict[str, float] = {}
        for start in range(len(board) - WINDOW + 1):
            for letter, share in self.ranked.get(board[start : start + WINDOW], ()):
                if letter not in guessed:
                    votes[letter] = votes.get(letter, 0) + share
                    break
        if votes:
            return max(sorted(votes), key=votes.__getitem__)
        length = len(board)
        if length not in self.by_length:
            length = min(self.by_length, key=lambda listed: (abs(listed - len(board)), listed))
        return next(letter for letter in self.by_length[length] if letter not in guessed)

    def wins(self, secret: str) -> bool:
        game = TextGame(secret, USUAL_LIVES)
        while not game.is_over() and len(game.hits) < self.alphabet_size:
            game.guess(self(game.board(), game.hits))
        return not game.hidden


def string_boards(words: list[str], letters: str, probs: list[float]) -> Iterator[tuple]:
    """Play random games forever, and yield each turn's (board, guessed letters, lives, secret)."""
    draw = random.Random(0)
    while True:
        game, weights = TextGame(draw.choice(words), USUAL_LIVES), list(probs)
        while not game.is_over():
            yield game.board(), "".join(game.hits), game.lives, game.secret
            (place,) = draw.choices(range(len(letters)), weights)
            weights[place] = 0
            game.guess(letters[place])


def string_batch(turns: list[tuple], letters: str) -> list[torch.Tensor]:
    """Encode `turns` as tensors: boards [B, L], guessed [B, A], lives [B] and secrets [B, L]."""
    code = {letter: place for place, letter in enumerate(letters)} | {"_": HIDDEN, " ": PAD}
    boards, guessed, lives, secrets = zip(*turns, strict=True)
    width = max(map(len, boards))
    fields = (
        [[code[c] for c in board.ljust(width)] for board in boards],
        [[c in tried for c in letters] for tried in guessed],
        lives,
        [[code[c] for c in secret.ljust(width)] for secret in secrets],
    )
    return [torch.from_numpy(np.array(field)) for field in fields]
