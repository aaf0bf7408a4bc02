"""The beam search as batched torch, for a GPU. It never waits for the device."""

import torch
from torch import Tensor

from hangman.game import Board
from hangman.search.beam import WordKeys
from hangman.search.belief import NO_MASS, Belief, tally
from hangman.spelling.automaton import START
from hangman.spelling.tables import LetterModel
from hangman.words.alphabet import PAD
from hangman.words.keys import keys_of, look_up


def search_with_torch(
    board: Board, folds: Tensor, model: LetterModel, listed: WordKeys, beam: int
) -> Belief:
    boards, letters = board.guessed.shape
    log_chances, transitions, log_ends = model.dense(folds.device)
    listed_keys, listed_folds = listed.on(folds.device)
    inside, table = board.slots != PAD, folds[:, None]
    # Over its padding, a board may only take the symbol that stays in place.
    excluded = torch.cat([board.allowed(), ~inside[..., None]], 2).float().log()
    state = folds.new_full((boards, beam), START)
    scores = excluded.new_full((boards, beam), -torch.inf)
    scores[:, 0] = 0
    steps, choices = excluded[:, :, None].unbind(1), []
    for mask in steps[::-1] if model.backward else steps:
        longer = log_chances[table, state] + mask + scores[..., None]
        scores, choice = longer.flatten(1).topk(beam, sorted=False)
        state = transitions[state].flatten(1).gather(1, choice)
        choices.append(choice)
    scores = scores + log_ends[table, state]
    # One walk back along the choices, in place of copying every spelling at every step.
    path = [choices.pop()]
    while choices:
        path.append(choices.pop().gather(1, path[-1] // (letters + 1)))
    symbols = torch.stack(path if model.backward else path[::-1], 2) % (letters + 1)
    spellings = (symbols % letters).short()

    keys = keys_of(spellings.masked_fill(~inside[:, None], PAD))
    place, found = look_up(keys, listed_keys)
    struck = found & (listed_folds[place] != folds[:, None])
    scores = scores.masked_fill(struck, -torch.inf)

    log_mass = scores.logsumexp(1).clamp(min=NO_MASS)
    weights = (scores - log_mass[:, None]).exp()
    slots, chances = tally(spellings, weights, inside, letters)
    return Belief(spellings, weights, torch.zeros_like(struck), slots, chances, log_mass)
