import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import dataset

from lclr_torch import LCLRError
from lclr_torch.learning.labels.answers import Answers
from lclr_torch.learning.task import with_labels
from tests.data.reading import read_pairs, read_parallel, read_texts, rows_of
from tests.data.test_readers import triples
from tests.samples import Sums

ROWS = [("007", "x/y=z", True), ("NA", "1.10", False), ("Tel Aviv", "תל אביב", True)]
FRAME = pd.DataFrame(ROWS, columns=["a", "b", "label"])


@pytest.mark.parametrize("name", ["pairs.parquet", "pairs"])
@pytest.mark.parametrize("columns", [["label"], ["label", "a"], ["b", "a"]])
def test_partitions_are_columns_and_their_values_stay_text(name, columns, tmp_path):
    FRAME.to_parquet(folder := tmp_path / name, partition_cols=columns)
    assert sorted(triples(read_pairs(folder))) == ROWS
    assert sorted(row.x for row in read_parallel(folder)) == [r[:2] for r in ROWS]


def test_numbers_with_leading_zeros_and_gaps_are_kept(tmp_path):
    frame = pd.DataFrame({"id": ["007", "7", None], "name": ["Dan", "Gad", "Tal"]})
    frame.to_parquet(folder := tmp_path / "list.parquet", partition_cols=["id"])
    assert [(r.id, r.x) for r in read_texts(folder)] == [("007", "Dan"), ("7", "Gad"), ("", "Tal")]


def test_an_answer_that_is_a_partition_is_still_a_number(tmp_path):
    frame = pd.DataFrame({"x": [[1.0], [2.0]], "label": [3, 4]})
    frame.to_parquet(folder := tmp_path / "sums.parquet", partition_cols=["label"])
    assert [row.label for row in rows_of(with_labels(Sums(), Answers()), folder)] == [3, 4]


def test_each_file_has_its_own_schema(tmp_path):
    (folder := tmp_path / "pairs.parquet").mkdir()
    FRAME[["a", "b"]][:1].to_parquet(folder / "0.parquet")
    FRAME[["label", "b", "a"]][1:2].to_parquet(folder / "1.parquet")
    FRAME[2:].assign(label="yes").to_parquet(folder / "2.parquet")
    rows = read_pairs(folder)
    assert triples(rows) == [(*ROWS[0][:2], None), *ROWS[1:]]
    assert rows[0].withheld


def test_only_the_parquet_files_of_a_folder_are_read(tmp_path):
    for name in "_label_set=1/000000_0", "_temporary/0.parquet", ".old/0.parquet":
        (tmp_path / name).parent.mkdir()
        FRAME.to_parquet(tmp_path / name)
    for name in "_SUCCESS", "._0.parquet", ".0.parquet.crc", "README.md", "LICENSE":
        (tmp_path / name).write_text("")
    assert triples(read_pairs(tmp_path)) == ROWS
    assert triples(read_pairs(tmp_path / "_label_set=1/000000_0")) == ROWS


def test_labels_in_folders_that_do_not_name_their_column_are_not_ignored(tmp_path):
    folder, table = tmp_path / "pairs.parquet", pa.Table.from_pandas(FRAME)
    dataset.write_dataset(table, folder, format="parquet", partitioning=["label"])
    assert all("is 'folder' the label?" in row.withheld for row in read_pairs(folder))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("1.parquet", r"1\.parquet: cannot read the file as Parquet"),
        ("more.csv", r"more\.csv is not Parquet"),
        ("_delta_log/0.json", "rows that were deleted"),
    ],
)
def test_a_folder_that_would_give_other_rows_than_its_own_is_refused(name, cause, tmp_path):
    (folder := tmp_path / "pairs.parquet").mkdir()
    FRAME.to_parquet(folder / "0.parquet")
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("Dan,דן\n", "utf-8")
    with pytest.raises(LCLRError, match=cause):
        read_pairs(folder)
