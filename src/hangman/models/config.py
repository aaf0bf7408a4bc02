"""Which network a config or a model file describes, and building it."""

import inspect
import pkgutil
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from hangman.models.plugins import BUILT_IN, TARGET, OutsideCodeError, instantiate, is_built_in
from hangman.runtime.errors import HangmanError, require_choice, require_range

BILSTM = "hangman.models.bilstm.BiLSTM"  # by name, as every class that a file builds is
ENCODERS = ("lstm", "gru", "transformer")


@dataclass
class NetworkConfig:
    """The `model.*` keys, which configs/model/ explains and a model file records."""

    width: int = 128
    blocks: int = 2
    dropout: float = 0.0
    evidence: bool = False  # whether it reads the search
    encoder: Any = "lstm"  # one of ENCODERS, or a `_target_` with its keys
    windows: int = 0  # rows in the table of windows; 0 for none
    windows_apart: bool = False
    extra: dict[str, Any] = field(
        default_factory=dict
    )  # a user's network: `_target_`, and its keys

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
            self.evidence = False  # it is called with the board alone
            return
        if unknown := self.extra.keys() - {TARGET}:
            raise HangmanError(
                f"There is no config key 'model.{min(unknown)}' without model.{TARGET}."
            )
        self.extra = {}
        if self.width % 2 and self.encoder[TARGET] in (BUILT_IN["lstm"], BUILT_IN["gru"]):
            raise HangmanError("model.width must be even: each direction takes half.")

    def is_built_in(self) -> bool:
        """Whether all of the network's code is ours."""
        return not self.extra and is_built_in(self.encoder)

    def least_weights(self) -> int:
        """A lower bound on the number of its weights, by which a damaged file is refused."""
        if self.extra:
            return 0
        return self.windows + (self.blocks * self.width**2 if self.is_built_in() else self.width)


def class_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def build_network(alphabet: str, config: NetworkConfig) -> nn.Module:
    """A user's class gets `letters`, its own keys, and any of the usual keys that it names."""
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
