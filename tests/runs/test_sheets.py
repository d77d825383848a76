"""From tables to a table of results."""

import csv
import json
from datetime import datetime

import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.utils.escape import unescape

import lclr_torch as lclr
from lclr_torch.app.cli import main
from lclr_torch.data.writing import write_table
from tests.samples import TwoPeaks, two_peaks_rows

pytestmark = pytest.mark.usefixtures("scratch")
SUFFIXES = ".csv", ".xlsx", ".parquet", ".jsonl"
CUSTOMERS = [
    ["Customers of 2026"],
    ["No.", "Full name", "Country", "Since"],
    ["007", "Eilat", "NA", datetime(2020, 1, 2)],
    ["008", None, "IL", None],
    ["009", " - ", "IL", None],
    ["010", "Zurich", "CH", 1999],
    ["011", "Haifa", None, 2.5],
]
WATCHED = "id;name;שם;Country\nA1;x;חיפה;IL\nA2;y;;\nA3;z;אילת;None\n"
COLUMNS = "--query-column", "full name", "--candidate-column", "שם"


def read(path):
    """With no help from our readers. An empty cell is an empty text."""
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    if path.suffix == ".xlsx":
        cells = list(load_workbook(path).active.rows)
        assert not any(cell.data_type in "fe" for row in cells for cell in row)
        header, *rows = ([unescape(str(c.value or "")) for c in row] for row in cells)
        return [dict(zip(header, row, strict=True)) for row in rows]
    if path.suffix == ".parquet":
        return pd.read_parquet(path).to_dict("records")
    return list(map(json.loads, path.read_bytes().splitlines()))


@pytest.fixture
def rank(run, scratch):
    book = Workbook()
    for row in CUSTOMERS:
        book.active.append(row)
    book.save("customers.xlsx")
    (scratch / "watched.csv").write_text(WATCHED, "utf-16")
    return lambda *more: main(["rank", str(run.folder), "customers.xlsx", "watched.csv", *more])


@pytest.mark.slow
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_two_spreadsheets_give_a_sheet_of_hits(run, rank, scratch, suffix, caplog):
    assert rank(*COLUMNS, "--threshold", "0", "--out", f"hits{suffix}") == 0
    hits = read(scratch / f"hits{suffix}")
    expected = run.predict([("Eilat", "אילת"), ("Haifa", "חיפה")])
    scores = [float(hit.pop("score")) for hit in hits]
    assert scores == pytest.approx([record["score"] for record in expected], abs=1e-4)
    assert [int(hit.pop("rank")) for hit in hits] == [1, 1]
    assert hits[0] == {
        "query": "Eilat",
        "candidate": "אילת",
        "query_No.": "007",
        "query_Country": "NA",
        "query_Since": "2020-01-02",
        "candidate_id": "A3",
        "candidate_name": "z",
        "candidate_Country": "None",
    }
    assert (hits[1]["query_Country"], hits[1]["query_Since"]) == ("", "2.5")
    assert "blank queries, which match nothing: 2, from customers.xlsx, line 4" in caplog.text
    assert "blank candidates, which match nothing: 1" in caplog.text


@pytest.mark.slow
def test_a_blank_query_keeps_its_place(run, rank, capsys):
    assert rank(*COLUMNS, "--top", "1") == 0
    records = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [len(record["matches"]) for record in records] == [1, 0, 0, 1, 1]
    assert records[-1]["matches"][0]["candidate"] == "חיפה"
    frame = pd.DataFrame({"who": [None, "Haifa"], "n": [1, 2]})
    for queries, options in ((frame, {"query_column": "who"}), (frame["who"], {})):
        found = run.rank(queries, ["", "חיפה"], **options)
        assert [len(record["matches"]) for record in found] == [0, 1]


@pytest.mark.slow
def test_no_hit_gives_the_same_columns(rank, scratch):
    for name, threshold in (("none.csv", "99"), ("some.csv", "0")):
        rank(*COLUMNS, "--threshold", threshold, "--out", name)
    [header] = (scratch / "none.csv").read_bytes().splitlines()
    assert header == (scratch / "some.csv").read_bytes().splitlines()[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--query-column"),
        (["--query-column", "Surname"], "no column 'Surname', but ['No.', 'Full name'"),
        ([*COLUMNS, "--out", "hits.xls"], "must end in one of .csv"),
        ([*COLUMNS, "--out", "nowhere/hits.csv"], "there is no folder nowhere"),
        ([*COLUMNS, "--out", "./watched.csv"], "is an input"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(rank, scratch, capsys, flags, message):
    before = {path: path.read_bytes() for path in scratch.iterdir()}
    assert rank(*flags) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in scratch.iterdir()} == before


@pytest.mark.slow
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_predict_keeps_the_other_columns(run, scratch, suffix):
    (scratch / "in.csv").write_text("zip,English,Hebrew,score\n007,Haifa,חיפה,high\n", "utf-8")
    assert main(["predict", str(run.folder), "in.csv", "--out", f"out{suffix}"]) == 0
    [row], [record] = read(scratch / f"out{suffix}"), run.predict("in.csv")
    assert (row["zip"], row["input_score"], row["b"]) == ("007", "high", "חיפה")
    assert float(row["score"]) == pytest.approx(record["score"])
    assert str(row["alignment"]) == str(record["alignment"])
    assert "zip" not in record  # which a run's own files of predictions would keep


@pytest.mark.slow
def test_the_table_of_a_task_of_ones_own_has_its_inputs():
    run = lclr.train(["trainer.epochs=1"], task=TwoPeaks(), data=(rows := two_peaks_rows(20)))
    x = list(map(float, rows[0][0]))
    [record] = run.stream_table([{"x": x, "note": "kept"}])
    assert (json.loads(record["x"]), record["note"]) == (x, "kept")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cells_stay_text(scratch, suffix):
    formulas = ["=SUM(A1)", "@x", "+44 20", "-1+2", "\t=1"]
    texts = ["007", "-5", "1e5", "#N/A", "a\nb", 'a,"b"', "bell\a", "_x0041_", "😀", *formulas]
    write_table(path := scratch / f"t{suffix}", [{"=name": text} for text in texts])
    guard = "'" if suffix == ".csv" else ""
    assert read(path) == [{f"{guard}=name": guard + t if t in formulas else t} for t in texts]


def test_a_sheet_cuts_no_cell_short(scratch):
    with pytest.raises(lclr.LCLRError, match="32,767 characters"):
        write_table(scratch / "t.xlsx", [{"text": "a" * 40_000}])
    assert not list(scratch.iterdir())
