"""What the methods of a run take for a file."""

import pandas as pd
import pytest

import lclr_torch as lclr
from lclr_torch.app.cli import main
from tests.samples import NAMES

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
QUERIES, LISTED = ["Haifa", "London"], ["לונדון", "חיפה"]


def test_rank_reads_the_files_that_strings_name(run, scratch):
    for name, texts in ("queries.csv", QUERIES), ("list.csv", LISTED):
        (scratch / name).write_text("\n".join(texts), "utf-8")
    assert run.rank("queries.csv", "list.csv") == run.rank(QUERIES, LISTED)
    assert run.rank("Haifa", "list.csv") == run.rank(["Haifa"], LISTED)
    with pytest.raises(lclr.LCLRError, match=r"lsit\.csv: cannot read"):
        run.rank("queries.csv", "lsit.csv")


def test_align_takes_a_parquet_folder(encoder, capsys):
    frame = pd.DataFrame({"a": ["in Oslo"], "b": ["in Oslo"], "year": [2020]})
    frame.to_parquet("pairs", partition_cols=["year"])
    assert main(["align", "pairs", "--encoder", str(encoder)]) == 0
    assert capsys.readouterr().out == "0-0 1-1\n"


def test_align_takes_rows_with_the_runs_classes():
    rows = [(a, b, ("near", "far")[k % 2]) for k, (a, b) in enumerate(NAMES[:12])]
    run = lclr.train(["labels=classes", "trainer.epochs=1"], data=rows)
    assert run.align(rows) == run.align(NAMES[:12])
