import pytest

from lclr_torch import LCLRError
from lclr_torch.pairs.files.alignments import read_alignments
from tests.data.reading import read_pairs, read_parallel, read_texts
from tests.data.test_readers import saved

A, B = PAIR = "Oleg Popov", "Олег Попов"


def pairs(source):
    return [row.x for row in read_parallel(source)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.txt", f"17 ||| {A} ||| {B}\n"),
        ("x.txt", f"Q17|||{A}|||{B}|||0-0 1-1\n" * 3),
        ("x.txt", f"||| {A} ||| {B}\n"),
        ("x.txt", f"{A} ||| {B}\n" * 300 + f"17 ||| {A} ||| {B}\n"),
        ("x.txt", f"source ||| target\n17 ||| {A} ||| {B}\n"),
        ("x.tsv", f"17\t{A}\t{B}\n"),
        ("x.jsonl", f'[17, "{A}", "{B}"]\n' * 2),
    ],
    ids=lambda value: value[:12],
)
def test_an_id_is_never_aligned(name, content, tmp_path):
    with pytest.raises(LCLRError, match=rf"line \d+: '{B}' follows the two texts"):
        pairs(saved(tmp_path, content, name))


def test_an_id_is_refused_in_memory_and_beside_a_file_of_links(tmp_path):
    with pytest.raises(LCLRError, match="follows the two texts"):
        pairs([(17, A, B)])
    path, links = saved(tmp_path, f"17 ||| {A} ||| {B}\n", "x.txt"), saved(tmp_path, "0-0\n")
    with pytest.raises(LCLRError, match="follows the two texts"):
        read_alignments(path, links=links)


@pytest.mark.parametrize(
    ("name", "line"),
    [("x.txt", f"17\t{A} ||| {B}"), ("x.txt", f"{A} ||| {B}\t1"), ("x.csv", f"So, {A} ||| {B}")],
)
@pytest.mark.parametrize("read", [pairs, read_pairs])
def test_bars_beside_another_delimiter_are_not_guessed(read, name, line, tmp_path):
    with pytest.raises(LCLRError, match="separate the columns, or is it part of the texts"):
        read(saved(tmp_path, f"{line}\n" * 2, name))


@pytest.mark.parametrize("rest", ["", "|||", "||| 0-0 1?1", "||| yes", "||| -0.5 1e-3 ||| 0p0"])
def test_links_labels_and_scores_may_follow_a_pair(rest, tmp_path):
    assert pairs(saved(tmp_path, f"{A}\t|||\t{B} {rest}\n", "x.txt")) == [PAIR]


def test_a_header_names_the_columns_and_keeps_its_line(tmp_path):
    path = saved(tmp_path, f"id ||| target ||| source\n17 ||| {B} ||| {A}\n", "x.txt")
    assert pairs(path) == [("", ""), PAIR]


def test_a_list_may_have_bars_after_its_ids(tmp_path):
    [row] = read_texts(saved(tmp_path, f"17 ||| {A}\n", "x.txt"))
    assert (row.id, row.x) == ("17", A)
