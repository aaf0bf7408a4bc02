"""Networks as users write them. tests/format_5 names `TwoHeads`, so its weights must stay."""

import torch
from torch import nn

from hangman import BiLSTM


class TwoHeads(nn.Module):
    def __init__(self, letters, depth=1):
        super().__init__()
        self.symbol, self.guessed = nn.Embedding(letters + 2, 8), nn.Linear(letters, 8)
        self.layers = nn.Sequential(*(nn.Linear(8, 8) for _ in range(depth)))
        self.slots, self.letters = nn.Linear(8, letters), nn.Linear(8, letters)

    def forward(self, slots, guessed, lives):
        state, hidden = self.symbol(slots), (slots == guessed.shape[1])[..., None]
        state = self.layers(state + self.guessed(guessed.to(state.dtype))[:, None]).tanh()
        return self.slots(state), self.letters((state * hidden).sum(1) / hidden.sum(1))


class SlotsAlone(nn.Module):
    def __init__(self, letters, width=8):
        super().__init__()
        self.guessed, self.head = nn.Linear(letters, width), nn.Linear(width, letters)

    def forward(self, slots, guessed, lives):
        return self.head(self.guessed(guessed.float()))[:, None].expand(-1, slots.shape[1], -1)


class LettersAlone(nn.Linear):
    def __init__(self, letters):
        super().__init__(letters, letters)

    def forward(self, slots, guessed, lives):
        return super().forward(guessed.float())


class Contrary(BiLSTM):
    """It reads each board twice in one batch, and prefers the letters that its parent does not."""

    def forward(self, slots, guessed, lives):
        twice = (torch.cat([each, each]) for each in (slots, guessed, lives))
        slot_logits, letters = (each.chunk(2)[0] for each in super().forward(*twice))
        return slot_logits, -letters


class Wrapped(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, slots, guessed, lives):
        return self.network(slots, guessed, lives)
