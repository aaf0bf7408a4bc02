"""Builds each of the package's own guessers for a test set."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from hangman.api.spec import GuesserSpec
from hangman.engine import Engine, build_engine
from hangman.evaluation.adapters import WordByWord
from hangman.evaluation.players import GIVE_WORDS, Players, brings_no_list
from hangman.evaluation.testset import TestSet
from hangman.game import CPU, Policy
from hangman.models.modelfile import ModelFile
from hangman.ngram.baselines import Length, Ngram, Pattern, Random, Unigram
from hangman.ngram.tables import QUICK, Tables
from hangman.words.alphabet import Alphabet
from hangman.words.wordlist import WordList

COUNTING: dict[str, Callable[[WordList, Alphabet], Policy]] = {
    "unigram": Unigram,
    "length": Length,
    "pattern": Pattern,
    "ngram": Ngram,
}


@dataclass(frozen=True)
class Entrant:
    """One of our guessers, ready to play."""

    policy: Policy
    alphabet: Alphabet
    engine: Engine | None = None  # what gives its chances on single words, if it has any
    model: ModelFile | None = None
    device: torch.device = CPU  # of its networks
    clues: torch.Tensor | None = None  # the test set's, if it can use them


def built_in_of(name: str, players: Players, test_set: TestSet) -> Entrant:
    """`name` need not be among the players: looking for leaks takes unigram and search."""
    alphabet = test_set.alphabet
    if name == "random":
        return Entrant(Random(players.config.seed), alphabet)
    if name in COUNTING:
        policy = COUNTING[name](test_set.known, alphabet)
        return Entrant(WordByWord(policy) if test_set.knowledge else policy, alphabet)
    if test_set.knowledge:
        return _as_a_player_has_it(name, players, test_set.knowledge, test_set.clues)
    return _search(players, test_set)


def network_of(name: str, players: Players, test_set: TestSet) -> Entrant:
    if test_set.knowledge:
        return _as_a_player_has_it(name, players, test_set.knowledge, test_set.clues)
    return _neural(name, players, test_set)


def _search(players: Players, test_set: TestSet) -> Entrant:
    # Beside a model it takes that model's settings, so that the networks are all that differs.
    usual = next((players.models[ckpt].settings for ckpt in players.networks.values()), QUICK)
    tables, unseen = Tables(test_set.known, test_set.alphabet), players.config.secrets == "unseen"
    engine = build_engine(tables, players.settings("search", usual), unseen=unseen)
    return Entrant(engine, test_set.alphabet, engine)


def _neural(name: str, players: Players, test_set: TestSet) -> Entrant:
    config, ckpt = players.config, players.networks[name]
    model = players.models[ckpt]
    if name not in players.ablations and (config.data.path or not brings_no_list(model)):
        model.words_to_play(test_set.words, ckpt, GIVE_WORDS)  # warns if it is not the model's
    settings = players.settings(name, model.settings)
    tables = None if players.plays_alone(model) else Tables(test_set.known, model.alphabet)
    unseen = config.secrets == "unseen"
    engine = build_engine(tables, settings, model, unseen=unseen, device=players.device)
    return Entrant(engine, model.alphabet, engine, model, players.device)


def _as_a_player_has_it(
    name: str, players: Players, main: GuesserSpec, clues: torch.Tensor | None
) -> Entrant:
    if name == "search":
        knowledge = replace(main, model=None)
    else:
        ckpt = players.networks[name]
        knowledge = main if ckpt == players.main_ckpt else players.knowledge_of(ckpt)
    policy = replace(knowledge, settings=players.settings(name, knowledge.settings)).policy()
    clues = None if clues is None or knowledge.why_no_clues else clues
    return Entrant(policy, knowledge.alphabet, policy.engine, knowledge.model, clues=clues)
