"""Rows with fields of their own, and with gold, as users save them."""

import json

import pandas as pd
import pytest

import lclr_torch as lclr
from lclr_torch.learning.labels.answers import Answers
from lclr_torch.learning.task import with_labels
from lclr_torch.pairs.files.reader import PairReader
from lclr_torch.runs.reading import Reader
from tests.data.test_records import WRITERS
from tests.samples import Windows

RECORDS = [
    {"name": "007", "numbers": [0.5, 2], "size": 1.5, "verdict": "yes", "where": {"start": [[3]]}},
    {"name": 'NA, "so"', "numbers": [1.0], "size": 2.0, "verdict": "no", "where": None},
    {"name": "[1] Ref", "numbers": [], "size": -1e-3, "verdict": None, "where": {"start": []}},
]
NAMES = {"label": "verdict", "gold": "where"}


def as_json(frame):
    return frame.map(lambda cell: json.dumps(cell) if isinstance(cell, list | dict) else cell)


def with_title(frame, path):
    lines = [["My rows", *[None] * 4], frame.columns, *frame.values]
    pd.DataFrame(lines).to_excel(path, index=False, header=False)


TEXT_WRITERS = {
    "plain.csv": lambda frame, path: frame.to_csv(path, index=False),
    "numbered.csv": pd.DataFrame.to_csv,
    "json.csv": lambda frame, path: as_json(frame).to_csv(path, index=False, sep=";"),
    "json.tsv": lambda frame, path: as_json(frame).to_csv(path, index=False, sep="\t"),
    "wide.csv": lambda frame, path: frame.to_csv(path, index=False, encoding="utf-16"),
    "sheet.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "titled.xlsx": with_title,
}


def read(source, task=None, **options):
    return list(PairReader(**options).rows(task or Windows(), source, labelled=True))


def saved(folder, name, content):
    (folder / name).write_text(content, "utf-8")
    return folder / name


@pytest.mark.parametrize("name", [*WRITERS, *TEXT_WRITERS, "frame", "dicts"])
def test_every_format_gives_the_same_rows(name, tmp_path):
    source = {"frame": pd.DataFrame(RECORDS), "dicts": RECORDS}.get(name, tmp_path / name)
    if write := (WRITERS | TEXT_WRITERS).get(name):
        write(pd.DataFrame(RECORDS), source)
    rows = read(source, fields=NAMES)
    assert [row.x for row in rows] == [
        {k: r[k] for k in ("name", "numbers", "size")} for r in RECORDS
    ]
    assert [row.label for row in rows] == [True, False, None]
    assert [row.gold for row in rows] == [record["where"] for record in RECORDS]


def test_a_field_x_is_the_whole_input_in_a_table_of_text_too(tmp_path):
    path = saved(tmp_path, "x.csv", 'X,Label,id,note\n"[1, 2]",1,01,a\n[3],0,2.50,b\n')
    assert [(r.x, r.label, r.id) for r in read(path)] == [
        ([1, 2], True, "01"),
        ([3], False, "2.50"),
    ]
    assert [row.x for row in read(saved(tmp_path, "x.tsv", "x\n[1, 2]\n[3, 4]\n"))] == [
        [1, 2],
        [3, 4],
    ]
    assert read(path, fields={"x": ""})[0].x == {"X": [1, 2], "note": "a"}


@pytest.mark.parametrize(
    "content",
    [
        "Ann\tAnna\t1\nBo\tEd\t0\n",
        "a\tb\tlabel\nAnn\tAnna\t1\nBo\tEd\t0\n",
        "premise,hypothesis,gold,source\nAnn,Anna,yes,web\nBo,Ed,no,web\n",
        '{"name": "Ann", "nick": "Anna", "label": 1}\n{"name": "Bo", "nick": "Ed", "label": 0}\n',
    ],
)
def test_a_file_of_two_texts_gives_pairs(content, tmp_path):
    rows = read(saved(tmp_path, "rows.txt", content))
    assert [(r.x, r.label, r.gold) for r in rows] == [
        (("Ann", "Anna"), True, None),
        (("Bo", "Ed"), False, None),
    ]


@pytest.mark.parametrize(
    "record",
    [
        {"name": "Ann", "nick": "Anna", "label": 1},
        {"a": 1, "b": 2, "label": 1},
        {"height": 1.5, "note": "tall", "label": 1},
        {"claim": "It is.", "sentences": ["It", "is"], "label": 1},
        {"premise": "It is.", "hypothesis": "It was.", "label": 1, "gold": {"start": [[0]]}},
        {"premise": "It is.", "hypothesis": "It was.", "gold": {"start": [[0]]}},
    ],
)
def test_any_two_fields_are_found_by_their_names(record, tmp_path):
    [row] = read(saved(tmp_path, "rows.jsonl", json.dumps(record)))
    inputs = [name for name in record if name not in ("label", "gold")]
    assert [row.x[name] for name in inputs] == [record[name] for name in inputs]
    assert row.gold == record.get("gold")


def test_codes_stay_text_and_so_does_gold_that_is_not_all_numbers(tmp_path):
    rows = read(saved(tmp_path, "x.csv", 'code,gold\n100,3\n101,4\n099,"3,4"\n'))
    assert [(row.x["code"], row.gold) for row in rows] == [
        ("100", "3"),
        ("101", "4"),
        ("099", "3,4"),
    ]


def test_a_later_table_gives_the_fields_of_training_in_their_order(tmp_path):
    reader = PairReader().trained_on(read([{"width": 1, "height": 2, "label": 1}]))
    [row] = reader.rows(Windows(), saved(tmp_path, "x.csv", "Note,HEIGHT,Width\nnew,4,3\n"))
    assert list(row.x.items()) == [("width", 3), ("height", 4)]
    with pytest.raises(lclr.LCLRError, match="has no field 'width'"):
        reader.rows(Windows(), saved(tmp_path, "x.csv", "height\n4\n"))


def test_a_dict_to_predict_is_a_row_unless_the_inputs_had_such_keys():
    def inputs(trained_on, *items):
        reader = PairReader().trained_on(read([(trained_on, True)]))
        return [row.x for row in reader.rows(Windows(), items)]

    assert inputs([1], {"x": [2], "gold": {}}) == [[2]]
    assert inputs({"v": 1}, {"v": 2, "label": 1}, {"v": 3}) == [{"v": 2}, {"v": 3}]
    assert inputs({"x": 1, "y": 1}, {"x": 2, "y": 3}) == [{"x": 2, "y": 3}]
    assert inputs({(0, 1): 1}, {(0, 1): 2}) == [{(0, 1): 2}]


def test_an_empty_text_is_an_answer_only_where_types_are_kept(tmp_path):
    task = with_labels(Windows(), Answers())
    [row] = read([{"x": 1, "label": "", "gold": ""}], task)
    assert (row.label, row.gold) == ("", None)
    assert read(saved(tmp_path, "x.csv", "x,label\n1,\n2,a\n"), task)[0].label is None


def test_without_labels_a_tuple_holds_the_gold():
    [row] = read([([1.0], {"start": [[0]]})], with_labels(Windows(), lclr.NoLabels()))
    assert (row.x, row.label, row.gold) == ([1.0], None, {"start": [[0]]})


@pytest.mark.parametrize(
    ("content", "fields", "cause"),
    [
        ("v,label\n[1],1\n[2],0\n[3,1\n", {}, r"line 4: most cells of 'v' are"),
        ("v,label\n1.5,1\n2,0\nn/a,1\n", {}, r"line 4: .*'n/a' is none of them"),
        ("v,v,w,label\n1,2,3,1\n", {}, "two columns are named 'v'"),
        ("label,id\n1,1\n", {}, "no field 'x' for the input"),
        ("v,label\n1,1\n", {"x": "w"}, r"no field 'w' for the input: \['v', 'label'\]"),
        ("v,label\n", {}, "a header but no rows"),
    ],
)
def test_a_bad_table_is_told_in_its_own_terms(content, fields, cause, tmp_path):
    with pytest.raises(lclr.LCLRError, match=cause) as refusal:
        read(saved(tmp_path, "rows.csv", content), fields=fields)
    assert "text a" not in str(refusal.value)


def test_a_field_that_no_row_has_is_refused():
    reader = Reader(fields={"label": "verdict", "gold": "were"})
    with pytest.raises(lclr.LCLRError, match=r"'were', and no row has that field.*'where'"):
        reader.check_fields(Windows(), list(reader.rows(Windows(), RECORDS)))
