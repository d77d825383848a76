import json

import pytest

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.pairs.corpora.alignments import alignment_corpus
from lclr_torch.pairs.corpora.sentences import msrp
from lclr_torch.pairs.corpora.splits import unseen
from lclr_torch.pairs.files.alignments import read_alignments
from lclr_torch.pairs.pair import Pair

A, B = 'Ann \'s dog , " Rex " , barked', "Rex barked"
LISTED = [
    {"id": "7", "source": A, "target": B, "sureAlign": "8-1 5-0", "possibleAlign": "2-0"},
    {"id": "8", "source": "no", "target": "links", "sureAlign": "", "possibleAlign": ""},
]
FILES = {
    "tabs.tsv": f"{A}\t{B}\t5-0 8-1 2?0\nno\tlinks\t\n",
    "bars.txt": f"{A} ||| {B} ||| 5-0 8-1 2p0\r\nno ||| links ||| \r\n",
    "pasted.txt": f"{A} ||| {B}\t5-0  8-1 2?0 5-0\nno ||| links\n",
    "headed.tsv": f"Links\tTarget\tSource\n5-0 8-1 2?0\t{B}\t{A}\n\tlinks\tno\n",
    "list.json": json.dumps(LISTED, indent=2),
    "lines.jsonl": "\n".join(map(json.dumps, LISTED)),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_format_gives_the_same_words_and_links(name, encoding, tmp_path):
    (path := tmp_path / name).write_bytes(FILES[name].encode(encoding))
    first, second = read_alignments(path)
    assert first.x.a.words == ("Ann", "'s", "dog", ",", '"', "Rex", '"', ",", "barked")
    assert (first.x.b, first.gold.wanted, second.gold.wanted) == (B, [(5, 0), (8, 1)], [])
    assert read_alignments(path, possible=True)[0].gold.wanted == [(2, 0), (5, 0), (8, 1)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.tsv", "a b\tc\t0-0\nd\te\t0:0\n", "line 2: expected links such as 0-0 1-2, got '0:0'"),
        ("x.tsv", "d\te\t-1-0\n", "line 1: expected links"),
        ("x.tsv", "one\ttwo\n", "has no links"),
        ("x.txt", "0-0 1-1\n", "line 1: expected two texts"),
        ("x.json", '[{"source": "x", "target": "", "sure": "0-0"}]', "pair 1: expected two texts"),
        ("x.json", '{"source": "x"}', "expected a JSON list"),
        ("x.json", "[", "is not JSON"),
        ("x.json", "[]", "is empty"),
    ],
)
def test_a_bad_file_is_named(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(lclr.LCLRError, match=message):
        read_alignments(tmp_path / name)


def test_a_pair_is_seen_if_either_text_is_however_it_is_tokenised():
    held = [Row(Pair("it is n't -LRB- yet -RRB- 1\\/3 .", "other"))]
    rows = [Row(Pair("new", "It isn't (yet) 1/3.")), Row(Pair("new", "It isn't 1/3."))]
    assert unseen(rows, held) == rows[1:]


@pytest.mark.corpora
@pytest.mark.parametrize(("name", "sizes"), [("edinburgh", (714, 306)), ("msr_rte2", (800, 800))])
def test_the_corpora_are_whole(name, sizes):
    corpus = alignment_corpus(name, possible=False)
    assert (len(corpus.train), len(corpus.test)) == sizes


@pytest.mark.corpora
def test_edinburghs_news_pairs_are_left_out_of_msrp():
    corpus, test = msrp(), alignment_corpus("edinburgh", possible=False).test
    news, labelled = [r for r in test if r.id.startswith("news")], [*corpus.train, *corpus.dev]
    assert len(news) == 111
    assert [row.id for row in unseen(news, labelled)] == []
