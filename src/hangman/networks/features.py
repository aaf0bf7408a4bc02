"""What the board network reads: a board, and the search's evidence about it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hangman.game import Board
from hangman.networks.layers import small_embedding
from hangman.networks.layout import Layout
from hangman.networks.transfer import LetterAxis
from hangman.networks.windows import Windows
from hangman.search.belief import Belief, mix
from hangman.words.alphabet import HIDDEN

FARTHEST = 19  # greater distances from a word's ends share one embedding: few words train them
MOST_LIVES = 10
SOURCES = 3  # both directions mixed, then each alone
SEARCH_STATS = 6  # three for each direction
FLOOR = 0.003  # the search's chances are trusted no closer than this to 0 or 1
LOG_CHANCE_SCALE = 3  # half of log(1 / FLOOR), so that the inputs run from 0 to 2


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
        return Evidence(*(part.to(device) for part in vars(self).values()))

    def slot_logs(self, layout: Layout) -> Tensor:
        """log(chance + FLOOR), shifted to start at zero, as [T, SOURCES, A]."""
        return (layout.flatten(self.slots) / FLOOR).log1p()


@dataclass(frozen=True)
class Inputs:
    """A batch, with what both the features and the heads need of it laid flat once."""

    board: Board
    layout: Layout
    slots: Tensor  # [T] a letter or HIDDEN
    hidden: Tensor  # [T, 1] float
    evidence: Evidence | None
    slot_logs: Tensor | None  # [T, SOURCES, A] the evidence's

    @classmethod
    def of(cls, board: Board, layout: Layout, evidence: Evidence | None) -> "Inputs":
        slots = layout.flatten(board.slots)
        hidden = (slots == HIDDEN)[:, None].float()
        slot_logs = evidence.slot_logs(layout) if evidence else None
        return cls(board, layout, slots, hidden, evidence, slot_logs)


class Features(nn.Module):
    """One vector for each slot, as [T, D]: its own embeddings plus its board's."""

    LETTER_AXES = {
        "symbol.weight": LetterAxis(0, start=1),
        "guessed.weight": LetterAxis(1, runs=2),
        "slot_evidence.weight": LetterAxis(1, runs=SOURCES),
        "board_evidence.weight": LetterAxis(1, runs=SOURCES),
    }

    def __init__(self, letters: int, width: int, evidence: bool, windows: int, apart: bool) -> None:
        super().__init__()
        self.symbol = small_embedding(letters + 1, width)  # the blank, then the letters
        self.from_start = small_embedding(FARTHEST + 1, width)
        self.from_end = small_embedding(FARTHEST + 1, width)
        self.lives = small_embedding(MOST_LIVES + 1, width)
        self.guessed = nn.Linear(2 * letters, width)  # hits and misses apart
        self.windows = Windows(letters, windows, width, apart) if windows else None
        if evidence:
            self.slot_evidence = nn.Linear(SOURCES * letters, width)
            self.board_evidence = nn.Linear(SOURCES * letters + SEARCH_STATS, width)

    def forward(self, inputs: Inputs) -> Tensor:
        board, layout, evidence = inputs.board, inputs.layout, inputs.evidence
        hits = board.shown().any(1)
        context = self.guessed(torch.cat([hits, board.guessed & ~hits], 1).float())
        context = context + self.lives(board.lives.clamp(0, MOST_LIVES))
        state = (
            self.symbol(inputs.slots.long() - HIDDEN)
            + self.from_start(layout.slot.clamp(max=FARTHEST))
            + self.from_end(layout.from_end.clamp(max=FARTHEST))
        )
        if self.windows:
            state = state + self.windows(board.slots, layout)
        if evidence and inputs.slot_logs is not None:
            found = inputs.slot_logs.flatten(1) / LOG_CHANCE_SCALE
            state = state + self.slot_evidence(found) * inputs.hidden
            open_letters = (evidence.letters.sigmoid() * ~board.guessed[:, None]).flatten(1)
            summary = torch.cat([open_letters, evidence.search_stats], 1)
            context = context + self.board_evidence(summary)
        return state + context.index_select(0, layout.board)
