"""Every text of a list's file ends as a secret, a clue, a weight or a heading, or is named."""

import json
import random
import zipfile
from contextlib import suppress

import pytest
import yaml

from hangman import HangmanError
from hangman.words.files.reader import read_words

CARDS = [["otter", "Swims and cracks shells"], ["heron", "A tall wading bird"]]
CARDS += [["lynx", "A wild cat with tufts"], ["badger", "Digs a sett in the woods"]]
WORDS = sorted(word for word, _ in CARDS)
KEYS = ["words", "word", "authors", "genres", "hint", "name", "tags", "notes", "items", "easy"]


def xlsx(path, sheets):
    """The least that makes an .xlsx file. A sheet is its rows, or its cells by their names."""

    def cell(name, value):
        text = f't="inlineStr"><is><t>{value}</t></is>'
        return f'<c r="{name}" {text if isinstance(value, str) else f"><v>{value}</v>"}</c>'

    names = links = ""
    with zipfile.ZipFile(path, "w") as book:
        for n, (name, cells) in enumerate(sheets.items()):
            if isinstance(cells, list):
                rows = enumerate(cells, 1)
                cells = {f"{chr(65 + c)}{r}": x for r, row in rows for c, x in enumerate(row) if x}
            data = "".join(f"<row>{cell(*each)}</row>" for each in cells.items())
            book.writestr(f"xl/s{n}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>")
            names += f'<sheet name="{name}" r:id="r{n}"/>'
            links += f'<Relationship Id="r{n}" Type="x/worksheet" Target="s{n}.xml"/>'
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="r"><sheets>{names}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        main = 'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"'  # noqa: E501
        link = f'<Relationship Id="r" {main} Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
    return path


def write_table(path, rows):
    if path.suffix == ".xlsx":
        return xlsx(path, {"Sheet": rows})
    lines = {
        ".csv": lambda row: ",".join(map(str, row)),
        ".txt": lambda row: "\t".join(map(str, row)),
        ".md": lambda row: f"| {' | '.join(map(str, row))} |",
        ".jsonl": json.dumps,
        ".html": lambda row: "<tr>" + "".join(f"<td>{cell}" for cell in row),
    }
    path.write_text("<table>" * (path.suffix == ".html") + "\n".join(map(lines[path.suffix], rows)))
    return path


def as_xml(tag, tree):
    if isinstance(tree, list):
        return "".join(as_xml(tag, item) for item in tree)
    inner = tree if isinstance(tree, str) else "".join(as_xml(*item) for item in tree.items())
    return f"<{tag}>{inner}</{tag}>"


def as_toml(tree):
    if isinstance(tree, dict):
        return "{" + ", ".join(f"{key} = {as_toml(item)}" for key, item in tree.items()) + "}"
    return f"[{', '.join(map(as_toml, tree))}]" if isinstance(tree, list) else repr(tree)


TREES = {
    ".json": json.dumps,
    ".yaml": yaml.safe_dump,
    ".toml": lambda tree: f"quiz = {as_toml(tree)}",
    ".xml": lambda tree: as_xml("quiz", tree),
}


class Writer:
    """Draws untidy tables and trees, in which no word stands twice."""

    def __init__(self, seed):
        self.random, self.words = random.Random(seed), []

    def text(self, length=1):
        self.words += ["".join(self.random.choices("bdgklmraeiou", k=8)) for _ in range(length)]
        return " ".join(self.words[-length:])

    def table(self):
        draw = self.random.random
        rows = [[self.text(), self.text(2)] for _ in range(5)]
        rows += [[rows[0][0], self.text(2)]] if draw() < 0.3 else []  # a second clue
        rows = [["Word", "Clue"]] * (draw() < 0.6) + rows
        for _ in range(self.random.randrange(4)):  # a title, a section, a note or a stray cell
            odd = [""] * self.random.randrange(3) + [self.text(self.random.randint(1, 2))]
            rows.insert(self.random.randint(0, len(rows)), odd)
        return rows

    def tree(self, depth=3):
        if not depth or (depth < 3 and self.random.random() < 0.3):
            return self.text()
        if depth < 3 and self.random.random() < 0.5:
            return [self.tree(depth - 1) for _ in range(self.random.randint(1, 3))]
        return {key: self.tree(depth - 1) for key in self.random.sample(KEYS, 2)}


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".md", ".jsonl", ".html", ".xlsx", *TREES])
def test_no_text_vanishes(tmp_path, suffix):
    path, read = tmp_path / f"list{suffix}", 0
    for seed in range(100):
        writer = Writer(seed)
        if suffix in TREES:
            written = writer.tree()
            path.write_text(TREES[suffix](written))
        else:
            write_table(path, written := writer.table())
        with suppress(HangmanError):  # a refusal loses nothing
            reading, read = read_words(path), read + 1
            told = (
                f"{reading.words.entries()} {reading.clues} {reading.examples} {reading.summary()}"
            )
            missing = {word for word in writer.words if word not in told}
            columns = [name for name in reading.unused if name.startswith("column")]
            assert missing <= set(in_columns(written, columns)), (seed, written, told)
    assert read > 30


def in_columns(written, columns):
    """The words that could lie in the `columns` that the summary names."""
    if isinstance(written, list) and all(isinstance(row, list) for row in written):
        numbers = [int(name.split()[1]) for name in columns]
        cells = [row[n - 1] for row in written for n in numbers if n <= len(row)]
        return " ".join(map(str, cells)).split()
    if isinstance(written, list):
        return [word for item in written for word in in_columns(item, columns)]
    if isinstance(written, str):
        return [written] if columns else []
    return [word for item in written.values() for word in in_columns([item, ""], columns)]


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".html", ".xlsx"])
@pytest.mark.parametrize(
    ("rows", "more", "named"),
    [
        ([["Solution", "A liquid mixture"], *CARDS], ["solution"], None),
        ([["Solution", "Liquid mixture"], *CARDS], [], "'Solution'"),
        ([["Word", "What it means"], *CARDS], [], None),
        ([["Word", "A sentence that uses it"], *CARDS], [], None),
        ([["word", "the meaning"], *CARDS], [], None),
        ([["word", "a unit of speech"], *CARDS], ["word"], "'word'"),
        ([[word.title()] for word in ["lynx", "solution", *WORDS]], ["solution"], None),
        ([["Animals"], ["Word"], *([word] for word in WORDS)], [], "'Animals'"),
        ([["Word", "Clue"], ["Mammals"], *CARDS, ["Total", 4]], ["mammals", "total"], "'Total'"),
        ([["", word, "", clue, ""] for word, clue in [["Word", "Clue"], *CARDS]], [], None),
        ([["Word", "Clue", ""] * 2, *(a + [""] + b for a, b in (CARDS[:2], CARDS[2:]))], [], None),
        (
            [["", "A", "B"], [1, "Word", "Clue"], *([n, *x] for n, x in enumerate(CARDS, 2))],
            [],
            None,
        ),
        ([["Word", "Clue"], *CARDS, ["otter", "Holds hands"]], [], "'Holds hands'"),
    ],
    ids=range(13),
)
def test_a_tables_shape_decides_its_headings_and_odd_rows(tmp_path, suffix, rows, more, named):
    reading = read_words(write_table(tmp_path / f"list{suffix}", rows))
    said = [*reading.doubts, *map(repr, reading.examples)]
    assert reading.words.words == sorted(WORDS + more)
    assert named in " ".join(said) if named else not said


@pytest.mark.parametrize(
    ("name", "content", "clues"),
    [
        ("a.json", '{"authors": ["bär"], "genres": ["elk"]}', ["authors", "genres"]),
        (
            "a.txt",
            "#separator:tab\n#deck column:1\nZoo\tBär\tbear\t\nZoo\telk\tElch\t",
            ["bear", "Elch"],
        ),
        ("a.json", '{"bär": true, "elk": false}', []),
        ("a.csv", 'word,clue\nbär,"big\n# one"\nelk,tall', ["big\n# one", "tall"]),
        ("a.txt", "bär;a big beast;\nelk;a tall deer;", ["a big beast", "a tall deer"]),
        ("a.txt", "bär\t2.3e-06\nelk\t8e-08", []),
        ("a.xml", '<?xml version="1.0" encoding="ISO-8859-1"?><a><w>Bär</w><w>elk</w></a>', []),
        ("a.xml", "<a><n>bär</n><n>bär</n><v>elk</v><v>elk</v></a>", []),
    ],
    ids=range(8),
)
def test_a_clean_list_is_read_whole_with_no_warning(tmp_path, name, content, clues):
    (tmp_path / name).write_text(content, "latin-1" if "8859" in content else "utf-8")
    reading = read_words(tmp_path / name)
    assert (reading.words.words, list(reading.clues.values())) == (["bär", "elk"], clues)
    assert (reading.skipped, reading.doubts) == (0, [])


def test_what_is_not_read_is_named_in_the_summary_or_a_warning(tmp_path):
    cards = [{"word": word, "level": "easy"} for word in WORDS]
    (path := tmp_path / "a.json").write_text(json.dumps({"title": "Zoo", "x": "elk", "a": cards}))
    reading = read_words(path)
    assert reading.summary().endswith("; not used: column 2 ('level'), title 'Zoo'.")
    assert reading.examples == ["elk"]
    for lists in {"en": ["elk"], "de": ["elch"]}, {"one": ["elk"], "two": ["лось"]}:
        path.write_text(json.dumps(lists))
        assert ["--column" in doubt for doubt in read_words(path).doubts] == [True]


def test_a_topic_before_its_phrases_is_their_clue(tmp_path):
    rows = [[topic, clue] for topic, (_, clue) in zip(["Fur", "Wing"] * 2, CARDS, strict=True)]
    reading = read_words(write_table(tmp_path / "a.csv", rows))
    assert reading.clues == {phrase.lower(): topic for topic, phrase in rows}


def test_a_workbooks_numbers_keep_their_look_and_their_value(tmp_path):
    book = xlsx(tmp_path / "a.xlsx", {"S": [["Word", "Count"], ["elk", 1.234], ["fig", 2]]})
    reading = read_words(book, clues="Count", weights="Count")
    assert (reading.clues["elk"], reading.words.weights.tolist()) == ("1.234", [1.234, 2])


def test_a_sheet_is_sized_before_it_is_read_and_only_if_asked_for(tmp_path, monkeypatch):
    weeks = {"One": [["Word"], ["elk"]], "Two": [["Word", "Clue"], ["fig", "a fruit"]]}
    whole = read_words(xlsx(tmp_path / "a.xlsx", weeks), column="all")
    assert (whole.clues, whole.skipped) == ({"elk": "One", "fig": "a fruit"}, 0)
    book = xlsx(tmp_path / "b.xlsx", weeks | {"Stray": {"A1": "oak", "XFD1048576": "x"}})
    assert read_words(book, column="one").words.words == ["elk"]
    with pytest.raises(HangmanError, match="stray cell"):
        read_words(book, column="stray")
    far = (
        '<table:table-row table:number-rows-repeated="999999"><table:table-cell/></table:table-row>'
    )
    wide = '<table:table-cell table:number-columns-repeated="90"/>'
    cell = (
        f'<table:table-row>{wide}<table:table-cell office:value-type="string"/></table:table-row>'
    )
    with zipfile.ZipFile(tmp_path / "c.ods", "w") as ods:
        ods.writestr("content.xml", f'<table:table table:name="S">{far}{cell}</table:table>')
    with pytest.raises(HangmanError, match="stray cell"):
        read_words(tmp_path / "c.ods")
