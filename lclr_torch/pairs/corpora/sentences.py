"""The named corpora of sentence pairs. docs/reference/corpora.md has their credits and terms."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from lclr_torch.data.downloads import archived_file, local_file, unfetchable
from lclr_torch.data.rows import Corpus, Row
from lclr_torch.data.tables import read_table
from lclr_torch.pairs.files.readers import DEFAULTS, ReadOptions, read_pairs

log = logging.getLogger(__name__)

_MICROSOFT = "https://www.microsoft.com/en-us/download/details.aspx?id="
_PAWS = "https://storage.googleapis.com/paws/english/paws_wiki_labeled_final.tar.gz"
_SICK = "https://github.com/brmson/dataset-sts/tree/master/data/sts/sick2014"
_RTE = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/rte.zip"
_RTE_SHA256 = "2f806ead4d53171601254747c3b7c97d758e63a6ef54e3c010a6d62885ab214a"


def msrp(options: ReadOptions = DEFAULTS) -> Corpus:
    """GLUE's dev pairs are split off the training file, if their list is there."""
    names = [f"msrp/msr_paraphrase_{split}.txt" for split in ("train", "test")]
    paths = [local_file(name) or unfetchable(name, page=_MICROSOFT + "52398") for name in names]
    train, test = (
        [
            replace(row, id="_".join(line.cells[1:3]))
            for row, line in zip(
                read_pairs(path, options), list(read_table(path).lines)[1:], strict=True
            )
        ]
        for path in paths
    )
    if (listed := local_file("msrp/dev_ids.tsv")) is None:
        log.info("there is no msrp/dev_ids.tsv, so the dev pairs are not GLUE's")
        return Corpus(train, test=test)
    ids = {"_".join(line.cells) for line in read_table(listed).lines}
    return Corpus([r for r in train if r.id not in ids], [r for r in train if r.id in ids], test)


def rte(challenge: int, options: ReadOptions = DEFAULTS) -> Corpus:
    """The challenge's "dev" file is its training set."""
    names = [f"rte/RTE{challenge}_{split}.xml" for split in ("dev", "test")]
    paths = [archived_file(name, url=_RTE, sha256=_RTE_SHA256) for name in names]
    train, test = (read_pairs(path, options) for path in paths)
    return Corpus(train, test=test)


def paws(options: ReadOptions = DEFAULTS) -> Corpus:
    """PAWS-Wiki. Its dev file is the training set, so that results need only two small files."""
    names = "paws/dev.tsv", "paws/test.tsv"
    paths = [local_file(name) or unfetchable(name, page=_PAWS) for name in names]
    train, test = (read_pairs(path, options) for path in paths)
    return Corpus(train, test=test)


def sick(options: ReadOptions = DEFAULTS) -> Corpus:
    """The files of SemEval-2014. The kind of label picks the column: relatedness, or entailment."""
    names = [f"sick/SICK_{split}.txt" for split in ("train", "trial", "test_annotated")]
    paths = [local_file(name) or unfetchable(name, page=_SICK) for name in names]
    return Corpus(*(read_pairs(path, options) for path in paths))


def wikiqa(options: ReadOptions = DEFAULTS) -> Corpus:
    """Only the questions that have an answer, as is usual."""
    names = [f"wikiqa/WikiQA-{split}.tsv" for split in ("train", "dev", "test")]
    paths = [
        local_file(name) or local_file(f"{name}.gz") or unfetchable(name, page=_MICROSOFT + "52419")
        for name in names
    ]
    return Corpus(*(_answered(read_pairs(path, options)) for path in paths))


def _answered(rows: Sequence[Row]) -> list[Row]:
    questions = {row.x.a for row in rows if row.label}
    kept = [row for row in rows if row.x.a in questions]
    log.info("left out %d candidates of questions that have no answer", len(rows) - len(kept))
    return kept
