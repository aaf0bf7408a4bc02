"""From arguments to a checked config, and from a config to a run's config.yaml and back."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, TypeVar, cast

import yaml
from omegaconf import DictConfig, OmegaConf

from hangman.config.evaluate import EvaluateConfig
from hangman.config.launch import Sources, brief_errors, flatten, launch
from hangman.config.overrides import key_of, literal
from hangman.config.train import LossConfig, OptimizerConfig, TrainConfig, TrainerConfig
from hangman.errors import HangmanError, HangmanWarning
from hangman.networks.modelfile import LAST, load_model
from hangman.networks.outside import require_trust
from hangman.storage.files import expand

Config = TypeVar("Config")

SAVED = "config.yaml"  # in a run's folder
MOVABLE: tuple[str, ...] = ("trainer", "data", "logger", "callbacks")  # a resume may change these
# So may the keys that a device can refuse, or run out of memory for.
MOVABLE += ("simulator.games", "simulator.beam", "simulator.folds", "speller.words")
MOVABLE += ("validation.games", "optimizer.foreach", "optimizer.fused", "optimizer.capturable")
MOVABLE += ("optimizer.differentiable",)
FIXED = ("data.teacher",)  # but never these
# What a run had that was saved before a key existed, where that is not the key's default.
ABSENT = {"speller": {"enabled": False}}
# Sections that take keys of the user's, which their dataclass holds in `extra`.
OPEN_SECTIONS = {"trainer": TrainerConfig, "optimizer": OptimizerConfig, "loss": LossConfig}
# Never saved: a run's folder may move, and must not vouch for its own code.
UNSAVED: dict[str, Any] = {"out": None, "resume": None, "trust_code": False}
SHIPPED = Sources()


def evaluate_config(arguments: Sequence[str], sources: Sources = SHIPPED) -> EvaluateConfig:
    with launch("evaluate", sources) as session:
        return _typed(EvaluateConfig, session.values(session.overrides(arguments)))


def train_config(arguments: Sequence[str], sources: Sources = SHIPPED) -> TrainConfig:
    with launch("train", sources) as session:
        overrides = session.overrides(arguments)
        values = session.values(overrides)
    given = set(map(key_of, overrides))
    config = checked(values, given)
    return config if config.resume is None else _resumed(config, config.resume, given)


def checked(values: dict[str, Any], given: set[str]) -> TrainConfig:
    """`given` holds the keys that were set by name."""
    config = _from_tree(values)
    if config.init is None:
        return config
    if config.resume is not None:
        raise HangmanError("init= starts a new run, and resume= continues one: give only one.")
    return _shaped_by_init(config, config.init, given)


def to_tree(config: TrainConfig) -> dict[str, Any]:
    """The config as its keys are typed."""
    tree = asdict(config)
    for section in OPEN_SECTIONS:
        tree[section] |= tree[section].pop("extra")
    return tree


def to_yaml(config: TrainConfig, **changes: Any) -> str:
    return OmegaConf.to_yaml(_literals(to_tree(config) | UNSAVED | changes))


def _from_tree(values: dict[str, Any]) -> TrainConfig:
    tree = dict(values)
    for section, schema in OPEN_SECTIONS.items():
        if isinstance(keys := tree.get(section), dict):
            own = {field.name for field in fields(schema)} - {"extra"}
            extra = {key: value for key, value in keys.items() if key not in own}
            tree[section] = {key: keys[key] for key in own & keys.keys()} | {"extra": extra}
    return _typed(TrainConfig, tree)


def _shaped_by_init(config: TrainConfig, name: str, given: set[str]) -> TrainConfig:
    """With the shape of the model that it starts from, and that model's search as the default."""
    start = load_model(name, config.trust_code)
    shape = replace(start.network.shape, dropout=config.model.dropout)  # no weight depends on it
    if shape != config.model and any(
        key.startswith("model") and key != "model.dropout" for key in given
    ):
        message = f"init={name} sets the network's shape, so the other model keys are ignored."
        warnings.warn(message, HangmanWarning, stacklevel=2)
    speller = config.speller
    if start.speller:
        kept = replace(start.speller.shape, dropout=speller.dropout)
        speller = replace(speller, **asdict(kept))
    return replace(
        config, model=shape, speller=speller, search=asdict(start.settings.changed(**config.search))
    )


def _resumed(asked: TrainConfig, run: str, given: set[str]) -> TrainConfig:
    path = expand(run)
    folder = path.parent if path.is_file() else path
    if asked.out is not None and expand(asked.out).resolve() != folder.resolve():
        raise HangmanError("A resumed run stays in its folder: leave out= away.")
    with launch("train", SHIPPED) as session:
        default = session.values([])
    saved, wanted = _load(folder), to_tree(asked)
    # A run whose optimizer refused its first step has learnt nothing yet.
    movable = MOVABLE if (folder / LAST).exists() else (*MOVABLE, "optimizer.")
    with brief_errors():
        # Keys added since the run was saved take their defaults.
        tree: Any = OmegaConf.merge(_literals(default), ABSENT, saved)
        kept = to_tree(_from_tree(_resolved(tree)))
        require_trust(kept, folder / SAVED, asked.trust_code)

        named = {key.replace("/", ".") for key in given}
        named |= {f"{key}.kind" for key in named}  # which a group's choice sets
        usual, before, recorded = map(flatten, (to_tree(_from_tree(default)), kept, saved))
        for key, value in flatten(wanted).items():
            by_recipe = key in recorded and value != usual.get(key)
            fixed = key in FIXED or not key.startswith((*movable, *UNSAVED))
            if fixed and (key in named or by_recipe) and value != before.get(key):
                raise HangmanError(
                    f"{key} is {before.get(key)} in {folder}; resuming cannot change it."
                )
        # From what was checked: a saved interpolation could turn into a class with the changes.
        tree, changes = (OmegaConf.create(_literals(each)) for each in (kept, wanted))
        for key in sorted(given):
            if key.startswith(movable):
                OmegaConf.update(tree, key, _literals(OmegaConf.select(changes, key)), merge=False)
        config = _from_tree(_resolved(tree))
    return replace(config, out=None, resume=str(folder), trust_code=asked.trust_code)


def _resolved(tree: DictConfig) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(tree, resolve=True))


def _load(folder: Path) -> dict[str, Any]:
    try:
        if isinstance(tree := yaml.safe_load((folder / SAVED).read_text("utf-8")), dict):
            return tree
    except (OSError, ValueError, yaml.YAMLError):
        pass
    raise HangmanError(f"{folder} is not a run's folder: it has no sound {SAVED}.")


def _typed(schema: type[Config], values: dict[str, Any]) -> Config:
    with brief_errors():
        return cast(Config, OmegaConf.to_object(OmegaConf.merge(schema, _literals(values))))


def _literals(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _literals(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_literals(inner) for inner in value]
    return literal(value) if isinstance(value, str) else value
