"""Parts that the networks share: batch layout, initializers, and transfer between alphabets.

T is the number of slots in a batch, without padding. Activations are flat, [T, D], so padding
costs nothing and never reaches a recurrent layer.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import PackedSequence

from hangman.game import Board

# With fewer boards of each length than this, on average, a packed sequence is faster on a CPU too.
MIN_GROUP_SIZE = 48

MAX_POSITION = 19  # positions beyond this share one embedding, since few words are that long
PROB_FLOOR = 0.003  # keeps n-gram probabilities this far from 0 and 1 before a log or logit
LOG_PROB_SCALE = 3  # half of log(1 / PROB_FLOOR), so that log features lie in about [0, 2]
TABLE = "windows.table.weight"  # the suffix of the window table's state-dict key
MASKED_LOGIT = -1e4  # for a letter that the rules exclude; finite, to avoid NaN
MAX_SLOT_PROB = 0.9999  # keeps log(1 - p) finite where a slot is certain
MIN_LETTER_PROB = 1e-5  # keeps the logit finite where no slot can hold the letter

LayoutOf = Callable[[Tensor], "Layout | None"]
# `BiLSTM.forward` calls this function on its `slots`, and computes a layout only if it gets None.
LAYOUT_OVERRIDE: ContextVar[LayoutOf] = ContextVar("layout_of", default=lambda slots: None)


@contextmanager
def override_layout(layout_of: LayoutOf) -> Iterator[None]:
    """Within the block, make `BiLSTM.forward` get its layout from `layout_of(slots)`."""
    token = LAYOUT_OVERRIDE.set(layout_of)
    try:
        yield
    finally:
        LAYOUT_OVERRIDE.reset(token)


class Layout:
    """The mapping between a padded batch [B, L, ...] and its flat form [T, ...].

    On a GPU, an RNN runs over one packed sequence. The fast CPU LSTM does not accept those, so a
    CPU runs one dense batch for each word length. `FusedLayout` is the variant for CUDA graphs.
    """

    needed: Tensor | None = None  # [T] mask of the slots whose outputs are used; None for all

    def __init__(self, lengths: Tensor, device: torch.device, packed: bool | None = None) -> None:
        lengths = lengths.cpu()
        distinct, counts = lengths.unique(return_counts=True)
        # Gather masked rows only on a CPU: on a GPU it would force a sync and dynamic shapes.
        self.selects_rows = device.type == "cpu"
        self.packed = device.type != "cpu" if packed is None else packed
        inside = torch.arange(int(lengths.max()), device="cpu") < lengths[:, None]
        order = lengths.argsort(descending=True, stable=True)
        self.batch_sizes = inside.sum(0)
        slot, rank = inside[order].T.nonzero().T
        board = order[rank]
        if not self.packed:
            by_length = lengths[board].argsort(stable=True)
            slot, board = slot[by_length], board[by_length]
        self.length_groups = list(zip(distinct.tolist(), counts.tolist(), strict=True))
        fields = inside, board, slot, lengths[board] - 1 - slot
        # `inside` [B, L] masks out padding. `board`, `slot` and `from_end` [T] give each flat
        # row's board, its position in the word, and its distance from the word's end.
        self.inside, self.board, self.slot, self.from_end = (
            field.to(device, non_blocking=True) for field in fields
        )

    @classmethod
    def for_play(cls, board: Board, device: torch.device) -> "Layout":
        """Return a layout for inference, which needs outputs only at the blanks.

        Late turns have few boards of each length, so even a CPU may get a packed layout.
        """
        lengths = board.lengths().cpu()
        layout = cls(lengths, device, len(board) < MIN_GROUP_SIZE * len(lengths.unique()) or None)
        if layout.selects_rows:
            layout.needed = layout.flatten(board.hidden().cpu())
        return layout

    def in_use(self, slots: Tensor) -> AbstractContextManager[None]:
        """Make the BiLSTM use this layout for `slots`, since computing one forces a GPU sync."""
        return override_layout(lambda given: self if given is slots else None)

    def flatten(self, padded: Tensor) -> Tensor:
        """Drop the padding: [B, L, ...] to [T, ...]."""
        return padded.flatten(0, 1).index_select(0, self.board * padded.shape[1] + self.slot)

    def pad(self, flat: Tensor, length: int | None = None) -> Tensor:
        """Restore the padding, as zeros: [T, D] to [B, L, D]."""
        boards, longest = self.inside.shape
        padded = flat.new_zeros((boards, length or longest, flat.shape[1]))
        return padded.index_put((self.board, self.slot), flat)

    def board_sums(self, flat: Tensor) -> Tensor:
        """Sum over each board's slots: [T, D] to [B, D]."""
        return flat.new_zeros((len(self.inside), flat.shape[1])).index_add(0, self.board, flat)

    def apply_masked(
        self, mask: Tensor, function: Callable[[Tensor], Tensor], flat: Tensor
    ) -> Tensor:
        """Return `function(flat)` as [T, D], with zeros where `mask` [T] is false."""
        if not self.selects_rows:
            return function(flat) * mask[:, None]
        rows = mask.nonzero()[:, 0]
        found = function(flat.index_select(0, rows))
        return found.new_zeros((len(flat), found.shape[1])).index_copy(0, rows, found)

    def run_rnn(self, rnn: nn.RNNBase, flat: Tensor) -> Tensor:
        """Run `rnn` over each word of `flat` [T, D], and return its outputs in the same order."""
        if self.packed:
            # cuDNN allows a backward pass only in training mode. A one-layer RNN has no dropout,
            # so the mode changes nothing else.
            mode, rnn.training = rnn.training, torch.is_grad_enabled()
            try:
                return rnn(PackedSequence(flat, self.batch_sizes))[0].data
            finally:
                rnn.training = mode
        parts = flat.split([length * count for length, count in self.length_groups])
        pairs = zip(parts, self.length_groups, strict=True)
        return torch.cat([rnn(part.unflatten(0, size))[0].flatten(0, 1) for part, size in pairs])


def noisy_or_logit(
    slot_log_probs: Tensor, hidden: Tensor, board_sums: Callable[[Tensor], Tensor]
) -> Tensor:
    """Return the logit [B, A] of 1 - Π(1 - p), the probability that a letter fills some blank.

    `hidden` is the mask of the blanks, and `board_sums` sums a tensor over each board's slots.
    """
    log_misses = (slot_log_probs.exp() * -MAX_SLOT_PROB).log1p() * hidden
    log_absent = board_sums(log_misses) - MIN_LETTER_PROB
    return (-log_absent.expm1()).log() - log_absent


def small_embedding(count: int, width: int) -> nn.Embedding:
    """Return an embedding initialized below unit variance, since several are summed."""
    embedding = nn.Embedding(count, width)
    nn.init.normal_(embedding.weight, std=0.3)
    return embedding


def embed(*lookups: tuple[nn.Embedding, Tensor]) -> Tensor:
    """Sum several small embeddings, each looked up at its own [T] or [B] indices.

    This is one matmul with multi-hot rows, because a lookup's backward pass sorts its indices.
    """
    weights = torch.cat([embedding.weight for embedding, _ in lookups])
    weights = pad(weights, (0, 0, 0, -weights.shape[0] % 8))  # tensor cores take multiples of 8
    starts = accumulate((embedding.num_embeddings for embedding, _ in lookups), initial=0)
    pairs = zip(lookups, starts, strict=False)
    columns = torch.stack([indices + start for (_, indices), start in pairs], 1)
    hot = weights.new_zeros((columns.shape[0], weights.shape[0])).scatter(1, columns, 1.0)
    return (hot @ weights).to(weights.dtype)  # undo autocast's downcast for the residual stream


def zero_init_linear(inputs: int, outputs: int, first_bias: float = 0) -> nn.Linear:
    """Return a linear layer initialized to zero, except that its first bias is `first_bias`."""
    layer = nn.Linear(inputs, outputs)
    with torch.no_grad():
        layer.weight.zero_()
        layer.bias.zero_()
        layer.bias[0] = first_bias
    return layer


def feed_forward(width: int) -> nn.Sequential:
    """Return the pre-norm MLP that forms the second half of a residual block."""
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, 2 * width),
        nn.ReLU(inplace=True),
        zero_init_linear(2 * width, width),
    )


@dataclass(frozen=True)
class LetterAxis:
    """The part of a weight tensor that is indexed by letter, which `transfer` remaps.

    Along `axis` come `start` other entries, `repeats` whole alphabets, and then any other entries.
    A module declares such weights in `LETTER_AXES`, a dict from weight name to `LetterAxis`.
    """

    axis: int
    start: int = 0
    repeats: int = 1

    def places(self, size: int, alphabet: str, shared: list[str]) -> torch.Tensor:
        """Return the indices along `axis` of the `shared` letters and of all non-letter entries."""
        starts = [self.start + i * len(alphabet) for i in range(self.repeats + 1)]
        letters = [start + alphabet.index(letter) for start in starts[:-1] for letter in shared]
        return torch.tensor([*range(self.start), *letters, *range(starts[-1], size)]).long()


def transfer(source: nn.Module, old_letters: str, target: nn.Module, new_letters: str) -> None:
    """Copy `source`'s weights into `target`, across alphabets. New letters keep their init."""
    shared = [letter for letter in new_letters if letter in old_letters]
    state, fresh = source.state_dict(), target.state_dict()
    for prefix, module in target.named_modules():
        for weight, letters in getattr(module, "LETTER_AXES", {}).items():
            if (name := f"{prefix}.{weight}".lstrip(".")) in state:
                old, new, axis = state[name], fresh[name], letters.axis
                kept = old.index_select(axis, letters.places(old.shape[axis], old_letters, shared))
                places = letters.places(new.shape[axis], new_letters, shared)
                state[name] = new.index_copy(axis, places, kept)
    target.load_state_dict(state)
