"""The n-gram search's output, as input features for the board network."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hangman.models.layers import PROB_FLOOR, Layout
from hangman.ngram.belief import Belief, mix

SOURCES = 3  # the mixture of both search directions, then each direction alone
SEARCH_STATS = 6  # log mass, entropy and share of the mass, for each direction


@dataclass(frozen=True)
class Evidence:
    """The search's marginals and confidence statistics, scaled for the network."""

    slots: Tensor  # [B, L, SOURCES, A] each slot's letter probabilities
    letters: Tensor  # [B, SOURCES, A] the logit that each letter is in the word
    search_stats: Tensor  # [B, SEARCH_STATS] how far to trust each direction

    @classmethod
    def of(cls, directions: list[Belief]) -> "Evidence":
        """Build the features from the beliefs of the search's two directions."""
        sources = [mix(directions), *directions]
        log_mass = torch.stack([belief.log_mass for belief in directions], 1)
        entropy = torch.stack([belief.entropy() for belief in directions], 1)
        # Rescale each statistic, so that its usual range maps to [-1, 1].
        search_stats = [
            log_mass.clamp(min=-50) / 10 + 1,  # -20 to 0 nats; an empty beam has -inf
            entropy / 2 - 1,  # 0 to 4 nats
            log_mass.softmax(1) * 2 - 1,  # the direction's share of the mass
        ]
        return cls(
            torch.stack([belief.slots for belief in sources], 2),
            torch.stack([belief.letters for belief in sources], 1).logit(PROB_FLOOR),
            torch.cat(search_stats, 1),
        )

    def to(self, device: torch.device) -> "Evidence":
        return Evidence(*(part.to(device, non_blocking=True) for part in vars(self).values()))

    def slot_log_probs(self, layout: Layout) -> Tensor:
        """Return log(p + PROB_FLOOR) - log(PROB_FLOOR) as [T, SOURCES, A], which is 0 at p = 0."""
        return (layout.flatten(self.slots) / PROB_FLOOR).log1p()
