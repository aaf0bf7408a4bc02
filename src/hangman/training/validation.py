"""Validation, on words that training never sees: the loss on fixed boards, and whole games."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hangman.baselines.ngram import Ngram
from hangman.config.train import TrainConfig
from hangman.game import CPU, Board, Games, Policy, Results, play, rollout
from hangman.networks.board import Network
from hangman.networks.features import Evidence
from hangman.networks.layout import Layout
from hangman.networks.speller import Speller
from hangman.policies.bayes import Bayes
from hangman.policies.neural import NetworkOnly, stacked
from hangman.search.belief import Source
from hangman.search.lexicon import Lexicon
from hangman.search.mixture import UNSEEN_PRIOR, Mixture
from hangman.search.settings import Settings
from hangman.search.unlisted import Search, SearchSource
from hangman.spelling.prefixes import Ngrams
from hangman.training.blending import Blending
from hangman.training.losses import losses, spelling_loss
from hangman.training.ranks import gather, own_share
from hangman.words.wordlist import WordList

BANDS = {"01-05": (1, 5), "06-07": (6, 7), "08-09": (8, 9), "10-up": (10, np.inf)}
BOARD_STRIDE = 2  # the loss and the blend read every second board: a game's boards are much alike
BOARDS_AT_ONCE = 1024


@dataclass(frozen=True)
class Scores:
    results: Results
    metrics: dict[str, float]  # under their logged names


class Validation:
    """Plays at the simulator's beam and without lookahead, which is several times quicker."""

    def __init__(
        self,
        config: TrainConfig,
        words: WordList,
        known: WordList,
        search: Search,
        ngrams: Ngrams | None,
        settings: Settings,
        device: torch.device,
    ) -> None:
        self.config, self.alphabet, self.device = config, words.alphabet, device
        self.search, self.ngrams = search, ngrams
        self.words = words.part("validation").sample(config.validation.games, 0).words
        self.settings = replace(settings, beam=config.simulator.beam, lookahead=0)
        self.lexicon = Lexicon(known, self.alphabet, self.settings.beam, device)
        source = SearchSource(search, self.settings.beam)
        self.batches = self._boards_met(self._policy(source))
        self.blending = Blending(source, self.batches, len(self.words)) if ngrams else None
        self.baselines = {
            "ngram": self._play(Ngram(known, self.alphabet), CPU),
            "search": self._play(self._policy(source), device),
        }

    def __call__(self, network: Network, speller: Speller | None) -> Scores:
        """It also fits the speller's blend, and then plays with that."""
        loss, letters = self._board_loss(network)
        metrics: dict[str, Any] = {"val/loss": loss}
        if speller and self.ngrams and self.blending:
            self.blending.fit_mix(speller, self.ngrams)
            self.blending.fit_board_share(speller, letters)
            metrics |= self._nats(speller, self.ngrams)
            metrics["val/loss"] += self.config.loss.speller * metrics["val/speller"]
        ngrams = self.ngrams if self.settings.speller else None
        source = stacked(self.search, network, speller, ngrams, self.settings)
        plain = NetworkOnly(source, self.settings, network)
        results = self._play(self._policy(source) if network.shape.evidence else plain, self.device)
        metrics |= {
            "val/win_rate": results.won.mean(),
            "val/accuracy": results.accuracy(),
            "val/mean_misses": results.misses.mean(),
            "val/games": len(results.words),
            **{f"baseline/{name}": played.won.mean() for name, played in self.baselines.items()},
        }
        lengths = results.lengths()
        for band, (low, high) in BANDS.items():
            if (inside := (low <= lengths) & (lengths <= high)).any():
                metrics[f"win_rate_by_length/{band}"] = results.won[inside].mean()
        return Scores(results, {name: float(value) for name, value in metrics.items()})

    def _board_loss(self, network: Network) -> tuple[float, list[Tensor]]:
        """With the letters' chances on each batch."""
        total, letters = 0.0, []
        for games in self.batches:
            board, layout = games.board, Layout(games.board.lengths(), self.device)
            directions = self.search(board, self.settings.beam) if network.shape.evidence else None
            prediction = network(board, layout, directions and Evidence.of(directions))
            total += float(losses(prediction, games, layout, self.config.loss)["loss"]) * len(board)
            letters.append(prediction.letters.sigmoid())
        boards = sum(len(games.board) for games in self.batches)
        return sum(gather(total)) / sum(gather(boards)), letters

    def _nats(self, speller: Speller, ngrams: Ngrams) -> dict[str, Tensor]:
        """For a word, over both directions: the speller's, and those of its best n-gram model."""
        spelt = [word for word in self.words if not self.alphabet.lacks(word)]
        words = torch.from_numpy(self.alphabet.encode(spelt or self.alphabet.letters.split()))
        words = words.to(self.device)
        logs = torch.cat([speller(ngrams.read(part)) for part in words.split(BOARDS_AT_ONCE)])
        nats = -logs.mean((0, 1))
        return {
            "val/speller": spelling_loss(logs, words),
            "val/speller_nats": nats[0],
            "baseline/ngram_nats": nats[1:].min(),
        }

    def _boards_met(self, player: Policy) -> list[Games]:
        """Boards of a fixed player's games, so that every validation's loss is on the same ones."""
        if not (own := own_share([w for w in self.words if not self.alphabet.lacks(w)])):
            return []
        turns: list[Games] = []
        secrets = torch.from_numpy(self.alphabet.encode(own)).to(self.device)
        games = Games.deal(secrets, len(self.alphabet), self.config.simulator.lives)
        rollout(player, games, turns.append)
        columns = zip(*((turn.secrets, *turn.board.fields()) for turn in turns), strict=True)
        fields = (torch.cat(column)[::BOARD_STRIDE].contiguous() for column in columns)
        batches = zip(*(field.split(BOARDS_AT_ONCE) for field in fields), strict=True)
        return [Games(secrets, Board(*board)) for secrets, *board in batches]

    def _policy(self, unlisted: Source) -> Bayes:
        return Bayes(Mixture(self.lexicon, unlisted, UNSEEN_PRIOR), self.settings)

    def _play(self, policy: Policy, device: torch.device) -> Results:
        """Each rank plays its own stretch of the words, so every word counts once."""
        own, lives = own_share(self.words), self.config.simulator.lives
        parts = gather(play(policy, own, self.alphabet, lives, device))
        won, misses, letters = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("won", "misses", "letters")
        )
        return replace(parts[0], words=self.words, won=won, misses=misses, letters=letters)
