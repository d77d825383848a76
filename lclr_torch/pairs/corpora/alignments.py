"""The named corpora of gold alignments. docs/reference/corpora.md has their credits."""

from lclr_torch.data.downloads import corpus_file
from lclr_torch.data.rows import Corpus
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.files.alignments import read_alignments

_URL = (
    "https://raw.githubusercontent.com/xuchen/jacana/"
    "5e9464acebc7bf423d352477c55ff5fa063b0f03/alignment-data/"
)
_FOLDERS = {"edinburgh": "edinburgh", "msr_rte2": "msr/converted"}
_SHA256 = {
    "gold.test.sure+poss.json": "7d3685249014ca02a2409e0f53161c42cb1c845af64ba724288c90b23c98075e",
    "gold.test.sure.json": "0f42247e56728c9353a9273f7d9d19711b65a4c062a1cef9f5fe86c7bc70fa47",
    "gold.train.sure+poss.json": "ab6dcbcf9d5bd9607e1f13b3212ab6f47798fd91069bfda24ee096b41a345199",
    "gold.train.sure.json": "b4fd7e1f3f39dcf935037994901f3e127b16b08c1fda4934617b1ba74bfdcffe",
    "RTE2_dev_M.align.json": "54f8beb21101d1f65f490599532dd11f2b42b8bd19e72733a8618b15348a09ad",
    "RTE2_test_M.align.json": "99836cbbc1b819dab4b8faf919230dd1760d33350ae3fe1c40a3a8a19190f335",
}


def alignment_corpus(name: str, *, possible: bool) -> Corpus:
    if name not in _FOLDERS:
        raise LCLRError(f"there are no alignments named {name!r}; choose with alignments=NAME")
    files = ["RTE2_dev_M.align.json", "RTE2_test_M.align.json"]
    if name == "edinburgh":
        links = "sure+poss" if possible else "sure"
        files = [f"gold.{split}.{links}.json" for split in ("train", "test")]
    train, test = (
        corpus_file(
            f"align/{name}/{file}", url=f"{_URL}{_FOLDERS[name]}/{file}", sha256=_SHA256[file]
        )
        for file in files
    )
    return Corpus(read_alignments(train), test=read_alignments(test))
