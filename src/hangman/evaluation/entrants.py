"""From the names of guessers to policies that are ready to play."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from hangman.baselines.counting import Length, Pattern, Random, Unigram
from hangman.baselines.ngram import Ngram
from hangman.config.evaluate import EvaluateConfig
from hangman.engine import Engine, build_engine
from hangman.errors import HangmanError
from hangman.evaluation.contest import Contest
from hangman.evaluation.people import WordByWord, knowledge_of
from hangman.game import CPU, Policy
from hangman.grading.names import Submission, find_submissions, printable
from hangman.networks.modelfile import Model, load_model
from hangman.play.knowledge import Knowledge
from hangman.search.settings import QUICK, Settings
from hangman.search.tables import Tables
from hangman.words.alphabet import Alphabet
from hangman.words.wordlist import WordList

COUNTING: dict[str, Callable[[WordList, Alphabet], Policy]] = {
    "unigram": Unigram,
    "length": Length,
    "pattern": Pattern,
    "ngram": Ngram,
}
GUESSERS = ("random", *COUNTING, "search", "neural")


@dataclass(frozen=True)
class Entrant:
    policy: Policy
    alphabet: Alphabet
    device: torch.device = CPU
    bayes: Engine | None = None  # what gives its chances on single words, if it has any
    model: Model | None = None


class Lineup:
    """Checks every name at once, so that a slip in the last one wastes no play."""

    def __init__(self, config: EvaluateConfig) -> None:
        self.config = config
        typed = config.guessers or ["neural"] * bool(config.ckpt) + ["search", "ngram"]
        for name in typed:
            if name not in GUESSERS and ":" not in name:
                raise HangmanError(
                    f"There is no guesser {name!r}. Choose from {', '.join(GUESSERS)}, "
                    "or name your own as module:function or file.py:function."
                )
        if "neural" in typed and not config.ckpt:
            raise HangmanError("The guesser neural needs a model: give one with ckpt=.")
        if config.device == "cuda" and not torch.cuda.is_available():
            raise HangmanError("device=cuda, but torch finds no GPU.")
        on_gpu = config.device != "cpu" and torch.cuda.is_available()
        self.device = torch.device("cuda") if on_gpu else CPU

        found = {name: find_submissions(name) for name in typed if ":" in name}
        self.submissions: dict[str, Submission] = {
            submission.name: submission for matched in found.values() for submission in matched
        }
        self.models = {name: load_model(name, config.trust_code) for name in config.ckpt}
        labels = [printable(f"neural:{name}") for name in config.ckpt]
        labels = labels if len(labels) > 1 else ["neural"]
        # Each network that plays, by its name in the report, and the ckpt that it came from.
        self.networks = dict(zip(labels, config.ckpt, strict=True)) if "neural" in typed else {}
        meant = {name: [each.name for each in matched] for name, matched in found.items()}
        meant["neural"] = labels
        self.names = list(dict.fromkeys(n for name in typed for n in meant.get(name, [name])))
        usual = "ngram" if "ngram" in typed else self.names[-1]
        self.baseline = printable(config.baseline or usual)
        if self.baseline not in self.names:
            raise HangmanError(f"baseline={self.baseline} is not among {', '.join(self.names)}.")

    def pairs(self) -> list[tuple[str, str]]:
        """Everyone against the baseline; each network against search and the first network too."""
        rivals = [name for name in ("search", *list(self.networks)[:1]) if name in self.names]
        pairs = [(name, self.baseline) for name in self.names]
        pairs += [(name, rival) for name in self.networks for rival in rivals]
        distinct: dict[frozenset[str], tuple[str, str]] = {}
        for pair in pairs:
            distinct.setdefault(frozenset(pair), pair)
        return [(a, b) for a, b in distinct.values() if a != b]

    def entrant(self, name: str, contest: Contest) -> Entrant:
        """One of the package's own guessers, whether or not it is in the lineup."""
        alphabet = contest.alphabet
        if name == "random":
            return Entrant(Random(self.config.seed), alphabet)
        if name in COUNTING:
            policy = COUNTING[name](contest.known, alphabet)
            return Entrant(WordByWord(policy) if contest.knowledge else policy, alphabet)
        if contest.knowledge:
            return self._as_a_player_would(self.networks.get(name), contest.knowledge)
        if name in self.networks:
            model = self.models[self.networks[name]]
            model.words_to_play(contest.words, self.networks[name], "data.path=")
            return self._bayes(contest, model.alphabet, model.settings, model)
        # Beside a network, search plays as that does, so that the network is all that differs.
        beside = [self.models[ckpt].settings for ckpt in self.networks.values()]
        return self._bayes(contest, alphabet, (beside or [QUICK])[0], None)

    def _as_a_player_would(self, ckpt: str | None, first: Knowledge) -> Entrant:
        if ckpt is None:
            knowledge = replace(first, model=None)
        else:
            knowledge = first if ckpt == self.config.ckpt[0] else knowledge_of(self.config, ckpt)
        knowledge = replace(knowledge, settings=knowledge.settings.changed(**self.config.search))
        policy = knowledge.policy()
        return Entrant(policy, knowledge.alphabet, CPU, policy.engine, knowledge.model)

    def _bayes(
        self, contest: Contest, alphabet: Alphabet, usual: Settings, model: Model | None
    ) -> Entrant:
        settings = usual.changed(**self.config.search)
        unseen = self.config.secrets == "unseen"
        tables = Tables(contest.known, alphabet)
        engine = build_engine(tables, settings, model, unseen=unseen, device=self.device)
        return Entrant(engine, alphabet, CPU, engine, model)
