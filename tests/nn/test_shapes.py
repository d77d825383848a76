"""Which padding is taken, wherever scores, gold, masks or true scores come in."""

import pickle

import cvxpy as cp
import pytest
import torch

import lclr_torch as lclr
from lclr_torch import spaces
from lclr_torch.spaces.combining.intersections import intersection, masked
from lclr_torch.spaces.narrowing import without

LAYER, TAGS = lclr.ILPLayer(), spaces.tagging(4, 9)
DECLARED = lclr.Space.from_cvxpy([cp.Variable((4, 9), boolean=True, name="tag")])
LOSSES = "structured_hinge", "conditional_log_loss", "marginal_log_loss", "spo_plus"
SCORES = {"tag": torch.randn(2, 4, 9, generator=torch.Generator().manual_seed(0))}
GOLD = {"tag": torch.eye(9)[:8].view(2, 4, 9)}

TAKING_SCORES = {
    "layer": LAYER,
    "k best": lambda *given: LAYER.k_best(*given, 2),
    "distribution": LAYER.distribution,
    "sparsemap": lclr.SparseMAP(),
    "perturbed": lclr.PerturbedILP(),
    "interpolated": lclr.InterpolatedILP(),
    **{
        name: lambda *given, name=name: getattr(lclr.losses, name)(LAYER, *given, GOLD)
        for name in LOSSES
    },
}
TAKING_TARGETS = {
    "log_prob": lambda target, given: LAYER.distribution(SCORES, given).log_prob(target),
    **{
        name: lambda target, given, name=name: getattr(lclr.losses, name)(
            LAYER, SCORES, given, target
        )
        for name in LOSSES
    },
}


@pytest.mark.parametrize(
    "call",
    [*TAKING_SCORES.values(), *TAKING_TARGETS.values()],
    ids=[*TAKING_SCORES, *(f"target of {name}" for name in TAKING_TARGETS)],
)
def test_nothing_is_cropped(call):
    for shape, given, reason in [
        ((2, 4, 10), TAGS, "takes no padding"),
        ((2, 5, 9), TAGS, "takes no padding"),
        ((2, 4, 10), DECLARED, "takes no padding"),
        ((2, 4, 10), [TAGS, TAGS], "axis 2 is not one"),
        ((2, 4, 10), [DECLARED, TAGS], "axis 2 is not one"),
    ]:
        with pytest.raises(lclr.LCLRError, match=rf"need the shape \(2, 4, 9\), got .*{reason}"):
            call({"tag": torch.zeros(shape)}, given)


@pytest.mark.parametrize("name", TAKING_TARGETS)
@pytest.mark.parametrize("filler", [torch.nan, -100])
def test_the_padding_of_a_target_may_hold_anything(name, filler):
    longer = {"tag": torch.nn.functional.pad(GOLD["tag"], (0, 0, 0, 3), value=filler)}
    call = TAKING_TARGETS[name]
    assert torch.equal(call(longer, [TAGS, TAGS]), call(GOLD, TAGS))


@pytest.mark.parametrize(
    ("space", "block", "padded", "wrong"),
    [
        (spaces.tagging(3, 2), "transition", (5, 2, 2), [(2, 3, 2), (2, 2, 3), (2, 3, 3)]),
        (spaces.segmentation(4, 2), "segment", (6, 2), [(4, 3)]),
        (spaces.dependency_tree(3), "arc", (5, 5), [(4, 3), (3, 4)]),
        (spaces.tour(3), "edge", (5, 5), [(4, 3)]),
        (spaces.segment_alignment(2, 3, 2, 1), "match", (4, 5, 2, 1), [(2, 3, 3, 1), (2, 3, 2, 2)]),
        (spaces.links(2, 2, 1, 1), "neighbour", (3, 5, 4), [(2, 2, 5)]),
        (spaces.matching(2, 3), "match", (4, 7), []),
        (spaces.path(3, [(0, 1), (1, 2)], 0, 2), "edge", (5,), []),
        (DECLARED, "tag", (5, 11), []),
    ],
    ids=str,
)
def test_each_space_knows_its_lengths(space, block, padded, wrong):
    scores = torch.randn(1, *padded, generator=torch.Generator().manual_seed(0))
    corner = scores[:, *map(slice, space.blocks[block])]
    layer = lclr.ILPLayer("highs")
    assert torch.equal(layer({block: scores}, [space]).value, layer({block: corner}, space).value)
    for shape in wrong:
        with pytest.raises(lclr.LCLRError, match="padded"):
            layer({block: torch.zeros(1, *shape)}, [space])


@pytest.mark.parametrize(
    "narrow",
    [
        lambda space: space.where(lambda h: [cp.sum(h["tag"][:, 0]) <= 1]),
        lambda space: space.lazily(lambda h: []),
        lambda space: masked(space, {"tag": GOLD["tag"][0]}),
        lambda space: intersection(space, DECLARED.where(lambda h: [cp.sum(h["tag"]) <= 4])),
        lambda space: without(space, LAYER(torch.zeros(space.n_parts), space).flat.numpy() > 0),
        lambda space: pickle.loads(pickle.dumps(space)),
    ],
    ids=["where", "lazily", "mask", "intersection", "union", "pickle"],
)
def test_a_narrowed_space_keeps_its_lengths(narrow):
    with pytest.raises(lclr.LCLRError, match="only lengths"):
        LAYER({"tag": torch.zeros(1, 4, 10)}, [narrow(TAGS)])


@pytest.mark.parametrize("classes", [(), (3,)])
def test_a_batch_pads_only_lengths(classes):
    def scorer(*shape):
        return lambda batch: {"tag": torch.ones(2, *shape)}

    batch = lclr.collate([lclr.Example(TAGS), lclr.Example(spaces.tagging(2, 9))])
    assert lclr.LCLR(scorer(*classes, 6, 9))(batch).value.view(2, -1)[:, 0].tolist() == [4, 2]
    for model in (
        lclr.LCLR(scorer(*classes, 4, 10)),
        lclr.LCLR(scorer(*classes, 4, 10), temperature=1),
        lclr.LCLR(scorer(*classes, 4, 9), anchor=scorer(4, 10)),
    ):
        with pytest.raises(lclr.LCLRError, match="only lengths"):
            model(batch)
