"""What the networks share: the flat layout of a batch, starting weights, and alphabets.

T counts the real slots of a batch. They are kept in one flat row, so padding costs nothing and
never reaches a recurrent layer.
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

LEAST_RECTANGLE = 48  # boards of one length; with fewer, a CPU too plays quicker on a packed layout

FARTHEST = 19  # greater distances from a word's ends share one embedding: few words train them
FLOOR = 0.003  # the search's chances are trusted no closer than this to 0 or 1
LOG_PROB_SCALE = 3  # half of log(1 / FLOOR), so that the inputs run from 0 to 2
TABLE = "windows.table.weight"  # how the name of the table of windows ends, among the weights
NEVER = -1e4  # the logit of a letter that the rules exclude
MAX_SLOT_PROB = 0.9999  # keeps log(1 - p) finite where a slot is certain
MIN_LETTER_PROB = 1e-5  # keeps the logit finite where no slot can hold the letter

LayoutOf = Callable[[Tensor], "Layout | None"]
# What the BiLSTM asks for the layout of its `slots`, before it works one out for itself.
LAYOUT_OF: ContextVar[LayoutOf] = ContextVar("layout_of", default=lambda slots: None)


@contextmanager
def laid_out_by(layout_of: LayoutOf) -> Iterator[None]:
    token = LAYOUT_OF.set(layout_of)
    try:
        yield
    finally:
        LAYOUT_OF.reset(token)


class Layout:
    """Where the slots of boards of these lengths stand in the flat row.

    A GPU runs a recurrence on them as one packed sequence. A CPU's quick LSTM refuses that, and
    takes one rectangle for each length. The third way is `FusedLayout`, for a CUDA graph.
    """

    read: Tensor | None = None  # [T] the slots whose outputs are used, if that is not all of them

    def __init__(self, lengths: Tensor, device: torch.device, packed: bool | None = None) -> None:
        lengths = lengths.cpu()
        kinds, counts = lengths.unique(return_counts=True)
        self.selects_rows = device.type == "cpu"  # on a GPU that would wait, and vary the shapes
        self.packed = device.type != "cpu" if packed is None else packed
        inside = torch.arange(int(lengths.max()), device="cpu") < lengths[:, None]
        order = lengths.argsort(descending=True, stable=True)
        self.batch_sizes = inside.sum(0)
        slot, rank = inside[order].T.nonzero().T
        board = order[rank]
        if not self.packed:
            by_length = lengths[board].argsort(stable=True)
            slot, board = slot[by_length], board[by_length]
        self.rectangles = list(zip(kinds.tolist(), counts.tolist(), strict=True))
        fields = inside, board, slot, lengths[board] - 1 - slot
        # `inside` [B, L] marks the slots that are not padding. The others are [T].
        self.inside, self.board, self.slot, self.from_end = (
            field.to(device, non_blocking=True) for field in fields
        )

    @classmethod
    def for_play(cls, board: Board, device: torch.device) -> "Layout":
        """Play reads only the blanks, and its late turns have few boards of each length."""
        lengths = board.lengths().cpu()
        layout = cls(lengths, device, len(board) < LEAST_RECTANGLE * len(lengths.unique()) or None)
        if layout.selects_rows:
            layout.read = layout.flatten(board.hidden().cpu())
        return layout

    def in_use(self, slots: Tensor) -> AbstractContextManager[None]:
        """Have the BiLSTM use this layout for `slots`: reading their lengths waits for a GPU."""
        return laid_out_by(lambda given: self if given is slots else None)

    def flatten(self, padded: Tensor) -> Tensor:
        """[B, L, …] to [T, …]."""
        return padded.flatten(0, 1).index_select(0, self.board * padded.shape[1] + self.slot)

    def pad(self, flat: Tensor, length: int | None = None) -> Tensor:
        """[T, D] to [B, L, D], with zeros past each word's end."""
        boards, longest = self.inside.shape
        padded = flat.new_zeros((boards, length or longest, flat.shape[1]))
        return padded.index_put((self.board, self.slot), flat)

    def total(self, flat: Tensor) -> Tensor:
        """[T, D] to [B, D], summed over each board's slots."""
        return flat.new_zeros((len(self.inside), flat.shape[1])).index_add(0, self.board, flat)

    def where(self, marked: Tensor, function: Callable[[Tensor], Tensor], flat: Tensor) -> Tensor:
        """`function(flat)` as [T, D], with zeros in the slots that `marked` [T] leaves out."""
        if not self.selects_rows:
            return function(flat) * marked[:, None]
        rows = marked.nonzero()[:, 0]
        found = function(flat.index_select(0, rows))
        return found.new_zeros((len(flat), found.shape[1])).index_copy(0, rows, found)

    def recur(self, rnn: nn.RNNBase, flat: Tensor) -> Tensor:
        if self.packed:
            # cuDNN allows a backward pass only in training mode. One layer has no dropout, so the
            # mode changes nothing else.
            mode, rnn.training = rnn.training, torch.is_grad_enabled()
            try:
                return rnn(PackedSequence(flat, self.batch_sizes))[0].data
            finally:
                rnn.training = mode
        parts = flat.split([length * count for length, count in self.rectangles])
        pairs = zip(parts, self.rectangles, strict=True)
        return torch.cat([rnn(part.unflatten(0, size))[0].flatten(0, 1) for part, size in pairs])


def noisy_or_logit(slot_logs: Tensor, hidden: Tensor, total: Callable[[Tensor], Tensor]) -> Tensor:
    """The logit of 1 - Π(1 - p) over each board's hidden slots. `total` sums a board's slots."""
    log_misses = (slot_logs.exp() * -MAX_SLOT_PROB).log1p() * hidden
    log_absent = total(log_misses) - MIN_LETTER_PROB
    return (-log_absent.expm1()).log() - log_absent


def small_embedding(count: int, width: int) -> nn.Embedding:
    """An embedding that starts below unit variance, since several are summed."""
    embedding = nn.Embedding(count, width)
    nn.init.normal_(embedding.weight, std=0.3)
    return embedding


def embed(*lookups: tuple[nn.Embedding, Tensor]) -> Tensor:
    """The sum of small embeddings, each at its own indices [N], as [N, D].

    It is one product with multi-hot rows, since a lookup's backward pass sorts its indices.
    """
    weights = torch.cat([embedding.weight for embedding, _ in lookups])
    weights = pad(weights, (0, 0, 0, -weights.shape[0] % 8))  # tensor cores take multiples of 8
    starts = accumulate((embedding.num_embeddings for embedding, _ in lookups), initial=0)
    pairs = zip(lookups, starts, strict=False)
    columns = torch.stack([indices + start for (_, indices), start in pairs], 1)
    hot = weights.new_zeros((columns.shape[0], weights.shape[0])).scatter(1, columns, 1.0)
    return (hot @ weights).to(weights.dtype)  # autocast must not narrow the residual stream


def zero_init_linear(inputs: int, outputs: int, first_bias: float = 0) -> nn.Linear:
    """A layer that starts by adding nothing."""
    layer = nn.Linear(inputs, outputs)
    with torch.no_grad():
        layer.weight.zero_()
        layer.bias.zero_()
        layer.bias[0] = first_bias
    return layer


def feed_forward(width: int) -> nn.Sequential:
    """The MLP in the second half of a residual block."""
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, 2 * width),
        nn.ReLU(inplace=True),
        zero_init_linear(2 * width, width),
    )


@dataclass(frozen=True)
class LetterAxis:
    """Along `axis` come `start` other entries, `runs` whole alphabets, and then any others.

    A module whose weights are laid out by letter says so in `LETTER_AXES`, by weight name.
    """

    axis: int
    start: int = 0
    runs: int = 1

    def places(self, size: int, alphabet: str, shared: list[str]) -> torch.Tensor:
        """Where the shared letters, and the entries that are not letters, stand."""
        starts = [self.start + run * len(alphabet) for run in range(self.runs + 1)]
        letters = [start + alphabet.index(letter) for start in starts[:-1] for letter in shared]
        return torch.tensor([*range(self.start), *letters, *range(starts[-1], size)]).long()


def transfer(source: nn.Module, old_letters: str, target: nn.Module, new_letters: str) -> None:
    """Copy the weights of `source`. A letter that it lacks keeps the target's fresh ones."""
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
