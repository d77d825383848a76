"""The layer needs none of the libraries of the framework or the app."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys

import cvxpy as cp
import torch

import lclr_torch as lclr

x, layer = cp.Variable((2, 3), boolean=True, name="tag"), lclr.ILPLayer()
for space in (lclr.Space.from_cvxpy([x], [cp.sum(x) <= 2]), lclr.spaces.tagging(2, 3)):
    scores = {"tag": torch.ones(4, 2, 3, requires_grad=True)}
    best, p = layer(scores, space), layer.distribution(scores, space)
    loss = lclr.losses.structured_hinge(layer, scores, space, best.h)
    loss = loss + lclr.losses.hinge(best.value, torch.ones(4))
    (loss + p.log_partition + p.marginals["tag"][:, 0, 0]).sum().backward()
print(*sys.modules)
"""


@pytest.mark.slow
def test_using_the_layer_imports_no_heavy_library():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    imported = set(done.stdout.split())
    assert "lclr_torch.nn.layer" in imported
    assert not imported & {"hydra", "omegaconf", "pandas", "matplotlib", "sklearn"}
