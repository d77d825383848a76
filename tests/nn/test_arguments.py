"""Whatever an argument holds, a public call works or raises `LCLRError`."""

from contextlib import suppress

import numpy as np
import pytest
import torch

import lclr_torch as lclr

SPACE, LAYER, SCORER = lclr.spaces.tagging(2, 3), lclr.ILPLayer(), lclr.LinearScorer({"tag": 2})
SCORES, GOLD = {"tag": torch.zeros(2, 2, 3)}, {"tag": torch.eye(3)[:2].expand(2, 2, 3)}
EXAMPLE = {"space": SPACE, "features": {"tag": np.ones((6, 2))}, "label": 1, "size": 1}
BATCH = lclr.collate([lclr.Example(**EXAMPLE)] * 2)
SOLVE = {"scores": SCORES, "spaces": SPACE}
JUNK = [
    *(None, "x", -1, 0, 1.5, float("nan"), 1j, object(), int, SPACE),
    *([], [None, None], ["a", "b"], [[1], [1, 2]], {1, 2}),
    *({}, {"tag": None}, {"tag": "x"}, {"tag": np.full((6, 2), "a")}, {"other": torch.ones(4)}),
    *(np.ones(2), torch.ones(2), torch.ones(2, dtype=torch.bool), torch.ones(30).to_sparse()),
]


def unset(*names):
    return dict.fromkeys(names)


def built(kind):
    return lambda **options: kind(**options)(**SOLVE)


def scored(make):
    return lambda **options: lclr.LCLR(SCORER)(make(**options))


WRAPPERS = {
    lclr.SparseMAP: {"max_steps": 5},
    lclr.PerturbedILP: {"samples": 2, "noise": 1, "distribution": "gumbel"},
    lclr.InterpolatedILP: {"strength": 1},
}
ON_STRUCTURES = SOLVE | {"layer": LAYER, "target": GOLD}
ON_LABELS = {"value": torch.ones(2), "label": [1, 0]}

# Each call, with good arguments.
CALLS = {
    "ILPLayer": (built(lclr.ILPLayer), unset("time_limit") | {"solver": "highs", "workers": 1}),
    "warm_start": (lambda **given: lclr.ILPLayer("highs", **given)(**SOLVE), unset("warm_start")),
    "forward": (LAYER, SOLVE | unset("ids")),
    "k_best": (LAYER.k_best, SOLVE | {"k": 1}),
    "distribution": (LAYER.distribution, SOLVE | {"temperature": 1, "max_nodes": 999, "ids": None}),
    "log_prob": (lambda h: LAYER.distribution(**SOLVE).log_prob(h), {"h": GOLD}),
    "sample": (lambda count: LAYER.distribution(**SOLVE).sample(count), {"count": 1}),
    "kl": (lambda q: LAYER.distribution(**SOLVE).kl(q), {"q": LAYER.distribution(**SOLVE)}),
    "condition": (lambda masks: LAYER.distribution(**SOLVE).condition(masks), {"masks": GOLD}),
    "CRF": (lclr.CRF, {"tags": ["O", "B", "I"], "scheme": "BIO", "rules": None}),
    "CRF.log_prob": (
        lclr.CRF(3).log_prob,
        {"emissions": SCORES["tag"], "tags": [[0, 1], [1, 2]], "lengths": [2, 1]},
    ),
    **{
        kind.__name__: (built(kind), options | unset("layer")) for kind, options in WRAPPERS.items()
    },
    **{f"{kind.__name__}.forward": (kind(), SOLVE | unset("ids")) for kind in WRAPPERS},
    "structured_hinge": (lclr.losses.structured_hinge, ON_STRUCTURES),
    "conditional_log_loss": (lclr.losses.conditional_log_loss, ON_STRUCTURES),
    "marginal_log_loss": (lclr.losses.marginal_log_loss, ON_STRUCTURES | {"temperature": 1}),
    "spo_plus": (lclr.losses.spo_plus, ON_STRUCTURES),
    "hinge": (lclr.losses.hinge, ON_LABELS),
    "squared_hinge": (lclr.losses.squared_hinge, ON_LABELS),
    "logistic": (lclr.losses.logistic, ON_LABELS),
    "objective": (
        lclr.objective,
        {"model": SCORER, "losses": torch.ones(2), "C": 1, "n_examples": 2},
    ),
    "Example": (
        scored(lambda **given: lclr.collate([lclr.Example(**given)])),
        EXAMPLE | unset("global_features", "fixed_scores", "id", "inputs"),
    ),
    "collate": (lclr.collate, {"examples": [lclr.Example(SPACE)]}),
    "Batch": (
        scored(lclr.Batch),
        {name: getattr(BATCH, name) for name in ("spaces", "features", "size", "global_features")}
        | unset("ids", "fixed_scores")
        | {"inputs": ()},
    ),
    "Batch.flatten": (BATCH.flatten, {"scores": {}}),
    "Batch.to": (BATCH.to, {"non_blocking": False, "device": "cpu"}),
    "LinearScorer": (
        lambda **options: lclr.LinearScorer(**options)(BATCH),
        {"blocks": {"tag": 2}, "global_features": 0} | unset("tied", "classes"),
    ),
    "LinearScorer.forward": (SCORER, {"batch": BATCH}),
    "structure_features": (SCORER.structure_features, {"batch": BATCH, "h": torch.ones(30)}),
    "LCLR": (
        lambda **options: lclr.LCLR(**options)(BATCH),
        {"scorer": SCORER, "anchor": SCORER, "anchor_weight": 1} | unset("layer", "temperature"),
    ),
    "LCLR.forward": (lclr.LCLR(SCORER), {"batch": BATCH}),
    "a scorer's output": (lambda output: lclr.LCLR(lambda _: output)(BATCH), {"output": SCORES}),
    "its offsets": (lambda offsets: lclr.LCLR(lambda _: (SCORES, offsets))(BATCH), {"offsets": 0}),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_bad_argument_raises_only_lclr_error(name):
    call, good = CALLS[name]
    call(**good)
    for argument in good:
        for junk in JUNK:
            if argument == "device" and isinstance(junk, int):  # which names a GPU
                continue
            with suppress(lclr.LCLRError):
                call(**good | {argument: junk})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LAYER(SCORES, None), "a Space for each example, got None"),
        (lambda: LAYER(SCORES, SPACE, ids=["a"]), "a name for each of 2 examples"),
        (lambda: lclr.PerturbedILP(16), "layer must be an ILPLayer, got int"),
        (lambda: lclr.PerturbedILP(samples=2.5), "samples must be a whole number from 2"),
        (lambda: lclr.LCLR(lclr.LinearScorer), "the scorer must be a module"),
        (lambda: lclr.LCLR(SCORER)([lclr.Example(SPACE)]), "must be a Batch"),
        (lambda: lclr.losses.hinge(LAYER(**SOLVE), [1, 0]), r"Solution\.value"),
        (lambda: BATCH.flatten({"tag": torch.ones(6)}), r"need the shape \(12,\), got \(6,\)"),
    ],
)
def test_the_message_says_what_was_expected(call, message):
    with pytest.raises(lclr.LCLRError, match=message):
        call()
