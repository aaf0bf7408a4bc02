"""Games a second, beside the plain-Python n-gram."""

from collections.abc import Iterator

from hangman.baselines.ngram import Ngram
from hangman.benchmark.strings import StringNgram
from hangman.benchmark.timing import Row, per_second, threads
from hangman.engine import build_engine
from hangman.game import Policy, play
from hangman.limits import USUAL_LIVES
from hangman.networks.modelfile import Model, load_model
from hangman.search.settings import QUICK
from hangman.search.tables import Tables
from hangman.words.alphabet import Alphabet
from hangman.words.wordlist import WordList


def speed(policy: Policy, secrets: list[str], alphabet: Alphabet) -> tuple[float, float]:
    """Games a second, and the share won."""
    play(policy, secrets[:64], alphabet, USUAL_LIVES)  # compiles
    played = []
    rate = per_second(
        len(secrets), lambda: played.append(play(policy, secrets, alphabet, USUAL_LIVES))
    )
    return rate, float(played[0].won.mean())


def rows(known: WordList, secrets: list[str], model: Model) -> Iterator[Row]:
    baseline, won = _baseline(known, secrets)
    name, alphabet = f"plain Python, winning {won:.1%}", known.alphabet
    rate, won = speed(Ngram(known, alphabet), secrets, alphabet)
    yield Row.of(f"ngram, winning {won:.1%}", rate, "games/s", baseline, name)

    search = build_engine(Tables(known, alphabet), QUICK, unseen=True)
    rate, won = speed(search, secrets, alphabet)
    yield Row.of(f"search, winning {won:.1%}", rate, "games/s", baseline, name)
    by_threads = []
    for count in (1, 2):
        with threads(count):
            by_threads.append(speed(search, secrets, alphabet)[0])
    yield Row.of("search on two threads", by_threads[1], "games/s", by_threads[0], "one thread")

    # No win rate: the network may have trained on these secrets.
    variants = {"neural": model.settings}
    if model.speller:
        variants["neural, no speller"] = model.settings.changed(speller=False)
    tables = Tables(known, model.alphabet)
    for what, settings in variants.items():
        neural = build_engine(tables, settings, model, unseen=True)
        yield Row.of(what, speed(neural, secrets, model.alphabet)[0], "games/s", baseline, name)
    plain = load_model("plain")
    engine = build_engine(None, plain.settings, plain, unseen=True)
    yield Row.of("plain", speed(engine, secrets, plain.alphabet)[0], "games/s", baseline, name)


def _baseline(known: WordList, secrets: list[str]) -> tuple[float, float]:
    ngram = StringNgram(known.words)
    rate = per_second(len(secrets), lambda: sum(map(ngram.wins, secrets)))
    return rate, sum(map(ngram.wins, secrets)) / len(secrets)
