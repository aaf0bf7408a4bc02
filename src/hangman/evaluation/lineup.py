"""Builds the players and the test set, from the config or from the arguments of `evaluate`."""

import glob
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import torch
from torch import nn

from hangman.engine import Engine, build_engine
from hangman.evaluation.options import AUTO, EvaluateConfig
from hangman.evaluation.player import NEURAL, Player
from hangman.evaluation.players import BUILT_IN, PART_NAMES, FunctionPlayer, PolicyPlayer, Setup
from hangman.evaluation.testset import TestSet
from hangman.game import CPU
from hangman.models.bilstm import BiLSTM
from hangman.models.modelfile import BEST, LAST, ModelFile, load_model, locate
from hangman.models.network import alphabet_of, require_network
from hangman.ngram.baselines import Length, Ngram, Pattern, Random, Unigram
from hangman.ngram.tables import QUICK, SearchConfig, Tables
from hangman.runtime import shipped
from hangman.runtime.devices import choose_device
from hangman.runtime.errors import HangmanError
from hangman.runtime.files import expand
from hangman.runtime.text import printable
from hangman.words.loading import load_words
from hangman.words.wordlist import WordList

AnyGuesser = str | os.PathLike[str] | Callable[..., Any] | Player

COUNTING: dict[str, Any] = {
    "unigram": Unigram,
    "length": Length,
    "pattern": Pattern,
    "ngram": Ngram,
}
GIVE_WORDS = "data.path= (words= in Python)"
# The parts that ablate=true removes: each one's SearchConfig key, and the value that disables it.
PARTS = {"speller": False, "network": False, "lookahead": 0}


class Lineup(dict[str, Player]):
    """The players by name. All are validated up front, so a mistake in the last wastes no games.

    `given` and `words` override the config's `guessers` and `data.path`. `others` maps any further
    names in `guessers`, such as students' files, to their players.
    """

    def __init__(
        self,
        config: EvaluateConfig,
        given: Mapping[str, AnyGuesser] | None = None,
        words: WordList | None = None,
        others: Mapping[str, list[Player]] | None = None,
    ) -> None:
        data = config.data
        if words is None and data.path is not None:
            words = load_words(data.path, data.encoding, data.column, data.weights)
        self.words = words  # the user's list
        self.default_model = shipped.default_model(words.digest if words is not None else "")
        ckpts = [self.default_model if ckpt == AUTO else ckpt for ckpt in config.ckpt]
        self.config = config = replace(
            config, ckpt=[each for c in ckpts for each in _expand_glob(c)]
        )
        self.device = cache(partial(choose_device, config.device, "device"))  # cached, to warn once
        if config.device != "auto":
            self.device()
        # Load every model, even one that does not play, since it may supply the word list.
        self.models = {ckpt: load_model(ckpt, config.trust_code) for ckpt in config.ckpt}
        players = (
            self._players_from_config(others or {})
            if given is None
            else map(self._player_from_argument, given, given.values())
        )
        super().__init__((player.name, player) for player in self._with_searches(list(players)))
        self._require_list()
        self.baseline = printable(config.baseline or self._default_baseline())
        if self.baseline == "search" and "search" not in self:  # it was split by settings
            self.baseline = min(self.named("search"), default="search")
        if self.baseline not in self:
            raise HangmanError(f"baseline={self.baseline} is not among {', '.join(self)}.")

    @property
    def main_ckpt(self) -> str | None:
        """Return the model whose word list is used, unless the user gives another list."""
        ranks = {c: (m.own_words() is None, m.lacks_word_list()) for c, m in self.models.items()}
        return min(ranks, key=lambda ckpt: (ranks[ckpt], ckpt), default=None)

    @property
    def has_list(self) -> bool:
        """Return whether a word list is in use.

        There is none when a test file is given, no list is, and every model is `plain` with no list
        of its own. Without a test file the secrets need a list, so the English one stands in.
        """
        listless = self.models and all(model.lacks_word_list() for model in self.models.values())
        return not (listless and self.words is None and self.config.data.test)

    def named(self, role: str) -> list[str]:
        """Return the names of the players that have `role`, excluding ablations."""
        return [name for name, each in self.items() if each.role == role and not each.without]

    def ours(self, name: str, role: str, **fields: Any) -> PolicyPlayer:
        """Return a player for a built-in guesser or a model."""
        return PolicyPlayer(name=name, role=role, set_up=self.set_up, **fields)

    def settings(self, base: SearchConfig, without: str = "") -> SearchConfig:
        """Return `base` with the config's overrides, and with the part `without` disabled."""
        return base.changed(**self.config.search | ({without: PARTS[without]} if without else {}))

    def is_board_only(self, model: ModelFile) -> bool:
        """Return whether the model's network plays by itself here, with no search or list."""
        has_network = model.is_board_only() and self.settings(model.settings).network
        return has_network and self._is_without_list(model)

    def _is_without_list(self, model: ModelFile) -> bool:
        return self.config.secrets == "unseen"

    def test_set(self, test: WordList | None = None) -> TestSet:
        """Choose the secrets and the known words. `test` overrides the config's `data.test`."""
        config, data = self.config, self.config.data
        if test is None and data.test is not None:
            test = load_words(data.test, data.encoding, data.column)
        if test is not None and not len(test):
            raise HangmanError(f"{data.test} holds phrases alone. secrets=people plays those.")
        if test is not None and not self.has_list:
            return TestSet.without_list(config, test, next(iter(self.models.values())).alphabet)
        if self.words is not None:
            return TestSet.of(config, self.words, str(data.path), test)
        lists = {m.digest: c for c, m in self.models.items() if m.own_words() is not None}
        if len(lists) > 1:
            raise HangmanError(
                f"{' and '.join(sorted(lists.values())[:2])} learnt from different word lists. "
                f"Choose the one to play with {GIVE_WORDS}."
            )
        if (ckpt := self.main_ckpt) and not (model := self.models[ckpt]).lacks_word_list():
            words, name = model.words_to_play(None, ckpt, GIVE_WORDS), f"the list of {ckpt}"
        else:
            words, name = load_words(None), "the English list"
        words = WordList.of(words.words) if data.weights == "none" else words
        return TestSet.of(config, words, name, test)

    def set_up(self, player: PolicyPlayer, test_set: TestSet) -> Setup:
        """Build the policy of a built-in guesser or a model."""
        model, known, unseen = player.model, test_set.known, self.config.secrets == "unseen"
        alphabet = model.alphabet if model else test_set.alphabet
        if player.role == "random":
            return Setup(Random(self.config.seed), alphabet)
        if player.role in COUNTING:
            return Setup(COUNTING[player.role](known, alphabet), alphabet)
        if not model:
            beside = self[player.beside[0]].model if player.beside else None
            settings = self.settings(beside.settings if beside else QUICK)
            return Setup(build_engine(Tables(known, alphabet), settings, unseen=unseen), alphabet)
        if not player.without and (self.config.data.path or not model.lacks_word_list()):
            # This warns if the list is not the model's.
            model.words_to_play(test_set.words, player.ckpt or player.name, GIVE_WORDS)
        tables = None if self.is_board_only(model) else Tables(known, alphabet)
        settings = self.settings(model.settings, player.without)
        device = self._device_for(model) if player.ckpt else None  # an in-memory model is not moved
        return Setup(build_engine(tables, settings, model, unseen=unseen, device=device), alphabet)

    def _device_for(self, model: ModelFile) -> torch.device:
        """Choose the device. Networks that work with the CPU-only search are faster on the CPU."""
        is_auto = self.config.device == "auto"
        return CPU if is_auto and not self.is_board_only(model) else self.device()

    def _with_searches(self, players: list[Player]) -> Iterator[Player]:
        """Yield `players`, with `search` split into one player per distinct model setting.

        A model is compared with the search that has its settings, so only the networks differ.
        """
        models = {
            p.name: p.model for p in players if p.role == NEURAL and p.model and not p.without
        }
        searching = {name: model for name, model in models.items() if not self.is_board_only(model)}
        groups = defaultdict(list)
        for name, model in sorted((searching or models).items(), key=itemgetter(0)):
            settings = self.settings(model.settings)
            groups[settings.order, settings.beam, settings.lookahead].append(name)
        for player in players:
            if player.role != "search" or not groups:
                yield player
                continue
            for names in groups.values():
                suffix = f":{names[0].removeprefix('neural:')}" * (len(groups) > 1)
                # A model that plays with no search is compared with every search.
                others = sorted(models.keys() - (searching or models).keys())
                yield replace(player, name=player.name + suffix, beside=(*names, *others))

    def _players_from_config(self, others: Mapping[str, list[Player]]) -> Iterator[Player]:
        config = self.config
        defaults = [NEURAL] * bool(self.models) + ["search", "ngram"] * self.has_list
        names = config.guessers or defaults
        if unknown := [name for name in names if name not in (*BUILT_IN, NEURAL, *others)]:
            raise HangmanError(
                f"There is no guesser {unknown[0]!r}. Choose from {', '.join(BUILT_IN)}, neural, "
                "or name your own as module:function or file.py:function."
            )
        if NEURAL in names and not self.models:
            raise HangmanError("The guesser neural needs a model: give one with ckpt=.")
        if config.ablate and NEURAL not in names:
            raise HangmanError(
                "ablate=true takes parts out of neural: give ckpt=, and let it play."
            )
        for name in names:
            if name == NEURAL:
                yield from self._models_and_ablations()
            else:
                yield from [self.ours(name, name)] if name in BUILT_IN else others[name]

    def _models_and_ablations(self) -> Iterator[Player]:
        for ckpt, model in self.models.items():
            suffix = printable(f":{ckpt}") if len(self.models) > 1 else ""
            yield (whole := self.ours(f"neural{suffix}", NEURAL, model=model, ckpt=ckpt))
            # Ablate only parts that the model uses. A network that plays alone has none to spare.
            for part in PARTS if self.config.ablate and not self.is_board_only(model) else []:
                is_there = part != "speller" or model.speller is not None
                if is_there and getattr(self.settings(model.settings), part):
                    name, label = (
                        f"neural-{part}{suffix}",
                        f"{whole.name} without its {PART_NAMES[part]}",
                    )
                    yield replace(whole, name=name, label=label, whole=whole.name, without=part)

    def _player_from_argument(self, name: str, guesser: Any) -> Player:
        if isinstance(guesser, str) and guesser in BUILT_IN:
            return self.ours(name, guesser)
        if isinstance(guesser, str | os.PathLike):
            model = self.default_model if guesser == NEURAL else guesser
            try:
                path = locate(model)
            except HangmanError as error:
                raise HangmanError(f"{error} The other names are {', '.join(BUILT_IN)}.") from None
            ckpt = model if isinstance(model, str) else str(path)
            self.models[ckpt] = load_model(ckpt, self.config.trust_code)
            return self.ours(name, NEURAL, model=self.models[ckpt], ckpt=ckpt)
        if isinstance(guesser, BiLSTM):
            self.models[f"{name} (in memory)"] = guesser.model_file()
            return self.ours(name, NEURAL, model=self.models[f"{name} (in memory)"])
        if isinstance(guesser, nn.Module):
            require_network(name, guesser)
            return PolicyPlayer(name=name, set_up=partial(_set_up_module, guesser))
        if isinstance(guesser, Player):
            return replace(guesser, name=name)
        # A `Guesser` supplies its own player, even when given as its bound `guess` or `guess_many`.
        is_method = getattr(guesser, "__name__", "") in ("guess", "guess_many")
        owner: Any = getattr(guesser, "__self__", None) if is_method else guesser
        if hasattr(owner, "_player") and not isinstance(owner, type):
            return owner._player(name)
        return FunctionPlayer.of(name, guesser)

    def _require_list(self) -> None:
        config = self.config
        needing = [
            f"The guesser {kind}" for kind in BUILT_IN if kind != "random" and self.named(kind)
        ]
        needing += ["secrets=listed"] * (config.secrets == "listed")
        needing += ["search.network=false"] * (config.search.get("network") is False)
        if needing and not self.has_list:
            raise HangmanError(
                f"{needing[0]} needs a word list, and the model {self.main_ckpt} has none. "
                f"Give one with {GIVE_WORDS}."
            )

    def _default_baseline(self) -> str:
        """Return ngram, or else the last guesser, preferring one that is not in a group."""
        played = [name for name, each in self.items() if not (each.without or each.absent)]
        ungrouped = [name for name in played if not self[name].in_group]
        return (self.named("ngram") or ungrouped or played)[-1]


def _set_up_module(module: nn.Module, player: Player, test_set: TestSet) -> Setup:
    about = "A user's network, which played the letter with the highest logit."
    engine = Engine(SearchConfig(lookahead=0), network=module)
    facts = {"kind": "module", "about": about}
    return Setup(engine, alphabet_of(module) or test_set.alphabet, facts=facts)


def _expand_glob(ckpt: str) -> list[str]:
    """Return the runs and model files that match a pattern such as sweep/*, or else `[ckpt]`."""
    if not glob.has_magic(ckpt) or os.path.exists(expand(ckpt)):  # noqa: PTH110 (overlong paths)
        return [ckpt]
    found = [
        path.as_posix()
        for path in sorted(map(Path, glob.glob(str(expand(ckpt)))))  # noqa: PTH207 (absolute globs)
        if path.suffix in (".safetensors", ".ckpt")
        or any((path / f).is_file() for f in (BEST, LAST))
    ]
    if not found:
        raise HangmanError(f"No run or model file matches {ckpt}.")
    return found
