"""Who plays: from the config's keys, or the guessers given to `evaluate`, to the report's names."""

import os
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from torch import nn

from hangman.api.guesser import Guesser
from hangman.api.spec import GuesserSpec, is_challenge_list
from hangman.evaluation.adapters import Function, guesser_behind, require_callable
from hangman.evaluation.entrants.names import Submission, find_submissions, is_yours, printable
from hangman.evaluation.options import AUTO, EvaluateConfig
from hangman.models.bilstm import BiLSTM
from hangman.models.modelfile import ModelFile, load_model, locate
from hangman.ngram.tables import SearchConfig
from hangman.runtime.devices import choose_device
from hangman.runtime.errors import HangmanError
from hangman.words.files.reader import load_words
from hangman.words.wordlist import WordList

AnyGuesser = str | os.PathLike[str] | nn.Module | Guesser | Function

BUILT_IN = ("random", "unigram", "length", "pattern", "ngram", "search")
GIVE_WORDS = "data.path= (words= in Python)"
IN_MEMORY = " (in memory)"
# Each part that ablate=true takes out: its key in SearchConfig, and the value that turns it off.
PARTS = {"speller": False, "network": False, "lookahead": 0}


@dataclass(frozen=True)
class Ablation:
    of: str  # the whole model's name in the report
    part: str


class Players:
    """Checks every guesser at once, so that a slip in the last one wastes no play.

    `given` and `words` take the place of the config's `guessers` and of its file `data.path`.
    """

    def __init__(
        self,
        config: EvaluateConfig,
        given: Mapping[str, AnyGuesser] | None = None,
        words: WordList | None = None,
    ) -> None:
        data = config.data
        if words is None and data.path is not None:
            words = load_words(data.path, data.encoding, data.column, data.weights)
        self.words = words  # the user's list
        self.usual_model = "challenge" if is_challenge_list(words) else "english"
        ckpts = [self.usual_model if ckpt == AUTO else ckpt for ckpt in config.ckpt]
        self.config = config = replace(config, ckpt=ckpts)
        self.device = choose_device(config.device, "device")
        self.models = {ckpt: load_model(ckpt, config.trust_code) for ckpt in config.ckpt}

        # Each name of the report is in one of these four.
        self.built_in: dict[str, str] = {}  # one of BUILT_IN
        self.networks: dict[str, str] = {}  # a key of `models`, for ablations too
        self.submissions: dict[str, Submission] = {}  # these play in processes of their own
        self.callables: dict[str, Callable[..., Any]] = {}  # modules, Guessers and functions

        self.ablations: dict[str, Ablation] = {}
        self.lacking: dict[str, list[str]] = {}  # the parts that a model has not got to take out
        self.names = self._add_typed() if given is None else self._add_given(given)
        self._require_list()
        self.baseline = printable(config.baseline or self._usual_baseline())
        if self.baseline not in self.names:
            raise HangmanError(f"baseline={self.baseline} is not among {', '.join(self.names)}.")

    @property
    def main_ckpt(self) -> str | None:
        """The model whose list is played, unless the user gives another."""
        with_list = (ckpt for ckpt, model in self.models.items() if not brings_no_list(model))
        return next(with_list, next(iter(self.models), None))

    @property
    def has_list(self) -> bool:
        """Without test words the secrets must come from a list, so the English one stands in."""
        listless = self.models and all(map(brings_no_list, self.models.values()))
        return not (listless and self.words is None and self.config.data.test)

    def named(self, built_in: str) -> str | None:
        """The name under which a built-in guesser plays, if it does."""
        return next((name for name, kind in self.built_in.items() if kind == built_in), None)

    def model_of_each(self) -> dict[str, ModelFile]:
        """By the guesser's name, for all that have one but the ablations."""
        models = {
            n: self.models[key] for n, key in self.networks.items() if n not in self.ablations
        }
        for name, guesser in self.callables.items():
            if isinstance(guesser, Guesser) and guesser._spec.model:
                models[name] = guesser._spec.model
        return models

    def ckpt_of(self, name: str) -> str | None:
        """Where a guesser's model was loaded from, unless it was given in memory."""
        ckpt = self.networks.get(name)
        return None if ckpt is None or ckpt.endswith(IN_MEMORY) else ckpt

    def students(self) -> list[str]:
        """The entrants, less a teacher's own that was named in full as the baseline."""
        teachers = self.baseline if self.config.baseline else None
        return [n for n, each in self.submissions.items() if each.by_pattern or n != teachers]

    def settings(self, name: str, usual: SearchConfig) -> SearchConfig:
        """`usual`, with the config's changes, and without the part that an ablation takes out."""
        settings = usual.changed(**self.config.search)
        if ablation := self.ablations.get(name):
            return settings.changed(**{ablation.part: PARTS[ablation.part]})
        return settings

    def plays_alone(self, model: ModelFile) -> bool:
        """Whether the model's network decides here with no search and no list."""
        config = self.config
        if not (model.plays_alone() and model.settings.changed(**config.search).network):
            return False
        if config.secrets == "people":
            return self.words is None and brings_no_list(model)
        return config.secrets == "unseen"

    def knowledge_of(self, ckpt: str | None) -> GuesserSpec:
        """What a player's guesser would know, so that people's secrets are played as for them."""
        config = self.config
        if ckpt:
            knowledge = Guesser.load(ckpt, self.words, trust_code=config.trust_code)._spec
            if knowledge.model is None:
                raise HangmanError(
                    f"The model {ckpt} lacks letters of {config.data.path}. Add ckpt=null."
                )
            return knowledge
        if self.words is not None:
            return Guesser.from_words(self.words)._spec
        return replace(Guesser.from_language(config.language or "en")._spec, model=None)

    def _add_typed(self) -> list[str]:
        config = self.config
        usual = ["neural"] * bool(self.models) + ["search", "ngram"] * self.has_list
        typed = config.guessers or usual
        if unknown := [n for n in typed if not is_yours(n) and n not in (*BUILT_IN, "neural")]:
            raise HangmanError(
                f"There is no guesser {unknown[0]!r}. Choose from {', '.join(BUILT_IN)}, neural, "
                "or name your own as module:function or file.py:function."
            )
        if "neural" in typed and not self.models:
            raise HangmanError("The guesser neural needs a model: give one with ckpt=.")
        if config.ablate and "neural" not in typed:
            raise HangmanError(
                "ablate=true takes parts out of neural: give ckpt=, and let it play."
            )
        found = find_submissions([name for name in typed if is_yours(name)])
        self.submissions = {each.name: each for matched in found.values() for each in matched}
        self.built_in = {name: name for name in typed if name in BUILT_IN}
        for ckpt in config.ckpt if "neural" in typed else []:
            self._add_model(ckpt)
        meant = {name: [each.name for each in matched] for name, matched in found.items()}
        meant["neural"] = list(self.networks)
        return list(dict.fromkeys(n for name in typed for n in meant.get(name, [name])))

    def _add_model(self, ckpt: str) -> None:
        suffix = printable(f":{ckpt}") if len(self.models) > 1 else ""
        whole = f"neural{suffix}"
        self.networks[whole] = ckpt
        for part in PARTS if self.config.ablate else []:
            if self._can_lose(self.models[ckpt], part):
                name = f"neural-{part}{suffix}"
                self.networks[name], self.ablations[name] = ckpt, Ablation(whole, part)
            else:
                self.lacking.setdefault(whole, []).append(part)

    def _can_lose(self, model: ModelFile, part: str) -> bool:
        """Whether the model plays with that part, and has something left without it."""
        is_on = getattr(model.settings.changed(**self.config.search), part)
        is_there = part != "speller" or model.speller is not None
        return bool(is_on) and is_there and not self.plays_alone(model)

    def _add_given(self, given: Mapping[str, AnyGuesser]) -> list[str]:
        for name, guesser in given.items():
            if isinstance(guesser, str) and guesser in BUILT_IN:
                self.built_in[name] = guesser
            elif isinstance(guesser, str | os.PathLike):
                self.networks[name] = ckpt = self._located(guesser)
                self.models[ckpt] = load_model(ckpt)
            elif isinstance(guesser, BiLSTM):
                # A copy, since play sets its mode and its device, and training may go on with it.
                self.networks[name] = ckpt = name + IN_MEMORY
                self.models[ckpt] = ModelFile.of(deepcopy(guesser).eval())
            else:
                require_callable(name, guesser)
                self.callables[name] = guesser_behind(guesser) or guesser
        return list(given)

    def _located(self, model: str | os.PathLike[str]) -> str:
        if model == "neural":
            return self.usual_model
        try:
            path = locate(model)
        except HangmanError as error:
            raise HangmanError(f"{error} The other names are {', '.join(BUILT_IN)}.") from None
        return model if isinstance(model, str) else str(path)

    def _require_list(self) -> None:
        config = self.config
        needing = [f"The guesser {kind}" for kind in self.built_in.values() if kind != "random"]
        needing += ["secrets=listed"] * (config.secrets == "listed")
        needing += ["search.network=false"] * (config.search.get("network") is False)
        if needing and not self.has_list:
            raise HangmanError(
                f"{needing[0]} needs a word list, and the model {self.main_ckpt} has none. "
                f"Give one with {GIVE_WORDS}."
            )

    def _usual_baseline(self) -> str:
        """ngram, or else the last guesser, which is a student only if nobody else plays."""
        users = self.submissions
        whole = [name for name in self.names if name not in self.ablations]
        played = [name for name in whole if not (name in users and users[name].missing)]
        outside_class = [name for name in played if not (name in users and users[name].by_pattern)]
        return self.named("ngram") or (outside_class or played)[-1]


def brings_no_list(model: ModelFile) -> bool:
    """Whether it is a `plain` model whose own list is not at hand."""
    return model.plays_alone() and model.own_words() is None
