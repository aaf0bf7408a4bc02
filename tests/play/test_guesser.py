import multiprocessing
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import oracle
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import hangman
from hangman import Guesser, HangmanError, HangmanWarning
from hangman.models.modelfile import load_model
from hangman.play.languages.classroom import classroom_topics
from hangman.play.spec import GuesserSpec
from hangman.runtime import shipped as files
from hangman.words.loading import load_words


def test_the_public_names():
    assert hangman.__all__ == [
        "BiLSTM",
        "Game",
        "Guesser",
        "HangmanError",
        "HangmanWarning",
        "Hint",
        "Round",
        "Simulator",
        "evaluate",
    ]
    assert all(getattr(hangman, name).__name__ == name for name in hangman.__all__)
    assert issubclass(HangmanError, ValueError)


def test_a_warm_start_imports_neither_frequencies_nor_training_nor_the_clues_model(shipped):
    code = "import sys, hangman; hangman.Guesser.load().guess('a__'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    unwanted = "wordfreq simplemma babel langcodes lightning hydra tensorboard onnxruntime"
    assert "torch" in loaded and loaded.isdisjoint(unwanted.split())


@pytest.mark.parametrize(
    ("mask", "guessed"),
    [
        ("_ p p _ e ", ["e", "p", "s"]),
        (list("_pp_e"), {"e", "p", "s"}),
        ("_PP_E", "S"),
        ("?pp?e", "s, é"),
        ("_pp_e", ["s", "s", "e", "E"]),
    ],
)
def test_every_way_to_write_a_board_means_the_same(small, mask, guessed):
    before = repr((mask, guessed))
    assert small.rank(mask, guessed) == small.rank("_pp_e", "eps", lives=5)
    assert small(mask, guessed, anything=1) == small.rank(mask, guessed)[0][0]
    assert repr((mask, guessed)) == before


@pytest.mark.parametrize("mask", ["_" * 64, "_" * 256, "qqq_qqq", "_é_", "_", "ж'_", "_'½"])
@pytest.mark.filterwarnings("ignore::hangman.HangmanWarning")
def test_a_board_that_no_word_fits_still_gets_a_new_letter(small, mask):
    assert small.guess(mask, "xz") in set(small.alphabet) - set(mask + "xz")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("apple",), "nothing hidden"),
        (("",), "nothing hidden"),
        (("a__", "abcdefghijklmnopqrstuvwxyz"), "Every letter"),
        (("_" * 257,), "limit is 256"),
        (("a__", "", 0), "lives"),
        ((None,), "must be text"),
        (("a__", [1]), "must be text"),
    ],
)
def test_a_board_that_cannot_be_played_is_refused(small, arguments, cause):
    with pytest.raises(HangmanError, match=cause):
        small.guess(*arguments)


@pytest.mark.filterwarnings("ignore::hangman.HangmanWarning")
@settings(max_examples=30)
@given(st.text("_abE é/-'1?.", max_size=14) | st.text(max_size=8), st.text(max_size=8))
def test_any_board_gives_a_new_letter_or_our_error(small, mask, guessed):
    try:
        hint = small.hint(mask, guessed)
    except HangmanError:
        return
    assert hint.guess == small.guess(mask, guessed) == hint.letters[0][0]
    assert hint.guess in set(small.alphabet) - set(hint.board + guessed)
    assert all(0 <= prob <= 1 for _, prob in hint.letters + hint.words)


@pytest.mark.parametrize(
    "method", ["__call__", "guess", "rank", "hint", "likeliest_words", "guess_many"]
)
def test_a_doubtful_board_gets_one_warning(small, method):
    board = ("_pp?e", "s")
    with pytest.warns(HangmanWarning, match="read as a sign") as caught:
        getattr(small, method)(*([[board, board]] if method == "guess_many" else board))
    assert [warning.filename for warning in caught] == [__file__]


def test_batches_and_threads_give_the_same_guesses(small, words):
    boards = [(oracle.mask(word + "q", "aet"), "aet") for word in words.words[::250]]
    boards.append(("_e_/___", "e"))
    expected = [small.guess(*board) for board in boards]
    assert small.guess_many(boards) == expected
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda board: small.guess(*board), boards)) == expected


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_guesser_serves_a_pool_of_processes(small, method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    secrets = ["apple", "ice cream"]
    expected = small.solve_many(secrets)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map_async(small.solve, secrets).get(timeout=300) == expected


def test_torchs_default_type_changes_nothing(small, run):
    boards = [("_pp_e", "s"), ("_ce cre__", ""), ("_pp_e", ["apple"])]
    expected = small.guess_many(boards)
    torch.set_default_dtype(torch.float64)
    try:
        for guesser in (small, Guesser.load(run)):
            assert [guesser.hint(*board).guess for board in boards] == expected
            assert guesser.guess_many(boards) == expected
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_number_has_its_plain_meaning_in_any_type(small):
    assert small.solve("apple", 6.0) == small.solve("apple", "6") == small.solve("apple", None)
    assert small.hint("_pp_e", lives="3", count=None) == small.hint("_pp_e", lives=3, count=10.0)


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda g: g.solve("apple", 6.5), "lives"),
        (lambda g: g("a__", "", livse=1), "livse.*lives"),
        (lambda g: g("a__", "", Clue="Food"), "clue"),
        (lambda g: g.guess("a__", lives="three"), "lives"),
        (lambda g: g.guess("a__", lives=True), "lives"),
        (lambda g: g.hint("a__", count=[3]), "count"),
        (lambda g: g.guess({0: "a"}), "mask"),
        (lambda g: g.guess("a__", 7), "guessed"),
        (lambda g: g.guess("a__", {"b": True, "c": False}), "guessed"),
        (lambda g: g.guess_many([5]), "board"),
        (lambda g: g.solve_many(None), "secrets"),
        (lambda g: g.solve(None), "secret"),
        (lambda g: g.load(7), "model"),
        (lambda g: g.from_words(7), "words"),
        (lambda g: g.from_words(["ab"], extra=7), "extra"),
        (lambda g: g.from_words(["ab"], unseen="false"), "unseen"),
        (lambda g: g.from_words(["ab"], beam=0.5), "beam"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(small, call, argument):
    with pytest.raises(HangmanError, match=argument):
        call(small)


def test_counts_decide_between_listed_words():
    for favourite in ("cat", "hat"):
        guesser = Guesser.from_words({"cat": 1, "hat": 1, "dog": 1} | {favourite: 100})
        assert guesser.guess("_at") == favourite[0]
        assert guesser.likeliest_words("_at")[0][0] == favourite


def test_the_likeliest_words_are_invented_only_when_no_listed_one_fits(small, words):
    assert all(word in words.words for word, _ in small.likeliest_words("_____ing"))
    invented = small.likeliest_words("zz__ing", count=3)
    assert len(invented) == 3 and all(oracle.fits(word, "zz__ing", "") for word, _ in invented)


def test_german_is_played_in_its_own_alphabet():
    guesser = Guesser.from_words(["Größe", "Grüße", "Straße", "Tür"])
    game = guesser.solve(unicodedata.normalize("NFD", "größe"))
    assert game == guesser.solve("größe") and game.won and set("öß") < set(game.guesses)


def test_a_list_with_new_letters_falls_back_to_the_search(run):
    with pytest.warns(HangmanWarning, match="search plays alone"):
        assert Guesser.load(run, ["größe", "tür"]).guess("t_r") == "ü"


def test_a_foreign_letter_in_a_secret_is_named(small):
    with pytest.raises(HangmanError, match="'ж'"):
        small.solve("жar")


@pytest.mark.parametrize("secret", ["well-known", "route 66", "o'clock", "ice cream"])
def test_a_phrase_is_won_by_its_letters_alone(shipped, secret):
    game = shipped.solve(secret)
    assert game.won and game.guesses.isalpha()
    expected = oracle.play(lambda mask, guessed: shipped(list(mask), guessed), secret)
    assert (game.won, game.misses, game.guesses) == expected


def test_the_shipped_model_knows_everyday_words(shipped):
    assert shipped.guess("_pp_e", "s") in "al"
    assert shipped.likeliest_words("_pp_e")[0][0] == "apple"
    games = shipped.solve_many([topic.secrets[0] for topic in classroom_topics("en")])
    assert sum(game.won for game in games) > 0.85 * len(games)


def test_the_challenge_model_needs_its_list(list_file):
    with pytest.raises(HangmanError, match="only the hash"):
        Guesser.load("challenge")
    with pytest.warns(HangmanWarning, match="another word list"):
        assert Guesser.load("challenge", words=list_file, unseen=True).guess("_ _ _ ").isalpha()


@pytest.mark.filterwarnings("ignore:.*another word list")
def test_the_challenges_list_gets_its_model_and_its_rules(hangman, words, run, monkeypatch):
    def rules(guesser):
        return guesser._spec.for_challenge, guesser._spec.unseen

    assert load_model("challenge").digest == files.CHALLENGE_DIGEST
    assert rules(Guesser.load("challenge", words.words)) == (True, True)
    assert rules(Guesser.load(words=words.words)) == rules(Guesser.load(run)) == (False, False)

    monkeypatch.setattr(files, "CHALLENGE_DIGEST", words.digest)
    Path("saved.txt").write_text("\r\n".join(words.words[::-1]).upper(), "utf-8-sig")
    guesser = Guesser.load(words="saved.txt")
    assert rules(guesser) == (True, True) and rules(Guesser.load(run)) == (False, True)
    assert rules(Guesser.load(words="saved.txt", unseen=False)) == (True, False)
    assert rules(Guesser.load("english", "saved.txt")) == (False, False)
    for model in ([], ["--model", "challenge"]):
        hint = hangman("hint", "_a__e", "--words", "saved.txt", "--json", *model).json()
        assert hint["words"] == guesser.hint("_a__e").to_json()["words"]


def test_a_guess_takes_one_thread_and_leaves_the_callers_count(small, monkeypatch):
    counts, policy, usual = [], small._policy, torch.get_num_threads()
    monkeypatch.setattr(
        small, "_policy", lambda board: counts.append(torch.get_num_threads()) or policy(board)
    )
    torch.set_num_threads(2)
    try:
        small.guess("_a_")
        with ThreadPoolExecutor(1) as later:
            counts += [torch.get_num_threads(), later.submit(torch.get_num_threads).result()]
    finally:
        torch.set_num_threads(usual)
    assert counts == [1, 2, 2]


def test_the_challenges_list_means_unseen_secrets_with_a_model_of_a_part(run, words, monkeypatch):
    whole = load_words([*words.words, "zzyzx"])
    assert not GuesserSpec.of_model(run, load_model(run), whole, None, None).unseen
    monkeypatch.setattr(files, "CHALLENGE_DIGEST", whole.digest)
    assert GuesserSpec.of_model(run, load_model(run), whole, None, None).unseen
