"""The optimizers (AdamW and Muon), the learning-rate schedule, and the float16 loss scaler."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from hangman.models.layers import TABLE
from hangman.models.plugins import instantiate
from hangman.training.config import OptimizerConfig

BETAS = (0.9, 0.98)  # for AdamW
MOMENTUM = 0.95  # for Muon
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)  # Keller Jordan's, for the quintic iteration
# Adagrad's epsilon for the window table, and the batch size that it is set for. It is about the
# squared gradient from one board in such a batch, so a much smaller gradient barely moves a row.
TABLE_EPSILON, EPSILON_BOARDS = 1e-8, 768
TABLE_KEYS = ("table_rate", "table_epsilon")  # options of the window table's parameter group
BODY = {"encoder", "blocks"}  # names of the submodules between the embeddings and the heads


def learning_rate(config: OptimizerConfig, step: int, progress: float) -> float:
    """Return the learning rate of a warmup-stable-decay schedule.

    The rate rises linearly over `warmup_steps`, holds, and falls linearly to zero over the last
    `decay_share` of the budget. `progress` is the spent fraction of that budget.
    """
    warmup = (step + 1) / max(1, config.warmup_steps)
    return config.lr * max(0, min(1, warmup, (1 - progress) / config.decay_share))


def build_optimizer(
    module: nn.Module, config: OptimizerConfig, boards: int = 1
) -> torch.optim.Optimizer:
    """Instantiate the configured optimizer with up to three parameter groups.

    0. The weight matrices inside the `BODY` submodules. Only these get weight decay.
    1. All other parameters, except the window table.
    2. The window embedding table, if the network has one.

    `boards` is the number of boards per optimizer step. The loss is a mean over them, so one
    board's gradient shrinks as the batch grows, and the table's epsilon shrinks to match.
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
    """Torch's AdamW, with row-wise Adagrad for the window embedding table.

    Most of the table's rows rarely get a gradient. Adam would move such a row by a full-size step
    each time, whereas Adagrad's shrinking steps average its gradients. The parameter groups must be
    those of `build_optimizer`.
    """

    def __init__(self, groups: list[dict[str, Any]], **keys: Any) -> None:
        defaults: dict[str, Any] = {"betas": BETAS, "foreach": not keys.get("fused")}
        super().__init__(groups, **defaults | keys)

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            self._custom_updates()
        super().step()
        return loss

    def _custom_updates(self) -> None:
        """Update the parameters that AdamW does not handle: here the table, by row-wise Adagrad."""
        for group in self.param_groups[2:]:
            for table, gradient in self._take_gradients(group):
                squares = self._state_buffer(table, "squares", table[:, 0])
                rows: Tensor | slice = slice(None)
                if gradient.is_sparse:
                    gradient = gradient.coalesce()
                    rows, gradient = gradient.indices()[0], gradient.values()
                squares[rows] += gradient.square().mean(1)
                rate = group["table_rate"] * group["lr"]
                rates = rate * (squares[rows] + group["table_epsilon"]).rsqrt()
                table[rows] -= gradient * rates[:, None]

    def _take_gradients(self, group: dict[str, Any]) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield each parameter with its gradient, then clear the gradient so AdamW skips it."""
        for weights in group["params"]:
            if weights.grad is not None:
                yield weights, weights.grad
                weights.grad = None

    def _state_buffer(self, weights: Tensor, name: str, like: Tensor) -> Tensor:
        """Return the optimizer state `name` of `weights`, created as zeros shaped like `like`."""
        if not (state := self.state[weights]):  # loading AdamW's state needs a "step" entry
            state.update({"step": torch.zeros(()), name: torch.zeros_like(like)})
        return state[name]


class Muon(AdamW):
    """Muon for the weight matrices of the networks' blocks, and `AdamW` for other parameters.

    Muon orthogonalizes each matrix's Nesterov momentum before applying it. Torch's own Muon
    computes in bfloat16, which many CPUs only emulate.
    """

    def _custom_updates(self) -> None:
        super()._custom_updates()
        group, by_shape = self.param_groups[0], defaultdict(list)
        for matrix, gradient in self._take_gradients(group):
            momentum = self._state_buffer(matrix, "momentum", matrix).lerp_(gradient, 1 - MOMENTUM)
            # Flatten a convolution's kernels into one matrix.
            nesterov = gradient.lerp(momentum, MOMENTUM).flatten(1)
            by_shape[nesterov.shape].append((matrix, nesterov))
        for shape, pairs in by_shape.items():
            updates = _orthogonalise(torch.stack([update for _, update in pairs]))
            # Match the RMS of AdamW's updates, so that one learning rate serves both optimizers.
            scale = 0.2 * max(shape) ** 0.5
            for (matrix, _), update in zip(pairs, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(update.reshape_as(matrix) * (group["lr"] * scale))


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Approximately orthogonalize a stack of matrices, by five Newton-Schulz iterations."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    x = x.half() if x.is_cuda else x  # for tensor cores; the iteration needs little precision
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.to(matrices.dtype)


class NoWaitScaler(torch.amp.GradScaler):
    """A float16 gradient scaler that never synchronizes with the GPU.

    After an overflow it zeroes the gradients, and the optimizer steps anyway. Torch's GradScaler
    skips such a step, so it has to read the overflow flag from the GPU before every step.
    """

    def unscale_(self, optimizer: torch.optim.Optimizer) -> None:
        super().unscale_(optimizer)
        weights = [each for group in optimizer.param_groups for each in group["params"]]
        gradients = [each.grad for each in weights if each.grad is not None]
        overflowed = ~nn.utils.get_total_norm(gradients).isfinite()
        for gradient in gradients:
            gradient.masked_fill_(overflowed, 0)

    def step(self, optimizer: torch.optim.Optimizer, *arguments: Any, **keys: Any) -> Any:
        """Step unconditionally. Lightning has already called `unscale_`, before clipping."""
        return optimizer.step(*arguments, **keys)
