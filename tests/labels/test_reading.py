"""Classes and grades, as files and Python give them."""

import pandas as pd
import pytest

import lclr_torch as lclr
from lclr_torch.pairs.corpora.sentences import sick
from tests.data.reading import read_pairs


def labels_of(text, kind, tmp_path, name="rows.csv"):
    (path := tmp_path / name).write_text(text, "utf-8")
    return [row.label for row in read_pairs(path, kind)]


def table(*labels, header="a,b,label\n"):
    return header + "".join(f'one two,three four,"{label}"\n' for label in labels)


@pytest.mark.parametrize(
    ("kind", "cells", "labels"),
    [
        (lclr.Classes(), ["cat", "NA", "None", "007"], ["cat", "NA", "None", "007"]),
        (lclr.Classes(), ["10", "2", "2.0", "+3"], [10, 2, 2, 3]),
        (lclr.Classes(), ["0", "-1", "2", "", "-"], [0, None, 2, None, None]),
        (lclr.Classes([-1, 0, 1]), ["0", "-1", "1.0"], [0, -1, 1]),
        (lclr.Classes(["Cat", "dog"]), ["CAT", " Dog ", "cat"], ["Cat", "dog", "Cat"]),
        (lclr.Classes(["a", "A", "1"]), ["A", "a", "1"], ["A", "a", "1"]),
        (lclr.Grades(), ["4.5", "3,25", "−1", "2", "1e-1", ""], [4.5, 3.25, -1, 2, 0.1, None]),
        (lclr.Classes(["cat", 2]), ["ｃａｔ", "２"], ["cat", 2]),
        (lclr.Grades(), ["４．５"], [4.5]),
        (lclr.Grades(), ["-1", "-1"], [None, None]),
    ],
)
def test_cells_are_read_as_meant(kind, cells, labels, tmp_path):
    assert labels_of(table(*cells), kind, tmp_path) == labels


@pytest.mark.parametrize("kind", [lclr.Grades, lclr.extend.YesNo])
def test_a_kind_that_takes_no_arguments_refuses_them(kind):
    with pytest.raises(TypeError, match="argument"):
        kind([1, 2, 3])
    with pytest.raises(TypeError, match="highest"):
        kind(highest=5)


@pytest.mark.parametrize(
    ("kind", "cell", "message"),
    [
        (lclr.Classes(), "4.5", "labels=graded"),
        (lclr.Classes(["1", "2"]), "3", "unknown class '3'"),
        (lclr.Grades(), "high", "must be a number"),
        (lclr.Grades(), "nan", "must be a number"),
        (lclr.Grades(), "1e99", "must be a number"),
        (lclr.Grades(), "1,000", "decimal point"),
    ],
)
def test_a_cell_that_is_no_label_is_named_with_its_line(kind, cell, message, tmp_path):
    with pytest.raises(lclr.LCLRError, match=f"line 3: .*{message}"):
        labels_of(table("1", cell), kind, tmp_path)


def test_the_kind_picks_its_column(tmp_path):
    text = "sentence_A,sentence_B,relatedness_score,entailment_judgment\na b,c d,4.5,NEUTRAL\n"
    assert labels_of(text, lclr.Classes(), tmp_path) == ["NEUTRAL"]
    assert labels_of(text, lclr.Grades(), tmp_path) == [4.5]


@pytest.mark.parametrize("kind", [lclr.Classes(), lclr.Grades()])
def test_an_unknown_header_is_never_a_row(kind, tmp_path):
    with pytest.raises(lclr.LCLRError, match=r"line 1: .*looks like a header"):
        labels_of(table(*"12" * 4, header="this one,that one,kind\n"), kind, tmp_path)


def test_a_frame_gives_the_labels_of_a_list():
    rows = [("a b", "c d", 2), ("e f", "g h", 10)]
    for source in (rows, pd.DataFrame(rows, columns=["a", "b", "label"]).astype({"label": float})):
        read = read_pairs(source, lclr.Classes())
        assert [row.label for row in read] == [2, 10]


def test_the_classes_are_those_of_the_training_rows_sorted(caplog):
    assert lclr.Classes().fitted([10, 2, 10]).classes == (2, 10)
    assert lclr.Classes().fitted(["no", "Yes", "yes", "yes", "B", "b"]).classes == (
        "B",
        "b",
        "no",
        "yes",
    )
    assert "'Yes' is read as the class 'yes'" in caplog.text


def test_a_stray_label_gets_a_warning(caplog):
    lclr.Classes().fitted([0, 0, 1, 1, "#DIV/0!"])
    assert caplog.messages == ["only one training row has the class '#DIV/0!'; is it a mistake?"]


@pytest.mark.parametrize("classes", [["one"], ["a", "a"], "abc", [0.5, 1], range(1001)])
def test_classes_that_cannot_be_are_refused(classes):
    with pytest.raises(lclr.LCLRError, match="class"):
        lclr.Classes(classes)


@pytest.mark.corpora
def test_sick_has_both_kinds():
    classes, grades = sick(lclr.Classes()), sick(lclr.Grades())
    assert list(map(len, vars(classes).values())) == [4500, 500, 4927]
    assert {row.label for row in classes.test} == {"ENTAILMENT", "NEUTRAL", "CONTRADICTION"}
    assert {1, 5} <= {row.label for row in grades.test}
