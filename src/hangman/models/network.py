"""The contract that a network must meet, and the functions that run one.

A network is any `nn.Module` with `forward(slots, guessed, lives)`. Its inputs are:

    slots: [B, L] integers: 0 to A - 1 for a letter, A for a blank, A + 1 for padding.
    guessed: [B, A] bool mask of the letters guessed so far, both hits and misses.
    lives: [B] lives left.

It returns slot logits [B, L, A] (which letter fills each blank), letter logits [B, A] (whether
each letter is in the word), or both as a tuple. Outputs for padding, revealed slots and guessed
letters are ignored. It always runs through `__call__`, so subclasses, hooks, wrappers and
compiled modules take effect.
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
from hangman.models.layers import MASKED_LOGIT, Layout, noisy_or_logit
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import Alphabet

Logits = tuple[Tensor, Tensor]  # slot logits [B, L, A] and letter logits [B, A]

_FORWARD_LOCK = threading.RLock()  # a custom module may be stateful, and threads share eval mode


def as_logits(output: Any, slots: Tensor, guessed: Tensor) -> Logits:
    """Convert a network's output to float32 slot log probabilities and letter logits [B, A].

    Guessed letters are masked in both. Missing letter logits are pooled from the slots by noisy-or,
    as if the blanks were independent. If the slot logits are missing, every blank gets the letters'
    normalized probabilities, detached from the gradient.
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
    log_probs = (
        slot_logits.where(hidden, 0).masked_fill(guessed[:, None], MASKED_LOGIT).log_softmax(2)
    )
    if letters is None:
        letters = noisy_or_logit(log_probs, hidden, lambda each: each.sum(1))
    return log_probs, letters.masked_fill(guessed, MASKED_LOGIT)


@torch.no_grad()
def probabilities(network: nn.Module, board: Board, evidence: Evidence | None = None) -> Logits:
    """Run inference. Return slot distributions [B, L, A] and letter probabilities [B, A].

    The results are on the board's device, whatever the network's device.
    """
    device, indices = device_of(network), to_indices(board.slots, board.guessed.shape[1])
    # Pass copies, so that a module that writes to its inputs cannot change the game.
    inputs: list[Any] = [
        each.to(device, copy=True) for each in (indices, board.guessed, board.lives)
    ]
    with ExitStack() as stack:
        if is_built_in(network):
            stack.enter_context(Layout.for_play(board, device).in_use(inputs[0]))
            stack.enter_context(torch.autocast("cuda", enabled=device.type == "cuda"))
        if not is_built_in(network) or config_of(network).dropout:
            stack.enter_context(_FORWARD_LOCK)
            stack.enter_context(in_eval_mode(network))
        output = network(*inputs, *([evidence.to(device)] if evidence else []))
    log_probs, logits = as_logits(output, indices, board.guessed)
    if logits.isnan().any() | log_probs.isnan().any():
        raise HangmanError(f"The network {type(network).__name__} returned logits that are NaN.")
    shown = board.shown().float()
    return (
        log_probs.exp().where(board.hidden()[..., None], shown),
        _argmax_preserving_sigmoid(logits, board).where(~board.guessed, shown.amax(1)),
    )


def _argmax_preserving_sigmoid(logits: Tensor, board: Board) -> Tensor:
    """Apply a sigmoid, keeping the best unguessed letter strictly first.

    Large logits, such as an RL policy's, would otherwise saturate and tie.
    """
    best = board.best(logits.nan_to_num())[:, None]
    highest = logits.gather(1, best).sigmoid().clamp(min=torch.finfo().tiny)
    return logits.sigmoid().minimum(highest * (1 - torch.finfo().eps)).scatter(1, best, highest)


@contextmanager
def in_eval_mode(network: nn.Module) -> Iterator[None]:
    """Switch to eval mode, then restore each submodule's own mode, since some may be frozen."""
    modes = {part: part.training for part in network.modules()}
    network.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def config_of(network: nn.Module) -> NetworkConfig:
    """Return a BiLSTM's config. Other networks get the default, which has `evidence=False`."""
    config = getattr(network, "config", None)
    return config if isinstance(config, NetworkConfig) else NetworkConfig()


def is_built_in(network: nn.Module) -> bool:
    return class_name(type(network)) == BILSTM and config_of(network).is_built_in()


def device_of(network: nn.Module) -> torch.device:
    return next((each.device for each in [*network.parameters(), *network.buffers()]), CPU)


def alphabet_of(network: object) -> Alphabet | None:
    """Return the `alphabet` of the network, or of the first submodule that has one."""
    parts = network.modules() if isinstance(network, nn.Module) else [network]
    own = next(filter(None, (getattr(part, "alphabet", None) for part in parts)), None)
    return None if own is None else Alphabet.given(own)


def require_network(name: str, network: Any) -> None:
    """Raise `HangmanError` unless `network` is a module that accepts (slots, guessed, lives)."""
    try:
        if not isinstance(network, nn.Module):
            raise TypeError(f"it is a {type(network).__name__}, and no torch.nn.Module")
        inspect.signature(network.forward).bind("slots", "guessed", "lives")
    except TypeError as error:
        raise HangmanError(
            f"The network {name} cannot play ({error}). Give a module of (slots, guessed, lives)."
        ) from None
    except ValueError:  # compiled code may have no inspectable signature
        pass
