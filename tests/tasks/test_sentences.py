import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.learning.models.two_stage import TwoStage
from lclr_torch.learning.models.weights import heuristic_scorer
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences.answer_selection import AnswerSelection
from lclr_torch.pairs.sentences.entailment import Entailment
from lclr_torch.pairs.sentences.paraphrase import Paraphrase
from tests.samples import prepared, random_model, sentence_rows

pytestmark = pytest.mark.slow
ROWS = sentence_rows(20)
PAIRS = [
    Pair("The dog did not bite 3 men in Paris.", "Three men in Rome may fear an animal."),
    Pair("Anna bought a car. It was cheap.", "Anna purchased an expensive automobile."),
    Pair("Yes", "No, no, no!"),
    *(Pair(a, b) for a, b, _ in ROWS[:3]),
]
GRAPHS = ["chain", pytest.param("tree", marks=pytest.mark.resources)]


@pytest.mark.parametrize("graph", GRAPHS)
def test_paraphrase_is_symmetric_under_any_weights(graph):
    task = prepared(Paraphrase(graph=graph), ROWS)
    forth, back = task.encode(PAIRS), task.encode([Pair(b, a) for a, b in PAIRS])
    for seed in range(3):
        model = random_model(task, seed)
        for scored in (model, TwoStage(model.scorer, heuristic_scorer(task), model.layer)):
            torch.testing.assert_close(scored(forth).value, scored(back).value, atol=1e-4, rtol=0)


def test_entailment_scores_no_deletion_in_the_text():
    task = prepared(Entailment(graph="chain"), ROWS)
    batch = task.encode([Pair("one two three four", "two five")])
    scores, slices = random_model(task).scorer(batch)[0], batch.spaces[0].slices
    assert batch.size.tolist() == [2]
    assert not scores[slices["delete_a"]].any()
    assert not scores[slices["edge_delete_a"]].any()
    assert scores[slices["delete_b"]].all()


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("kind", [Paraphrase, Entailment, AnswerSelection])
def test_a_batch_scores_as_its_pairs_do_alone_and_as_highs_does(kind, graph):
    task = prepared(kind(graph=graph), ROWS)
    together = random_model(task)(task.encode(PAIRS)).value
    alone = lclr.collate([task.example(pair) for pair in PAIRS])
    torch.testing.assert_close(random_model(task, solver="highs")(alone).value, together)


def features_of_match(task, pair, word_a, word_b):
    a, b = map(task.tokens, pair)
    row = task.encode([pair]).features["match"][[a.index(word_a) * len(b) + b.index(word_b)]]
    return {task.features["match"][column] for column in row.indices}


@pytest.mark.resources
@pytest.mark.parametrize(
    ("pair", "a", "b", "has", "lacks"),
    [
        (PAIRS[0], "dog", "animal", "hypernym", "hyponym"),
        (Pair(*PAIRS[0][::-1]), "animal", "dog", "hyponym", "hypernym"),
        (PAIRS[0], "3", "Three", "same number", "other number"),
        (PAIRS[0], "Paris", "Rome", "other entity", "same entity"),
        (PAIRS[0], "bite", "fear", "negation lost", "modality lost"),
        (PAIRS[1], "bought", "purchased", "synonym", "same lemma"),
        (PAIRS[1], "cheap", "expensive", "antonym", "synonym"),
        (PAIRS[1], "car", "automobile", "cosine alone", "unlike"),
    ],
)
def test_features_say_how_two_words_relate(pair, a, b, has, lacks):
    task = prepared(Entailment(), ROWS)
    assert {has, lacks} <= set(task.features["match"])
    assert features_of_match(task, pair, a, b) & {has, lacks} == {has}


@pytest.mark.resources
def test_a_text_of_two_sentences_is_a_forest():
    space = prepared(Paraphrase(), ROWS).encode(PAIRS[1:2]).spaces[0]
    assert space.blocks["delete_a"][0] - space.blocks["edge_delete_a"][0] == 2


@pytest.mark.parametrize("graph", GRAPHS)
def test_the_way_a_text_is_typed_does_not_change_its_score(graph):
    task = prepared(Paraphrase(graph=graph), ROWS)
    clean = Pair("Zoé met Anna.", "Anna met Zoé.")
    typed = Pair(" Zoe\u0301  met\u00a0Anna.\u200f", "Anna\tmet Zoé.\n")
    first, second = random_model(task)(task.encode([clean, typed])).value
    assert first == second


def test_a_chain_serves_scripts_without_spaces():
    assert Paraphrase(graph="chain").tokens("東京へ go 3.5") == ["東", "京", "へ", "go", "3.5"]


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        (Pair("x" * 10**6, "b"), "10,000 characters"),
        (Pair("word " * 501, "b"), "500 tokens"),
        (Pair("word " * 300, "word " * 300), "100,000 parts"),
        (Pair("\u200f", "b"), "is empty"),
    ],
)
def test_a_pair_past_a_limit_is_refused_by_row_before_any_parsing(pair, cause):
    rows = [Row(PAIRS[0], origin="line 1"), Row(pair, origin="line 2")]
    with pytest.raises(lclr.LCLRError, match=f"line 2: .*{cause}"):
        Paraphrase(parser="/no/such/parser").check_rows(rows)


def test_answers_are_ranked_within_their_question():
    labels = {"q1": [False, True, True], "q2": [True, False], "no answer": [False]}
    rows = [Row(Pair(q, str(k)), y) for q, own in labels.items() for k, y in enumerate(own)]
    metrics = AnswerSelection(graph="chain").metrics(rows, np.array([3, 2, 1, -5, -5, 9.0]))
    assert metrics["mrr"] == pytest.approx((1 / 2 + 1 / 2) / 2)  # the tie counts against q2
    assert metrics["map"] == pytest.approx(((1 / 2 + 2 / 3) / 2 + 1 / 2) / 2)
