"""An embedding of the short windows of slots around each slot, such as `_ing` or `qu_`.

It gives a network the memory of an n-gram table. There are too many windows for a row each, so
they are hashed into one table, and the layers above learn to live with the collisions.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from hangman.networks.layout import Layout
from hangman.networks.transfer import LetterAxis
from hangman.words.alphabet import HIDDEN, PAD

SIZES = (2, 3, 4, 5, 6)
REACH = max(SIZES) - 1  # how far a window can stretch to either side of its slot
ROW_WIDTH = 16  # for the same memory, more rows win more than wider ones
TABLE = "windows.table.weight"  # how the table's name ends, among a network's weights
GAIN = 4  # the table starts at zero, and this lets it catch up with the other embeddings


class Windows(nn.Module):
    """Each slot reads a row for every window that holds it. The word's ends count as symbols.

    With `apart`, only blanks do, and each window has its own projection. Otherwise they are summed.
    """

    LETTER_AXES = {"symbol_keys": LetterAxis(0, start=-PAD)}
    symbol_keys: Tensor
    place_keys: Tensor

    def __init__(self, letters: int, rows: int, width: int, apart: bool) -> None:
        super().__init__()
        self.apart = apart
        self.table = nn.Embedding.from_pretrained(torch.zeros(rows, ROW_WIDTH), freeze=False)
        self.widen = nn.Linear(ROW_WIDTH * (sum(SIZES) if apart else 1), width, bias=False)
        nn.init.uniform_(self.widen.weight, -(ROW_WIDTH**-0.5), ROW_WIDTH**-0.5)
        # A window's hash is the sum, over its places, of the symbol's key times the place's.
        offsets = torch.arange(-REACH, REACH + 1)
        spans = [(start, start + size) for size in SIZES for start in range(1 - size, 1)]
        covered = torch.stack([(start <= offsets) & (offsets < stop) for start, stop in spans])
        self.register_buffer("symbol_keys", torch.randint(2**28, (letters - PAD,)))
        self.register_buffer("place_keys", torch.randint(2**28, covered.shape) * covered)

    def forward(self, slots: Tensor, layout: Layout) -> Tensor:
        """[B, L] to [T, D]."""
        keys = self.symbol_keys[pad(slots, (REACH, REACH), value=PAD).long() - PAD]
        around = layout.flatten(keys.unfold(1, 2 * REACH + 1, 1))
        hashes = (around[:, None] * self.place_keys).sum(2) >> 16  # the low bits mix least
        rows = hashes % self.table.num_embeddings
        if not self.apart:
            return GAIN * self.widen(self.table(rows).sum(1))
        blanks = (layout.flatten(slots) == HIDDEN).nonzero()[:, 0]
        read = GAIN * self.widen(self.table(rows.index_select(0, blanks)).flatten(1))
        return read.new_zeros((rows.shape[0], read.shape[1])).index_copy(0, blanks, read)
