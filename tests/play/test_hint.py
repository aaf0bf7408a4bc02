import oracle
import pytest

from hangman import Guesser, HangmanWarning, Hint


@pytest.mark.parametrize("word", ["a_tist", "_alad", "glacie_"])
def test_the_default_guessers_letter_completes_its_word(shipped, word):
    hint = shipped.hint(word)
    assert hint.words[0][0] == word.replace("_", hint.guess) in ("artist", "salad", "glacier")


def test_the_letter_agrees_with_a_word_that_has_most_of_the_chance(english):
    # So long a list gives each word less than a short invention gets.
    guesser = Guesser.from_words(english.words[::5], clean=False)
    for word in english.words[::5000]:
        for shown in (set(word) - {word[0]}, set(word) - {word[0], word[-1]}):
            hint = guesser.hint(oracle.mask(word, shown), lives=2)
            (best, prob), total = hint.words[0], sum(prob for _, prob in hint.words)
            assert total > 0.7 or len(hint.words) == 10
            assert hint.guess in best or prob <= total / 2 + 1e-3


def test_a_favourite_outweighs_the_lookahead():
    # With two lives, x or y would tell all of these apart just as well.
    hint = Guesser.from_words({"ab": 60, "xy": 20, "yx": 20, "xx": 10}).hint("__", lives=2)
    assert {letter for letter, _ in hint.wins} == {"a", "b"}


def test_wins_explain_a_guess_that_is_not_the_likeliest():
    guesser = Guesser.from_words({"ab": 1, "ac": 1, "ad": 1, "xy": 2})
    hint = guesser.hint("__", lives=1)
    wins, letters = dict(hint.wins), dict(hint.letters)
    assert hint.wins[0][0] == hint.guess == max(wins, key=wins.get) != max(letters, key=letters.get)
    assert wins[hint.guess] == pytest.approx(0.4, abs=0.05) and wins["a"] < 0.3
    assert Guesser.from_words(["ab", "cd"], lookahead=0).hint("__").wins == []


def test_wins_keep_to_what_the_rules_allow(shipped):
    assert {win for _, win in shipped.hint("_____", lives=26).wins} == {1}
    for board in ("_____", "_a_", "hous_", "_ce cre__"):
        hint = shipped.hint(board, lives=1)
        assert all(0 < win <= dict(hint.letters)[letter] for letter, win in hint.wins)
    # The call was the only spelling, so nothing is left to play out.
    hint = Guesser.from_words(["ab", "ba"]).hint("a_", ["ab"], lives=1)
    assert (hint.words, hint.wins) == ([], [("b", 1)])


@pytest.mark.parametrize(("length", "lives"), [(5, 1), (8, 2), (6, 6)])
def test_an_opening_boards_wins_are_how_often_it_is_won(shipped, english, length, lives):
    everyday = english.where(english.weights == english.weights.max()).words
    secrets = [word for word in everyday if len(word) == length][::12]
    won = sum(game.won for game in shipped.solve_many(secrets, lives)) / len(secrets)
    assert shipped.hint("_" * length, lives=lives).wins[0][1] == pytest.approx(won, abs=0.12)


def test_invented_words_are_marked(shipped):
    assert shipped.hint("_pple").listed == [True]
    invented = shipped.hint("_pple", "a")
    assert invented.words and invented.listed == [False] * len(invented.words)
    assert invented.to_json()["listed"] == invented.listed
    assert Hint("_", "a", [], [], []).listed == []


def test_offensive_words_count_and_are_not_shown():
    words = {"shit": 5, "ship": 1, "holy shit": 1, "holy ship": 1}
    clean, frank = Guesser.from_words(words), Guesser.from_words(words, clean=False)
    for board in ("shi_", "holy shi_"):
        assert "shit" not in str(clean.hint(board).words) and clean.hint(board).words
        assert "shit" in str(frank.hint(board).words)
        assert clean.rank(board) == frank.rank(board)
        assert clean.hint(board).slots[-1]["t"] < 0.01 < 0.5 < frank.hint(board).slots[-1]["t"]


@pytest.mark.parametrize("guessed", [["e", "ample"], ("AMPLE", "e"), "e, ample"])
def test_a_wrong_call_rules_its_word_out_and_spends_no_letter(guessed):
    guesser = Guesser.from_words({"ample": 1e6, "angle": 1, "house": 1})
    hint = guesser.hint("a__le", guessed)
    assert [word for word, _ in hint.words] == ["angle"] and {"m", "p"} < set(dict(hint.letters))
    assert hint.guess == guesser.guess("a__le", guessed) and hint.guess in "ng"


def test_a_phrase_may_be_called_and_a_run_of_letters_is_no_call():
    guesser = Guesser.from_words({"star wars": 9, "scar cars": 1, "ample": 1})
    assert guesser.guess("s_ar _ars", ["Star Wars"]) == "c"
    assert not set("ample") & set(dict(guesser.rank("_____", "ample")))


@pytest.mark.parametrize(
    ("board", "letter", "word"),
    [
        ("b_n_na", "a", "banana"),
        ("p_p_ya", "a", "papaya"),
        ("the kitch_n", "e", "kitchen"),
        ("o'cl_ck", "o", "o'clock"),
        ("don'_ stop", "t", "don't"),
        ("it'_ so", "s", "it's"),
    ],
)
def test_a_hit_left_hidden_gets_a_warning(shipped, board, letter, word):
    with pytest.warns(HangmanWarning, match=f"every {letter}. If the word is .{word}.,"):
        assert len(shipped.hint(board).warnings) == 1


def test_a_true_board_gets_no_warning(shipped):
    for board in ("_e_a_a__", "a_ple", "h_use/b_at", "we'__", "he'_ so", "john'_ cat"):
        assert shipped.hint(board).warnings == []
    assert Guesser.from_words(["banana", "bonina"]).hint("b_n_na").warnings == []


@pytest.mark.parametrize("board", ["do_'t stop", "o'c_ock", "polar _ear"])
def test_each_stage_of_a_phrase_is_explained(shipped, board):
    hint = shipped.hint(board, count=1, explain=True)
    assert [stage.stage for stage in hint.stages] == ["search", "network", "speller", "listed"]
    assert hint.stages[-1].words == hint.words
    assert all(len(stage.words[0][0]) == len(board) for stage in hint.stages)


def test_solve_explains_each_turn(hangman, tmp_path):
    (tmp_path / "list.txt").write_text("shit 900\nshop 50\nship 5\n")
    command = "solve", "ship", "--words", "list.txt"
    game = hangman(*command, "--explain", "--json").json()
    turns = game.pop("turns")
    assert game == hangman(*command, "--json").json()
    assert [turn["guess"] for turn in turns] == game["guesses"]
    assert [turn["guess"] for turn in turns if not turn["hit"]] == ["t", "o"]
    first, last = turns[0], turns[-1]
    # The hidden word keeps its place in the rank.
    assert (first["board"], first["lives"], first["rank"], first["words"][0]) == (
        "____",
        6,
        3,
        "shop",
    )
    assert (last["board"].count("_"), last["lives"], last["rank"]) == (1, 4, 1)
    text = hangman(*command, "--explain").out
    assert "shop" in text and "shit" not in text and len(text.splitlines()) == len(turns) + 2
