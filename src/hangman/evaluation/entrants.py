"""Builds each of the package's own guessers for a contest."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from hangman.baselines.counting import Length, Pattern, Random, Unigram
from hangman.baselines.ngram import Ngram
from hangman.engine import Engine, build_engine
from hangman.evaluation.contest import Contest
from hangman.evaluation.lineup import Lineup, brings_no_list
from hangman.evaluation.people import WordByWord, knowledge_of
from hangman.game import CPU, Policy
from hangman.networks.modelfile import ModelFile
from hangman.play.knowledge import Knowledge
from hangman.search.settings import QUICK
from hangman.search.tables import Tables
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
    clues: torch.Tensor | None = None  # the contest's, if it can use them


def entrant_of(name: str, lineup: Lineup, contest: Contest) -> Entrant:
    """`name` need not be in the lineup: looking for leaks takes unigram and search."""
    alphabet = contest.alphabet
    if name == "random":
        return Entrant(Random(lineup.config.seed), alphabet)
    if name in COUNTING:
        policy = COUNTING[name](contest.known, alphabet)
        return Entrant(WordByWord(policy) if contest.knowledge else policy, alphabet)
    if contest.knowledge:
        return _as_a_player_has_it(name, lineup, contest.knowledge, contest.clues)
    return _search(lineup, contest) if name == "search" else _neural(name, lineup, contest)


def _search(lineup: Lineup, contest: Contest) -> Entrant:
    # Beside a model it takes that model's settings, so that the networks are all that differs.
    usual = next((lineup.models[ckpt].settings for ckpt in lineup.networks.values()), QUICK)
    tables, unseen = Tables(contest.known, contest.alphabet), lineup.config.secrets == "unseen"
    engine = build_engine(tables, lineup.settings("search", usual), unseen=unseen)
    return Entrant(engine, contest.alphabet, engine)


def _neural(name: str, lineup: Lineup, contest: Contest) -> Entrant:
    config, ckpt = lineup.config, lineup.networks[name]
    model = lineup.models[ckpt]
    if name not in lineup.ablations and (config.data.path or not brings_no_list(model)):
        model.words_to_play(contest.words, ckpt, "data.path=")  # warns if it is not the model's
    settings = lineup.settings(name, model.settings)
    tables = None if lineup.plays_alone(model) else Tables(contest.known, model.alphabet)
    unseen = config.secrets == "unseen"
    engine = build_engine(tables, settings, model, unseen=unseen, device=lineup.device)
    return Entrant(engine, model.alphabet, engine, model, lineup.device)


def _as_a_player_has_it(
    name: str, lineup: Lineup, main: Knowledge, clues: torch.Tensor | None
) -> Entrant:
    if name == "search":
        knowledge = replace(main, model=None)
    else:
        ckpt = lineup.networks[name]
        knowledge = main if ckpt == lineup.main_ckpt else knowledge_of(lineup.config, ckpt)
    policy = replace(knowledge, settings=lineup.settings(name, knowledge.settings)).policy()
    clues = None if clues is None or knowledge.why_no_clues else clues
    return Entrant(policy, knowledge.alphabet, policy.engine, knowledge.model, clues=clues)
