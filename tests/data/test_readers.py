import gzip
import json
import os

import pandas as pd
import pytest
from openpyxl import Workbook

from lclr_torch import LCLRError
from tests.data.reading import read_pairs, read_texts

ROWS = [("Nan", "נאן", True), ("007", 'צה"ל', False), ("null", "None, NA", True)]
TSV = 'Nan\tנאן\t1\n007\tצה"ל\t0\nnull\tNone, NA\t1\n'
CSV = 'Nan,נאן,1\n007,"צה""ל",0\nnull,"None, NA",1\n'
JSONL = "".join(json.dumps({"b": b, "a": a, "label": y}) + "\n" for a, b, y in ROWS)


def triples(rows):
    return [(*row.x, row.label) for row in rows]


def saved(folder, content, name="pairs.tsv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


SAVED_AS = {
    "bare quotes.tsv": TSV,
    "spreadsheet quotes.tsv": TSV.replace('צה"ל', '"צה""ל"'),
    "tabs in a.csv": TSV,
    "commas.csv": CSV,
    "spaces after commas.csv": 'Nan, נאן, 1\n007, "צה""ל", 0\nnull, "None, NA", 1\n',
    "semicolons.csv": 'Nan;נאן;1\n007;"צה""ל";0\nnull;None, NA;1\n',
    "excel hint.csv": "sep=,\n" + CSV,
    "crlf.tsv": TSV.replace("\n", "\r\n"),
    "blank rows.csv": "\n,,\n" + CSV.replace("\n", "\n\n") + ",,\n",
    "empty last column.csv": CSV.replace("\n", ",\n"),
    "bom.csv": ("a,b,label\n" + CSV).encode("utf-8-sig"),
    "title.csv": "Names of 2026,,\n\nSource,TARGET,Label\n" + CSV,
    "own header.tsv": "en\the\tlabel\n" + TSV,
    "languages.csv": "English,name_he,gold\n" + CSV,
    "other order.csv": 'Label,B,A\nyes,נאן,Nan\nNO,"צה""ל",007\nTRUE,"None, NA",null\n',
    "excel unicode.txt": TSV.encode("utf-16"),
    "zipped.tsv.gz": gzip.compress(TSV.encode()),
    "objects.jsonl": JSONL,
    "arrays.jsonl": "".join(json.dumps(row) + "\n" for row in ROWS),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_ordinary_way_of_saving_gives_the_same_pairs(tmp_path, name):
    assert triples(read_pairs(saved(tmp_path, SAVED_AS[name], name))) == ROWS


def test_xlsx(tmp_path):
    book = Workbook()
    for row in [["Names"], [], ["A", "B", "Label"], *ROWS]:
        book.active.append(row)
    book.create_sheet("empty")
    book.create_sheet("Read me", 0).append(["Exported on Monday"])
    book.save(tmp_path / "pairs.xlsx")
    assert triples(read_pairs(tmp_path / "pairs.xlsx")) == ROWS
    book["empty"].append(["more", "עוד"])
    book.save(tmp_path / "pairs.xlsx")
    with pytest.raises(LCLRError, match="several sheets"):
        read_pairs(tmp_path / "pairs.xlsx")


@pytest.mark.parametrize(
    "source",
    [
        ROWS,
        iter(ROWS),
        [{"a": a, "b": b, "label": int(y)} for a, b, y in ROWS],
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS, columns=["source", "target", "label"]),
    ],
)
def test_rows_in_memory(source):
    assert triples(read_pairs(source)) == ROWS


@pytest.mark.parametrize("name", ["Key", "Gold", "English", "A"])
def test_a_first_name_that_could_head_a_column_is_still_a_name(tmp_path, name):
    assert triples(read_pairs(saved(tmp_path, f"{name}\tשם\t1\n{TSV}"))) == [
        (name, "שם", True),
        *ROWS,
    ]


def test_a_pair_in_memory_is_never_a_header():
    assert triples(read_pairs([("a", "b")])) == [("a", "b", None)]


def test_a_quote_that_opens_a_text_does_not_merge_rows(tmp_path):
    rows = read_pairs(saved(tmp_path, '"Stop, he said\tone\nSo" it ends\t"two" words\n'))
    assert [row.x for row in rows] == [('"Stop, he said', "one"), ('So" it ends', '"two" words')]


@pytest.mark.corpora
@pytest.mark.parametrize(("name", "count"), [("train", 4076), ("test", 1725)])
def test_msrp_keeps_every_row(name, count):
    assert len(read_pairs(f"{os.environ['LCLR_DATA']}/msrp/msr_paraphrase_{name}.txt")) == count


@pytest.mark.parametrize(
    ("labels", "meant"),
    [
        ("+1 -1", [True, False]),
        ("1.0 0.0", [True, False]),
        ("Yes nO", [True, False]),
        ("entailment not_entailment", [True, False]),
        ("ENTAILMENT UNKNOWN CONTRADICTION Neutral", [True, False, False, False]),
        ("-1 -1", [None, None]),
        ("-1 0 1", [None, False, True]),
    ],
)
def test_labels(labels, meant):
    assert [row.label for row in read_pairs([("x", "y", y) for y in labels.split()])] == meant


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x\ty\t1\n\nx\ty\tmaybe\n", "line 3: unknown label 'maybe'"),
        ("x\ty\n\tz\n", "line 2: text a is empty"),
        ("x\ty\nx\ty\nalone\n", "line 3: text b is empty or missing"),
        ("x,y\nSmith, John,z,1\n", "line 2: 4 columns"),
        ("a,b\nSmith, John,z\n", "line 2: 3 columns"),
        ('x,y\n"open,z\nw,v\n', "line 2: broken quoting"),
        ("a\tb\n", "header but no rows"),
        ("\n\n", "is empty"),
        ("Nom\tHébreu\nDan\tדן\nGad\tגד\n", "line 1.*looks like a header"),
        ("u\tv\tverdict\nx\ty\t1\n", "line 1.*looks like a header"),
        ("Dan\tדן\n".encode("cp1255"), "not UTF-8.*data.encoding"),
        pytest.param("x" * 200_000, "line 1: longer than 100,000", id="huge line"),
    ],
)
def test_a_bad_file_gets_its_name_line_and_cause(tmp_path, content, message):
    with pytest.raises(LCLRError, match=f"pairs.tsv.*{message}"):
        read_pairs(saved(tmp_path, content))


@pytest.mark.parametrize("name", ["x.xlsx", "x.tsv.gz", "x.jsonl"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    with pytest.raises(LCLRError, match=name):
        read_pairs(saved(tmp_path, TSV, name))


def test_options_settle_what_the_file_cannot(tmp_path):
    path = saved(tmp_path, "note,heb,eng\nx,דן,Dan\n".encode("cp1255"))
    options = {"encoding": "cp1255", "columns": ["ENG", "heb"]}
    assert triples(read_pairs(path, **options)) == [("Dan", "דן", None)]
    with pytest.raises(LCLRError, match="no column 'rus'"):
        read_pairs(path, encoding="cp1255", columns=["eng", "rus"])


@pytest.mark.parametrize(
    ("name", "content", "ids"),
    [
        ("plain.txt", "Smith, John\n\nNA\n", ["", ""]),
        ("headed.csv", 'Name\n"Smith, John"\nNA\n', ["", ""]),
        ("ids.tsv", "007\tSmith, John\n8\tNA\n", ["007", "8"]),
        ("ids.csv", 'name,ID\n"Smith, John",007\nNA,8\n', ["007", "8"]),
    ],
)
def test_lists_of_texts(tmp_path, name, content, ids):
    rows = read_texts(saved(tmp_path, content, name))
    assert [(row.x, row.id) for row in rows] == list(zip(["Smith, John", "NA"], ids, strict=True))


@pytest.mark.parametrize("content", ["Smith, John\nDoe, Jane\n", "Smith,1\nDoe,2\n"])
def test_a_first_column_that_may_not_be_ids_is_not_guessed(tmp_path, content):
    with pytest.raises(LCLRError, match="line 1: is 'Smith' an id or a text"):
        read_texts(saved(tmp_path, content, "names.csv"))


def test_a_json_array_is_not_read_as_one_pair(tmp_path):
    rows = read_pairs(saved(tmp_path, '[["Dan", "דן"], ["Gad", "גד"]]', "pairs.json"))
    assert [row.x for row in rows] == [("Dan", "דן"), ("Gad", "גד")]
