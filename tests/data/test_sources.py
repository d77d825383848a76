"""What is no data is refused with our own error."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lclr_torch import LCLRError
from lclr_torch.pairs.corpora.splits import job_splits
from lclr_torch.pairs.files.alignments import read_alignments
from lclr_torch.pairs.files.lists import text_or_source
from lclr_torch.pairs.files.reader import PairReader
from tests.data.reading import read_pairs, read_parallel, read_texts, rows_of
from tests.samples import TwoPeaks

READERS = {
    "pairs": read_pairs,
    "texts": read_texts,
    "parallel": read_parallel,
    "alignments": read_alignments,
    "inputs": partial(rows_of, TwoPeaks()),
    "training": lambda rows: job_splits(TwoPeaks(), {"train": rows}, reader=PairReader(), seed=0),
}


@pytest.mark.parametrize(
    "source", [None, 3, np.array(1.5), print, {"Dan": "דן"}, "", "\0"], ids=repr
)
@pytest.mark.parametrize("reader", READERS)
def test_what_holds_no_rows_is_refused(reader, source):
    with pytest.raises(LCLRError, match=r"expected|needs data.train"):
        READERS[reader](source)


@pytest.mark.parametrize(
    "row", [np.array(1), {"Dan", "דן"}, ("Dan", np.eye(2))], ids=lambda row: type(row).__name__
)
def test_a_row_that_is_no_pair_is_refused(row):
    with pytest.raises(LCLRError):
        read_pairs([("Gad", "גד"), row])


@pytest.mark.parametrize("label", [pd.NA, [1, [0]], {1: 1}], ids=repr)
def test_a_label_that_is_no_number_is_refused(label):
    with pytest.raises(LCLRError, match=r"row 1: expected \(x, label\)"):
        rows_of(TwoPeaks(), [([0] * 5, label)], labelled=True)


def test_a_string_is_a_path_if_it_looks_like_one(scratch):
    (scratch / "Paris").mkdir()
    for name in "names.he", "Haifa":
        (scratch / name).write_text("Dan")
    pd.DataFrame({"name": ["Dan"], "id": [1]}).to_parquet("list", partition_cols=["id"])
    for path in "missing.csv", "My List.TXT.gz", "names.he", "./Haifa", "list":
        assert text_or_source(path) == Path(path)
    for text in "Paris", "A. Smith Jr.", "AC/DC", "Amazon.com", "~Dan", ".", "", "word " * 2000:
        assert text_or_source(text) == [text]
    with pytest.raises(LCLRError, match="is 'Haifa' a text, or the file"):
        text_or_source("Haifa")
