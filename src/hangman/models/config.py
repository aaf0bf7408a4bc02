"""The board network's architecture config, and the function that builds a network from it."""

import inspect
import pkgutil
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from hangman.models.plugins import BUILT_IN, TARGET, OutsideCodeError, instantiate, is_built_in
from hangman.runtime.errors import HangmanError, require_choice, require_range

BILSTM = "hangman.models.bilstm.BiLSTM"  # a dotted name, like every class in a model file
ENCODERS = ("lstm", "gru", "transformer")


@dataclass
class NetworkConfig:
    """The `model.*` config keys. configs/model/ explains them, and a model file stores them."""

    width: int = 128
    blocks: int = 2
    dropout: float = 0.0
    evidence: bool = False  # whether the n-gram search's output is an input
    encoder: Any = "lstm"  # one of ENCODERS, or a `_target_` with its keys
    windows: int = 0  # rows of hashed n-gram embeddings (see `Windows`); 0 for none
    windows_apart: bool = False  # whether each window has its own projection
    # A custom network's `_target_` and constructor arguments; empty for the BiLSTM.
    extra: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_range("model.width", self.width, 2, 4096)
        require_range("model.blocks", self.blocks, 1, 64)
        require_range("model.dropout", self.dropout, 0, 0.9)
        require_range("model.windows", self.windows, 0, 2**24)
        if not isinstance(self.encoder, dict):
            require_choice("model.encoder", self.encoder, ENCODERS)
            self.encoder = {TARGET: BUILT_IN[self.encoder]}
        if not self.encoder.get(TARGET):
            raise HangmanError(f"model.encoder needs a class: model.encoder.{TARGET}=")
        if self.extra.get(TARGET):
            self.evidence = False  # a custom network receives only the board
            return
        if unknown := self.extra.keys() - {TARGET}:
            raise HangmanError(
                f"There is no config key 'model.{min(unknown)}' without model.{TARGET}."
            )
        self.extra = {}
        if self.width % 2 and self.encoder[TARGET] in (BUILT_IN["lstm"], BUILT_IN["gru"]):
            raise HangmanError("model.width must be even: each direction takes half.")

    def is_built_in(self) -> bool:
        """Return whether the network uses no custom class."""
        return not self.extra and is_built_in(self.encoder)

    def min_parameters(self) -> int:
        """Return a lower bound on the parameter count, used to reject a damaged model file."""
        if self.extra:
            return 0
        return self.windows + (self.blocks * self.width**2 if self.is_built_in() else self.width)


def class_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def build_network(alphabet: str, config: NetworkConfig) -> nn.Module:
    """Build the BiLSTM, or the custom network that `config.extra` names.

    A BiLSTM subclass takes `(alphabet, config)`. Any other class takes `letters` (the alphabet's
    size) and whichever of `width`, `blocks` and `dropout` it declares. Both get the `extra` keys.
    """
    bilstm = pkgutil.resolve_name(BILSTM)
    if not config.extra:
        return bilstm(alphabet, config)
    build = instantiate({TARGET: config.extra[TARGET], "_partial_": True}).func
    if inspect.isclass(build) and issubclass(build, bilstm):
        return instantiate(config.extra, alphabet, config)
    named = inspect.signature(build).parameters.keys() & {"width", "blocks", "dropout"}
    usual = {key: getattr(config, key) for key in named}
    network = instantiate(config.extra, letters=len(alphabet), **usual)
    if not isinstance(network, nn.Module):
        raise OutsideCodeError(f"The network {config.extra[TARGET]} is not a torch.nn.Module.")
    if not hasattr(network, "alphabet"):
        network.alphabet = alphabet  # type: ignore[assignment]
    return network
