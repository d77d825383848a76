from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread
from zipfile import ZIP_DEFLATED, ZipFile

import pooch
import pytest

from lclr_torch import LCLRError
from lclr_torch.data.downloads import archived_file, corpus_file
from lclr_torch.data.rows import Corpus, Row
from lclr_torch.data.splits import Sizes, split
from lclr_torch.pairs.corpora.cldr import cldr
from lclr_torch.pairs.corpora.splits import clustering_of
from lclr_torch.pairs.corpora.wikidata import wikidata
from lclr_torch.pairs.pair import Pair
from tests.samples import TwoPeaks


def test_cldr_holds_out_the_same_cities_in_every_language():
    hebrew, russian = cldr("he"), cldr("ru")
    assert len(hebrew.train) + len(hebrew.test) >= 418
    assert len(hebrew.test) >= 150
    assert [row.id for row in hebrew.test] == [row.id for row in russian.test]
    assert ("New York", "ניו יורק") in [row.x for row in [*hebrew.train, *hebrew.test]]


@pytest.mark.parametrize("corpus", [cldr, wikidata])
def test_an_unknown_language_is_named(corpus):
    with pytest.raises(LCLRError, match="no language 'klingon'"):
        corpus("klingon")


@pytest.mark.corpora
def test_wikidata_has_the_publishers_split():
    corpus = wikidata("hebrew")
    assert list(map(len, (corpus.train, corpus.dev, corpus.test))) == [32_026, 8_006, 10_007]
    assert not any(" " in row.x.b for row in corpus.test)


BY_TEXTS = clustering_of(TwoPeaks())
ROWS = [Row(Pair(f"name {k // 2}", str(k))) for k in range(200)]


def test_a_split_loses_no_row_and_keeps_a_names_rows_together():
    splits = split(Corpus(ROWS), 0, Sizes(), BY_TEXTS)
    names = [{row.x.a for row in rows} for rows in (splits.train, splits.dev, splits.test)]
    assert sum(map(len, names)) == 100
    assert len(splits.train) + len(splits.dev) + len(splits.test) == 200


def test_samples_follow_the_seed_and_not_each_other():
    corpus = Corpus(ROWS[:100], ROWS[100:120], ROWS[120:])
    small, large = (split(corpus, 0, Sizes(train=n, test=9), BY_TEXTS) for n in (10, 50))
    assert (len(small.train), len(small.test)) == (10, 9)
    assert small.test == large.test != split(corpus, 1, Sizes(test=9), BY_TEXTS).test
    assert set(small.train) < set(large.train)
    with pytest.raises(LCLRError, match="test_size is 81, but there are only 80"):
        split(corpus, 0, Sizes(test=81), BY_TEXTS)


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    monkeypatch.delenv("LCLR_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    (tmp_path / "names").write_bytes(b"published")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        Thread(target=web.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{web.server_port}"
        web.shutdown()


def test_a_download_is_verified_and_cached(publisher, tmp_path):
    fetch = partial(corpus_file, "corpus/names", url=f"{publisher}/names")
    with pytest.raises(LCLRError, match=r"checksum is wrong.*\$LCLR_DATA/corpus/names"):
        fetch(sha256="0" * 64)
    published = sha256(b"published").hexdigest()
    assert fetch(sha256=published).read_bytes() == b"published"
    (tmp_path / "names").unlink()
    assert fetch(sha256=published).read_bytes() == b"published"
    with pytest.raises(LCLRError, match="cannot download"):
        corpus_file("corpus/other", url=f"{publisher}/names", sha256=published)


def test_parallel_jobs_never_see_a_half_unpacked_file(publisher, tmp_path):
    content = b"<pair/>" * 300_000
    with ZipFile(tmp_path / "rte.zip", "w", ZIP_DEFLATED) as archive:
        archive.writestr("rte/rte3_dev.xml", content)
    published = sha256((tmp_path / "rte.zip").read_bytes()).hexdigest()

    def job(_):
        path = archived_file("rte/RTE3_dev.xml", url=f"{publisher}/rte.zip", sha256=published)
        return path.read_bytes() == content

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(job, range(60)))
