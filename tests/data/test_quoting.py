import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lclr_torch import LCLRError
from lclr_torch.data.formats import read_table
from lclr_torch.data.text_files import File
from tests.data.reading import read_pairs
from tests.data.test_readers import saved

WHOLE = [("It rains.", "It is wet."), ("He left.", "He is gone.")]


@pytest.mark.parametrize(
    "rows",
    [
        [('"Stop here', "He stops"), ('Go on"', "He goes")],
        [('"Stop here', "He stops"), ('Go on"', "He goes"), *WHOLE],
        [*WHOLE, ("He stops", '"Stop here'), ("He goes", 'Go on"')],
        [('"Stop here', "He stops"), *WHOLE, ("He goes", 'Go on"')],
        [('"Stop here', 'go on"'), *WHOLE],
    ],
)
def test_two_bare_quotes_join_no_rows(tmp_path, rows):
    content = "".join(f"{a}\t{b}\n" for a, b in rows)
    assert [row.x for row in read_pairs(saved(tmp_path, content))] == rows


def as_a_spreadsheet_writes(rows):
    csv.writer(file := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(rows)
    return file.getvalue()


def test_a_quoted_cell_may_run_over_lines(tmp_path):
    rows = [("One line,\nand another", "Two lines"), *WHOLE]
    assert [row.x for row in read_pairs(saved(tmp_path, as_a_spreadsheet_writes(rows)))] == rows


TEXTS = st.text('xy "', min_size=1, max_size=4).map(lambda text: text.strip() or "z")


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4))
def test_no_row_is_ever_lost_to_a_quote(tmp_path_factory, rows):
    folder = tmp_path_factory.getbasetemp()
    headed = as_a_spreadsheet_writes([("a", "b"), *rows])
    assert len(read_pairs(saved(folder, headed))) == len(rows)
    with suppress(LCLRError):
        bare = "".join(f"{a}\t{b}\n" for a, b in rows)
        assert len(read_pairs(saved(folder, bare))) == len(rows)


def test_a_csv_cell_that_swallows_rows_is_pointed_out_once(tmp_path, caplog):
    read_pairs(saved(tmp_path, '"Stop here,He stops\nGo on",He goes\n', "pairs.csv"))
    [warning] = caplog.messages
    assert "line 1: a quoted cell runs over lines that each look like a row" in warning


@pytest.mark.parametrize("delimiter", [",", ";"])
@pytest.mark.parametrize("paragraphs", [3, 300])
def test_the_paragraphs_of_a_cell_do_not_choose_the_delimiter(delimiter, paragraphs, tmp_path):
    text = "\n".join(['He said, "Go"; so, we went.'] * paragraphs)
    with (path := tmp_path / "documents.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("a", "b"), (text, "We went.")])
    assert [line.cells for line in read_table(File(path)).lines] == [["a", "b"], [text, "We went."]]
