import gzip
import json
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hangman import HangmanError, HangmanWarning
from hangman.runtime import limits
from hangman.words.alphabet import is_word, normalise
from hangman.words.files import reader
from hangman.words.files.reader import read_words, words_from
from hangman.words.loading import load_words
from hangman.words.wordlist import WordList, content_hash

FRUIT = ["apple", "fig", "pear"]
FORMS = {
    "plain.txt": "pear\napple\nfig",
    "windows.txt": "\ufeffpear\r\napple\r\nfig\r\n",
    "old-mac.txt": "pear\rapple\rfig\r",
    "untidy.txt": "# fruit\n\n  Pear \n\tAPPLE\t\nfig\u00a0\npear\n",
    "one-line.txt": "pear, apple, fig",
    "numbered.txt": "1. pear\n2. apple\n3. fig\n",
    "quoted.csv": '"pear"\n"apple"\n"fig"\n',
    "two-columns.csv": "Word,Meaning\npear,green\napple,red\nfig,sweet\n",
    "array.json": json.dumps(FRUIT),
    "records.json": json.dumps([{"id": i, "word": word} for i, word in enumerate(FRUIT)]),
    "hunspell.dic": "3\npear/SM\napple/S po:noun\nfig\n",
    "packed.txt.gz": gzip.compress(b"pear\napple\nfig\n"),
}
COUNTED = {
    "spaces.txt": "\ufeffpear 2000\napple 30\nfig 1\n",
    "count-first.txt": "   2000 pear\n     30 apple\n      1 fig\n",
    "tabs.tsv": "pear\t2000\napple\t30\nfig\t1\n",
    "twice.txt": "pear 1500\nPear 500\napple 30\nfig 1\n",
    "ranked.csv": 'rank,word,count\n1,pear,"2,000"\n2,apple,30\n3,fig,1\n',
    "german.csv": "Wort;Anzahl\npear;2.000\napple;30\nfig;1\n",
    "total.csv": "word,count\npear,2000\napple,30\nfig,1\nTotal,2031\n",
    "grouped.csv": "Fruit,Corpus\nword,count\npear,2000\napple,30\nfig,1\n",
    "text.json": json.dumps({"pear": "2000", "apple": "30", "fig": "1"}),
    "mapping.json": json.dumps({"pear": 2000, "apple": 30, "fig": 1}),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="words.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_words(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_words(read, name):
    reading = read(FORMS[name], name)
    assert (reading.words.words, reading.skipped) == (FRUIT, 0)
    assert reading.words.weights.tolist() == [1, 1, 1]


@pytest.mark.parametrize("name", COUNTED)
def test_counts_become_weights(read, name):
    words = read(COUNTED[name], name).words
    assert (words.words, words.weights.tolist()) == (FRUIT, [30, 1, 2000])


def test_total_is_a_word_unless_it_adds_the_others_up(read):
    assert "total" in read("word,count\npear,20\nfig,1\ntotal,30\n", "a.csv").words.words


def test_null_nan_and_true_are_words(read):
    assert read("null,1\nnan,2\ntrue,3\n", "a.csv").words.words == ["nan", "null", "true"]


def test_composed_and_decomposed_letters_are_one_word(read):
    words = read("Größe\n" + unicodedata.normalize("NFD", "größe")).words
    assert (words.words, words.alphabet.letters) == (["größe"], "egrßö")


def test_what_is_not_a_word_is_counted_and_shown(read, tmp_path):
    reading = read("apple\nit's\nr2d2\nwell-known\ncafé\n" + "a" * 65)
    assert (reading.words.words, reading.skipped) == (["apple", "café"], 2)
    assert reading.words.phrases == {"it's": 1, "well-known": 1}
    with pytest.warns(HangmanWarning, match="skipped 2 .*r2d2"):
        load_words(tmp_path / "words.txt")


def test_what_is_skipped_or_in_doubt_is_said_once(hangman, tmp_path):
    (tmp_path / "a.txt").write_text("apple\nfig\nr2d2\npear\nset 2\nkiwi")
    with pytest.warns(HangmanWarning) as said:
        load_words(tmp_path / "a.txt")
    shown = hangman("words", "a.txt")
    for text in (shown.out + shown.err, " ".join(str(warning.message) for warning in said)):
        assert text.count("'r2d2'") == text.count("'set 2'") == 1


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_must_be_named(read, encoding):
    content = "größe\n".encode(encoding)
    with pytest.raises(HangmanError, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding).words.words == ["größe"]


def test_two_columns_of_words_need_a_choice(read):
    table = "english,deutsch\ndog,hund\ncat,katze\n"
    with pytest.raises(HangmanError, match="--column"):
        read(table, "a.csv")
    assert read(table, "a.csv", column="Deutsch").words.words == ["hund", "katze"]


@pytest.mark.parametrize("content", ["", "\n\n", "# nothing\n", "12\n34\n", "[{}]"])
def test_a_list_without_words_is_refused(read, content):
    with pytest.raises(HangmanError, match="holds no words"):
        read(content, "a.json" if "[" in content else "a.txt")


def test_a_list_past_a_limit_is_refused(read, monkeypatch):
    with pytest.raises(HangmanError, match="300 letters"):
        _ = read("\n".join(chr(0x4E00 + i) for i in range(300))).words.alphabet
    for limit, unit in [("LIST_LINES", "cells in a line"), ("LIST_CELLS", "cells")]:
        monkeypatch.setattr(limits, limit, 100)
        with pytest.raises(HangmanError, match=f"limit of 100 {unit}[.]"):
            read("ab " * 102)
    monkeypatch.setattr(limits, "LIST_BYTES", 1000)
    with pytest.raises(HangmanError, match="limit of 1,000 bytes"):
        read(gzip.compress(b"a\n" * 10_000), "bomb.gz")


@settings(max_examples=40)
@given(
    st.binary(max_size=60)
    | st.text('ab É,;"\t\n\r#12./{}[]:*<>&()', max_size=60)
    | st.text(max_size=30),
    st.sampled_from(["a.txt", "a.csv", "a.json", "a.yaml", "a.toml", "a.html", "a.dic", "a.gz"]),
    st.sampled_from([None, "2", "a"]),
)
def test_any_file_gives_words_or_our_error(read, content, name, column):
    try:
        words = read(content, name, column=column).words
    except HangmanError:
        return
    assert words.words == sorted(set(words.words)) and (words.weights > 0).all()
    assert all(is_word(word) and word == normalise(word) for word in words.words)


def test_a_cached_reading_is_whole_and_follows_the_options_and_the_rules(read, monkeypatch):
    table = "word,rank,n,hint\nfig,1,30,Sweet\ntea cosy (n),2,5,\nr2d2,3,1,\nice age,4,1,"
    fresh = read(table)
    monkeypatch.setattr(reader, "MIN_CACHED_BYTES", 0)
    read(table)
    monkeypatch.setattr(reader, "reading_of", None)  # from here on, only the cache can answer
    warm = read(table)
    assert (warm.words.digest, warm.words.alphabet, len(warm.words)) == (
        fresh.words.digest,
        fresh.words.alphabet,
        1,
    )
    assert "words" not in vars(warm.words)
    assert (warm.words.words, warm.words.phrases) == (["fig"], {"ice age": 1, "tea cosy (n)": 5})
    assert (len(warm.doubts), warm.examples, warm.clues) == (1, ["r2d2"], {"fig": "Sweet"})
    assert replace(warm, words=None) == replace(fresh, words=None)
    with pytest.raises(TypeError):
        read(table, weights="none")
    monkeypatch.setattr("hangman.runtime.cache._source_digest", lambda file: "edited")
    with pytest.raises(TypeError):
        read(table)


def test_phrases_move_neither_the_digest_nor_the_split():
    plain, mixed = words_from(FRUIT), words_from([*FRUIT, "Star Wars", "fig-tree"])
    assert (mixed.digest, mixed.part("train").words) == (plain.digest, plain.part("train").words)
    assert mixed.with_phrase_words().words == [*FRUIT, "star", "tree", "wars"]
    with pytest.raises(HangmanError, match="phrases alone"):
        words_from(["Star Wars"]).require_parts("train")


def test_words_in_memory_are_doubted_unless_each_has_a_count(recwarn):
    assert words_from(dict.fromkeys([*FRUIT, "set 2"], 3)).phrases == {"set 2": 3}
    assert not recwarn
    with pytest.warns(HangmanWarning, match="'set 2'"):
        words_from([*FRUIT, "set 2"])


def test_the_english_list_and_its_split_never_change(english):
    # Shipped models know the list by this hash.
    assert english.digest == "419b8b7f4c21a27f06509cbd1bc8ac8d6c96377ef33f8e82ea2319e292304a6a"
    assert [len(english.part(p)) for p in ("test", "validation", "train")] == [12433, 4952, 229648]
    assert content_hash("apple") % 100 == 89


def test_more_words_never_move_a_word(english, words):
    assert words.part("test").words == english.part("test").within(words).words


def test_a_rare_letter_stays_in_the_list_but_out_of_the_alphabet(english):
    words = WordList.of([*english.words[::20], "café"])
    assert "é" not in words.alphabet.letters and "café" in words.words


def test_a_sample_follows_its_seed(words):
    assert words.sample(50, 1).words == words.sample(50, 1).words != words.sample(50, 2).words
    assert words.sample(50, 1).words != words.words[:50]
