"""From the encoder's vectors to the chances of each slot's letter, and of each letter's hit."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hangman.networks.features import SOURCES, Inputs
from hangman.networks.layers import zero_init_linear
from hangman.networks.transfer import LetterAxis

NEVER = -1e4  # the logit of a letter that the rules exclude
MOST_SLOT_CHANCE = 0.9999  # keeps log(1 - p) finite where a slot is certain
LEAST_LETTER_CHANCE = 1e-5  # keeps the logit finite where no slot can hold the letter


@dataclass(frozen=True)
class Prediction:
    slots: Tensor  # [T, A] the log chance of each letter, for hidden slots
    letters: Tensor  # [B, A] the logit of each unguessed letter's being in the word


def noisy_or_logit(slot_logs: Tensor, inputs: Inputs) -> Tensor:
    """The logit of 1 - Π(1 - p) over each board's hidden slots, as [B, A]."""
    log_misses = (slot_logs.exp() * -MOST_SLOT_CHANCE).log1p() * inputs.hidden
    log_absent = inputs.layout.total(log_misses, len(inputs.board)) - LEAST_LETTER_CHANCE
    return (-log_absent.expm1()).log() - log_absent


class Heads(nn.Module):
    """Two outputs: a distribution for each slot, and a hit's chance for each letter."""

    LETTER_AXES = dict.fromkeys(
        ["slot_head.weight", "slot_head.bias", "board_head.weight", "board_head.bias"],
        LetterAxis(0),
    )

    def __init__(self, letters: int, width: int, evidence: bool) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.slot_head = zero_init_linear(width, letters)
        self.board_head = zero_init_linear(width, letters)
        if evidence:
            # The gates start by passing the mixed source alone: untrained, it plays as the search.
            self.slot_gate = zero_init_linear(width, SOURCES, first_bias=1)
            self.board_gate = zero_init_linear(width, SOURCES + 1, first_bias=1)

    def forward(self, state: Tensor, inputs: Inputs) -> Prediction:
        board, layout, hidden = inputs.board, inputs.layout, inputs.hidden
        state = self.norm(state).float()
        logits = self.slot_head(state).float()
        if inputs.evidence:
            logits = logits + (self.slot_gate(state)[..., None] * inputs.slot_logs).sum(1)
        excluded = (board.guessed.float() * NEVER).index_select(0, layout.board)
        slot_logs = (logits + excluded).log_softmax(1)

        # The slots are not independent, so the board's head corrects their noisy-or.
        letters = noisy_or_logit(slot_logs, inputs)
        blanks = layout.total(hidden, len(board)).clamp(min=1)
        pooled = layout.total(state * hidden, len(board)) / blanks
        if inputs.evidence:
            estimates = torch.cat([inputs.evidence.letters, letters[:, None]], 1)
            letters = (self.board_gate(pooled)[..., None] * estimates).sum(1)
        return Prediction(slot_logs, letters + self.board_head(pooled))
