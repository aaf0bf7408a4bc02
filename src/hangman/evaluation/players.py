"""Who plays: the config's guessers or those given to `evaluate`, and how a user's own is played."""

import inspect
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from hangman.api.guesser import Guesser
from hangman.api.spec import GuesserSpec, is_challenge_list
from hangman.evaluation.entrants.names import Submission, find_submissions, is_yours, printable
from hangman.evaluation.options import AUTO, EvaluateConfig
from hangman.game import CPU, Board, Policy, Results, to_indices
from hangman.models.bilstm import BiLSTM
from hangman.models.modelfile import ModelFile, load_model, locate
from hangman.ngram.tables import SearchConfig
from hangman.runtime.devices import choose_device
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import GAP, PAD, Alphabet, normalise
from hangman.words.files.reader import load_words
from hangman.words.wordlist import WordList

AnyGuesser = str | os.PathLike[str] | Callable[..., Any]
Function = Callable[[list[str], set[str]], str]  # (mask, guessed) to a letter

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
GIVE_WORDS = "data.path= (words= in Python)"
# Each part that ablate=true takes out: its key in SearchConfig, and the value that turns it off.
PARTS = {"speller": False, "network": False, "lookahead": 0}
BOARDS_AT_ONCE = 1024  # for a module, whose use of memory is unknown


@dataclass(frozen=True)
class Player:
    name: str  # in the report
    # "neural" or one of BUILT_IN; a module, Guesser or function; or a file of the user's.
    guesser: str | Callable[..., Any] | Submission
    model: ModelFile | None = None
    ckpt: str | None = None  # where the model was loaded from, unless it came in memory
    # Of an ablation: the whole model's name, and the part that it plays without.
    whole: str = ""
    without: str = ""

    @property
    def is_users(self) -> bool:
        return not isinstance(self.guesser, str)


class Players(dict[str, Player]):
    """By name. Every guesser is checked at once, so that a slip in the last one wastes no play.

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
        self.device = cache(partial(choose_device, config.device, "device"))  # it warns once
        if config.device != "auto":
            self.device()
        # A model brings its list even if it does not play.
        self.models = {ckpt: load_model(ckpt, config.trust_code) for ckpt in ckpts}
        players = self._typed() if given is None else map(self._given, given, given.values())
        super().__init__((player.name, player) for player in players)
        self.submissions = {
            name: each.guesser
            for name, each in self.items()
            if isinstance(each.guesser, Submission)
        }
        self._require_list()
        self.baseline = printable(config.baseline or self._usual_baseline())
        if self.baseline not in self:
            raise HangmanError(f"baseline={self.baseline} is not among {', '.join(self)}.")

    @property
    def main_ckpt(self) -> str | None:
        """The model whose list is played, unless the user gives another."""
        return min(self.models, key=lambda ckpt: brings_no_list(self.models[ckpt]), default=None)

    @property
    def has_list(self) -> bool:
        """Without test words the secrets must come from a list, so the English one stands in."""
        listless = self.models and all(map(brings_no_list, self.models.values()))
        return not (listless and self.words is None and self.config.data.test)

    def named(self, guesser: str) -> list[str]:
        """The names under which one of our guessers plays, less its ablations."""
        return [name for name, each in self.items() if each.guesser == guesser and not each.without]

    def students(self) -> list[str]:
        """The entrants, less a teacher's own that was named in full as the baseline."""
        teachers = self.baseline if self.config.baseline else None
        return [n for n, each in self.submissions.items() if each.by_pattern or n != teachers]

    def settings(self, usual: SearchConfig, without: str = "") -> SearchConfig:
        """`usual`, with the config's changes, and without the part that an ablation takes out."""
        return usual.changed(**self.config.search | ({without: PARTS[without]} if without else {}))

    def plays_alone(self, model: ModelFile) -> bool:
        """Whether the model's network decides here with no search and no list."""
        if not (model.plays_alone() and self.settings(model.settings).network):
            return False
        if self.config.secrets == "people":
            return self.words is None and brings_no_list(model)
        return self.config.secrets == "unseen"

    def device_of(self, model: ModelFile) -> torch.device:
        """Beside the search, which runs on the CPU, the networks are quicker there too."""
        return (
            CPU if self.config.device == "auto" and not self.plays_alone(model) else self.device()
        )

    def spec_of(self, ckpt: str | None) -> GuesserSpec:
        """What a player's guesser would know, so that people's secrets are played as for them."""
        config = self.config
        if ckpt:
            spec = Guesser.load(ckpt, self.words, trust_code=config.trust_code)._spec
            if spec.model is None:
                raise HangmanError(
                    f"The model {ckpt} lacks letters of {config.data.path}. Add ckpt=null."
                )
            return spec
        if self.words is not None:
            return Guesser.from_words(self.words)._spec
        return replace(Guesser.from_language(config.language or "en")._spec, model=None)

    def _typed(self) -> Iterator[Player]:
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
        for name in typed:
            if name == "neural":
                yield from self._models_and_ablations()
            elif name in BUILT_IN:
                yield Player(name, name)
            else:
                yield from (Player(each.name, each) for each in found.get(name, []))

    def _models_and_ablations(self) -> Iterator[Player]:
        for ckpt, model in self.models.items():
            suffix = printable(f":{ckpt}") if len(self.models) > 1 else ""
            yield Player(whole := f"neural{suffix}", "neural", model, ckpt)
            # A part is taken out if the model plays with it, and has something left without it.
            for part in PARTS if self.config.ablate and not self.plays_alone(model) else []:
                is_there = part != "speller" or model.speller is not None
                if is_there and getattr(self.settings(model.settings), part):
                    yield Player(f"neural-{part}{suffix}", "neural", model, ckpt, whole, part)

    def _given(self, name: str, guesser: AnyGuesser) -> Player:
        if isinstance(guesser, str) and guesser in BUILT_IN:
            return Player(name, guesser)
        if isinstance(guesser, str | os.PathLike):
            model = self.usual_model if guesser == "neural" else guesser
            try:
                path = locate(model)
            except HangmanError as error:
                raise HangmanError(f"{error} The other names are {', '.join(BUILT_IN)}.") from None
            ckpt = model if isinstance(model, str) else str(path)
            self.models[ckpt] = load_model(ckpt)
            return Player(name, "neural", self.models[ckpt], ckpt)
        if isinstance(guesser, BiLSTM):
            # A copy, since play sets its mode and its device, and training may go on with it.
            copy = self.models[f"{name} (in memory)"] = ModelFile.of(deepcopy(guesser).eval())
            return Player(name, "neural", copy)
        # `guesser.guess` is checked and played as its `Guesser` is.
        if inspect.ismethod(guesser) and guesser.__func__ is Guesser.guess:
            guesser = cast(Guesser, guesser.__self__)
        if isinstance(guesser, Guesser):
            return Player(name, guesser, guesser._spec.model)
        _require_callable(name, guesser)
        return Player(name, guesser)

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

    def _usual_baseline(self) -> str:
        """ngram, or else the last guesser, which is a student only if nobody else plays."""
        files = self.submissions
        whole = [name for name, each in self.items() if not each.without]
        played = [name for name in whole if not (name in files and files[name].missing)]
        outside_class = [name for name in played if not (name in files and files[name].by_pattern)]
        return (self.named("ngram") or outside_class or played)[-1]


def brings_no_list(model: ModelFile) -> bool:
    """Whether it is a `plain` model whose own list is not at hand."""
    return model.plays_alone() and model.own_words() is None


def _require_callable(name: str, guesser: Any) -> None:
    """Refuses, before anybody plays, what cannot take the arguments that it would be given."""
    if isinstance(guesser, type):
        raise HangmanError(f"The guesser {name} is a class. Give an instance of it.")
    is_module = isinstance(guesser, nn.Module)
    arguments = ("slots", "guessed", "lives") if is_module else ("mask", "guessed")
    try:
        inspect.signature(guesser.forward if is_module else guesser).bind(*arguments)
    except TypeError as error:
        raise HangmanError(
            f"The guesser {name} cannot play ({error}). Give a built-in name, a model's name or "
            "path, a Guesser, a module of (slots, guessed, lives) or a function of (mask, guessed)."
        ) from None
    except ValueError:  # compiled code may not tell its signature
        pass


@dataclass(frozen=True)
class ModulePolicy:
    """Plays the likeliest letter of a module that is called as a `BiLSTM` is."""

    name: str
    module: nn.Module

    @property
    def device(self) -> torch.device:
        return next((weights.device for weights in self.module.parameters()), CPU)

    def alphabet(self, usual: Alphabet) -> Alphabet:
        own = getattr(self.module, "alphabet", usual)
        return own if isinstance(own, Alphabet) else Alphabet("".join(own))

    def __call__(self, board: Board) -> Tensor:
        with torch.no_grad(), _in_eval_mode(self.module):
            return board.best(torch.cat(list(map(self._logits, board.chunks(BOARDS_AT_ONCE)))))

    def _logits(self, board: Board) -> Tensor:
        inputs = to_indices(board.slots, board.guessed.shape[1]), board.guessed, board.lives
        # Copies, or a module that writes to its inputs would change the game.
        match self.module(*(each.to(self.device, copy=True) for each in inputs)):
            case (_, Tensor() as letters) if letters.shape == board.guessed.shape:
                # Finite, so that a guessed letter, which scores -inf, is never the best.
                return letters.float().cpu().nan_to_num(-torch.finfo().max)
        raise HangmanError(
            f"The module {self.name} must return two tensors of logits, [B, L, A] and [B, A], "
            f"where A is the {board.guessed.shape[1]} letters of its `alphabet`, or of the list's."
        )


@contextmanager
def _in_eval_mode(module: nn.Module) -> Iterator[None]:
    """Each part gets its own mode back: a frozen one may have been in eval mode all along."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def play_function(
    name: str, function: Function, secrets: Sequence[str], alphabet: Alphabet, lives: int, seed: int
) -> Results:
    """One game at a time, as an entrant plays, so a function may keep notes between its turns."""
    letters = np.full((len(secrets), len(alphabet)), PAD, np.int16)
    won, misses = np.zeros(len(secrets), bool), np.zeros(len(secrets), np.int16)
    started = time.perf_counter()
    # Shuffled, since the secrets are sorted and a game's turn would tell its first letter.
    for game in np.random.default_rng(seed).permutation(len(secrets)):
        guesses = _guesses(name, function, secrets[game], alphabet, lives)
        letters[game, : len(guesses)] = list(map(alphabet.letters.index, guesses))
        won[game] = set(secrets[game]) <= set(guesses)
        misses[game] = len(set(guesses) - set(secrets[game]))
    return Results(secrets, alphabet, won, misses, letters, time.perf_counter() - started)


def _guesses(name: str, function: Function, secret: str, alphabet: Alphabet, lives: int) -> str:
    guesses = ""
    while lives and "_" in (board := "".join(c if c in guesses else "_" for c in secret)):
        answer = function(list(board), set(guesses))
        letter = normalise(answer) if isinstance(answer, str) else ""
        if letter not in alphabet or letter in guesses:
            raise HangmanError(
                f"The guesser {name} must return one new letter, but returned {answer!r:.40} "
                f"for the board {board}, after the guesses {guesses!r}."
            )
        guesses += letter
        lives -= letter not in secret
    return guesses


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
