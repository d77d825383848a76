"""Explanations show plain words, and features keep their names."""

import re

import pytest

from lclr_torch.learning.models.weights import weight_names
from lclr_torch.pairs.names.task import Transliteration
from lclr_torch.pairs.sentences.entailment import Entailment
from lclr_torch.pairs.sentences.paraphrase import Paraphrase
from lclr_torch.pairs.words.task import WordAlignment
from lclr_torch.support.glossary import in_words
from tests.samples import prepared, sentence_rows


@pytest.mark.parametrize(
    ("task", "name", "words"),
    [
        (Transliteration, "[p]h ↔ פ", "p before h ↔ פ"),
        (
            Transliteration,
            "V[C]V ↔ #[C]V",
            "consonant between vowels ↔ initial consonant before a vowel",
        ),
        (Transliteration, "⟨CVN⟩# ↔ ⟨山⟩", "consonant-vowel-nasal at the end ↔ 山"),
        (Transliteration, "{[\\] ↔ }", "\\ after { ↔ }"),
        (Entailment, "1-grams shared, of b", "share of b's words that a has"),
        (Entailment, "word=any", "the word “any”"),
        (
            Entailment,
            "(log length of a) × (name only in b)",
            "(length of a) × (a name that only b has)",
        ),
        (Entailment, "a feature of a subclass", "a feature of a subclass"),
        (WordAlignment, "in a: adds a mark", "adjacent in a: adds punctuation"),
    ],
)
def test_a_name_is_put_in_words(task, name, words):
    assert in_words(name, task.glossary) == words


def test_no_notation_is_left_in_any_feature():
    names = [("Shan Ka", "山卡", True), ("Lanzhou", "兰州", True)]
    options = {"graph": "chain", "wordnet": None, "encoder": None, "roles": True}
    for task in (
        prepared(Transliteration(), names),
        prepared(Entailment(evidence=True, **options), sentence_rows(10)),
        prepared(Paraphrase(**options), sentence_rows(10)),
    ):
        shown = [in_words(name, task.glossary) for _, name in weight_names(task)]
        assert not [words for words in shown if re.search(r"[][⟨⟩/#=]|, of |\b(log|V|C)\b", words)]


@pytest.mark.slow
def test_the_table_keeps_the_names_of_the_weights(run):
    explanation = run.explain("Haifa", "חיפה")
    assert {"shortness"} < set(explanation.table) <= set(run.weights().feature)
    words = explanation.in_words("shortness")
    assert words == "how short the names are"
    assert words in repr(explanation)
    assert words in explanation.structure.shares
