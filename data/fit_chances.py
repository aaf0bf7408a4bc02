"""Fit the MLP behind a hint's win probability on whole games, or measure its calibration.

python data/fit_chances.py fit words_250000_train.txt       # writes the package's chances.json
python data/fit_chances.py check SECRETS [LANGUAGE | LIST]  # the challenge's LIST plays `challenge`
python data/fit_chances.py check SECRETS LIST MODEL         # MODEL expects the LIST's own words

SECRETS is a file, or a number of words to sample from the guesser's prior.
"""

import json
import random
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import torch
from torch import Tensor

from hangman import Guesser
from hangman.game import Board, Games, rollout
from hangman.ngram.belief import in_chunks
from hangman.play.chances import FITTED, Layers, Prospects, fitted
from hangman.play.languages.vocabulary import wordnet_pairs
from hangman.play.phrases import is_phrase
from hangman.tuning import TUNING
from hangman.words.alphabet import Alphabet
from hangman.words.loading import load_words
from hangman.words.textgame import as_played

FITTED_LIVES = (1, 2, 3, 6, 1, 2, 4, 6, 10)  # starting lives, cycled over the games
CHECKED_LIVES = (1, 2, 3, 6)
HIDDEN_UNITS = 12
WEIGHT_DECAY = 2e-5
MIN_GAMES_PER_BIN = 200  # a probability bin is reported only if it has turns from this many games


def turns(guesser: Guesser, secrets: list[str], lives: list[int]) -> tuple[Tensor, Tensor, Tensor]:
    """Play the secrets, and return three tensors with one row per turn, opening turns first.

    They hold the turn's flattened `Prospects`, its game's index, and whether that game was won.
    """
    policy, alphabet, rows = guesser._policy.with_score_cache(), Alphabet(guesser.alphabet), []
    engine = policy.engine
    codes = alphabet.encode([as_played(secret, alphabet) for secret in secrets])
    games = Games.deal(torch.from_numpy(codes), len(alphabet), torch.tensor(lives))
    believe = policy.believe_phrases if is_phrase(games.board).any() else engine.believe

    def weigh(board: Board) -> Tensor:
        belief = believe(board)
        guess = engine.choose(board, belief)[:, None]
        prospects = Prospects.of(board, belief, guess, engine.expects_listed)
        return torch.cat([guess, *vars(prospects).values()], 1).float()

    def guess(board: Board) -> Tensor:
        weighed = in_chunks(weigh, board, 4 * engine.settings.beam)
        engine.memory.end_turn()
        rows.append(weighed[:, 1:])
        return weighed[:, 0].long()

    outcome = rollout(guess, games)
    game = (outcome.guesses.T >= 0).nonzero()[:, 1]
    return torch.cat(rows), game, outcome.won[game].float()


def probs(rows: Tensor, layers: Layers) -> Tensor:
    """Return the win probability for each row of flattened `Prospects`."""
    return Prospects(*rows[:, :5].split(1, dim=1), rows[:, 5:]).probs(layers)[:, 0]


def everyday_words() -> list[str]:
    english = load_words(None)
    return english.where(english.weights == english.weights.max()).words


def sample_secrets(guesser: Guesser, count: int) -> list[str]:
    """Sample `count` secrets from the guesser's prior, with a different seed from the fit's."""
    rng, words = random.Random(1), guesser.words
    everyday = (
        round(count * TUNING.everyday_share)
        if guesser._spec.vocabulary and guesser.language == "en"
        else 0
    )
    listed = rng.choices(list(words), list(words.values()), k=count - everyday)
    return listed + rng.choices(everyday_words(), k=everyday)


def players(challenge_list: str) -> Iterator[tuple[Guesser, list[str]]]:
    """Yield the guessers to fit on, each with secrets like those that it expects.

    Held-out secrets come from the validation splits, never from the test splits.
    """
    rng = random.Random(0)

    def picked(guesser: Guesser, count: int) -> list[str]:
        words = {word: weight for word, weight in guesser.words.items() if len(word) > 2}
        return rng.choices(list(words), list(words.values()), k=count)

    default, everyday = Guesser.load(), everyday_words()
    yield default, picked(default, 2400) + rng.sample(everyday, 2400)
    pairs = [" ".join(pair) for pair in rng.sample(sorted(set(wordnet_pairs())), 600)]
    yield (
        default,
        pairs[:300] + list(map(" ".join, zip(pairs[300:], picked(default, 300), strict=True))),
    )
    german = Guesser.from_language("de")
    yield german, picked(german, 3000)
    # Use both lists: the challenge's real secrets are easier than the held-out words of its list,
    # and harder than those of the English list.
    for model, words, count in ("challenge", challenge_list, 3000), ("english", None, 4000):
        listed = load_words(words)
        unseen = Guesser.load(model, listed.part("train"), unseen=True)
        yield unseen, listed.part("validation").sample(count, 0).words
    yield default, [word for word in picked(default, 6000) if len(word) < 5]
    # Longer phrases, with half of their words drawn from the 300 commonest.
    weights = default.words
    words = sorted(weights, key=weights.get)[-300:] + picked(default, 300)
    yield default, [" ".join(rng.choices(words, k=rng.randint(3, 7))) for _ in range(270)]
    for size in (50, 1000):
        own = rng.sample(everyday, size)
        yield Guesser.from_words(own), rng.choices(own, k=570) + rng.sample(everyday, 30)
    for guesser in map(Guesser.from_language, ("es", "it")):
        yield guesser, picked(guesser, 3000)
    yield from look_alikes(everyday)


def look_alikes(everyday: list[str]) -> Iterator[tuple[Guesser, list[str]]]:
    """Yield guessers on short lists of similar entries, where the playout is exact."""
    rng, short = random.Random(0), [word for word in everyday if len(word) == 3]
    for entries, count in (short[::4], 900), ([f"{word} {word}" for word in short[::8]], 360):
        yield Guesser.from_words(entries, beam=64), rng.choices(entries, k=count)


def fit(rows: Tensor, won: Tensor) -> Layers:
    """Fit the MLP by maximum likelihood with weight decay, on standardised features.

    The standardisation is folded into the first layer, so the returned layers take raw features.
    """
    torch.manual_seed(0)
    mean, scale = rows[:, 5:].mean(0), rows[:, 5:].std(0)
    shapes = (len(mean), HIDDEN_UNITS), (HIDDEN_UNITS,), (HIDDEN_UNITS, 2), (2,)
    inner, bias, *outer = params = [(0.2 * torch.randn(shape)).requires_grad_() for shape in shapes]
    optimizer = torch.optim.LBFGS(params, max_iter=300, line_search_fn="strong_wolfe")

    def layers() -> Layers:
        return [inner / scale[:, None], bias - (mean / scale) @ inner, *outer]

    def loss() -> Tensor:
        optimizer.zero_grad()
        predicted = probs(rows, layers()).clamp(1e-4, 1 - 1e-4)
        total = torch.nn.functional.binary_cross_entropy(predicted, won)
        total = total + WEIGHT_DECAY * (inner.square().sum() + outer[0].square().sum())
        total.backward()
        return total

    optimizer.step(loss)
    return [layer.detach() for layer in layers()]


def save(layers: Layers) -> None:
    lines = (json.dumps(layer.double().round(decimals=4).tolist()) for layer in layers)
    FITTED.write_text("[" + ",\n".join(lines) + "]\n")


def report(predicted: Tensor, game: Tensor, won: Tensor) -> str:
    """Format the calibration as predicted/actual win percentages.

    It covers the opening turns, and each of ten probability bins that has enough games.
    """

    def compare(chosen: Tensor | slice) -> str:
        return f"{100 * predicted[chosen].mean():.1f}/{100 * won[chosen].mean():.1f}"

    bins = [(10 * predicted).long().clamp(max=9) == index for index in range(10)]
    filled = [mask for mask in bins if len(game[mask].unique()) >= MIN_GAMES_PER_BIN]
    worst = max(((predicted - won)[mask].mean().abs() for mask in filled), default=torch.nan)
    return (
        f"opening {compare(slice(int(game.max()) + 1))}, worst gap {100 * worst:.1f}, "
        f"tenths {' '.join(map(compare, filled))}"
    )


def main(job: str, path: str, player: str = "en", model: str | None = None) -> None:
    if job == "fit":
        played = [
            turns(guesser, secrets, list(islice(cycle(FITTED_LIVES), len(secrets))))
            for guesser, secrets in players(path)
        ]
        rows, _, won = map(torch.cat, zip(*played, strict=True))
        return save(fit(rows, won))
    if Path(player).is_file():
        guesser = Guesser.load(model or "challenge", player, unseen=not model)
    else:
        guesser = Guesser.from_language(player)
    if path.isdigit():
        secrets = sample_secrets(guesser, int(path))
    else:
        secrets = Path(path).read_text("utf-8").lower().splitlines()
    for lives in CHECKED_LIVES:
        rows, game, won = turns(guesser, secrets, [lives] * len(secrets))
        print(f"{lives} lives, {len(secrets):,} games:", report(probs(rows, fitted()), game, won))
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
