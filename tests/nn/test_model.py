import copy
import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy import sparse
from torch.utils.data import DataLoader

import lclr_torch as lclr
from lclr_torch.learning.models.two_stage import TwoStage
from tests.oracles import all_matchings, rngs

FORMS = {
    "array": np.asarray,
    "tensor": torch.tensor,
    "scipy": sparse.coo_matrix,
    "torch sparse": lambda rows: torch.tensor(rows).to_sparse(),
}


def examples(form=np.asarray):
    rng = np.random.default_rng(0)
    return [
        lclr.Example(
            lclr.spaces.monotone_alignment(n, m),
            {"match": form(rng.normal(size=(n * m, 3))), "delete_b": form(rng.normal(size=(m, 2)))},
            label=n > m,
            size=n + m,
            global_features=rng.normal(size=2),
        )
        for n, m in [(1, 1), (2, 4), (4, 3), (3, 0)]
    ]


def scorer(seed=1):
    linear = lclr.LinearScorer({"match": 3, "delete_b": 2}, global_features=2).double()
    linear.load_state_dict({"u": torch.tensor(np.random.default_rng(seed).normal(size=8))})
    return linear


def phi_of_every_structure(example):
    n, m = example.space.blocks["match"]
    h = all_matchings(n, m, monotone=True)
    parts = (
        h[:, : n * m] @ example.features["match"],
        h[:, n * m + n :] @ example.features["delete_b"],
    )
    whole = np.tile([*example.global_features, 1], (len(h), 1))
    return np.hstack([np.hstack(parts) / example.size, whole])


@pytest.mark.parametrize("form", FORMS)
def test_value_and_subgradient_are_those_of_the_best_structure(form):
    model, batch = lclr.LCLR(scorer()), lclr.collate(examples(FORMS[form]))
    best, u = model(batch), model.scorer.u
    tables = map(phi_of_every_structure, examples())
    phi = np.array([table[(table @ u.detach().numpy()).argmax()] for table in tables])
    best.value.sum().backward()
    np.testing.assert_allclose(best.value.detach(), phi @ u.detach().numpy())
    np.testing.assert_allclose(u.grad, phi.sum(axis=0))
    np.testing.assert_allclose(model.scorer.structure_features(batch, best.flat).toarray(), phi)


def test_two_stage_scores_the_heuristics_structure():
    model = TwoStage(scorer(1), scorer(2), lclr.ILPLayer())
    u, hand_set = (linear.u.detach().numpy() for linear in (model.scorer, model.heuristic))
    expected = [t[(t @ hand_set).argmax()] @ u for t in map(phi_of_every_structure, examples())]
    np.testing.assert_allclose(model(lclr.collate(examples())).value.detach(), expected)


def test_features_that_an_example_lacks_are_zero():
    some = examples()
    some[1] = replace(some[1], features={"match": some[1].features["match"]})
    model = lclr.LCLR(scorer())
    alone = torch.cat([model(lclr.collate([example])).value for example in some])
    torch.testing.assert_close(model(lclr.collate(some)).value, alone)


def test_any_module_can_be_the_scorer():
    class Neural(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.head = torch.nn.Linear(3, 1).double()

        def forward(self, batch):
            return batch.flatten({"match": self.head(batch.features["match"])[:, 0].exp()}), 0

    model = lclr.LCLR(Neural())
    best = model(lclr.collate(examples()))
    best.value.sum().backward()
    torch.testing.assert_close(model.scorer.head.bias.grad[0], best.value.sum())


@pytest.mark.parametrize("workers", [0, 1])
def test_a_hand_written_loop_lowers_the_objective(workers):
    model, data = lclr.LCLR(scorer()), examples()
    loader = DataLoader(data, 3, collate_fn=lclr.collate, num_workers=workers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

    def share(batch):
        losses = lclr.losses.logistic(model(batch).value, batch.label)
        return lclr.objective(model, losses, C=1, n_examples=len(data))

    whole = share(lclr.collate(data))
    torch.testing.assert_close(sum(map(share, loader)), whole)
    for batch in list(loader) * 20:
        optimizer.zero_grad()
        share(batch).backward()
        optimizer.step()
    assert share(lclr.collate(data)) < whole / 2


def test_models_survive_copying_and_torch_save():
    model, batch, file = lclr.LCLR(scorer(), lclr.ILPLayer("highs")), examples(), io.BytesIO()
    value = model(lclr.collate(batch)).value
    torch.save((model, batch), file)
    file.seek(0)
    for twin, data in (copy.deepcopy((model, batch)), torch.load(file, weights_only=False)):
        assert torch.equal(twin(lclr.collate(data)).value, value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": {"match": np.ones((7, 3))}}, r"need the shape \(8, d\)"),
        ({"features": {"match": np.ones((8, 4))}}, "has 4 features for 'match'"),
        ({"features": {"edge": np.ones((8, 3))}}, "no block 'edge'"),
        ({"features": {"match": np.full((8, 3), np.nan)}}, r"match\[0, 0\] is nan"),
        ({"label": 2}, "label must be"),
        ({"label": None}, "has no label"),
        ({"size": 0}, "size must be positive"),
        ({"global_features": [1.0]}, "has 1 global features"),
        ({"global_features": [1.0, np.nan]}, "global features must be finite"),
    ],
)
def test_a_bad_example_is_named(change, message):
    first, second, *_ = examples()
    with pytest.raises(lclr.LCLRError, match=f"example pair-7.*{message}"):
        lclr.LCLR(scorer())(lclr.collate([first, replace(second, id="pair-7", **change)]))


@settings(max_examples=30)
@given(rng=rngs)
def test_sparse_blocks_score_and_train_as_dense_ones(rng):
    """Alone or beside dense blocks, with tied weights, and with classes."""
    sizes, classes = rng.integers(0, 4, (3, 2)).tolist(), rng.choice([None, 3])
    blocks = {"match": 2, "delete_a": 3}
    scorer = lclr.LinearScorer(blocks, tied={"delete_b": "delete_a"}, classes=classes).double()
    scorer.load_state_dict({"u": torch.tensor(rng.normal(size=scorer.u.shape))})
    shapes = [{"match": (n * m, 2), "delete_a": (n, 3), "delete_b": (m, 3)} for n, m in sizes]
    rows = [{name: rng.integers(-1, 2, shape) for name, shape in each.items()} for each in shapes]

    def results(sparse_blocks):
        forms = dict.fromkeys(sparse_blocks, sparse.csr_array)
        features = [{name: forms.get(name, np.array)(each[name]) for name in each} for each in rows]
        spaces = [lclr.spaces.matching(*size) for size in sizes]
        scores, _ = scorer(lclr.collate(list(map(lclr.Example, spaces, features))))
        [gradient] = torch.autograd.grad((scores.relu() ** 2).sum(), scorer.u, create_graph=True)
        return scores, gradient, torch.autograd.grad(gradient.sum(), scorer.u)

    torch.testing.assert_close(results(list(rows[0])[rng.integers(3) :]), results([]))


def test_features_for_too_few_parts_are_refused():
    batch = lclr.collate(examples(sparse.csr_array))
    batch.features = {"match": batch.features["match"][:-1]}
    with pytest.raises(lclr.LCLRError, match="'match' has 21 parts, and features for 20"):
        lclr.LinearScorer({"match": 3}, global_features=2)(batch)
