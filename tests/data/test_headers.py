import os

import pandas as pd
import pytest

from lclr_torch import LCLRError
from tests.data.reading import read_pairs, read_texts
from tests.data.test_readers import saved, triples

ROWS = [("Dan", "דן", True), ("Gad", "גד", False), ("Tal", "טל", True)]
PAIRS = [row[:2] for row in ROWS]


def table(header, pattern):
    lines = (pattern.format(a=a, b=b, y=int(y), k=k) for k, (a, b, y) in enumerate(ROWS))
    return "\n".join([header, *lines]) + "\n"


SPARE = ["source", "target", "a", "B", "text", "name", "english", "query", "premise", "t", "Notes"]


@pytest.mark.parametrize("spare", SPARE)
@pytest.mark.parametrize("names", ["sentence1,sentence2", "question1,question2", "text_a,text_b"])
def test_a_spare_column_may_have_any_name(tmp_path, names, spare):
    last = table(f"{names},label,{spare}", "{a},{b},{y},wiki")
    first = table(f"{spare},{names},label", "wiki,{a},{b},{y}")
    for content in (last, first):
        assert triples(read_pairs(path := saved(tmp_path, content, "pairs.csv"))) == ROWS
        assert triples(read_pairs(pd.read_csv(path))) == ROWS


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("0,1", "{a},{b}"),
        (",0,1", "{k},{a},{b}"),
        ("0,1,2", "{a},{b},{y}"),
        ("V1,V2", "{a},{b}"),
        ("Column1,Column2", "{a},{b}"),
        ("sent1,sent2", "{a},{b}"),
        ("frase2,frase1", "{b},{a}"),
        ("Unnamed: 0,en,he", "{k},{a},{b}"),
        ("English,Hebrew,Notes", "{a},{b},checked"),
        ("Notes,Hebrew,English", ",{b},{a}"),
        ("positive,anchor,label", "{b},{a},{y}"),
        ("question,answer,context", "{a},{b},wiki"),
        ("premise,hypothesis,source", "{a},{b},wiki"),
    ],
)
def test_a_header_is_never_a_row(tmp_path, header, pattern):
    rows = read_pairs(saved(tmp_path, table(header, pattern), "pairs.csv"))
    assert [row.x for row in rows] == PAIRS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table("English,Hebrew,Russian", "{a},{b},{b}"), "English and Hebrew, or"),
        (table("text1,text2,name1,name2", "{a},{b},{a},{b}"), "text1 and text2, or name1 and"),
        (table("a,b,b", "{a},{b},{b}"), "two columns are named 'b'"),
        (table("sentence2,label,source", "{b},{y},wiki"), "'sentence2' has no partner"),
        ("Dan,דן,n/a\nGad,גד,1\n", "If it is a row: unknown label 'n/a'"),
        (table("0,1,2,3", "{a},{b},{y},x"), "only numbers its 4 columns"),
        ("Frase 1,Frase 2\nEl sol sale.,Sale el sol.\n", "looks like a header"),
        ("Satz,Antwort\n" + "Es regnet heute.,Heute regnet es.\n" * 2, "looks like a header"),
    ],
)
def test_an_ambiguous_header_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(LCLRError, match=f"line 1: .*{cause}"):
        read_pairs(saved(tmp_path, content, "pairs.csv"))


def test_a_column_of_yes_and_no_is_not_ignored_in_silence(tmp_path):
    path = saved(tmp_path, table("English,Hebrew,correct", "{a},{b},{y}"), "pairs.csv")
    assert all("is 'correct' the label?" in row.withheld for row in read_pairs(path))
    names = ["English", "Hebrew", "correct"]
    assert triples(read_pairs(path, columns=names)) == ROWS
    assert not any(row.withheld for row in read_pairs(path, columns=names[:2]))


@pytest.mark.parametrize("header", ["0", "Name"])
def test_the_header_of_a_list_is_no_text(tmp_path, header):
    rows = read_texts(saved(tmp_path, table(header, "{b}"), "list.csv"))
    assert [row.x for row in rows] == ["דן", "גד", "טל"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table("Surname", "{b}"), r"line 1: \['Surname'\] looks like a header"),
        (table("id", "Q{k}"), "line 1: there is a column of ids, but none of texts"),
        ("Anna\nWord\nBob\n", "line 2: is 'Word' a header under a title, or a text"),
    ],
)
def test_an_ambiguous_header_of_a_list_is_refused(tmp_path, content, cause):
    with pytest.raises(LCLRError, match=cause):
        read_texts(saved(tmp_path, content, "list.csv"))


def test_under_its_header_a_list_may_hold_any_word(tmp_path):
    rows = read_texts(saved(tmp_path, "Words of 2026\n\ntext\nid\nWord\ntext\n", "list.txt"))
    assert [row.x for row in rows] == ["id", "Word", "text"]


SICK = """pair_ID|sentence_A|sentence_B|relatedness_score|entailment_judgment
1|A dog runs|An animal runs|4.5|ENTAILMENT
2|A dog runs|A cat sleeps|1.2|NEUTRAL
3|A dog runs|No dog runs|3.6|CONTRADICTION
""".replace("|", "\t")


def test_three_classes_are_folded_with_a_warning(tmp_path, caplog):
    rows = read_pairs(saved(tmp_path, SICK))
    assert [(row.id, row.label) for row in rows] == [("1", True), ("2", False), ("3", False)]
    [warning] = caplog.messages[-1:]
    assert "'NEUTRAL' and 'CONTRADICTION' read as no, and 'ENTAILMENT' as yes" in warning


def test_numbered_classes_are_folded_with_a_warning(caplog):
    read_pairs([("x", "y", 0), ("x", "z", 1)])
    assert not caplog.text
    read_pairs([("x", "y", k) for k in range(3)], positive_label="0")
    assert "'1' and '2' read as no, and '0' as yes" in caplog.text


def test_grades_are_refused_as_grades(tmp_path):
    options = {"columns": ["sentence_A", "sentence_B", "relatedness_score"]}
    with pytest.raises(LCLRError, match=r"line 2: unknown label '4.5'.*grades"):
        read_pairs(saved(tmp_path, SICK), **options)


@pytest.mark.corpora
@pytest.mark.parametrize(
    ("name", "count", "entailed"),
    [("train", 4500, 1299), ("trial", 500, 144), ("test_annotated", 4927, 1414)],
)
def test_sick_reads_as_it_is_published(name, count, entailed):
    rows = read_pairs(f"{os.environ['LCLR_DATA']}/sick/SICK_{name}.txt")
    assert (len(rows), sum(row.label for row in rows)) == (count, entailed)


@pytest.mark.parametrize("header", ["anchor,positive", "query,passage", "Input,Output"])
@pytest.mark.parametrize("count", [1, 3])
def test_the_headers_of_embedding_corpora_are_known(tmp_path, header, count):
    rows = read_pairs(saved(tmp_path, f"{header}\n" + "Jon,John\n" * count, "pairs.csv"))
    assert [row.x for row in rows] == [("Jon", "John")] * count


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Nom,Hébreu", "Dan,דן"),
        ("שם,תעתיק", "Dan,דן"),
        ("Satz,Antwort", "Es regnet heute.,Heute regnet es."),
        ("nom,variante", "Jon,John"),
        ("Legal Name,tradingName", "Acme Ltd,Acme"),
        ("Anchor,Negative", "jon,mary"),
    ],
)
def test_an_unknown_header_is_no_pair_however_few_the_rows(tmp_path, header, row, count):
    with pytest.raises(LCLRError, match=r"line 1: .*looks like a header"):
        read_pairs(saved(tmp_path, f"{header}\n" + f"{row}\n" * count, "pairs.csv"))


@pytest.mark.parametrize("header", ["Surname", "Full name", "nom_complet"])
def test_an_unknown_header_is_no_text_however_few_the_rows(tmp_path, header):
    with pytest.raises(LCLRError, match=r"line 1: .*looks like a header"):
        read_texts(saved(tmp_path, f"{header}\nSmith\n", "list.csv"))


@pytest.mark.parametrize(
    "rows",
    [
        [("Madonna", "Мадонна"), ("Oleg Ivanovich Popov", "Олег Иванович Попов")],
        [("moskva", "москва"), ("Berlin", "Берлин")],
        [("Ford Motor Company", "Ford Company"), ("Jon", "John")],
        [("Oleg", "Олег"), ("Лада", "Лада")],
        [("007", "007"), ("Jon", "John")],
    ],
)
def test_two_rows_with_no_header_are_both_read(tmp_path, rows):
    content = "".join(f"{a},{b}\n" for a, b in rows)
    assert [row.x for row in read_pairs(saved(tmp_path, content, "pairs.csv"))] == rows
