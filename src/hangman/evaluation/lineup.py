"""Who plays: from the config's `guessers` and `ckpt` to every name in the report."""

from dataclasses import dataclass

from hangman.config.evaluate import EvaluateConfig
from hangman.devices.gpu import choose_device
from hangman.errors import HangmanError
from hangman.grading.names import find_submissions, printable
from hangman.networks.modelfile import ModelFile, load_model
from hangman.search.settings import Settings

GUESSERS = ("random", "unigram", "length", "pattern", "ngram", "search", "neural")
NEED_NO_LIST = ("random", "neural")
# Each part that ablate=true takes out: its key in Settings, and the value that turns it off.
PARTS = {"speller": False, "network": False, "lookahead": 0}


@dataclass(frozen=True)
class Ablation:
    of: str  # the whole model's name in the report
    part: str


class Lineup:
    """Checks every name at once, so that a slip in the last one wastes no play."""

    def __init__(self, config: EvaluateConfig) -> None:
        self.config = config
        self.device = choose_device(config.device, "device")
        self.models = {ckpt: load_model(ckpt, config.trust_code) for ckpt in config.ckpt}
        with_list = [ckpt for ckpt, model in self.models.items() if not brings_no_list(model)]
        # The model whose list is played, unless data.path names another.
        self.main_ckpt: str | None = next(iter(with_list or self.models), None)
        # Without data.test the secrets must come from a list, so the English one stands in.
        self.has_list = bool(
            with_list or not self.models or config.data.path or not config.data.test
        )
        typed = config.guessers or self._usual_guessers()
        self._check(typed)

        found = find_submissions([name for name in typed if ":" in name])
        self.submissions = {each.name: each for matched in found.values() for each in matched}
        self.networks: dict[str, str] = {}  # the ckpt behind each name, ablations included
        self.ablations: dict[str, Ablation] = {}
        self.lacking: dict[str, list[str]] = {}  # the parts that a model has not got to take out
        for ckpt in config.ckpt if "neural" in typed else []:
            self._add_model(ckpt)

        meant = {name: [each.name for each in matched] for name, matched in found.items()}
        meant["neural"] = list(self.networks)
        self.names = list(dict.fromkeys(n for name in typed for n in meant.get(name, [name])))
        self.baseline = printable(config.baseline or self._usual_baseline())
        if self.baseline not in self.names:
            raise HangmanError(f"baseline={self.baseline} is not among {', '.join(self.names)}.")

    def students(self) -> list[str]:
        """The users' guessers, less a teacher's own that was named in full as the baseline."""
        teachers = self.baseline if self.config.baseline else None
        return [n for n, each in self.submissions.items() if each.by_pattern or n != teachers]

    def settings(self, name: str, usual: Settings) -> Settings:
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
            return config.data.path is None and brings_no_list(model)
        return config.secrets == "unseen"

    def _usual_guessers(self) -> list[str]:
        return ["neural"] * bool(self.models) + ["search", "ngram"] * self.has_list

    def _usual_baseline(self) -> str:
        """ngram, or else the last guesser, which is a student only if nobody else plays."""
        users = self.submissions
        whole = [name for name in self.names if name not in self.ablations]
        played = [name for name in whole if not (name in users and users[name].missing)]
        outside_class = [name for name in played if not (name in users and users[name].by_pattern)]
        return "ngram" if "ngram" in whole else (outside_class or played)[-1]

    def _check(self, typed: list[str]) -> None:
        config = self.config
        ours = [name for name in typed if ":" not in name]
        if unknown := [name for name in ours if name not in GUESSERS]:
            raise HangmanError(
                f"There is no guesser {unknown[0]!r}. Choose from {', '.join(GUESSERS)}, "
                "or name your own as module:function or file.py:function."
            )
        if "neural" in typed and not self.models:
            raise HangmanError("The guesser neural needs a model: give one with ckpt=.")
        if config.ablate and "neural" not in typed:
            raise HangmanError(
                "ablate=true takes parts out of neural: give ckpt=, and let it play."
            )
        needing = [f"The guesser {name}" for name in ours if name not in NEED_NO_LIST]
        needing += ["secrets=listed"] * (config.secrets == "listed")
        needing += ["search.network=false"] * (config.search.get("network") is False)
        if needing and not self.has_list:
            raise HangmanError(
                f"{needing[0]} needs a word list, and the model {config.ckpt[0]} has none. "
                "Give one with data.path=."
            )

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


def brings_no_list(model: ModelFile) -> bool:
    """Whether it is a `plain` model whose own list is not at hand."""
    return model.plays_alone() and model.own_words() is None
