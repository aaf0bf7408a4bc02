from collections import Counter
from dataclasses import replace

import oracle
import pytest
import torch

from hangman.apps.benchmark import StringNgram
from hangman.engine import Engine, build_engine
from hangman.game import play
from hangman.models.bilstm import BiLSTM, NetworkConfig
from hangman.models.modelfile import load_model
from hangman.ngram.baselines import Length, Ngram, Pattern, Random, Unigram
from hangman.ngram.listed import Lexicon
from hangman.ngram.tables import QUICK, SearchConfig, Tables
from hangman.words.wordlist import WordList

NAMES = ["random", "unigram", "length", "pattern", "ngram", "search", "listed", "neural", "plain"]


@pytest.fixture(scope="module")
def policies(words, run):
    known, alphabet, settings = words.part("train"), words.alphabet, SearchConfig(5, 32, 5)
    plain = BiLSTM(alphabet, NetworkConfig(8, 1, 0, evidence=False)).eval()
    torch.nn.init.normal_(plain.heads.board_head.bias)  # untrained, it would tie every letter
    return {
        "random": Random(0),
        "unigram": Unigram(known, alphabet),
        "length": Length(known, alphabet),
        "pattern": Pattern(known, alphabet),
        "ngram": Ngram(known, alphabet),
        "search": build_engine(Tables(known, alphabet), QUICK, unseen=True),
        "listed": build_engine(Tables(known, alphabet), settings, unseen=False),
        "neural": build_engine(
            Tables(known, known.alphabet), settings, load_model(run), unseen=True
        ),
        "plain": build_engine(
            Tables(known, known.alphabet),
            settings,
            replace(load_model(run), network=plain),
            unseen=True,
        ),
    }


@pytest.mark.parametrize("name", NAMES)
def test_every_guesser_keeps_the_contract(name, policies, words):
    def checked(board):
        before = [field.clone() for field in board.fields()]
        guess = policies[name](board)
        assert all(map(torch.equal, before, board.fields()))
        assert guess.shape == (len(board),) and guess.dtype == torch.int64
        assert not board.guessed.gather(1, guess[:, None]).any()
        return guess

    secrets = [*words.words[::200], "a", "zzzzqx", "ab" * 32, words.alphabet.letters]
    assert play(checked, secrets, words.alphabet, lives=26).won.all()


@pytest.mark.parametrize("name", NAMES[1:])
def test_a_game_does_not_depend_on_the_rest_of_its_batch(name, policies, words):
    secrets = words.part("test").words[:40]
    together = play(policies[name], secrets, words.alphabet, 6)
    for game in range(0, 40, 8):
        alone = play(policies[name], [secrets[game]], words.alphabet, 6)
        assert alone.guesses(0) == together.guesses(game)


@pytest.mark.parametrize("name", ["unigram", "length", "pattern", "ngram"])
def test_a_baseline_equals_a_plain_loop(name, policies, words):
    known = words.part("train").words
    overall = Counter("".join(known))

    def length(mask, guessed):
        nearest = min(sorted(set(map(len, known))), key=lambda n: abs(n - len(mask)))
        own = Counter("".join(word for word in known if len(word) == nearest))
        return oracle.commonest(guessed, own, overall)

    def pattern(mask, guessed):
        sized = (word for word in known if len(word) == len(mask))
        matches = (w for w in sized if all(m in ("_", c) for m, c in zip(mask, w, strict=True)))
        return oracle.commonest(guessed, Counter("".join(matches)), overall)

    loops = {
        "length": length,
        "pattern": pattern,
        "unigram": lambda _, g: oracle.commonest(g, overall),
    }
    loop = StringNgram(known) if name == "ngram" else loops[name]
    secrets = [*words.part("test").words[::4], "electroencephalographically" * 2]
    results = play(policies[name], secrets, words.alphabet, 8)
    assert [results.guesses(i) for i in range(len(secrets))] == [
        oracle.play(loop, secret, 8)[2] for secret in secrets
    ]


def test_the_ladder_climbs(policies, words):
    secrets = words.part("test").words
    rungs = [
        play(policies[n], secrets, words.alphabet, 6).won.mean() for n in NAMES[:2] + NAMES[4:6]
    ]
    assert rungs == sorted(set(rungs))


def test_lookahead_gives_up_a_likely_hit_for_a_likelier_win():
    # The letter a is the likeliest, but leaves five endings for one life.
    listed = WordList.of({"ab": 1, "ac": 1, "ad": 1, "ae": 1, "af": 1, "gh": 2, "ij": 1.9})
    board = oracle.boards(listed.alphabet, ("__", ""))
    board.lives[0] = 1
    belief = Lexicon(listed, listed.alphabet, 16)(board)
    assert listed.alphabet.decode(Engine(QUICK).choose(board, belief).tolist()) == "a"
    assert listed.alphabet.decode(Engine(SearchConfig()).choose(board, belief).tolist()) in "gh"
