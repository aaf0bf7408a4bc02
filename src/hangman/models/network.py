"""The contract for a network, and how everything calls one.

A network is any `nn.Module` whose `forward(slots, guessed, lives)` returns the slots' logits
[B, L, A], the letters' logits [B, A], or both. It is always run through its own call, so a
subclass, a hook, a wrapper or a compiled module plays as itself.
"""

import inspect
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from hangman.game import CPU, Board, to_indices
from hangman.models.config import BILSTM, NetworkConfig, class_name
from hangman.models.evidence import Evidence
from hangman.models.layers import NEVER, Layout, noisy_or_logit
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import Alphabet

Logits = tuple[Tensor, Tensor]  # of the slots [B, L, A], and of the letters [B, A]

_ONE_AT_A_TIME = threading.RLock()  # a user's module may keep state, and its mode is shared


def complete(output: Any, slots: Tensor, guessed: Tensor) -> Logits:
    """Each blank's log probabilities and each letter's logit, in float32, from a network's output.

    A guessed letter is ruled out in both. Slots alone are pooled into letters as if the blanks were
    independent. With letters alone, every blank gets their distribution, which is not trained.
    """
    parts = output if isinstance(output, tuple | list) else [output]
    parts = [part for part in parts if part is not None]
    shapes = {3: (*slots.shape, guessed.shape[1]), 2: tuple(guessed.shape)}
    by_rank = {
        part.ndim: part.float().to(slots.device)
        for part in parts
        if isinstance(part, Tensor) and tuple(part.shape) == shapes.get(part.ndim)
    }
    if not by_rank or len(by_rank) < len(parts):
        found = [list(p.shape) if isinstance(p, Tensor) else type(p).__name__ for p in parts]
        raise HangmanError(
            f"A network must return the slots' logits {list(shapes[3])}, the letters' logits "
            f"{list(shapes[2])}, or both; not {' and '.join(map(str, found)) or None}. "
            f"There are {guessed.shape[1]} letters in its `alphabet`, or else in the list's."
        )
    hidden, letters = (slots == guessed.shape[1])[..., None], by_rank.get(2)
    slot_logits = by_rank[3] if 3 in by_rank else logsigmoid(by_rank[2].detach())[:, None]
    slot_logs = slot_logits.where(hidden, 0).masked_fill(guessed[:, None], NEVER).log_softmax(2)
    if letters is None:
        letters = noisy_or_logit(slot_logs, hidden, lambda each: each.sum(1))
    return slot_logs, letters.masked_fill(guessed, NEVER)


@torch.no_grad()
def probabilities(network: nn.Module, board: Board, evidence: Evidence | None = None) -> Logits:
    """For play: each slot's letter distribution [B, L, A], and each letter's probability [B, A].

    The answer is on the board's device, wherever the network is.
    """
    device, indices = device_of(network), to_indices(board.slots, board.guessed.shape[1])
    # Copies, or a module that writes to its inputs would change the game.
    inputs: list[Any] = [
        each.to(device, copy=True) for each in (indices, board.guessed, board.lives)
    ]
    with ExitStack() as stack:
        if is_built_in(network):
            stack.enter_context(Layout.for_play(board, device).in_use(inputs[0]))
            stack.enter_context(torch.autocast("cuda", enabled=device.type == "cuda"))
        if not is_built_in(network) or config_of(network).dropout:
            stack.enter_context(_ONE_AT_A_TIME)
            stack.enter_context(in_eval_mode(network))
        output = network(*inputs, *([evidence.to(device)] if evidence else []))
    slot_logs, logits = complete(output, indices, board.guessed)
    if logits.isnan().any() | slot_logs.isnan().any():
        raise HangmanError(f"The network {type(network).__name__} returned logits that are NaN.")
    shown = board.shown().float()
    return (
        slot_logs.exp().where(board.hidden()[..., None], shown),
        _sigmoid_with_the_same_best(logits, board).where(~board.guessed, shown.amax(1)),
    )


def _sigmoid_with_the_same_best(logits: Tensor, board: Board) -> Tensor:
    """Far from zero, as an agent's logits may be, the sigmoid would round several to one value."""
    best = board.best(logits.nan_to_num())[:, None]
    highest = logits.gather(1, best).sigmoid().clamp(min=torch.finfo().tiny)
    return logits.sigmoid().minimum(highest * (1 - torch.finfo().eps)).scatter(1, best, highest)


@contextmanager
def in_eval_mode(network: nn.Module) -> Iterator[None]:
    """Each part gets its own mode back: a frozen one may have been in eval mode all along."""
    modes = {part: part.training for part in network.modules()}
    network.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def config_of(network: nn.Module) -> NetworkConfig:
    """A BiLSTM's own. Any other network reads the board alone, as the default says."""
    config = getattr(network, "config", None)
    return config if isinstance(config, NetworkConfig) else NetworkConfig()


def is_built_in(network: nn.Module) -> bool:
    return class_name(type(network)) == BILSTM and config_of(network).is_built_in()


def device_of(network: nn.Module) -> torch.device:
    return next((each.device for each in [*network.parameters(), *network.buffers()]), CPU)


def alphabet_of(network: object) -> Alphabet | None:
    """Its `alphabet`, or that of the network that it wraps."""
    parts = network.modules() if isinstance(network, nn.Module) else [network]
    own = next(filter(None, (getattr(part, "alphabet", None) for part in parts)), None)
    return None if own is None else Alphabet.given(own)


def require_network(name: str, network: Any) -> None:
    """Refuses, before anything is played, what cannot take a board."""
    try:
        if not isinstance(network, nn.Module):
            raise TypeError(f"it is a {type(network).__name__}, and no torch.nn.Module")
        inspect.signature(network.forward).bind("slots", "guessed", "lives")
    except TypeError as error:
        raise HangmanError(
            f"The network {name} cannot play ({error}). Give a module of (slots, guessed, lives)."
        ) from None
    except ValueError:  # compiled code may not tell its signature
        pass
