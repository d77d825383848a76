import cvxpy as cp
import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences import constraints
from lclr_torch.pairs.sentences.paraphrase import Paraphrase
from lclr_torch.pairs.text.parses import Parse, Tokenised
from lclr_torch.solvers import by_diagram
from lclr_torch.spaces.declaring.fingerprint import fingerprint
from tests.oracles import SOLVERS, all_graph_matchings
from tests.samples import prepared, random_model, sentence_rows

pytestmark = pytest.mark.slow


def text(words, heads, entities):
    blank = [""] * len(words)
    columns = {"words": words, "lemmas": words, "tags": blank, "labels": blank}
    return Tokenised(words, Parse(**columns, heads=heads, entities=entities))


A = text(["ann", "has", "two", "cats"], [1, -1, 3, 1], ["PERSON", "", "", ""])
B = text(["bo", "2", "pets"], [-1, 2, 0], ["PERSON", "", ""])
STRUCTURES = all_graph_matchings(4, 3, *(list(map(tuple, t.parse.edges)) for t in (A, B)))
MATCH = STRUCTURES[:, :12].reshape(-1, 4, 3)
OBEYS = {
    "entities_match": ~(MATCH[:, 0, 1:].any(1) | MATCH[:, 1:, 0].any(1)),
    "numbers_match": ~(MATCH[:, 2, [0, 2]].any(1) | MATCH[:, [0, 1, 3], 1].any(1)),
    "roots_match": MATCH[:, 1, 0] == 1,
    "max_deletions": MATCH.sum((1, 2)) >= 3,
}
OPTIONS = {"max_deletions": {"most": 1}}


def task_with(*rules, **options):
    task = Paraphrase(wordnet=None, encoder=None, constraints=rules, **options)
    return prepared(task, [(A, B, True)])


def values_and_best(task, seed, solver):
    """f(x) of every structure, rules and waivers aside; and the model with its answer."""
    model, batch = random_model(task, seed, solver), task.encode([Pair(A, B)])
    scores, offset = model.scorer(batch)
    own = scores[: STRUCTURES.shape[1]].double().numpy()
    return STRUCTURES @ own / batch.size.item() + offset.item(), model, model(batch)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("rule", OBEYS)
def test_a_hard_rule_gives_the_best_structure_that_obeys_it(rule, solver):
    task, binding = task_with({"rule": rule, **OPTIONS.get(rule, {})}), 0
    for seed in range(12):
        values, _, best = values_and_best(task, seed, solver)
        assert best.value.item() == pytest.approx(values[OBEYS[rule]].max(), abs=1e-4)
        binding += values[OBEYS[rule]].max() < values.max()
    assert binding


@pytest.mark.parametrize("solver", SOLVERS)
def test_soft_rules_cost_their_penalties(solver):
    task = task_with(
        "numbers_match",
        {"rule": "roots_match", "penalty": 0.7},
        {"rule": "entities_match", "penalty": "learned"},
    )
    waived = set()
    for seed in range(20):
        values, model, best = values_and_best(task, seed, solver)
        learned = model.scorer.u[model.scorer.slices["waive"]].item()
        values -= 0.7 * ~OBEYS["roots_match"]
        values += np.where(OBEYS["entities_match"], max(learned, 0), learned)
        assert best.value.item() == pytest.approx(values[OBEYS["numbers_match"]].max(), abs=1e-4)
        waived.add(tuple(best.h["waive"][0].tolist()))
    assert len(waived) > 2


def test_a_pair_with_no_structure_is_named_or_is_a_no():
    rule, rows = (
        {"rule": "max_deletions", "most": 0},
        [Row(Pair(A, A)), Row(Pair(A, B), origin="x")],
    )
    with pytest.raises(lclr.InfeasibleError, match=r"x \(the first of 1 in 2\).*on_infeasible"):
        task_with(rule).check_rows(rows)
    task = task_with(rule, on_infeasible="negative")
    assert task.feasible([row.x for row in rows]) == [True, False]
    value = random_model(task)(task.encode([row.x for row in rows])).value
    assert value.isfinite().tolist() == [True, False]
    assert value[1] == -torch.inf


def test_the_kernel_shows_that_a_cap_on_deletions_leaves_a_structure(monkeypatch):
    def chain(count):
        return text([f"w{k}" for k in range(count)], [*range(-1, count - 1)], [""] * count)

    monkeypatch.setattr(constraints.Cache, "fetch", lambda _, keys, compute: list(compute(keys)))
    monkeypatch.setattr(by_diagram.Diagrams, "argmax", None)  # the next engine
    pairs = [Pair(chain(n), chain(m)) for n, m in [(20, 24), (25, 22), (30, 30)]]
    assert all(task_with("max_deletions").feasible(pairs))


def test_rows_are_compiled_once_for_all_tasks(monkeypatch):
    pairs = [Pair(a, b) for a, b, _ in sentence_rows(4)]
    first = Paraphrase(graph="chain", constraints=["roots_match"]).feasible(pairs)
    monkeypatch.setattr(constraints, "compile_program", None)
    assert Paraphrase(graph="chain", constraints=["roots_match"]).feasible(pairs) == first


def test_only_equal_declarations_share_a_fingerprint():
    def of(rule):
        x = cp.Variable((2, 2), boolean=True, name="x")
        return fingerprint([x], [rule(x)])

    rules = [
        lambda x: cp.sum(x) <= 1,
        lambda x: cp.sum(x) <= 2,
        lambda x: cp.sum(x) == 1,
        lambda x: cp.sum(x) >= 1,
        lambda x: cp.sum(x, axis=0) <= 1,
        lambda x: cp.sum(x, axis=1) <= 1,
        lambda x: x[0] <= 1,
        lambda x: x[1] <= 1,
        lambda x: x[[0], [1]] <= 1,
        lambda x: x[[1], [0]] <= 1,
        lambda x: x <= cp.Parameter(value=0),
        lambda x: x <= cp.Parameter(value=1),
        lambda x: x <= cp.Variable(),
        lambda x: x <= cp.Variable(integer=True),
        lambda x: x <= cp.Variable(bounds=[0, 0.5]),
    ]
    assert list(map(of, rules)) == list(map(of, rules))
    assert len(set(map(of, rules))) == len(rules)


def crashes(h, pair):
    return [h["mtach"] == 0]


def quadratic(h, pair):
    return [cp.sum_squares(h["match"]) <= 1]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("entity_match", "names no rule. Give one of entities_match"),
        ("no_such_module.rule", "cannot import no_such_module.rule"),
        ({"rule": "max_deletions", "at_most": 3}, "cannot call the rule max_deletions"),
        ({"rule": "roots_match", "penalty": -1}, "a penalty must be a positive number"),
        (f"{__name__}.crashes", "crashes failed on the pair .*ann has.*mtach"),
        (f"{__name__}.quadratic", "on the pair .*ann has.*linear"),
    ],
)
def test_a_bad_rule_is_explained(rule, cause):
    with pytest.raises(lclr.LCLRError, match=cause):
        task_with(rule).check_rows([Row(Pair(A, B))])
