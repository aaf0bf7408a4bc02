"""The in-process players: policies on batches of boards, and users' functions on text."""

import gc
import inspect
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from hangman.engine import Engine
from hangman.evaluation.measures import calibration
from hangman.evaluation.player import NEURAL, USERS, Player, RunContext
from hangman.evaluation.referee import RefereedGame, results_of
from hangman.evaluation.testset import TestSet
from hangman.game import Policy, Results, play
from hangman.models.network import device_of
from hangman.runtime.console import timing_preparations
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import Alphabet
from hangman.words.textgame import as_played

BUILT_IN = {
    "random": "Any letter that it has not tried.",
    "unigram": "The letters in order of their frequency in the list.",
    "length": "The letters in order of their frequency among listed words of the secret's length.",
    "pattern": "The commonest letter in listed words that have the revealed letters. "
    "This is the Trexquant challenge's own baseline.",
    "ngram": "A vote: each five-slot window of the board names the letter that most often fills "
    "it in the list.",
    "search": "The listed words that fit the board, and a beam search for unlisted spellings "
    "under Kneser-Ney letter models. It uses no network.",
}
PART_NAMES = {"speller": "speller", "network": "board network", "lookahead": "lookahead"}
BATCHED = "guess_many"  # A function with this name takes a list of boards.
BOARDS_PER_CALL = 1024  # the most boards passed to a batched function in one call
WARM_UP_GAMES = 4


class Setup(NamedTuple):
    """A player's policy, with the alphabet that its boards are encoded in."""

    policy: Policy
    alphabet: Alphabet
    context: Tensor | None = None  # [N, D] each secret's clue embedding, passed as `Board.clues`
    facts: dict[str, Any] = {}  # extra entries for the player's summary in the report


@dataclass(frozen=True, kw_only=True)
class PolicyPlayer(Player):
    """A player whose policy is built only to play, so its tables are freed before the next's."""

    set_up: Callable[["PolicyPlayer", TestSet], Setup]

    def play(self, test_set: TestSet, context: RunContext) -> Results:
        policy, alphabet, clues, own_facts = self.set_up(self, test_set)
        words, lives, bar = test_set.spelt, test_set.config.lives, context.bar
        advance = partial(bar.advance, bar.add_task(self.label or self.name, total=len(words)))
        played = [word if word.isalpha() else as_played(word, alphabet) for word in words]
        # Exclude compilation and table building from the timing. Warm-up games trigger most of
        # that work, and any that happens later is timed and subtracted.
        first = None if clues is None else clues[:WARM_UP_GAMES]
        with timing_preparations() as preparations:
            play(policy, played[:WARM_UP_GAMES], alphabet, lives, lambda games: None, first)
        if preparations:
            gc.collect()  # Collect the compiler's garbage now, not during the timed games.
        with timing_preparations() as preparations:
            results = play(policy, played, alphabet, lives, advance, clues)
        results = replace(results, words=words, seconds=results.seconds - sum(preparations))

        facts: dict[str, Any] = {"kind": "built_in"}
        if engine := policy if isinstance(policy, Engine) else getattr(policy, "engine", None):
            facts |= self._engine_facts(engine)
            if calibrated := calibration(engine, results, lives, clues):
                facts["calibration"] = calibrated
        return replace(results, facts=facts | {"about": self._about(facts)} | own_facts)

    def _engine_facts(self, engine: Engine) -> dict[str, Any]:
        settings, model = asdict(engine.settings), self.model
        if not model:  # Report a network's switch only if that network exists.
            del settings["network"]
        if not (model and model.speller):
            del settings["speller"], settings["least_weight"]
        networks = [each for each in (engine.network, engine.speller) if each is not None]
        device = {"device": device_of(networks[0]).type} if networks else {}
        return {"settings": settings, "network_alone": engine.network_decides, **device}

    def _about(self, facts: dict[str, Any]) -> str:
        """Describe the player in the report, for a reader who has not seen the docs."""
        if self.role != NEURAL or not (model := self.model):
            return "" if self.role == USERS else BUILT_IN[self.role]
        if self.without:
            return f"As {self.whole}, without its {PART_NAMES[self.without]}."
        job = "reads the board" if model.is_board_only() else "corrects the search's chances"
        networks = {
            "network": f"its board network, which {job}",
            "speller": "its speller, which weighs whole spellings late in a game",
        }
        used = ", and ".join(text for key, text in networks.items() if facts["settings"].get(key))
        tuned = f" It was fine-tuned from {model.origin['name']}." if model.origin else ""
        name = self.ckpt or self.name
        return f"The model {name}, with {used or 'its networks turned off'}.{tuned}"


@dataclass(frozen=True, kw_only=True)
class FunctionPlayer(Player):
    """A user's function. An unbatched one plays one game at a time, so it may keep state."""

    answers: Callable[[list[tuple[list[str], set[str], int]]], Iterable[Any]]  # a guess per board
    batched: bool

    @classmethod
    def of(cls, name: str, function: Any) -> "FunctionPlayer":
        """Wrap `function`. Check its signature now, so that a mismatch fails before any game."""
        if isinstance(function, type):
            raise HangmanError(f"The guesser {name} is a class. Give an instance of it.")
        function = getattr(function, BATCHED, function)
        try:
            signature = inspect.signature(function)
            names = list(signature.parameters)
            # A functools.partial has no name, so use that of the function that it wraps.
            own_name = getattr(getattr(function, "func", function), "__name__", "")
            if batched := BATCHED in (name, own_name) or names[:1] == ["boards"]:
                signature.bind("boards")
            else:
                signature.bind("mask", "guessed", **dict.fromkeys({"lives"} & set(names[2:])))
        except TypeError as error:
            raise HangmanError(
                f"The guesser {name} cannot play ({error}). Give a built-in name, a model's name "
                "or path, a Guesser, a module of (slots, guessed, lives), a function of "
                f"(mask, guessed) that may also take lives, or a {BATCHED}(boards)."
            ) from None
        except ValueError:  # A compiled function may have no inspectable signature.
            names, batched = [], False

        def one_by_one(boards: list[tuple[list[str], set[str], int]]) -> list[Any]:
            ((mask, guessed, lives),) = boards
            return [function(mask, guessed, **{"lives": lives} if "lives" in names[2:] else {})]

        return cls(name=name, answers=function if batched else one_by_one, batched=batched)

    def play(self, test_set: TestSet, context: RunContext) -> Results:
        config, size = test_set.config, BOARDS_PER_CALL if self.batched else 1
        games = [RefereedGame(word, config.lives, test_set.answers) for word in test_set.spelt]
        # Shuffle the games: the secrets are sorted, so a game's position leaks its first letter.
        order = [games[row] for row in np.random.default_rng(config.seed).permutation(len(games))]
        for turn, game in enumerate(order):
            game.turn = turn
        for start in range(0, len(order), size):
            began = time.perf_counter()
            self._play_out(order[start : start + size])
            order[start].seconds = time.perf_counter() - began
        manner = "many games at once" if self.batched else "one game at a time"
        about = f"A user's function, which played {manner}."
        return results_of(games, {"kind": "function", "about": about})

    def _play_out(self, games: list[RefereedGame]) -> None:
        while games := [game for game in games if game.is_open()]:
            answers = self.answers([(list(g.board()), set(g.hits), g.lives) for g in games])
            answers = list(answers) if isinstance(answers, Iterable) else []
            if len(answers) != len(games):
                counts = f"{len(answers):,} answers for {len(games):,} boards"
                raise HangmanError(f"The guesser {self.name} gave {counts}.")
            for game, answer in zip(games, answers, strict=True):
                game.answer(answer if isinstance(answer, str) else "", f"{answer!r:.40}", self.name)
