"""The named corpora of sentence pairs. docs/reference/corpora.md has their credits and terms."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lclr_torch.data.downloads import archived_file, given_file, local_file
from lclr_torch.data.formats import read_table
from lclr_torch.data.rows import Corpus, Row
from lclr_torch.data.text_files import File
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.pairs.files.pairs import read_pairs
from lclr_torch.runs.reading import Reader

log = logging.getLogger(__name__)

_MICROSOFT = "https://www.microsoft.com/en-us/download/details.aspx?id="
_PAWS = "https://storage.googleapis.com/paws/english/paws_wiki_labeled_final.tar.gz"
_SICK = "https://github.com/brmson/dataset-sts/tree/master/data/sts/sick2014"
_RTE = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/rte.zip"
_RTE_SHA256 = "2f806ead4d53171601254747c3b7c97d758e63a6ef54e3c010a6d62885ab214a"


def msrp(kind: LabelKind = YES_NO) -> Corpus:
    """GLUE's dev pairs are split off the training file, if their list is there."""
    train, test = (_msrp_rows(f"msrp/msr_paraphrase_{s}.txt", kind) for s in ("train", "test"))
    if (listed := local_file("msrp/dev_ids.tsv")) is None:
        log.info("there is no msrp/dev_ids.tsv, so the dev pairs are not GLUE's")
        return Corpus(train, test=test)
    ids = {"_".join(line.cells) for line in read_table(File(listed)).lines}
    return Corpus([r for r in train if r.id not in ids], [r for r in train if r.id in ids], test)


def rte(challenge: int, kind: LabelKind = YES_NO) -> Corpus:
    """The challenge's "dev" file is its training set."""
    names = [f"rte/RTE{challenge}_{split}.xml" for split in ("dev", "test")]
    train, test = (_rows(archived_file(n, url=_RTE, sha256=_RTE_SHA256), kind) for n in names)
    return Corpus(train, test=test)


def paws(kind: LabelKind = YES_NO) -> Corpus:
    """PAWS-Wiki. Its dev file is the training set, so that results need only two small files."""
    train, test = (_rows(given_file(f"paws/{s}.tsv", page=_PAWS), kind) for s in ("dev", "test"))
    return Corpus(train, test=test)


def sick(kind: LabelKind = YES_NO) -> Corpus:
    """The files of SemEval-2014. The kind of label picks the column: relatedness, or entailment."""
    names = [f"sick/SICK_{split}.txt" for split in ("train", "trial", "test_annotated")]
    return Corpus(*(_rows(given_file(name, page=_SICK), kind) for name in names))


def wikiqa(kind: LabelKind = YES_NO) -> Corpus:
    """Only the questions that have an answer, as is usual."""
    names = [f"wikiqa/WikiQA-{split}.tsv" for split in ("train", "dev", "test")]
    paths = [given_file(name, f"{name}.gz", page=_MICROSOFT + "52419") for name in names]
    return Corpus(*(_answered(_rows(path, kind)) for path in paths))


def _rows(path: Path, kind: LabelKind) -> list[Row]:
    return list(read_pairs(path, Reader(), kind))


def _msrp_rows(name: str, kind: LabelKind) -> list[Row]:
    """A pair's id is those of its two sentences."""
    path = given_file(name, page=_MICROSOFT + "52398")
    _, *lines = read_table(File(path)).lines
    pairs = zip(_rows(path, kind), lines, strict=True)
    return [replace(row, id="_".join(line.cells[1:3])) for row, line in pairs]


def _answered(rows: Sequence[Row]) -> list[Row]:
    questions = {row.x.a for row in rows if row.label}
    kept = [row for row in rows if row.x.a in questions]
    log.info("left out %d candidates of questions that have no answer", len(rows) - len(kept))
    return kept
