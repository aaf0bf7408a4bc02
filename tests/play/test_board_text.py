import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hangman import HangmanError
from hangman.play.board_text import Position, read_board, read_shape
from hangman.play.languages.catalogue import LANGUAGES
from hangman.play.round import read_secret
from hangman.words.alphabet import Alphabet, as_phrase, is_letter, normalise
from hangman.words.textgame import as_played, blank, replay

ENGLISH = Alphabet(LANGUAGES["en"].letters)

WRITTEN = {
    "_pp_e": [
        *(
            "_pp_e",
            " _ p p _ e ",
            "_  p  p  _  e",
            "_\u00a0p\u00a0p\u00a0_\u00a0e",
            "_\tp\tp\t_\te",
        ),
        *(r"\_ p p \_ e", r"\_pp\_e", "`_pp_e`", "`_` `p` `p` `_` `e`", "```text\n_ p p _ e\n```"),
        *('"_pp_e"', "['_', 'p', 'p', '', 'e']", "_,p,p,_,e", "| _ | p | p | _ | e |", "＿pp＿e"),
        *("?pp?e", ".pp.e", "* p p * e", r"\*pp\*e", "#pp#e", "\u200b_pp_e\n"),
        *(["", "p", "p", "_", "e"], (None, "p", "p", None, "e"), ["_ ", "p ", "p ", "_ ", "e "]),
        *(list("?pp?e"), list("_ p p _ e "), ["_pp_e"]),
        *("**_pp_e**", "_ p p _ e (5)", "_pp_e [5]", "?pp?e (5 letters)", "_ p p _ e, 5 letters"),
    ],
    "___ ____": [
        *("___ ____", "___/____", "___   ____", "___ / ____", "___\n____", list("___ ____")),
        *("_ _ _  _ _ _ _", "_ _ _   _ _ _ _ ", "_ _ _      _ _ _ _", "_ _ _\t_ _ _ _"),
        *("_ _ _ / _ _ _ _", "_ _ _/_ _ _ _", "_ _ _ | _ _ _ _", "_  _  _    _  _  _  _"),
        "_ _ _   _ _ _ _ (3, 4)",
    ],
    "_ __ _": ["_ __ _", "_   _ _   _"],
    "_ _ _": ["_/_/_"],
    "isn'_": ["isn’_", "i s n ' _", "i s n'_", "isnʼ_"],
    "do_'_": ["d o _'_"],
    "कि_ाब": ["क ि _ ा ब", "कि _ा ब", "क ◌ि _ ◌ा ब"],
    "_É_": ["_ E\u0301 _"],
}
SHOWN = ["w_ll-k__w_", "r__te 66", "wh_ m_?", "m_. b__n", "_._._.", "3:10 t_ y_m_", "h_ll_!"]
SHOWN += ["_!nk", "m*_*s*_", "9½ w__ks", "c_l·l_g_", "al_en (1979)", "__ _ _ ___", "_'_ ___"]


@pytest.mark.parametrize("board", WRITTEN)
def test_each_way_to_write_a_board_means_the_same(board):
    assert [mask for mask in WRITTEN[board] if read_board(mask) != board] == []


def test_punctuation_and_digits_are_shown():
    positions = [Position.read(board, "", ENGLISH) for board in SHOWN]
    assert [(p.pattern, p.warnings) for p in positions] == [(board, ()) for board in SHOWN]


@pytest.mark.parametrize(
    ("mask", "pattern", "warning"),
    [
        *((f"_pp{sign}e", f"_pp{sign}e", f"'{sign}' was read as a sign") for sign in "?#*.@□"),
        ("_ppl?", "_ppl?", "'?' was read as a sign"),
        ("_pp?e p_e", "_pp?e p_e", "'?' was read as a sign"),
        *((b, b.lower(), "give it as the clue") for b in ("Animal: _a_", "Pet - _a_", "_a_ (pet)")),
        ("_ _ _ _ (5)", "____ (5)", "do not add up to (5)"),
        ("_ _ ppl _", "_ _ ppl _", "read as 4 words"),
        ("_ä___en", "_ä___en", "ä is read as a"),
        ("ко_", "ко_", "no word with к, о"),
        ("h-ngm-n", "h_ngm_n", "Each - was read as a blank"),
    ],
)
def test_a_board_that_could_mean_something_else_gets_one_warning(mask, pattern, warning):
    position = Position.read(mask, "", ENGLISH)
    assert position.pattern == pattern
    assert [warning in message for message in position.warnings] == [True]


def test_right_input_gets_no_warning():
    assert not Position.read("_é__", "", ENGLISH, fold_accents=True).warnings
    assert not Position.read("alien: _o_enan_", "alieno", ENGLISH).warnings
    assert not Position.read("κ_σ_ος", "", Alphabet(LANGUAGES["el"].letters)).warnings
    for mask in ("-pp-e", "- p p - e", "—pp—e"):
        assert Position.read(mask, "", ENGLISH) == Position.read("_pp_e", "", ENGLISH)


@pytest.mark.parametrize(
    ("mask", "guessed", "letters", "calls", "misses", "warned"),
    [
        ("k_tt__", ["s", "knitted"], "kts", [], 2, False),
        ("k_tt__", ["s", "chair"], "ktschair", [], 6, True),
        ("k_tt__", ["st", "e"], "ktse", [], 2, False),
        ("_____", "aeiou y", "aeiouy", [], 6, True),
        ("_____", ["aeiou", "y"], "aeiouy", [], 6, True),
        ("______", "aeiou, rst", "aeiourst", [], 8, False),
        ("_____", "etaoi n", "n", ["etaoi"], 2, True),
        ("_____", ["house", "n"], "n", ["house"], 2, False),
        ("_____", "house", "house", [], 5, False),
        ("_a___a_", "radical", "a", ["radical"], 1, False),
        ("_a___a_", "letters", "a", ["letters"], 1, False),
        ("_pp_e", "ppest", "pest", [], 2, False),
        ("h____", "n house", "hn", ["house"], 2, False),
        ("___ _____", "x, Ice cream", "x", ["ice cream"], 2, False),
        ("_a_", "['x', 'é', 'ж', '7']", "ax", [], 3, True),
        ("_a_", "3", "a", [], 0, True),
        ("___ 13", ["cat 11"], "", [], 1, False),
        ("___ 13", ["cat 13"], "", ["cat 13"], 1, False),
    ],
)
def test_guesses_are_letters_or_calls(mask, guessed, letters, calls, misses, warned):
    position = Position.read(mask, guessed, ENGLISH)
    assert (position.guessed, position.calls) == (set(letters), set(calls))
    assert (position.misses, bool(position.warnings)) == (misses, warned)


def test_every_miss_costs_a_life_and_the_last_loses_the_game():
    short = Alphabet("abcdefghs")
    read = [Position.read("_ase", misses, short) for misses in ("xyqj", "xyqjb", "xyqjbc")]
    assert [(p.lives, p.lost) for p in read] == [(2, False), (1, False), (1, True)]
    assert not Position.read("_ase", "xyqjbc", short, lives=1).lost


def test_a_shape_is_lengths_or_blanks():
    assert {read_shape(text) for text in ("7", "7.", "(7)", "7 letters", "." * 7)} == {"_" * 7}
    assert {read_shape(text) for text in ("3'1", "3’1", "___’_")} == {"___'_"}
    assert [read_shape(text) for text in ("1, 1", "2-1", "__ 66")] == ["_ _", "__-_", "__ 66"]
    shapes = {"3'1 4 2'": "___'_ ____ __'", "‘3": "'___", "'1 2'": "'_ __'", "1 '1' 1": "_ '_' _"}
    assert {text: read_shape(text) for text in shapes} == shapes
    for text in ("seven", "7.5", "0", "999", "7:"):
        with pytest.raises(HangmanError):
            read_shape(text)


def test_a_word_has_one_spelling():
    assert {normalise(f"П{sign}ять") for sign in "'’ʼ"} == {"п'ять"}
    assert {normalise(w) for w in ("μαΐου", "μαι\u0308\u0301ου", "ΜΑΪ\u0301ΟΥ")} == {"μαΐου"}
    assert read_secret("\ufeffbad\u00adger\u200b", ENGLISH) == "badger"
    assert normalise("کتاب\u200cها").isalpha()
    texts = ["col·legi", "ac/dc", "dic·tion", "/usr/bin", "http://a.b"]
    assert list(map(as_phrase, texts)) == ["col·legi", "ac/dc", None, None, None]


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        ("well-known", "nothing hidden"),
        ("_ pp _ e", "some slots and not others"),
        ("_  p  p _  e", "uneven"),
        (["_ce", "cr___"], "one slot"),
        ("_\x1b_", "unprintable"),
        ("_" * 257, "limit is 256"),
        *((mask, "must be text") for mask in (None, 5, {"_": 1}, {"_", "a"}, b"_a", ["_", 1])),
    ],
)
def test_a_board_that_cannot_be_read_is_refused(mask, cause):
    with pytest.raises(HangmanError, match=re.escape(cause)):
        Position.read(mask, "", ENGLISH)


@settings(max_examples=30)
@given(
    st.lists(st.text("_aÉ", min_size=2, max_size=6), min_size=1, max_size=4),
    st.sampled_from([" ", "  ", "\t", "\u00a0"]),
    st.sampled_from(["/", " / ", "  ", "     "]),
)
def test_spacing_a_board_out_never_changes_it(words, gap, wider):
    assert read_board((gap + wider).join(map(gap.join, words))) == " ".join(words)


@pytest.mark.parametrize("code", ["en", "de", "ca", "tr", "el", "uk", "fa", "hi", "ta"])
def test_every_board_that_we_show_reads_back_as_itself(code):
    alphabet = Alphabet("".join(filter(is_letter, LANGUAGES[code].letters)))
    starts, rng = [c for c in alphabet.letters if c.isalpha()], random.Random(0)
    signs = [" "] * 6 + [*"-'·*!.?&/", ", ", ": ", " 66 ", " 9½ ", " & "]

    def word(least):
        return "".join(rng.choices(starts, k=least) + rng.choices(alphabet.letters, k=2))

    for _ in range(25):
        # The first word is long, since "_ _" alone would be one spaced word.
        rest = (rng.choice(signs) + word(1)[: rng.randint(1, 3)] for _ in range(rng.randrange(3)))
        secret = read_secret(word(3) + "".join(rest), alphabet)
        moves = replay(secret, rng.sample(alphabet.letters, 4), alphabet)
        for board in (blank(secret), *(move.board for move in moves)):
            spaced = " ".join(board)
            for mask in (board, spaced, " ".join(board.replace(" ", "/")), list(board)):
                pattern = Position.read(mask, "", alphabet).pattern
                assert pattern == board.replace("/", " "), mask
                assert as_played(pattern, alphabet) == as_played(board, alphabet)
