"""No group or text is in two splits, unless they chain all the rows together."""

import unicodedata
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from lclr_torch import LCLRError
from lclr_torch.data.rows import Corpus, Row
from lclr_torch.data.splits import Sizes
from lclr_torch.pairs.corpora.splits import job_splits, unseen
from lclr_torch.pairs.files.alignments import read_alignments
from lclr_torch.pairs.files.reader import PairReader
from lclr_torch.pairs.names.task import Transliteration
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences.paraphrase import Paraphrase
from lclr_torch.pairs.words.task import WordAlignment
from tests.samples import NAMES, TwoPeaks

NAME_TASK, SENTENCE_TASK = Transliteration(), Paraphrase(graph="chain")
GROUPED = pd.DataFrame(
    {"a": f"first {k}", "b": f"second {k}", "label": k % 2, "group": f"g{k % 40}"}
    for k in range(200)
)


def splits_of(data, task=NAME_TASK, seed=0, **settings):
    splits, _ = job_splits(task, {"train": data}, reader=PairReader(), seed=seed, **settings)
    return list(vars(splits).values())


def shared(splits, key):
    keys = [set(map(key, rows)) for rows in splits]
    return set().union(*(one & other for one, other in combinations(keys, 2)))


def assert_balanced(splits, count):
    assert sum(map(len, splits)) == count
    assert all(0.06 * count <= len(rows) <= 0.23 * count for rows in splits[1:])


def as_conllu(frame, path):
    def sentence(text):
        return f"1\t{text}\t_\t_\t_\t_\t0\troot\t_\t_\n\n"

    pairs = (f"# group = {r.group}\n{sentence(r.a)}{sentence(r.b)}" for r in frame.itertuples())
    path.write_text("".join(pairs))


def as_xml(frame, path):
    pairs = (f'<pair group="{r.group}"><t>{r.a}</t><h>{r.b}</h></pair>' for r in frame.itertuples())
    path.write_text(f"<corpus>{''.join(pairs)}</corpus>")


WRITERS = {
    "rows.csv": lambda frame, path: frame.to_csv(path),
    "titles.csv": lambda frame, path: frame.to_csv(
        path, index=False, header=["city", "written", "Label", "Group"]
    ),
    "rows.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "lists.json": lambda frame, path: frame.assign(
        group=[[k % 40, 0] for k in frame.index]
    ).to_json(path, orient="records"),
    "partitions.parquet": lambda frame, path: frame.to_parquet(path, partition_cols=["group"]),
    "rows.conllu": as_conllu,
    "rows.xml": as_xml,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_group_is_in_one_split(name, tmp_path):
    WRITERS[name](GROUPED, tmp_path / name)
    splits = splits_of(tmp_path / name)
    assert not shared(splits, lambda row: int(row.x.a.split()[1]) % 40)
    assert_balanced(splits, 200)


@pytest.mark.parametrize("column", ["group", "Group"])
def test_a_group_of_ones_own_task_is_in_one_split(column):
    frame = pd.DataFrame({"x": [[k] * 5 for k in range(200)], column: np.arange(200) % 40})
    splits = splits_of(frame, TwoPeaks())
    assert not shared(splits, lambda row: row.x[0] % 40)
    assert_balanced(splits, 200)


def test_a_group_is_the_same_with_a_decimal_point():
    rows = [Row([k], group=f"{k % 40}.0" if k % 3 else str(k % 40)) for k in range(200)]
    splits, _ = job_splits(TwoPeaks(), Corpus(rows), reader=PairReader(), seed=0)
    assert not shared(vars(splits).values(), lambda row: row.x[0] % 40)


def test_a_group_of_alignments_is_in_one_split(tmp_path):
    GROUPED.drop(columns="label").assign(links="0-0").to_csv(path := tmp_path / "gold.csv")
    gold, sizes = Corpus(read_alignments(path)), Sizes(dev=20, test=20)
    found = job_splits(
        WordAlignment(), {}, gold, reader=PairReader(), seed=0, alignment_sizes=sizes
    )
    for splits in (vars(each).values() for each in found):
        assert all(splits)
        assert not shared(splits, lambda row: int(row.x.a.split()[1]) % 40)


@pytest.mark.parametrize("label", [True, False])
@pytest.mark.parametrize("side", [0, 1])
def test_one_name_is_in_one_split_however_it_is_written(side, label):
    names = [f"{name} Évans" for name, _ in NAMES]
    forms = [
        lambda name: name,
        lambda name: unicodedata.normalize("NFD", name),
        lambda name: name.replace(" ", "-"),
        lambda name: ", ".join(name.split()[::-1]),
    ]
    twins = [form(name) for name in names for form in forms]
    rows = [(*(text, f"other {k}")[:: 1 - 2 * side], label) for k, text in enumerate(twins)]
    splits = splits_of(rows)
    assert not shared(splits, lambda row: twins.index(row.x[side]) // len(forms))
    assert_balanced(splits, len(rows))


def test_a_pair_and_its_reverse_are_in_one_split():
    rows = [(f"It is {k}.", f"So it’s {k}.", k % 2) for k in range(100)]
    rows += [(b.replace("’", "'"), a.upper(), label) for a, b, label in rows]
    assert not shared(splits_of(rows, SENTENCE_TASK), lambda row: row.x.a.split()[-1])


CHAINS = {
    "negatives": [(f"a{k}", f"b{(k + j) % 100}", not j) for k in range(100) for j in (0, 1)],
    "true pairs": [(f"a{k}", f"b{k + j}", True) for k in range(100) for j in (0, 1)],
    "three hypotheses": [(f"a{k}", f"b{k % 3}", True) for k in range(200)],
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_through_all_rows_is_broken_and_twins_outside_it_stay_together(name, seed):
    twins = [(f"c{k}", f"d{k // 2}", True) for k in range(60)]
    splits = splits_of(CHAINS[name] + twins, seed=seed)
    assert_balanced(splits, 260)
    assert not shared(splits, lambda row: row.x.a if row.x.a < "c" else row.x.b)
    assert all(any(row.x.a < "c" for row in rows) for rows in splits)


def test_groups_hold_where_their_texts_chain_them():
    frame = GROUPED.assign(a=[f"first {k % 7}" for k in GROUPED.index])
    splits = splits_of(frame)
    assert not shared(splits, lambda row: row.group)
    assert_balanced(splits, 200)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("column", ["group", "a", "b"])
def test_a_large_cluster_stays_in_training(column, seed):
    frame = GROUPED.assign(label=1, group=[f"g{k}" for k in GROUPED.index])
    frame.loc[:119, column] = "common"
    splits = splits_of(frame, seed=seed)
    assert_balanced(splits, 200)
    assert [int(row.id) for row in splits[0][:120]] == list(range(1, 121))


def test_three_uneven_groups_are_enough_and_two_are_not():
    splits = splits_of(GROUPED.assign(group=["x"] * 170 + ["y"] * 15 + ["z"] * 15))
    assert list(map(len, splits)) == [170, 15, 15]
    with pytest.raises(LCLRError, match=r"more groups, or give data\.dev"):
        splits_of(GROUPED.assign(group=["x", "y"] * 100))


@pytest.mark.parametrize(("dev_size", "dev_ids"), [(None, [17, 18, 19, 20, 38]), (2, [18, 19])])
def test_rows_that_share_only_first_texts_are_split_as_in_the_published_results(dev_size, dev_ids):
    rows = [(f"a{k // 4 if k < 20 else k}", f"b{k}") for k in range(40)]
    _, dev, test = splits_of(rows, seed=1, sizes=Sizes(dev=dev_size))
    assert [int(row.id) for row in dev] == dev_ids
    assert [int(row.id) for row in test] == [9, 10, 11, 12, 25, 29]


def test_the_split_that_saved_runs_began_with_ignores_groups_and_second_texts():
    linked = splits_of(GROUPED.assign(b=GROUPED.group), grouped=False)
    apart = splits_of(GROUPED.drop(columns="group"))
    assert [[r.id for r in rows] for rows in linked] == [[r.id for r in rows] for rows in apart]


def test_a_text_of_the_test_alignments_is_seen_whether_or_not_its_accents_are_composed():
    held = [Row(Pair(unicodedata.normalize("NFD", "un café"), "a coffee"))]
    assert unseen([Row(Pair("Un café.", "Coffee."))], held) == []
