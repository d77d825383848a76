"""The reader of tables, and the reader of rows that knows no pair."""

import os
from threading import Thread

import pandas as pd
import pytest

from lclr_torch import LCLRError
from lclr_torch.data.formats import read_table
from lclr_torch.data.tables import Table
from lclr_torch.data.text_files import MAX_LINE, File
from lclr_torch.pairs.files.reader import PairReader
from lclr_torch.pairs.names.task import Transliteration
from lclr_torch.runs.reading import Reader
from tests.data.reading import read_pairs, read_parallel, rows_of
from tests.data.test_readers import JSONL, ROWS, TSV, saved, triples
from tests.samples import TwoPeaks


def test_a_format_that_is_handed_in_reads_only_files_that_it_claims(tmp_path):
    def colons(file):
        records = [(k, line.split(":")) for k, line in enumerate(file.lines(), start=1)]
        return Table(str(file), records) if file.suffix == ".colons" else None

    for name, cells in ("x.colons", ["a", "b,c"]), ("x.txt", ["a:b", "c"]):
        table = read_table(File(saved(tmp_path, "\na:b,c\n", name)), formats=[colons])
        assert list(table.lines) == [(2, cells)]


@pytest.fixture
def piped(tmp_path):
    if not hasattr(os, "mkfifo"):
        pytest.skip("there are no named pipes")

    def pipe(content, name="pipe"):
        os.mkfifo(path := tmp_path / name)
        Thread(target=path.write_bytes, args=[content.encode()], daemon=True).start()
        return path

    return pipe


@pytest.mark.parametrize(("name", "content"), [("pipe", TSV), ("pipe.jsonl", JSONL)])
def test_a_pipe_is_read_once_however_often_its_rows_are(piped, name, content):
    assert triples(rows_of(TwoPeaks(), piped(content, name))) == ROWS


def test_a_long_line_of_a_piped_table_is_refused_and_not_cut(piped):
    with pytest.raises(LCLRError, match="line 2: longer than"):
        read_parallel(piped("x\ty\nx\t" + "y" * MAX_LINE))


def test_a_spare_column_of_a_frame_may_hold_objects():
    frame = pd.DataFrame(ROWS, columns=["a", "b", "label"]).assign(extra=[{"depth": 1}] * 3)
    assert triples(read_pairs(frame)) == ROWS


def test_the_values_of_x_stay_as_they_are(tmp_path):
    path = saved(tmp_path, '{"x": " a ", "Label": 1}\n{"x": []}\n{"x": 1.50, "id": 7}\n', "x.jsonl")
    rows = [(row.x, row.label, row.id) for row in Reader().rows(TwoPeaks(), path)]
    assert rows == [(" a ", True, "1"), ([], None, "2"), (1.5, None, "7")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.jsonl", '{"x": 1}\n{"label": 1}\n', "line 2: expected a value for the field x"),
        ("x.jsonl", '{"x": 1, "label": 1}\n{"x": 1, "label": "?"}\n', "line 2: unknown label"),
    ],
)
def test_a_bad_file_of_inputs_gets_its_place_and_cause(tmp_path, name, content, cause):
    with pytest.raises(LCLRError, match=cause):
        Reader().rows(TwoPeaks(), saved(tmp_path, content, name))


def test_only_a_task_about_texts_has_its_input_cleaned():
    reader = PairReader()
    assert reader.row_of(Transliteration(), " Dan ", 7).x.as_record() == {"a": "Dan", "b": "7"}
    assert reader.row_of(TwoPeaks(), " Dan ", 7).x == (" Dan ", 7)
    assert reader.row_of(TwoPeaks(), [1, 2]).x == [1, 2]
