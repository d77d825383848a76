import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from lclr_torch import LCLRError
from lclr_torch.pairs.files.alignments import read_alignments
from tests.data.reading import read_pairs, read_texts, rows_of
from tests.data.test_readers import ROWS, saved, triples
from tests.samples import TwoPeaks

FRAME = pd.DataFrame(ROWS, columns=["a", "b", "label"])
WRITERS = {
    "records.json": lambda frame, path: frame.to_json(path, orient="records"),
    "indented.json": lambda frame, path: frame.to_json(path, orient="records", indent=2),
    "lines.json": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "columns.json": pd.DataFrame.to_json,
    "split.json": lambda frame, path: frame.to_json(path, orient="split"),
    "zipped.json.gz": lambda frame, path: frame.to_json(path, orient="records"),
    "no extension": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "rows.parquet": pd.DataFrame.to_parquet,
    "with index.parquet": lambda frame, path: frame.to_parquet(path, index=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_way_of_saving_a_frame_gives_its_rows(tmp_path, name):
    WRITERS[name](FRAME.assign(extra=[{"depth": 1}] * 3), tmp_path / name)
    assert triples(read_pairs(tmp_path / name)) == ROWS


@pytest.mark.parametrize("name", WRITERS)
def test_a_list_of_strings_is_words(tmp_path, name):
    frame = pd.DataFrame({"a": [["Tel", "Aviv"], ["New York", "City"]], "b": ["תל אביב", "עיר"]})
    WRITERS[name](frame, tmp_path / name)
    for source in (tmp_path / name, frame, frame.to_numpy().tolist()):
        rows = read_pairs(source)
        assert [row.x for row in rows] == [("Tel Aviv", "תל אביב"), ("New York City", "עיר")]
        assert rows[1].x.a.words == ("New York", "City")


@pytest.mark.parametrize(
    "value",
    [{"en": "Dan"}, [1, 2], [["Dan"]], True, b"Dan", 1.5, date(2000, 1, 1), {"Dan"}, np.ones(2)],
    ids=repr,
)
def test_what_is_no_text_is_never_read_as_its_repr(value):
    with pytest.raises(LCLRError, match=r"line 2: text b is .*expected a string"):
        read_pairs([{"a": "Gad", "b": "גד"}, {"a": "Dan", "b": value}])
    with pytest.raises(LCLRError, match="expected a list of texts"):
        read_texts(["Gad", value])


@pytest.mark.parametrize("name", ["records.json", "rows.parquet"])
def test_lists_and_other_tasks_inputs_have_these_formats_too(tmp_path, name):
    WRITERS[name](frame := pd.DataFrame({"id": [7, 8], "name": ["Dan", "Gad"]}), tmp_path / name)
    for source in (tmp_path / name, frame):
        assert [(row.id, row.x) for row in read_texts(source)] == [("7", "Dan"), ("8", "Gad")]
    WRITERS[name](pd.DataFrame({"x": [[1.0, 2], [3.0, 4]], "label": [1, 0]}), tmp_path / name)
    rows = rows_of(TwoPeaks(), tmp_path / name)
    assert [(row.x, row.label) for row in rows] == [([1, 2], True), ([3, 4], False)]


def test_an_array_of_strings_is_a_list_of_texts_or_one_pair(tmp_path):
    path = saved(tmp_path, '["Dan", "דן"]', "x.json")
    assert [row.x for row in read_texts(path)] == ["Dan", "דן"]
    assert [row.x for row in read_pairs(path)] == [("Dan", "דן")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.json", '[\n{"a": "x", "b": "y"},\n{"a": "x" "b"}]', "line 3: this is not JSON"),
        ("x.json", '[{"a": "x", "b": "y"}, {"a": "x"}]', "item 2: text b is empty"),
        ("x.json", '{"a": ["x", "y"], "b": ["z", "w"]}', "columns, or the words of one row"),
        ("x.json", "[" * 100_000, "not JSON"),
        ("x.parquet", "a,b\nx,y\n", "cannot read the file as Parquet"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gets_its_name_place_and_cause(tmp_path, name, content, cause):
    with pytest.raises(LCLRError, match=f"{name}.*{cause}"):
        read_pairs(saved(tmp_path, content, name))


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2009", "\u3000", "\u2028", "\x85"])
@pytest.mark.parametrize("name", ["gold.tsv", "gold.txt", "gold.jsonl"])
def test_only_ascii_spaces_separate_the_words_of_gold_alignments(tmp_path, name, space):
    a = f"{space}about 10{space}000 men"
    content = {
        "gold.tsv": f"{a}\tmen\t2-0\n",
        "gold.txt": f"{a} ||| men ||| 2-0\n",
        "gold.jsonl": json.dumps({"a": a, "b": "men", "links": "2-0"}, ensure_ascii=False),
    }
    [row] = read_alignments(saved(tmp_path, content[name], name))
    assert row.x.a.words == (f"{space}about", f"10{space}000", "men")
