"""Textual entailment: does the hypothesis b follow from the text a?"""

from lclr_torch.pairs.sentences.task import SentenceTask


class Entailment(SentenceTask):
    """Only the hypothesis must be covered: deletions in the text score zero."""

    covered = "b"
    numbered_labels = False  # entailment is 1 in some corpora and 0 in others
