"""For `secrets=people`: what a player's guesser knows, and how a baseline plays a phrase."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from hangman.config.evaluate import EvaluateConfig
from hangman.errors import HangmanError
from hangman.game import Board, Policy
from hangman.play.guesser import Guesser
from hangman.play.knowledge import Knowledge
from hangman.words.alphabet import GAP, PAD


def knowledge_of(config: EvaluateConfig, ckpt: str | None) -> Knowledge:
    """What a player's guesser would know, so that the report's games are the player's own."""
    data = config.data
    reading: dict[str, Any] = {
        "encoding": data.encoding,
        "column": data.column,
        "weights": data.weights,
    }
    reading = reading if data.path else {}
    if ckpt:
        knowledge = Guesser.load(
            ckpt, data.path, trust_code=config.trust_code, **reading
        )._knowledge
        if knowledge.model is None:
            raise HangmanError(f"The model {ckpt} lacks letters of {data.path}. Add ckpt=null.")
        return knowledge
    if data.path:
        return Guesser.from_words(data.path, **reading)._knowledge
    return replace(Guesser.from_language(config.language or "en")._knowledge, model=None)


@dataclass(frozen=True)
class WordByWord:
    """Shows a policy for single words the longest unfinished word of each phrase."""

    policy: Policy

    def __call__(self, board: Board) -> Tensor:
        inside = (board.slots > GAP) & (board.slots != PAD)
        word = (~inside).cumsum(1)  # [B, L] the same number throughout a word

        def total(marked: Tensor) -> Tensor:
            return word.new_zeros(len(board), word.shape[1] + 1).scatter_add(1, word, marked.long())

        longest = (total(inside) * (total(board.hidden()) > 0)).argmax(1, keepdim=True)
        outside = ~inside | (word != longest)
        to_the_front = torch.argsort(outside.byte(), dim=1, stable=True)
        slots = board.slots.masked_fill(outside, PAD).gather(1, to_the_front)
        return self.policy(replace(board, slots=slots))
