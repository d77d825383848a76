import numpy as np
import pytest

from lclr_torch import LCLRError
from lclr_torch.data.rows import Row
from lclr_torch.data.splits import Splits
from lclr_torch.pairs.corpora.noise import with_noise
from lclr_torch.pairs.corpora.sentences import msrp, paws, rte, wikiqa
from lclr_torch.pairs.pair import Pair
from tests.data.reading import read_pairs

ROWS = [('"Go, she said.', "She spoke & left.", True), ("It rains.", "It is dry.", False)]
XML = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE entailment-corpus SYSTEM "missing.dtd">
<entailment-corpus>
<pair id="7" {0}="{1}" task="IE"><t> "Go,
 she said. </t><h>She spoke &amp; left.</h></pair>
<pair id="9" {0}="{2}"><t>It rains.</t><h>It is dry.</h></pair>
</entailment-corpus>"""


def tsv(header, pattern, labels=(1, 0)):
    lines = [pattern.format(a=a, b=b, y=y) for (a, b, _), y in zip(ROWS, labels, strict=True)]
    return "\n".join([header, *lines]).replace("|", "\t")


FORMATS = {
    "msrp.txt": "\ufeff" + tsv("Quality|#1 ID|#2 ID|#1 String|#2 String", "{y}|1|2|{a}|{b}"),
    "glue rte.tsv": tsv(
        "index|sentence1|sentence2|label", "0|{a}|{b}|{y}", ("entailment", "not_entailment")
    ),
    "glue qqp.tsv": tsv("id|qid1|qid2|question1|question2|is_duplicate", "0|1|2|{a}|{b}|{y}"),
    "glue qnli.tsv": tsv("index|question|sentence|label", "0|{a}|{b}|{y}"),
    "glue mnli.tsv": tsv(
        "index|pairID|genre|sentence1_parse|sentence1|sentence2|label1|gold_label",
        "0|3e|news|(S)|{a}|{b}|neutral|{y}",
        ("entailment", "neutral"),
    ),
    "wikiqa.tsv": tsv(
        "QuestionID|Question|DocumentID|DocumentTitle|SentenceID|Sentence|Label",
        "Q1|{a}|D1|Title|D1-0|{b}|{y}",
    ),
    "rte1.xml": XML.format("value", "TRUE", "FALSE"),
    "rte3.xml": XML.format("entailment", "YES", "NO"),
    "rte4 two-way.xml": XML.format("entailment", "ENTAILMENT", "NO ENTAILMENT"),
    "rte5 three-way.xml": XML.format("entailment", "ENTAILMENT", "CONTRADICTION"),
}


def read(folder, name, content, **options):
    (folder / name).write_text(content, "utf-8")
    return read_pairs(folder / name, **options)


@pytest.mark.parametrize("name", FORMATS)
def test_each_corpus_format_gives_the_same_pairs(tmp_path, name):
    assert [(*row.x, row.label) for row in read(tmp_path, name, FORMATS[name])] == ROWS


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('SYSTEM "missing.dtd"', '[<!ENTITY e SYSTEM "secret.txt">]', "line 2: the entity &e;"),
        ("&amp;", "&nbsp;", "line 5: the entity &nbsp;"),
        ("&amp;", "&", "not well-formed XML .*line 5"),
        ("<h>It is dry.</h>", "", "line 6: a <pair> needs one <h>"),
    ],
)
def test_bad_xml_is_refused_by_line(tmp_path, old, new, cause):
    with pytest.raises(LCLRError, match=cause):
        read(tmp_path, "bad.xml", FORMATS["rte3.xml"].replace(old, new))


def test_numbers_mean_entailment_only_when_told(tmp_path):
    content = tsv("premise|hypothesis|label", "{a}|{b}|{y}", (0, 2))
    untold = read(tmp_path, "nli.tsv", content, trust_numbers=False)
    assert [row.label for row in untold] == [None, None]
    assert "data.positive_label" in untold[0].withheld
    told = read(tmp_path, "nli.tsv", content, trust_numbers=False, positive_label="0")
    assert [row.label for row in told] == [True, False]


CONLLU = """# pair_id = p1
# label = yes
# side = a
1 Ann Ann PROPN _ _ 2 nsubj _ NER=B-PERSON
2-3 can't _ _ _ _ _ _ _ _
2 ca can AUX _ _ 0 root _ _
3 n't not PART _ _ 2 advmod _ _

# side = a
1 No no INTJ _ _ 0 root _ _

# side = b
1 Never _ ADV _ _ 0 root _ _
"""


def conllu(text):
    return "\n".join(n if "#" in n else n.replace(" ", "\t") for n in text.split("\n"))


def test_conllu_brings_its_own_forests(tmp_path):
    [row] = read(tmp_path, "pairs.conllu", conllu(CONLLU))
    assert (row.id, row.label, row.x) == ("p1", True, ("Ann ca n't No", "Never"))
    parse = row.x.a.parse
    assert parse.heads.tolist() == [1, -1, 1, -1]
    assert parse.lemmas.tolist() == ["ann", "can", "not", "no"]
    assert parse.entities.tolist() == ["PERSON", "", "", ""]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("AUX _ _ 0", "AUX _ _ 3", "line 1: the heads of this sentence are not a tree"),
        ("# side = b", "# side = a", "line 1: this text a has no b"),
        ("3 n't not", "4 n't not", "line 7: expected word 3"),
    ],
)
def test_bad_conllu_is_refused_by_line(tmp_path, old, new, cause):
    with pytest.raises(LCLRError, match=cause):
        read(tmp_path, "pairs.conllu", conllu(CONLLU.replace(old, new)))


@pytest.mark.corpora
@pytest.mark.slow
def test_the_corpora_have_their_published_sizes():
    sizes = [
        [len(rows) for rows in vars(corpus).values() if rows]
        for corpus in (msrp(), rte(2), rte(3), paws())
    ]
    assert sizes == [[4076 - 408, 408, 1725], [800, 800], [800, 800], [8000, 8000]]
    assert len({row.x.a for row in wikiqa().test}) == 243


def test_a_corpus_with_no_url_says_where_to_get_it(monkeypatch):
    monkeypatch.delenv("LCLR_DATA", raising=False)
    with pytest.raises(LCLRError, match=r"microsoft\.com.*\$LCLR_DATA/msrp/"):
        msrp()


def test_noise_is_seeded_and_only_inserts_clauses_of_other_rows():
    rows = [Row(Pair(f"a{k} b c, d{k} e f.", f"g{k} h i."), k % 2 == 0) for k in range(200)]
    noisy, again = (with_noise(Splits(rows, rows[:2], rows[:2]), 2, seed=0).train for _ in range(2))
    assert noisy == again
    inserted = []
    for k, (row, before) in enumerate(zip(noisy, rows, strict=True)):
        kept = [clause for clause in row.x.a.split(", ") if clause.split()[0][1:] == str(k)]
        assert (", ".join(kept), row.label) == (before.x.a, before.label)
        inserted.append(row.x.a.count(", ") - 1)
    assert np.mean(inserted) == pytest.approx(2, abs=0.3)
