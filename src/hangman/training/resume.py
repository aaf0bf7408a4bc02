"""How a run starts: from scratch, from the model in `init=`, or from the run in `resume=`.

Runs that were saved by earlier releases are upgraded as they load.
"""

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
from hangman.models.plugins import BUILT_IN, TARGET, kind_to_target, require_trust
from hangman.runtime.compose import brief_errors, composed, key_of, literal, resolved
from hangman.runtime.errors import HangmanError, HangmanWarning
from hangman.runtime.files import PARTIAL, expand, write_atomically
from hangman.runtime.records import flatten
from hangman.runtime.shipped import CONFIGS, MODELS
from hangman.simulator.stream import Simulator
from hangman.training.config import AUTO, UNSAVED, TrainConfig, ignored_trainer_keys
from hangman.training.distilling import Teacher, named_teacher, teacher_of
from hangman.words.files.reader import load_list
from hangman.words.wordlist import WordList

# Fine-tuning's learning rate is at most this over the width: a wider network needs a lower rate.
FINE_TUNING_RATE = 0.03
CONFIG_FILE = "config.yaml"  # in a run's folder
# Optimizer options that select an implementation of the step, and so depend on the device.
IMPLEMENTATION_KEYS = ("foreach", "fused", "capturable", "differentiable")
# Prefixes of the config keys that a resume may change: four whole sections, and then the keys
# that another device may not support or have the memory for.
MUTABLE: tuple[str, ...] = ("trainer", "data", "logger", "callbacks")
MUTABLE += ("simulator.games", "simulator.beam", "simulator.folds", "search.order")
MUTABLE += ("simulator.bank",)
MUTABLE += ("speller.words", "validation.games", *(f"optimizer.{k}" for k in IMPLEMENTATION_KEYS))
# The values to assume for a run saved before these keys existed. They differ from the defaults.
LEGACY_VALUES = {"speller": {"enabled": False, "epochs": None}}


def train_config(keys: DictConfig, arguments: Sequence[str]) -> TrainConfig:
    """Return the validated config, with the settings that `resume=` or `init=` implies.

    `arguments` are the command-line overrides, which show which keys the user set explicitly.
    """
    config, given = TrainConfig.of(resolved(keys)), set(map(key_of, arguments))
    if config.resume is not None:
        return _resumed(config, expand(config.resume), given)
    return config if config.init is None else _shaped_by_init(config, config.init, given)


def _shaped_by_init(config: TrainConfig, name: str, given: set[str]) -> TrainConfig:
    """Adapt `config` to fine-tune the model `name`.

    The model sets the architecture and the default search settings. The learning rate is capped
    unless the user chose it.
    """
    start = load_model(name, config.trust_code)
    shape = replace(start.config, dropout=config.model.dropout)  # dropout has no weights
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
    """Return the learning rates in the packaged configs, which suit training from scratch.

    Any other rate must have been chosen by the user.
    """
    files = (yaml.safe_load(path.read_text("utf-8")) for path in CONFIGS.rglob("*.yaml"))
    return {keys["optimizer"]["lr"] for keys in files if "lr" in keys.get("optimizer", {})}


def _resumed(requested: TrainConfig, path: Path, given: set[str]) -> TrainConfig:
    """Return the saved config of the run at `path`, with the permitted overrides applied.

    `given` holds the keys set on the command line, and `requested` the config composed from them.
    An attempt to change a key outside `MUTABLE` is an error.
    """
    folder = path.parent if path.is_file() else path
    if requested.out is not None and expand(requested.out).resolve() != folder.resolve():
        raise HangmanError("A resumed run stays in its folder: leave out= away.")
    name = HydraConfig.get().job.config_name if HydraConfig.initialized() else None
    default, saved = resolved(composed(name or "train")), _saved_keys(folder)
    with brief_errors():
        # Keys added since the run was saved take their defaults. `literal` escapes any ${...}.
        merged = OmegaConf.merge(*map(literal, (default | {"logger": {}}, LEGACY_VALUES, saved)))
    saved_tree = TrainConfig.of(resolved(DictConfig(merged))).tree()
    require_trust(saved_tree, folder / CONFIG_FILE, requested.trust_code)

    # With no checkpoint, the optimizer may have failed on its first step, so it may change too.
    mutable = MUTABLE if (folder / LAST).exists() else (*MUTABLE, "optimizer.")
    # Choosing from a config group, as in optimizer=adamw, also sets that group's `_target_`.
    named = given | {f"{key.replace('/', '.')}.{TARGET}" for key in given}
    flat_default, flat_saved, recorded = map(
        flatten, (TrainConfig.of(default).tree(), saved_tree, saved)
    )
    for key, value in flatten(requested.tree()).items():
        set_by_config_file = key in recorded and value != flat_default.get(key)
        fixed = not key.startswith((*mutable, *UNSAVED))
        if key == "data.teacher":  # a teacher's path may change; its hash is checked later
            fixed = not (isinstance(value, str) and isinstance(flat_saved[key], str))
        if fixed and (key in named or set_by_config_file) and value != flat_saved.get(key):
            raise HangmanError(
                f"{key} is {flat_saved.get(key)} in {folder}; resuming cannot change it."
            )
    if "trainer" in given:  # trainer=gpu and the like change the devices, but not the budget
        given = given - {"trainer"} | {"trainer.accelerator", "trainer.devices"}
    tree, changes = (OmegaConf.create(literal(each)) for each in (saved_tree, requested.tree()))
    for key in sorted(given):
        if key.startswith(mutable):
            change = OmegaConf.select(changes, key)
            change = (
                OmegaConf.to_container(change, resolve=True)
                if OmegaConf.is_config(change)
                else change
            )
            OmegaConf.update(tree, key, literal(change), merge=False)
    reset = {"out": None, "resume": str(folder), "trust_code": requested.trust_code, "init": None}
    config = TrainConfig.of(resolved(tree) | reset)
    config.init = saved_tree["init"]  # needed if the run was killed before its first checkpoint
    return config


def _saved_keys(folder: Path) -> dict[str, Any]:
    """Read a run's config.yaml, and upgrade the keys of earlier releases to the current ones."""
    try:
        saved = yaml.safe_load((folder / CONFIG_FILE).read_text("utf-8"))
        saved = resolved(DictConfig(saved)) | UNSAVED
        saved["model"]["encoder"] = kind_to_target(saved["model"].get("encoder", {"kind": "lstm"}))
        saved["optimizer"] = kind_to_target(saved["optimizer"])
        saved["logger"] = kind_to_target(saved.get("logger", {TARGET: BUILT_IN["tensorboard"]}))
        saved["data"].pop("speller", None)
        for key in ignored_trainer_keys(saved["trainer"]):  # earlier releases accepted these keys
            del saved["trainer"][key]
        sampled = saved["data"].pop("sampled", 0)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError):
        raise HangmanError(
            f"{folder} is not a run's folder: it has no sound {CONFIG_FILE}."
        ) from None
    if sampled:
        message = f"{folder} used data.sampled, which is gone. It resumes on its list alone."
        warnings.warn(message, HangmanWarning, stacklevel=2)
    return saved


def record_run(config: TrainConfig, folder: Path, words: WordList) -> None:
    """Write the config and the word list to `folder`. A resume needs both, and the checkpoint."""
    for leftover in folder.glob(f".*{PARTIAL}"):
        leftover.unlink()
    if config.store_words is None and not (folder / WORDS).exists():
        write_words(folder, words)
    tree = config.tree() | UNSAVED
    # Save absolute paths, so that the run resumes from any working directory.
    tree["data"]["path"] = _absolute(config.data.path)
    if config.distils() and config.data.teacher not in (AUTO, *MODELS):
        tree["data"]["teacher"] = _absolute(config.data.teacher)
    tree["init"] = config.init if config.init in MODELS else _absolute(config.init)
    write_atomically(folder / CONFIG_FILE, OmegaConf.to_yaml(literal(tree)))


def _absolute(path: str | None) -> str | None:
    return path and str(expand(path).absolute())


@dataclass(frozen=True)
class Start:
    """What a run starts from: its word list, its teacher, and any initial weights in `model`.

    Only a resumed run has a `checkpoint`, a `step`, and seconds and boards already `spent`.
    """

    words: WordList
    teacher: Teacher | None
    model: ModelFile | None = None
    checkpoint: Path | None = None
    step: int = 0
    spent: dict[str, Any] = field(default_factory=lambda: {"seconds": 0, "boards": 0})


def starting_point(config: TrainConfig, other_list: bool) -> Start:
    """Load the word list, the teacher and the weights, and check that they match a resumed run.

    A resumed run reads its own saved copy of the list, unless `other_list` is true, which means
    that the command line gave `data.path`.
    """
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
    # Make the path absolute, because Lightning treats one that starts with "http" as a URL.
    return Start(words, teacher, last, (folder / LAST).absolute(), checkpoint["global_step"], spent)


def _initial_model(name: str, trust_code: bool) -> ModelFile:
    model = load_model(name, trust_code)
    return replace(model, origin=ancestry(name, model))


def best_record(config: TrainConfig, start: Start, finished: bool) -> dict[str, Any]:
    """Return the training metadata of a resumed run's best model, or {} if there is none.

    The best model may be newer than the checkpoint. If its file is damaged, or is missing from a
    `finished` run, it is restored from the checkpoint with a warning.
    """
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
    """Upgrade a format 1 checkpoint in place, and leave any later format unchanged.

    This renames the weights, and sorts each optimizer group to match `order`, the current module's
    parameter names.
    """
    if "Supervisor" not in checkpoint["callbacks"]:
        return
    checkpoint["callbacks"] = {"Budget": checkpoint["callbacks"]["Supervisor"]}
    state = {f"network.{weight_name(old)}": v for old, v in checkpoint["state_dict"].items()}
    checkpoint["state_dict"] = state
    # Format 1's optimizer indexed the blocks' matrices first, and then the other parameters.
    names = sorted(state, key=lambda name: not (".blocks." in name and state[name].ndim == 2))
    for group in checkpoint["optimizer_states"][0]["param_groups"]:
        group["params"].sort(key=lambda number: order.index(names[number]))


def games_of_format_3(pool: list[torch.Tensor], simulator: Simulator) -> list[torch.Tensor]:
    """Convert a format 3 checkpoint's live games to the simulator's current state.

    Format 3 stored each secret's letters, whereas the state holds its index in the word list.
    Return [] if any secret is not in the list.
    """
    secrets, _, guessed, lives, _, greed = pool
    indices = {word: index for index, word in enumerate(simulator.words.words)}
    words = [
        indices.get(word, -1) for word in simulator.show(to_indices(secrets, guessed.shape[1]))
    ]
    return [torch.tensor(words), guessed, lives, greed] if min(words) >= 0 else []
