"""What the search found, as an input of the board network."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hangman.models.layers import FLOOR, Layout
from hangman.ngram.belief import Belief, mix

SOURCES = 3  # both directions mixed, then each alone
SEARCH_STATS = 6  # three for each direction


@dataclass(frozen=True)
class Evidence:
    """What the search found, on the scales that the network reads."""

    slots: Tensor  # [B, L, SOURCES, A] chances
    letters: Tensor  # [B, SOURCES, A] logits
    search_stats: Tensor  # [B, SEARCH_STATS] how far to trust each direction

    @classmethod
    def of(cls, directions: list[Belief]) -> "Evidence":
        sources = [mix(directions), *directions]
        log_mass = torch.stack([belief.log_mass for belief in directions], 1)
        entropy = torch.stack([belief.entropy() for belief in directions], 1)
        # Each one's usual range is mapped to -1 to 1.
        search_stats = [
            log_mass.clamp(min=-50) / 10 + 1,  # -20 to 0 nats; an empty beam has -inf
            entropy / 2 - 1,  # 0 to 4 nats
            log_mass.softmax(1) * 2 - 1,  # the direction's share of the mass
        ]
        return cls(
            torch.stack([belief.slots for belief in sources], 2),
            torch.stack([belief.letters for belief in sources], 1).logit(FLOOR),
            torch.cat(search_stats, 1),
        )

    def to(self, device: torch.device) -> "Evidence":
        return Evidence(*(part.to(device, non_blocking=True) for part in vars(self).values()))

    def slot_logs(self, layout: Layout) -> Tensor:
        """log(chance + FLOOR), shifted to start at zero, as [T, SOURCES, A]."""
        return (layout.flatten(self.slots) / FLOOR).log1p()
