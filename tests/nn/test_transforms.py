"""Under `torch.func` and `torch.compile`, everything gives its eager result."""

import warnings

import numpy as np
import pytest
import torch
from scipy import sparse
from torch import func

import lclr_torch as lclr
from lclr_torch.learning.models.sum import SumModel
from lclr_torch.spaces import matching, monotone_alignment
from tests.nn.test_autograd import DEVICES, SPACES, randn
from tests.oracles import SOLVERS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings(
        "error::UserWarning",
        "ignore:The .grad attribute of a Tensor",  # the compiler raises this one, and hides it
        "ignore:Dynamo detected a call to a `functools.lru_cache`",  # of a space made inside
        "ignore:Skipping serialization of",  # PyTorch 2.6 says this of its own config
    ),
]
LAYER = lclr.ILPLayer()
N_PARTS = sum(space.n_parts for space in SPACES)


@pytest.fixture(autouse=True)
def fresh_layer(monkeypatch):
    """A layer that has been compiled for several spaces breaks the graph."""
    monkeypatch.setitem(globals(), "LAYER", lclr.ILPLayer())


def perturbed(scores):
    torch.manual_seed(0)
    best = lclr.PerturbedILP(samples=4)({"match": scores}, SPACES)
    return best.value + (best.h["match"] * scores.detach().cos()).sum(dim=(1, 2))


def interpolated(scores):
    best = lclr.InterpolatedILP()({"match": scores}, SPACES)
    return best.value + (best.h["match"] * scores.detach().cos()).sum(dim=(1, 2))


def with_h(scores):
    best = LAYER({"match": scores, "delete_a": scores[:, :, 0].sin()}, SPACES)
    return best.value * best.h["delete_b"].sum(dim=1) + best.flat.sum() + best.offsets[1:]


def summed(scores):
    p = LAYER.distribution({"match": scores}, SPACES, temperature=2)
    return p.log_partition + p.entropy + p.marginals["delete_a"][:, 0] + p.log_prob(GOLD)


GOLD = {"match": torch.zeros(3, 4, 5)}

# Each takes (3, 4, 5) scores to (3,) values.
FUNCTIONS = {
    "by block": lambda scores: LAYER({"match": scores}, SPACES).value,
    "flat": lambda scores: LAYER(scores.flatten()[:N_PARTS], SPACES).value,
    "one space": lambda scores: LAYER({"match": scores[..., :3]}, SPACES[2]).value,
    "highs": lambda scores: lclr.ILPLayer("highs")({"match": scores}, SPACES).value,
    "space made inside": lambda scores: LAYER({"match": scores}, matching(*scores.shape[1:])).value,
    "masked": lambda scores: LAYER({"match": scores.where(scores > 0, -torch.inf)}, SPACES).value,
    "with h": with_h,
    "k best": lambda scores: LAYER.k_best({"match": scores}, SPACES, 2)[1].value,
    "distribution": summed,
    "perturbed": perturbed,
    "interpolated": interpolated,
}


def eager_gradient(function, x):
    x = x.clone().requires_grad_()
    return torch.autograd.grad(function(x).square().sum(), x)[0]


def check_func(function, x):
    def loss(x):
        return function(x).square().sum()

    xs = torch.stack([x, -x, x.flip(-1)], dim=-1)
    torch.testing.assert_close(func.grad(loss)(x), eager_gradient(function, x))
    torch.testing.assert_close(
        func.jacrev(function)(x), torch.autograd.functional.jacobian(function, x)
    )
    torch.testing.assert_close(
        func.vmap(function, in_dims=-1, randomness="same")(xs),
        torch.stack(list(map(function, xs.unbind(-1)))),
    )
    torch.testing.assert_close(
        func.vmap(func.grad(loss), in_dims=-1, randomness="same")(xs),
        torch.stack([eager_gradient(function, tensor) for tensor in xs.unbind(-1)]),
    )


def check_compiled(function, x, backend="aot_eager", **options):
    torch.compiler.reset()
    compiled = torch.compile(function, backend=backend, **options)
    for tensor in (x, -x):
        torch.testing.assert_close(compiled(tensor), function(tensor))
        torch.testing.assert_close(
            eager_gradient(compiled, tensor), eager_gradient(function, tensor)
        )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("check", [check_func, check_compiled])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_layers(name, check, device):
    check(FUNCTIONS[name], randn(3, 4, 5).to(device))


@pytest.mark.skipif(torch.__version__ < "2.13", reason="the graph breaks at the layer")
@pytest.mark.parametrize("name", ["by block", "flat", "one space", "masked", "with h"])
def test_the_solve_is_part_of_one_graph(name):
    check_compiled(FUNCTIONS[name], randn(3, 4, 5), fullgraph=True)


@pytest.mark.skipif(torch.__version__ < "2.13", reason="the graph breaks at the layer")
def test_one_graph_takes_any_padding_any_batch_size_and_vmap():
    torch.compiler.reset()
    compiled = torch.compile(with_h, backend="aot_eager", fullgraph=True)
    for n in range(4, 14):
        torch.testing.assert_close(compiled(randn(3, n, 5)), with_h(randn(3, n, 5)))
    compiled = torch.compile(one := FUNCTIONS["one space"], backend="aot_eager", fullgraph=True)
    for size in (2, 3):
        torch.testing.assert_close(compiled(randn(size, 4, 5)), one(randn(size, 4, 5)))
    check_compiled(func.vmap(with_h), randn(2, 3, 4, 5), fullgraph=True)


@pytest.mark.parametrize("device", DEVICES)
def test_the_default_compiler(device):
    check_compiled(with_h, randn(3, 4, 5).to(device), backend="inductor")


def test_a_compiled_layer_takes_other_spaces_in_every_call():
    torch.compiler.reset()
    layer, scores = lclr.ILPLayer(), randn(2, 12, 3)

    def solve(scores, spaces):
        best = layer({"match": scores}, spaces)
        return best.value, best.h["match"], best.h["delete_a"]

    compiled = torch.compile(solve, backend="aot_eager")
    for n in range(1, 13):
        spaces = [matching(n, 3), monotone_alignment(13 - n, 2, scores[1, : 13 - n, :2] > -1)]
        expected = LAYER({"match": scores}, spaces)
        value, match, deleted = compiled(scores, spaces)
        assert torch.equal(value, expected.value)
        assert torch.equal(match, expected.h["match"])
        assert torch.equal(deleted, expected.h["delete_a"])
    assert layer.solves["kernel"] == 24


def linear_model(kind):
    scorer = lclr.LinearScorer({"match": 3, "delete_a": 2}, global_features=1).double()
    if kind == "sum":
        return SumModel(
            scorer, lclr.LinearScorer({"match": 3, "delete_a": 2}, global_features=1), LAYER
        )
    return lclr.LCLR(scorer)


@pytest.mark.parametrize("check", [check_func, check_compiled])
@pytest.mark.parametrize("kind", ["max", "sum"])
def test_a_model_and_its_loss(kind, check):
    rng, model = np.random.default_rng(0), linear_model(kind)
    examples = [
        lclr.Example(
            monotone_alignment(n, 3),
            {
                "match": sparse.csr_array(rng.normal(size=(3 * n, 3))),
                "delete_a": rng.random((n, 2)),
            },
            size=n,
            global_features=[n],
        )
        for n in (1, 2, 4)
    ]
    batch, label = lclr.collate(examples), torch.tensor([1, -1, 1])

    def losses(u):
        value = func.functional_call(model, {"scorer.u": u}, (batch,)).value
        return lclr.losses.logistic(value, label)

    check(losses, randn(7))


def test_an_error_under_vmap_names_the_example():
    scores = randn(2, 3, 4, 5)
    scores[1, 2, 0, 0] = torch.nan
    with pytest.raises(lclr.LCLRError, match=r"example 2: the score of match\[0, 0\] is nan"):
        func.vmap(FUNCTIONS["by block"])(scores)


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no tracer")
@pytest.mark.parametrize(
    "name", ["by block", "k best", "distribution", "perturbed", "interpolated"]
)
def test_a_trace_is_refused_by_name(name):
    refusal = pytest.raises(lclr.LCLRError, match=r"torch\.jit\.trace")
    with warnings.catch_warnings(action="ignore"), refusal:
        torch.jit.trace(FUNCTIONS[name], randn(3, 4, 5))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("spaces", [[], matching(4, 5)], ids=["list", "one space"])
def test_an_empty_batch_gives_an_empty_result(solver, spaces):
    layer, scores = lclr.ILPLayer(solver), torch.zeros(0, 4, 5, requires_grad=True)
    results = layer.k_best({"match": scores}, spaces, 2)
    for module in (layer, lclr.PerturbedILP(layer), lclr.InterpolatedILP(layer)):
        results.append(module({"match": scores}, spaces))
    for best in results:
        assert best.value.shape == best.flat.shape == (0,)
        assert best.h["match"].shape == (0, 4, 5)
        assert torch.autograd.grad(best.value.sum(), scores)[0].shape == (0, 4, 5)


UNMAPPED = {
    "sparsemap": lambda scores: (
        lclr.SparseMAP()({"match": scores}, SPACES).h["match"].sin().sum((1, 2))
    ),
    **{
        name: lambda scores, name=name: getattr(lclr.losses, name)(
            LAYER, {"match": scores}, SPACES, GOLD
        )
        for name in ("structured_hinge", "conditional_log_loss", "marginal_log_loss", "spo_plus")
    },
}


@pytest.mark.parametrize("name", UNMAPPED)
def test_what_reads_its_scores_takes_all_but_vmap(name):
    function, x = UNMAPPED[name], randn(3, 4, 5)
    check_compiled(function, x)
    torch.testing.assert_close(
        func.jacrev(function)(x), torch.autograd.functional.jacobian(function, x)
    )
    with pytest.raises(lclr.LCLRError, match="vmap cannot"):
        func.vmap(function)(torch.stack([x, x]))


def sampled(scores):
    torch.manual_seed(0)
    return (LAYER.distribution({"match": scores}, SPACES).sample()["match"] * scores).sum((1, 2))


def mixed(scores):
    best = lclr.SparseMAP()({"match": scores}, SPACES)
    return best.value + best.h["match"].sin().sum((1, 2))


def value_of(wrapper):
    def function(scores):
        torch.manual_seed(0)
        return wrapper({"match": scores}, SPACES).value

    return function


TWICE = {
    "by block": FUNCTIONS["by block"],
    "sparsemap": mixed,
    "interpolated": value_of(lclr.InterpolatedILP()),
    "perturbed": value_of(lclr.PerturbedILP(samples=4)),
    "samples": sampled,
}


@pytest.mark.parametrize("name", TWICE)
def test_second_derivatives(name):
    def loss(scores):
        return TWICE[name](scores).square().sum()

    x = randn(3, 4, 5)
    expected = torch.autograd.functional.hessian(loss, x)
    assert expected.any()
    torch.testing.assert_close(func.hessian(loss)(x), expected)
    if name in ("by block", "interpolated", "perturbed"):
        mapped = func.vmap(func.hessian(loss), randomness="same")(x[None])
        torch.testing.assert_close(mapped[0], expected)


def test_the_hessian_through_an_interpolated_h_is_the_slope_of_its_gradient():
    def with_fixed_costs(scores):
        best = lclr.InterpolatedILP()({"match": scores}, SPACES)
        return (best.value + (best.h["match"] * x.cos()).sum((1, 2))).square().sum()

    x = randn(3, 4, 5).double()
    gradient, step = func.grad(with_fixed_costs), 1e-6 * x.flip(-1)
    slope = (func.hessian(with_fixed_costs)(x) * step).sum((3, 4, 5))
    torch.testing.assert_close(slope, gradient(x + step) - gradient(x), atol=1e-10, rtol=1e-5)


def test_vmap_over_noise_follows_its_randomness_option():
    def value(scores):
        return lclr.PerturbedILP(samples=2)({"match": scores}, SPACES).value.square().sum()

    torch.manual_seed(0)
    twice = randn(3, 4, 5).expand(2, -1, -1, -1)
    assert not torch.equal(*func.vmap(func.hessian(value), randomness="different")(twice))
    with pytest.raises(lclr.LCLRError, match="randomness"):
        func.vmap(value)(twice)


def test_a_compiled_layer_refuses_padding_for_one_space_too():
    torch.compiler.reset()
    one = matching(2, 2)
    solve = torch.compile(lambda scores: LAYER({"match": scores}, one).value, backend="aot_eager")
    with pytest.raises(lclr.LCLRError, match="takes no padding"):
        solve(randn(2, 3, 3))
