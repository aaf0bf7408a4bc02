"""The optimizers, and the learning rate's schedule."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from hangman.models.layers import TABLE
from hangman.models.plugins import instantiate
from hangman.training.config import OptimizerConfig

BETAS = (0.9, 0.98)
MOMENTUM = 0.95
QUINTIC = (3.4445, -4.7750, 2.0315)  # Keller Jordan's Newton-Schulz coefficients
# About one board's squared gradient in a batch of this size: a fainter one moves a row little.
TABLE_EPSILON, EPSILON_BOARDS = 1e-8, 768
TABLE_KEYS = ("table_rate", "table_epsilon")  # of the table's group
BODY = {"encoder", "blocks"}  # the submodules between a network's embeddings and its heads


def learning_rate(config: OptimizerConfig, step: int, progress: float) -> float:
    """Warm up, hold, then fall to zero as `progress` reaches 1."""
    warmth = (step + 1) / max(1, config.warmup_steps)
    return config.lr * max(0, min(1, warmth, (1 - progress) / config.decay_share))


def build_optimizer(
    module: nn.Module, config: OptimizerConfig, boards: int = 1
) -> torch.optim.Optimizer:
    """Its groups: the bodies' matrices, which decay; the rest; and any table of windows.

    `boards` is the number in a step. The loss is their mean, so a board's gradient falls with it.
    """
    epsilon = TABLE_EPSILON * (EPSILON_BOARDS / max(boards, EPSILON_BOARDS)) ** 2
    table_keys = dict(zip(TABLE_KEYS, (config.table_rate, epsilon), strict=True))
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    tables: list[Tensor] = []
    for name, weights in module.named_parameters():
        in_body = weights.ndim >= 2 and BODY & set(name.split("."))
        (tables if name.endswith(TABLE) else matrices if in_body else others).append(weights)
    groups: list[dict[str, Any]] = [
        {"params": matrices, "weight_decay": config.weight_decay},
        {"params": others, "weight_decay": 0.0},
        *([{"params": tables, "weight_decay": 0.0, **table_keys}] if tables else []),
    ]
    return instantiate(config.extra, groups, lr=config.lr)


class AdamW(torch.optim.AdamW):
    """Torch's AdamW, but row-wise Adagrad for a table of windows.

    Most rows are met seldom. Adam would give each a full step every time, and never average.
    """

    def __init__(self, groups: list[dict[str, Any]], **keys: Any) -> None:
        usual: dict[str, Any] = {"betas": BETAS, "foreach": not keys.get("fused")}
        super().__init__(groups, **usual | keys)

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            self._own_updates()
        super().step()
        return loss

    def _own_updates(self) -> None:
        for group in self.param_groups[2:]:
            for table, gradient in self._take_gradients(group):
                squares = self._memory(table, "squares", table[:, 0])
                rows: Tensor | slice = slice(None)
                if gradient.is_sparse:
                    gradient = gradient.coalesce()
                    rows, gradient = gradient.indices()[0], gradient.values()
                squares[rows] += gradient.square().mean(1)
                rate = group["table_rate"] * group["lr"]
                rates = rate * (squares[rows] + group["table_epsilon"]).rsqrt()
                table[rows] -= gradient * rates[:, None]

    def _take_gradients(self, group: dict[str, Any]) -> Iterator[tuple[Tensor, Tensor]]:
        """Each weight with its gradient, which is then cleared so that AdamW passes it over."""
        for weights in group["params"]:
            if weights.grad is not None:
                yield weights, weights.grad
                weights.grad = None

    def _memory(self, weights: Tensor, name: str, like: Tensor) -> Tensor:
        if not (state := self.state[weights]):  # AdamW's loader expects a step in every state
            state.update({"step": torch.zeros(()), name: torch.zeros_like(like)})
        return state[name]


class Muon(AdamW):
    """Muon for the bodies' matrices. Torch's own works in bfloat16, which many CPUs emulate."""

    def _own_updates(self) -> None:
        super()._own_updates()
        group, by_shape = self.param_groups[0], defaultdict(list)
        for matrix, gradient in self._take_gradients(group):
            momentum = self._memory(matrix, "momentum", matrix).lerp_(gradient, 1 - MOMENTUM)
            # A convolution's kernels count as one matrix.
            nesterov = gradient.lerp(momentum, MOMENTUM).flatten(1)
            by_shape[nesterov.shape].append((matrix, nesterov))
        for shape, pairs in by_shape.items():
            updates = _orthogonalise(torch.stack([update for _, update in pairs]))
            size = 0.2 * max(shape) ** 0.5  # as large as AdamW's, so that one rate serves both
            for (matrix, _), update in zip(pairs, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(update.reshape_as(matrix) * (group["lr"] * size))


def _orthogonalise(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    a, b, c = QUINTIC
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    x = x.half() if x.is_cuda else x  # for tensor cores; the iteration needs little precision
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.to(matrices.dtype)


class NoWaitScaler(torch.amp.GradScaler):
    """Scales the loss for float16. After an overflow, the optimizer steps on zero gradients.

    Torch's own skips that step, and so has to wait for the GPU before every one.
    """

    def unscale_(self, optimizer: torch.optim.Optimizer) -> None:
        super().unscale_(optimizer)
        weights = [each for group in optimizer.param_groups for each in group["params"]]
        gradients = [each.grad for each in weights if each.grad is not None]
        overflowed = ~nn.utils.get_total_norm(gradients).isfinite()
        for gradient in gradients:
            gradient.masked_fill_(overflowed, 0)

    def step(self, optimizer: torch.optim.Optimizer, *arguments: Any, **keys: Any) -> Any:
        """Lightning has unscaled the gradients by now, to clip them."""
        return optimizer.step(*arguments, **keys)
