"""What a run starts from: nothing, the model of `init=`, or its own folder, of any release."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
import yaml
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from hangman.game import to_indices
from hangman.models.format1 import weight_name
from hangman.models.modelfile import (
    BEST,
    LAST,
    WORDS,
    ModelFile,
    ancestry,
    load_checkpoint,
    load_model,
    words_beside,
    write_words,
)
from hangman.models.plugins import BUILT_IN, TARGET, by_target, require_trust
from hangman.runtime.compose import brief_errors, composed, key_of, literal, resolved
from hangman.runtime.errors import HangmanError, HangmanWarning
from hangman.runtime.files import PARTIAL, expand, write_atomically
from hangman.runtime.records import flatten
from hangman.runtime.shipped import CONFIGS, MODELS
from hangman.simulator.stream import Simulator
from hangman.training.config import AUTO, UNSAVED, TrainConfig, void_trainer_keys
from hangman.training.distilling import Teacher, named_teacher, teacher_of
from hangman.words.files.reader import load_list
from hangman.words.wordlist import WordList

FINE_TUNING_RATE = 0.03  # divided by the width, since a wider network needs a lower rate
SAVED = "config.yaml"  # in a run's folder
# Optimizer keys that choose how a step is computed, and so must suit the device.
IMPLEMENTATION_KEYS = ("foreach", "fused", "capturable", "differentiable")
MOVABLE: tuple[str, ...] = ("trainer", "data", "logger", "callbacks")  # a resume may change these
# So may the keys that a device can refuse, or run out of memory for.
MOVABLE += ("simulator.games", "simulator.beam", "simulator.folds", "search.order")
MOVABLE += ("simulator.bank",)
MOVABLE += ("speller.words", "validation.games", *(f"optimizer.{k}" for k in IMPLEMENTATION_KEYS))
# What a run had that was saved before a key existed, where that is not the key's default.
ABSENT = {"speller": {"enabled": False, "epochs": None}}


def train_config(keys: DictConfig, arguments: Sequence[str]) -> TrainConfig:
    """The checked config, with what `resume=` or `init=` sets. `arguments` are the typed ones."""
    config, given = TrainConfig.of(resolved(keys)), set(map(key_of, arguments))
    if config.resume is not None:
        return _resumed(config, expand(config.resume), given)
    return config if config.init is None else _shaped_by_init(config, config.init, given)


def _shaped_by_init(config: TrainConfig, name: str, given: set[str]) -> TrainConfig:
    """With the shape of the model that it starts from, and that model's search as the default."""
    start = load_model(name, config.trust_code)
    shape = replace(start.config, dropout=config.model.dropout)  # no weight depends on it
    if shape != config.model and any(key.startswith("model") for key in given - {"model.dropout"}):
        message = f"init={name} sets the network's shape, so the other model keys are ignored."
        warnings.warn(message, HangmanWarning, stacklevel=2)
    speller = config.speller
    if start.speller:
        speller = replace(speller, **asdict(replace(start.speller.config, dropout=speller.dropout)))
    search = asdict(start.settings.changed(**config.search))
    optimizer = config.optimizer
    if "optimizer.lr" not in given and optimizer.lr in _shipped_rates():
        optimizer = replace(optimizer, lr=min(optimizer.lr, FINE_TUNING_RATE / shape.width))
    return replace(config, model=shape, speller=speller, search=search, optimizer=optimizer)


def _shipped_rates() -> set[float]:
    """Those of our own configs, which are for training from nothing. Any other is the user's."""
    files = (yaml.safe_load(path.read_text("utf-8")) for path in CONFIGS.rglob("*.yaml"))
    return {keys["optimizer"]["lr"] for keys in files if "lr" in keys.get("optimizer", {})}


def _resumed(asked: TrainConfig, path: Path, given: set[str]) -> TrainConfig:
    folder = path.parent if path.is_file() else path
    if asked.out is not None and expand(asked.out).resolve() != folder.resolve():
        raise HangmanError("A resumed run stays in its folder: leave out= away.")
    name = HydraConfig.get().job.config_name if HydraConfig.initialized() else None
    default, saved = resolved(composed(name or "train")), _saved_keys(folder)
    with brief_errors():
        # Keys added since the run was saved take their defaults. Interpolations stay text.
        merged = OmegaConf.merge(*map(literal, (default | {"logger": {}}, ABSENT, saved)))
    kept = TrainConfig.of(resolved(DictConfig(merged))).tree()
    require_trust(kept, folder / SAVED, asked.trust_code)

    # A run whose optimizer refused its first step has learnt nothing yet.
    movable = MOVABLE if (folder / LAST).exists() else (*MOVABLE, "optimizer.")
    named = given | {f"{key.replace('/', '.')}.{TARGET}" for key in given}  # a group sets that
    usual, before, recorded = map(flatten, (TrainConfig.of(default).tree(), kept, saved))
    for key, value in flatten(asked.tree()).items():
        by_recipe = key in recorded and value != usual.get(key)
        fixed = not key.startswith((*movable, *UNSAVED))
        if key == "data.teacher":  # a model may move, and is then known by its hash
            fixed = not (isinstance(value, str) and isinstance(before[key], str))
        if fixed and (key in named or by_recipe) and value != before.get(key):
            raise HangmanError(
                f"{key} is {before.get(key)} in {folder}; resuming cannot change it."
            )
    if "trainer" in given:  # the group chooses the devices, and leaves the budget alone
        given = given - {"trainer"} | {"trainer.accelerator", "trainer.devices"}
    tree, changes = (OmegaConf.create(literal(each)) for each in (kept, asked.tree()))
    for key in sorted(given):
        if key.startswith(movable):
            change = OmegaConf.select(changes, key)
            change = (
                OmegaConf.to_container(change, resolve=True)
                if OmegaConf.is_config(change)
                else change
            )
            OmegaConf.update(tree, key, literal(change), merge=False)
    own = {"out": None, "resume": str(folder), "trust_code": asked.trust_code, "init": None}
    config = TrainConfig.of(resolved(tree) | own)
    config.init = kept["init"]  # for a run that was killed before its first step
    return config


def _saved_keys(folder: Path) -> dict[str, Any]:
    """A run's config.yaml, in today's keys."""
    try:
        saved = yaml.safe_load((folder / SAVED).read_text("utf-8"))
        saved = resolved(DictConfig(saved)) | UNSAVED
        saved["model"]["encoder"] = by_target(saved["model"].get("encoder", {"kind": "lstm"}))
        saved["optimizer"] = by_target(saved["optimizer"])
        saved["logger"] = by_target(saved.get("logger", {TARGET: BUILT_IN["tensorboard"]}))
        saved["data"].pop("speller", None)
        for key in void_trainer_keys(saved["trainer"]):  # which earlier releases accepted
            del saved["trainer"][key]
        sampled = saved["data"].pop("sampled", 0)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError):
        raise HangmanError(f"{folder} is not a run's folder: it has no sound {SAVED}.") from None
    if sampled:
        message = f"{folder} used data.sampled, which is gone. It resumes on its list alone."
        warnings.warn(message, HangmanWarning, stacklevel=2)
    return saved


def record_run(config: TrainConfig, folder: Path, words: WordList) -> None:
    """Write what a resume needs, beside the checkpoint: the keys and the list."""
    for leftover in folder.glob(f".*{PARTIAL}"):
        leftover.unlink()
    if config.store_words is None and not (folder / WORDS).exists():
        write_words(folder, words)
    tree = config.tree() | UNSAVED
    # Absolute paths, so that the run resumes from any working folder.
    tree["data"]["path"] = _absolute(config.data.path)
    if config.distils() and config.data.teacher not in (AUTO, *MODELS):
        tree["data"]["teacher"] = _absolute(config.data.teacher)
    tree["init"] = config.init if config.init in MODELS else _absolute(config.init)
    write_atomically(folder / SAVED, OmegaConf.to_yaml(literal(tree)))


def _absolute(path: str | None) -> str | None:
    return path and str(expand(path).absolute())


@dataclass(frozen=True)
class Start:
    """The list, its teacher, and the weights to go on from. The rest is a resumed run's alone."""

    words: WordList
    teacher: Teacher | None
    model: ModelFile | None = None
    checkpoint: Path | None = None
    step: int = 0
    spent: dict[str, Any] = field(default_factory=lambda: {"seconds": 0, "boards": 0})


def starting_point(config: TrainConfig, other_list: bool) -> Start:
    """A resumed run reads its own copy of the list, unless `other_list` says where it is."""
    data, folder = config.data, Path(config.resume or "")
    if config.resume and not (folder / LAST).exists() and (folder / BEST).exists():
        raise HangmanError(
            f"{folder / LAST} is missing, so the run cannot resume. "
            f"To train its model further, start a new run with init={folder}."
        )
    last = (
        load_model(folder / LAST, config.trust_code)
        if config.resume and (folder / LAST).exists()
        else None
    )
    words = None
    if config.resume and not other_list:
        words = last.words if last else words_beside(folder)
    named = named_teacher(config)
    if not words and named and data.path is None:
        words = named.model.words_to_play(None, named.name, "data.path=")
    if not words:
        reading = load_list(data.path, data.encoding, data.column, data.weights)
        logging.getLogger(__name__).info("%s", reading.summary())
        words = reading.words
    teacher = teacher_of(config, words, named) if config.distils() else None
    if last is None:
        initial = _initial_model(config.init, config.trust_code) if config.init else None
        return Start(words, teacher, initial)
    if teacher and last.teacher and not teacher.is_recorded_as(last.teacher):
        raise HangmanError(
            f"{teacher.name} is not the teacher that {folder} began with. "
            f"Give that one with data.teacher=, or start a new run with init={folder}."
        )
    if last.digest != words.digest:
        raise HangmanError(
            f"The word list has changed since {folder} began. "
            "Give the first one with data.path=, or start a new run."
        )
    if last.config != config.model:
        raise HangmanError(
            f"{folder / LAST} holds another network than the run's config describes."
        )
    checkpoint = load_checkpoint(folder / LAST)
    spent = checkpoint["callbacks"].get("Supervisor") or checkpoint["callbacks"]["Budget"]
    # Absolute, because Lightning reads a path that starts with http as a URL.
    return Start(words, teacher, last, (folder / LAST).absolute(), checkpoint["global_step"], spent)


def _initial_model(name: str, trust_code: bool) -> ModelFile:
    model = load_model(name, trust_code)
    return replace(model, origin=ancestry(name, model))


def best_record(config: TrainConfig, start: Start, finished: bool) -> dict[str, Any]:
    """The facts of a resumed run's best model, which may be ahead of its checkpoint."""
    if not (start.checkpoint and start.model):
        return {}
    path = Path(config.resume or "", BEST)
    if not path.exists() and not finished:
        return {}
    try:
        return load_model(path, config.trust_code).record
    except HangmanError as error:
        write_atomically(path, start.model.to_bytes(bool(config.store_words)))
        message = f"{path} was lost or damaged, and now holds the model in {LAST}. ({error})"
        warnings.warn(message, HangmanWarning, stacklevel=2)
        return start.model.record


def upgrade_format_1(checkpoint: dict[str, Any], order: list[str]) -> None:
    """Rename its weights in place, and put the optimizer's state in the `order` of today's."""
    if "Supervisor" not in checkpoint["callbacks"]:
        return
    checkpoint["callbacks"] = {"Budget": checkpoint["callbacks"]["Supervisor"]}
    state = {f"network.{weight_name(old)}": v for old, v in checkpoint["state_dict"].items()}
    checkpoint["state_dict"] = state
    # The optimizer numbered the blocks' matrices first, and then the rest.
    names = sorted(state, key=lambda name: not (".blocks." in name and state[name].ndim == 2))
    for group in checkpoint["optimizer_states"][0]["param_groups"]:
        group["params"].sort(key=lambda number: order.index(names[number]))


def games_of_format_3(pool: list[torch.Tensor], simulator: Simulator) -> list[torch.Tensor]:
    """The simulator's state, from games whose secrets are spelt out. Empty if one is unlisted."""
    secrets, _, guessed, lives, _, greed = pool
    places = {word: place for place, word in enumerate(simulator.words.words)}
    words = [places.get(word, -1) for word in simulator.show(to_indices(secrets, guessed.shape[1]))]
    return [torch.tensor(words), guessed, lives, greed] if min(words) >= 0 else []
