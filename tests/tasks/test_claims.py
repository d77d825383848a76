import gzip
import json
import pickle
from itertools import islice

import numpy as np
import pytest
import torch

import lclr_torch as lclr
from experiments.claims.pairs import claims
from lclr_torch.data.rows import Row
from lclr_torch.pairs.corpora.fever import fever
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences.entailment import Entailment
from lclr_torch.pairs.text.annotator import Annotator, sentences_of
from lclr_torch.pairs.text.parses import Document
from tests.samples import prepared, random_model, sentence_rows

pytestmark = pytest.mark.slow
ROWS = sentence_rows(60)
CHAIN = ["task=rte", "task.graph=chain", "trainer.epochs=1"]
SOURCE = [
    "Rain fell all day.",
    "Anna hired Boris in Oslo.",
    "The “old” mill burned in 1995.",
    "Clara sold three boats.",
]
TEXT = " ".join(SOURCE)
GRAPHS = ["chain", pytest.param("tree", marks=pytest.mark.resources)]


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    return lclr.train([*CHAIN, f"hydra.run.dir={tmp_path_factory.mktemp('run')}"], data=ROWS)


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize(
    "sentences",
    [
        SOURCE,
        ["Anna paid 3.5 euros for it."],
        ['Anna said, "We won."', '"They lost," said Boris.', "(Nobody knew why.)", "Did he go?"],
        ["Zoé  met\nAnna in a ﬁeld.", "They left!"],
        ["...Anna came."],
    ],
)
def test_a_text_is_cut_into_its_sentences_as_they_are_written(sentences, graph):
    annotator = Annotator(graph=graph, parser="en_core_web_sm", wordnet=None, encoder=None)
    text = "\n ".join(sentences)
    assert sentences_of(text, annotator.parses([text])[0]) == sentences


def test_given_sentences_are_kept_and_an_endless_one_is_cut():
    annotator = Annotator(graph="chain", parser="", wordnet=None, encoder=None)
    given = pickle.loads(pickle.dumps(Document(["One. Two", "and three."])))
    kept, endless = annotator.parses([given, "word " * 250])
    assert sentences_of(given, kept) == ["One. Two", "and three."]
    assert list(map(len, endless.sentences)) == [83, 83, 84]


@pytest.mark.parametrize("rules", [(), ("numbers_match", {"rule": "roots_match", "penalty": 0.3})])
def test_the_score_is_the_best_of_the_candidates_as_highs_solves_each(rules):
    task = prepared(Entailment(graph="chain", evidence=True, constraints=rules), ROWS)
    xs = [Pair(TEXT, b) for b in ("Boris burned the mill.", "Clara sold rain in 1995.", "Xyz")]
    batch = task.encode(xs)
    assert [space.blocks["choice"] for space in batch.spaces] == [(3,), (7,), (4,)]
    for seed in range(3):
        model, highs = random_model(task, seed), lclr.ILPLayer("highs")
        scores, best = batch.spaces.split(model.part_scores(batch).flat()), model(batch)
        for k, (space, flat) in enumerate(zip(batch.spaces, scores, strict=True)):
            totals = [
                highs(flat[each.places], [each.space]).value.item() + flat[each.marks].sum()
                for each in space.alternatives
            ]
            value = max(totals) / batch.size[k] + model.scorer.u[-1]
            assert best.value[k].item() == pytest.approx(value.item(), abs=1e-4)
        torch.testing.assert_close(model(lclr.collate(map(task.example, xs))).value, best.value)


def test_a_claim_is_aligned_with_its_evidence_alone(checker):
    claim, filler = "Anna hired Boris.", "Snow lay deep. " * 1700
    short, long = checker.predict([(f"It rained. {more}{claim}", claim) for more in ("", filler)])
    assert long["score"] == pytest.approx(short["score"], abs=1e-5)
    assert long["claims"][0]["sentences"] == [1701]
    assert [long["tokens_a"][i] for i, _ in long["alignment"]] == long["tokens_b"]


def test_the_weakest_claim_decides_and_each_is_listed(checker):
    hypothesis = ["Clara sold three boats.", "Dmitri burned the mill.", "Anna hired Boris."]
    [whole] = checker.predict([(TEXT, " ".join(hypothesis))])
    alone = checker.predict([(TEXT, claim) for claim in hypothesis])
    assert whole["claims"] == [record["claims"][0] for record in alone]
    assert whole["score"] == min(record["score"] for record in alone)
    assert [claim["evidence"] for claim in whole["claims"]] == [[SOURCE[k]] for k in (3, 2, 1)]
    assert [claim["unsupported"] for claim in whole["claims"]] == [[], ["Dmitri"], []]
    assert [5, 10] in whole["alignment"]
    [ranked] = checker.rank([TEXT], [" ".join(hypothesis)])
    assert ranked["matches"][0]["score"] == whole["score"]
    assert lclr.load(checker.folder).predict([(TEXT, " ".join(hypothesis))]) == [whole]


def test_training_takes_every_claim_of_a_yes_and_the_least_covered_of_a_no():
    hypothesis = "Rain fell. Dmitri sang. Anna hired Boris."
    rows = [Row(Pair(TEXT, hypothesis), label) for label in (True, False)]
    made = Entailment(graph="chain", evidence=True).prepare(rows, np.random.default_rng(0))
    assert [(row.x.b, row.label) for row in made] == [
        ("Rain fell.", True),
        ("Dmitri sang.", True),
        ("Anna hired Boris.", True),
        ("Dmitri sang.", False),
    ]


def test_an_explanation_draws_the_evidence_and_marks_what_it_lacks(checker, tmp_path):
    claim = "<b>Dmitri</b> burned the mill."
    explanation = checker.explain(TEXT, claim)
    picture = explanation.structure
    assert picture.tokens_a == checker.task.tokens(SOURCE[2])
    assert "Dmitri" in [picture.tokens_b[j] for j in picture.unsupported]
    assert explanation.score == pytest.approx(checker.predict([(TEXT, claim)])[0]["score"])
    assert explanation.table.to_numpy().sum() == pytest.approx(explanation.score, abs=1e-4)
    assert f"evidence: {SOURCE[2]}" in repr(explanation)
    assert "<b>Dmitri" not in explanation._repr_html_()
    colours = {text.get_text(): text.get_color() for text in explanation.plot().texts}
    assert colours["Dmitri"] == colours["word without support"] != colours["mill"]


def test_a_what_if_may_lead_to_other_evidence(checker):
    hypothesis = "Rain fell all day. Clara hired Boris."
    forced = checker.explain(TEXT, hypothesis, force=[("Clara", "Clara")])
    assert ("evidence", SOURCE[3]) in forced.notes
    assert forced.score < forced.free_score
    forbidden = checker.explain(TEXT, hypothesis, forbid=[("Boris", "Boris")])
    assert "Boris ↔ Boris" not in forbidden.table.index
    scores = [each.score for each in checker.k_best(TEXT, "Clara hired Boris.", k=4)]
    assert scores == sorted(scores, reverse=True)
    assert len(set(scores)) > 1
    with pytest.raises(lclr.LCLRError, match="in no sentence that may be"):
        checker.explain(TEXT, hypothesis, force=[("mill", "Clara")])
    with pytest.raises(lclr.LCLRError, match="in one claim"):
        checker.explain(TEXT, hypothesis, force=[("Rain", "Rain"), ("Boris", "Boris")])


def test_a_claim_that_the_rules_leave_no_structure_is_a_no(scratch):
    rule = "task.constraints=[{rule:max_deletions,most:0,sides:b}]"
    run = lclr.train([*CHAIN, rule, "task.on_infeasible=negative"], data=ROWS)
    [record] = run.predict([(TEXT, "Rain fell. Rain " + "fell " * 20)])
    assert (record["score"], record["prediction"]) == (None, False)
    assert [claim["evidence"] for claim in record["claims"]] == [[SOURCE[0]], []]
    assert "no structure" in repr(run.explain(record["a"], record["b"]))


@pytest.mark.parametrize("text", ["word " * 20_000 + "word", "a," * 10_001, "x" * 100_001])
def test_a_text_past_the_limit_is_refused_before_any_parsing(text):
    with pytest.raises(lclr.LCLRError, match="20,000 tokens and 100,000 characters"):
        Entailment(evidence=True, parser="/no/such/parser").check(Pair(text, "b"))


@pytest.mark.parametrize("key", ["evidence", "contrasts"])
def test_classes_take_the_texts_whole_and_refuse_what_needs_a_yes(key, scratch):
    data = [(a, b, "xyz"[k % 3]) for k, (a, b, _) in enumerate(ROWS)]
    with pytest.raises(lclr.LCLRError, match=f"task.{key}=true needs yes/no"):
        lclr.train([*CHAIN, "labels=classes", f"task.{key}=true"], data=data)


@pytest.fixture
def own_fever(scratch, monkeypatch):
    """Each page has the sentence of its row between two others."""
    (folder := scratch / "fever").mkdir()
    pages = {str(k): ["A -LRB- big -RRB- town .", a, "It grew ."] for k, (a, *_) in enumerate(ROWS)}
    (folder / "pages.json.gz").write_bytes(gzip.compress(json.dumps(pages).encode()))
    lines = (
        {"id": k, "claim": b, "page": str(k), "evidence": [2 if k % 5 == 0 else 1]}
        | {"verdict": "SUPPORTS" if label else "REFUTES"}
        for k, (_, b, label) in enumerate(ROWS)
    )
    for name, count in (("val", 50), ("test", 10)):
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, islice(lines, count))))
    monkeypatch.setenv("LCLR_DATA", str(scratch))
    return folder


@pytest.mark.parametrize("gold", [[], ["trainer.gold_weight=1"]])
def test_fevers_evidence_is_scored_as_a_structure(gold, own_fever):
    run = lclr.train([*CHAIN, "data=fever", *gold])
    for name in ("evidence_found", "structure_f1", "structure_exact"):
        assert run.metrics["test"][name] == run.metrics["two_stage"][name] == pytest.approx(0.8)
    assert run.predictions["test"][0]["a"].startswith("A ( big ) town .")
    assert run.predictions["test"][0]["gold_parts"] == {"evidence": [[2]]}


def test_a_damaged_fever_is_refused_by_line(own_fever):
    (own_fever / "test.jsonl").write_text('\n{"claim": "x", "page": "none"}')
    with pytest.raises(lclr.LCLRError, match="jsonl, line 2 is no claim"):
        fever()


@pytest.mark.corpora
def test_the_sizes_of_fever():
    corpus = fever()
    assert (len(corpus.train), len(corpus.test)) == (6004, 6012)


@pytest.mark.corpora
@pytest.mark.resources
def test_contrasts_teach_what_the_corpus_does_not(scratch):
    job = ["task=rte", "trainer=two_stage", "data.train_size=150", "data.dev_size=10"]
    job, rows = [*job, "data.test_size=10"], [(*row.x, row.label) for row in claims("dev")]
    assert lclr.train(job).evaluate(rows)["accuracy"] > 0.85
    assert lclr.train([*job, "task.contrasts=false"]).evaluate(rows)["accuracy"] < 0.7
