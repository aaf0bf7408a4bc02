"""Each form in which people keep a list gives the right answer, or a message that settles it."""

import json
import zipfile

import pytest

from hangman import HangmanError
from hangman.words.files.reader import read_words
from hangman.words.loading import load_words

WORDS = ["apple", "fig", "kiwi", "lime", "pear"]
COUNTS = {"pear": 9000, "apple": 800, "lime": 70, "fig": 6, "kiwi": 2}


def rows(line, heading=None, counts=COUNTS):
    body = (
        line.format(w=w, n=n, i=i, gaps=100 + i * i) for i, (w, n) in enumerate(counts.items(), 1)
    )
    return "\n".join(filter(None, [heading, *body]))


def records(**more):
    return [{"word": word, "count": count} | more for word, count in COUNTS.items()]


UNCOUNTED = {
    "indented.txt": "\tpear\t\napple\t\n\tlime\t\nfig\nkiwi\t",
    "wrapped.txt": "pear, apple, lime,\nfig, kiwi",
    "wrapped-bare.txt": "pear, apple, lime\nfig, kiwi\n",
    "wrapped-even.txt": "pear; apple;\nlime; fig;\nkiwi; pear;\n",
    "wrapped-once.txt": "pear, apple, lime, fig,\nkiwi",
    "wrapped.csv": "pear,apple,lime,\nfig,kiwi",
    "comma-each.txt": rows('"{w}",'),
    "spaces.txt": "pear apple lime fig kiwi\n",
    "python.txt": str(WORDS),
    "bullets.md": "# Fruit\n\n" + rows("- {w}"),
    "second-page.txt": rows("2{i}. {w}"),
    "bracketed.txt": rows("{gaps}) {w}"),
    "lettered.txt": rows("a) {w}  # sweet"),
    "sentence.txt": "pear, apple, lime, fig, kiwi.",
    "sections.txt": "[Green]\nkiwi\nlime\n[Others]\napple\nfig\npear",
    "members.json": json.dumps({"topics": [{"name": "Fruit", "members": WORDS}]}),
    "hashes.csv": rows("#{i},{w}", "#,word").replace("#2", "#REF!"),
    "tight.txt": rows("{i}.{w}"),
    "ids.txt": rows("10{i}\t{w}"),
    "ranks.csv": rows("{w},{gaps}", "word,frequency rank"),
    "ids.csv": rows("{n},{w}", "wordId,word"),
    "syllables.csv": rows("{w},{i}", "word,syllable_count"),
    "pandas.csv": rows("{n},{w}", ",word"),
    "clues.csv": rows('fruit,"A clue, ""quoted"",\nfor {w}",{w}', "Category,Clue,Answer"),
    "names.csv": rows("{w},fruit,a kind of {w}", "name,type,description"),
    "table.md": rows("| {w} | sweet |", "| Word | Taste |\n|---|---|"),
    "topics.json": json.dumps({"a": WORDS[:2], "more": {"b": WORDS[2:]}, "title": "Quiz"}),
    "lengths.json": json.dumps({"3": ["fig"], "4": ["kiwi", "lime", "pear"], "5": ["apple"]}),
    "groups.json": json.dumps(
        {"categories": [{"name": "A", "words": WORDS[:2]}, {"name": "B", "words": WORDS[2:]}]}
    ),
    "hints.json": json.dumps({"easy": [{"word": w, "hints": ["a", "b"]} for w in WORDS]}),
    "hinted-topics.json": json.dumps({"a": {"fig": "x y"}, "b": dict.fromkeys(WORDS, "z")}),
    "dictionary.json": json.dumps({w: {"definition": "fruit"} for w in WORDS}),
    "described.json": json.dumps({"meta": {"author": "Ann"}, "words": WORDS}),
    "strings.jsonl": rows('"{w}"'),
    "heading.csv": rows("{w}", "word"),
    "dotted.txt": "a. pear\nb. apple\nc. lime\nd. fig\ne. kiwi",
    "roman.txt": "I. pear\nII. apple\nIII. lime\nIV. fig\nV. kiwi",
    "enclosed.txt": rows("({i}) {w}"),
    "tasks.md": "- [x] pear\n* [ ] apple\n1. [X] lime\n☐ fig\n• kiwi ✓",
    "emphasis.md": "**pear**\n_apple_\n`lime`\n[fig](figs.html)\n~~kiwi~~",
    "invisible.txt": "pear\u200b\nap\u00adple\n\u200elime\n\u200b\nfig&#8203;\nkiwi&nbsp;",
    "anki.txt": "#html:true\n"
    + rows('"<i class=""a:b"">{w}</i> [sound:{w}.mp3]"\t{i}', "Front\tid"),
    "cloze.txt": rows("{{{{c1::{w}}}}}<br>"),
    "page.html": "<ul>" + rows("<li>{w}</li>").replace("\n", "") + "</ul>",
    "tagged.json": json.dumps([f"<b>{word}</b>" for word in WORDS]),
    "list.yml": rows("- {w}", "fruit:"),
    "list.toml": f"title = 'Quiz'\nwords = {WORDS}",
    "list.xml": rows("<word>{w}</word>", "<words>") + "</words>",
    "table.html": rows("<tr><td>{i}<td>{w}", "<h1>Quiz</h1><table><tr><th>No<th>Word"),
    "pupils.csv": rows("Ann{w},{w}", "Name,Spelling word"),
    "labelled.json": json.dumps([{"text": word, "lang": "en"} for word in WORDS]),
    "from-r.csv": rows('"{i}","{w}"', '"","x"'),
    "blanks.txt": rows("{i}. {w} ________"),
    "one-line.txt": rows("{i}. {w}").replace("\n", " "),
    "sizes.json": json.dumps([{"answer": w, "wordCount": 1, "charsUsed": len(w)} for w in WORDS]),
}
COUNTED = {
    "colon.txt": rows("{w}: {n}"),
    "equals.txt": rows("{w}={n}"),
    "dash.txt": rows("{w} - {n}"),
    "brackets.txt": rows("{w} ({n})"),
    "numbered.txt": rows("{i}. {w} {n:,}"),
    "headed.txt": rows("{i} {w} {n}", "Rank Word Count"),
    "aligned.txt": rows("{w:12}{n:6}", "Word        Times used"),
    "upward.txt": rows("{n:7} {w}", counts=dict(reversed(COUNTS.items()))),
    "ids.tsv": rows("10{i}\t{w}\t{n}"),
    "gaps.tsv": rows("{gaps}\t{w}\t{n}"),
    "syllables.tsv": rows("{w}\t2\t{n}"),
    "rank.csv": rows("{w},{i},{n}", "word,frequency rank,count"),
    "syllables.csv": rows("{w},{i},{n}", "word,syllableCount,frequency"),
    "uses.csv": rows("{w},{n}", "word,uses"),
    "total.csv": rows("{w},{n}", "Fruit,Total"),
    "spanish.csv": rows("{w};{n}", "sep=;\npalabra;frecuencia"),
    "two-units.csv": rows("{w},{n},{n}e-4", "word,count,share"),
    "tagged.txt": rows("{w} noun {n}"),
    "tagged.csv": rows("{w},noun,{n}", "lemma,pos,freq"),
    "joined.csv": rows("{w},{n}", "word,count") + "\nword,count\n",
    "lines.jsonl": "\n".join(map(json.dumps, records())),
    "lines.txt": "\r".join(map(json.dumps, records(id=4))) + "\r\n",
    "nested.json": json.dumps({"data": {"a": records()[:2], "b": records(seen=True)[2:]}}),
    "pairs.json": json.dumps(list(COUNTS.items())),
    "keyed.json": json.dumps({word: {"count": count} for word, count in COUNTS.items()}),
    "columns.json": json.dumps({"word": list(COUNTS), "count": list(COUNTS.values())}),
    "pandas.json": json.dumps(
        {"word": dict(enumerate(COUNTS)), "count": dict(enumerate(COUNTS.values()))}
    ),
}
TITLES = ["2001: A Space Odyssey", "Apollo 13", "Don’t  Look Up", "Monsters, Inc.", "Up", "Wall-E"]
PHRASES = ["2001: a space odyssey", "apollo 13", "don't look up", "monsters, inc.", "wall-e"]


@pytest.fixture
def read(tmp_path):
    def read(content, name="words.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_words(tmp_path / name, **options)

    return read


def weights(reading):
    return dict(zip(reading.words.words, reading.words.weights.tolist(), strict=True))


@pytest.mark.parametrize("name", UNCOUNTED | {f"counted-{name}": 0 for name in COUNTED})
def test_a_form_gives_its_words_and_weights_and_nothing_else(read, name):
    reading = read(UNCOUNTED.get(name) or COUNTED[name.removeprefix("counted-")], name)
    assert weights(reading) == (dict.fromkeys(WORDS, 1) if name in UNCOUNTED else COUNTS)
    assert (reading.words.phrases, reading.skipped, reading.doubts) == ({}, 0, [])
    assert (reading.weights_from is None) == (name in UNCOUNTED)


@pytest.mark.parametrize("line", ["{w}", '"{w}"', "{i}. {w}", "{w} {n}", "{n}\t{w}", '"{w}",{n}'])
def test_phrases_stay_whole(read, line):
    reading = read(rows(line, counts={title: 4**i for i, title in enumerate(TITLES)}))
    assert (reading.words.words, list(reading.words.phrases)) == (["up"], PHRASES)
    assert reading.words.phrases["apollo 13"] == (4 if "{n}" in line else 1)


@pytest.mark.parametrize(
    "entries",
    [
        [*WORDS * 4, "ice cream", "New York", "it's", "AC/DC Live", "col·legi"],
        ["A. A. Milne", "C. S. Lewis", "J. K. Rowling", "T. rex"],
        ["(500) Days of Summer", *TITLES],
    ],
    ids=["words", "initials", "titles"],
)
def test_real_phrases_are_kept_as_they_are_and_raise_no_doubt(read, entries):
    reading = read("\n".join(entries))
    secrets = {entry.lower().replace("’", "'").replace("  ", " ") for entry in entries}
    assert {*reading.words.words, *reading.words.phrases} == secrets
    assert (reading.skipped, reading.doubts) == (0, [])


@pytest.mark.parametrize(
    ("content", "odd"),
    [
        (rows("{w}", "My fruit"), ["My fruit"]),
        (rows("{w}", "FRUIT"), ["FRUIT"]),
        (rows("{i}. {w}", "Fruit").title(), ["Fruit"]),
        ("pear\napple\nlime\nfig\n\nMore\nkiwi\nplum\ndate", ["More"]),
        ("pear\nWoche 1\napple\nlime x2\nfig\nkiwi", ["Woche 1", "lime x2"]),
        (rows("{w}") + "\nplum - a fruit", ["plum - a fruit"]),
        ("salt road\nWeek 2\ntea cosy (n)\nice cream", ["Week 2", "tea cosy (n)"]),
        ("fig\nis sweet\npear\nis green\nlime\nis sour", ["is green", "is sour", "is sweet"]),
    ],
    ids=range(8),
)
def test_entries_unlike_their_neighbours_are_kept_and_named_once(read, content, odd):
    reading = read(content)
    (doubt,) = reading.doubts
    assert doubt.startswith(f"kept {len(odd)} ") and str(odd)[1:-1] in doubt
    assert {text.lower() for text in odd} <= {*reading.words.words, *reading.words.phrases}
    assert read(content, column="lines").doubts == []


def test_notes_and_labels_among_words_are_left_off_and_reported(read):
    reading = read("Week 1\npear (n)\napple\nlime*\nWeek 2\nfig /fɪɡ/\nkiwi\tgreen")
    assert (reading.words.words, reading.words.phrases) == (WORDS, {})
    assert reading.examples == ["Week 1", "Week 2"]
    assert [doubt[:38] for doubt in reading.doubts] == ["left a note off 4 entries ('pear (n)',"]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("clue\tword\nA *fruit*\tFig\nWarm\tTea  Cosy\nAnother\tfig", {}),
        ("topic,word,hint\nx,fig,A *fruit*\ny,tea cosy,Warm\nz,kiwi,", {}),
        ("Frage;Ding\nA *fruit*;fig\nWarm;tea cosy", {"clues": "frage"}),
        ("A *fruit*\tfig\nWarm\ttea cosy", {"clues": 1}),
        (json.dumps({"fig": "A *fruit*", "tea cosy": "Warm"}), {}),
        (json.dumps({"A *fruit*": ["fig"], "Warm": {"words": ["tea cosy"]}}), {}),
        (
            json.dumps(
                [{"name": "Warm", "words": ["tea cosy"]}, {"name": "A *fruit*", "words": ["fig"]}]
            ),
            {},
        ),
    ],
    ids=range(7),
)
@pytest.mark.filterwarnings("ignore::hangman.HangmanWarning")  # of the clues that are not used
def test_each_secret_has_its_first_clue_as_written(tmp_path, content, options):
    (path := tmp_path / "clues.txt").write_text(content)
    assert read_words(path, **options).clues == {"fig": "A *fruit*", "tea cosy": "Warm"}
    assert list(load_words(path, **options).phrases) == ["tea cosy"]


CLUED = {
    "terms.csv": rows("{w},a kind of {w}", "Term,Definition"),
    "finnish.csv": rows("{w};a kind of {w}", "Sana;Vihje"),
    "form.csv": rows("9/14/2026,Ann{w},{w},a kind of {w}", "Time,Name,Your secret word,Hint"),
    "dashes.txt": rows("{w} - a kind of {w}"),
    "cards.txt": rows("{w},a kind of {w}").replace("\n", ";"),
    "dashed-cards.txt": rows("{w} - a kind of {w}").replace("\n", ", "),
    "records.yaml": rows("- word: {w}\n  hint: a kind of {w}"),
    "pairs.yaml": rows("- {w}: a kind of {w}"),
    "records.toml": rows("[[words]]\nword = '{w}'\nclue = 'a kind of {w}'"),
    "glossary.html": rows("<dt>{w}</dt><dd>a kind of {w}</dd>", "<dl>") + "</dl>",
    "deck.json": json.dumps({"cards": [{"front": w, "back": f"a kind of {w}"} for w in WORDS]}),
    "cards.kvtml": rows("<e><o>{w}</o><t>a kind of {w}</t></e>", "<kvtml>") + "</kvtml>",
    "attributes.xml": rows('<item word="{w}" clue="a kind of {w}"/>', "<quiz>") + "</quiz>",
}


@pytest.mark.parametrize("name", CLUED)
def test_the_longer_text_beside_the_secrets_is_their_clue(read, name):
    reading = read(CLUED[name], name)
    assert reading.clues == {word: f"a kind of {word}" for word in WORDS}
    assert (reading.words.words, reading.skipped, reading.doubts) == (WORDS, 0, [])


def test_headings_that_could_be_a_card_are_kept_and_named(read):
    (doubt,) = read(CLUED["finnish.csv"].lower(), "a.csv").doubts
    assert "'sana'" in doubt


def test_one_line_says_what_was_read(read):
    assert read(CLUED["terms.csv"], "a.csv").summary() == (
        "Read 5 secrets from column 1 ('Term'): pear, apple, lime, ...; "
        "5 clues from column 2 ('Definition')."
    )
    assert read("fig").summary() == "Read 1 secret from each line: fig; no clues."


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("merged.csv", "Category,Word\nPets,cat\n,dog\nFruit,fig", None),
        ("columns.csv", "Pets,Fruit\ncat,fig\ndog,", "all"),
        ("capitals.csv", "Pets,Fruit\nCat,Fig\nDog,", "topics"),
        ("topics.toml", "[words]\nPets = ['cat', 'dog']\nFruit = ['fig']", None),
        ("topics.yaml", "Pets: [cat, dog]\nFruit: [fig]", None),
    ],
)
def test_a_topic_is_the_clue_of_all_under_it(read, name, content, column):
    assert read(content, name, column=column).clues == {
        "cat": "Pets",
        "dog": "Pets",
        "fig": "Fruit",
    }


def test_an_unquoted_comma_cuts_no_clue_short(read):
    assert read("word,clue\nfig,a fruit\nelm,big, old", "a.csv").clues["elm"] == "big, old"
    with pytest.raises(HangmanError, match="more cells than headings"):
        read("clue,word\na fruit,fig\nbig, old,elm", "a.csv")


@pytest.mark.parametrize(
    ("top", "blank"), [("Name: ______  Date: ____", "______"), ("Name ........", "_ _ _ _")]
)
def test_a_worksheet_gives_its_numbered_entries(read, top, blank):
    sheet = read(f"{top}\n\nWeek 3\n\n" + rows("{i}. {w} " + blank))
    assert (sheet.words.words, sheet.words.phrases, sheet.skipped) == (WORDS, {}, 2)
    bee = read("1. ad hoc 2. fjord 3. El Salvador").words
    assert (bee.words, list(bee.phrases)) == (["fjord"], ["ad hoc", "el salvador"])


def test_clues_may_be_absent_unless_they_are_asked_for(read):
    assert read(COUNTED["uses.csv"]).clues == read(json.dumps({"words": WORDS})).clues == {}
    with pytest.raises(HangmanError, match="no column 'hint' for the clues"):
        read(COUNTED["uses.csv"], clues="hint")


def test_titles_and_notes_are_skipped_and_shown(read):
    table = rows("{w},{n}", "My fruit,\nExported,2024-01-05\n,\nword,count")
    reading = read(table + "\nTotal,9878\nSource: a market,", "a.csv")
    assert (weights(reading), reading.words.phrases, reading.skipped) == (COUNTS, {}, 4)
    assert read("My fruit\n\n" + rows("{w}")).examples == ["My fruit"]
    assert read(rows("{w}", "Words")).examples == ["Words"]
    topics = read("Green:\nkiwi, lime\nOthers:\napple, fig, pear\n")
    assert (topics.words.words, topics.examples) == (WORDS, ["Green:", "Others:"])


@pytest.mark.parametrize(
    ("content", "cause", "options", "words"),
    [
        ("Upper Marsh - Tor\nFen - Eel Town", "1 .*2 .*--column", {"column": 1}, ["fen"]),
        ("cat: Katze\ndog: Hund", "1 .*2 .*--column", {"column": 2}, ["hund", "katze"]),
        ("A: b, c\nD: e, f", "say all", {"column": "all"}, list("bcef")),
        ("hot dog 5\ntea cosy 90", "or lines", {"column": "lines"}, []),
        (
            "Name,Pet\nAda,newt\nBen,toad",
            "'Ada'.*'newt'.*--column",
            {"column": "pet"},
            ["newt", "toad"],
        ),
        ("Pets,Trees\ncat,ash\n,elm\n,oak", "say all", {"column": "pets"}, ["cat"]),
        ("a, b\nc, d", "say all", {"column": "all"}, list("abcd")),
        ("Easy come, easy go\nNo pain, no gain", "or lines", {"column": "lines"}, []),
        (
            "ant bat cat dog eel\nfox gnu",
            "say all",
            {"column": "all"},
            ["ant", "bat", "cat", "dog", "eel", "fox", "gnu"],
        ),
        (
            rows("{w},{n},{gaps}", "word,count,freq"),
            "count.*freq.*--weights",
            {"weights": 2},
            WORDS,
        ),
        (rows("{w} {n} {gaps}{n}"), "2 .*3 .*--weights", {"weights": "none"}, WORDS),
    ],
    ids=range(11),
)
def test_what_could_be_read_two_ways_is_refused_until_an_option_settles_it(
    read, content, cause, options, words
):
    with pytest.raises(HangmanError, match=cause):
        read(content)
    assert read(content, **options).words.words == words


@pytest.mark.parametrize(
    ("content", "option", "settled"),
    [
        (rows("{w} {i}"), "--weights", {"weights": "none"}),
        (rows("{gaps} {w}"), "--weights", {"weights": "none"}),
        (rows("{w},{n}", "word,price"), "--weights", {"weights": "Price"}),
        ("pear 2\napple 1\nlime 2\nfig 1\nkiwi 3", "--weights", {"weights": 2}),
        ("word,count\n" + rows("{w},{n}").replace("800", "0.8k"), "'0.8k'", {"weights": "none"}),
        ("pear 412\napple 35\nlime 977\nfig 640\nkiwi 808", "--weights", {"weights": "none"}),
        (json.dumps({"words": WORDS, "more": ["plum"]}), "--column", {"column": "words"}),
        (json.dumps({w: ["a fruit", "is sweet"] for w in WORDS}), "say keys", {"column": "keys"}),
    ],
    ids=range(8),
)
def test_a_likely_reading_comes_with_a_doubt(read, content, option, settled):
    reading = read(content)
    assert reading.words.words == WORDS and [option in doubt for doubt in reading.doubts] == [True]
    assert read(content, **settled).doubts == []


def test_the_weights_can_be_picked_or_dropped(read):
    table = rows("{w},{i},{n}", "word,rank,count")
    assert weights(read(table, weights="rank"))["apple"] == 2
    assert set(weights(read(table, weights="none")).values()) == {1}
    assert (read(table).words_from, read(table).weights_from) == (
        "column 1 ('word')",
        "column 3 ('count')",
    )
    for wrong, cause in [("uses", "no column 'uses'"), ("word", "no number"), (4, "no column")]:
        with pytest.raises(HangmanError, match=cause):
            read(table, weights=wrong)


@pytest.mark.parametrize("name", ["topics.json", "groups.json"])
def test_a_topic_can_be_picked(read, name):
    assert read(UNCOUNTED[name], name, column="a").words.words == WORDS[:2]
    with pytest.raises(HangmanError, match="no list 'c'"):
        read(UNCOUNTED[name], name, column="c")


@pytest.mark.parametrize(
    ("rules", "good", "bad"),
    [
        ("FORBIDDENWORD !", "S", "S!"),
        ("FLAG long\nFORBIDDENWORD Fw\nNEEDAFFIX aF", "aFwa", "aaFw"),
        ("FLAG num\nFORBIDDENWORD 12", "112,1,2", "3,12"),
        ("AF 2\nAF S # 1\nAF S! # 2\nFORBIDDENWORD !", "1", "2"),
    ],
)
def test_hunspell_misspellings_are_left_out(read, tmp_path, rules, good, bad):
    (tmp_path / "nl.aff").write_text(f"{rules}\nOCONV 1\nOCONV ĳ ij\n", "utf-8")
    reading = read(f"3\nĳs/{good}\neis/{bad} po:noun\nvis po:noun\n", "nl.dic")
    assert (reading.words.words, reading.examples) == (["ijs", "vis"], ["eis"])


def workbook(path, sheets):
    """The least that makes an .ods file."""

    def row(cells):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{''.join(map(cell.format, cells))}</table:table-row>"

    tables = (
        f'<table:table table:name="{name}">{"".join(map(row, cells))}</table:table>'
        for name, cells in sheets.items()
    )
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f"<document>{''.join(tables)}</document>")
    return path


def test_a_workbook_is_read_by_its_sheet(tmp_path):
    week = [["Year 4"], ["Word", "Meaning"], ["fig", "a fruit"], ["true", "not false"]]
    reading = read_words(workbook(tmp_path / "one.ods", {"Week 1": week}))
    assert reading.clues == {"fig": "a fruit", "true": "not false"}
    book = workbook(tmp_path / "two.ods", {"Week 1": week, "Week 2": [["elm"], ["oak"]]})
    with pytest.raises(HangmanError, match="several sheets: 'Week 1', 'Week 2'.*--column"):
        read_words(book)
    assert read_words(book, column="week 2").words.words == ["elm", "oak"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("words.js", "fig\npear", "a .js file, which is not read"),
        ("words.docx", b"PK\x03\x04", "a .docx file, which is not read"),
        ("words.txt", b"%PDF-1.4", "not read"),
        ("words.txt", 'const words = [\n  "fig",\n];', "program's source"),
        ("words.xlsx", b"PK\x03\x04\xff", "cannot be read as a workbook"),
        ("words.yaml", "- fig\n  a: [", "not valid YAML"),
        ("words.toml", "fig\npear", "not valid TOML"),
        ("words.xml", "<a>fig", "not valid XML"),
        ("words.yaml", "a: &a [fig, *a]", "YAML|deeply"),
        ("words.csv", "café".encode("cp1252"), "--encoding.*cp1252"),
    ],
    ids=range(10),
)
def test_a_file_that_is_not_understood_is_never_taken_for_lines(read, name, content, cause):
    with pytest.raises(HangmanError, match=cause):
        read(content, name)


def test_case_is_turkish_in_a_turkish_list_alone(read):
    assert read("IŞIK\nİzmir").words.words == ["izmir", "ışık"]
    assert "iceland" in read("İzmir\nIceland\n" + "Peru\n" * 20).words.words
