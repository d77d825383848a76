"""A structure with its kernel: exactly k of n items."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import lclr_torch as lclr


@dataclass(frozen=True)
class TopK(lclr.extend.Structure):
    n: int
    k: int

    @property
    def blocks(self):
        return {"pick": (self.n,)}

    def constraints(self, h):
        return [cp.sum(h["pick"]) == self.k]


@lclr.extend.kernel_for(TopK)
def by_sorting(structure, scores):
    ranks = np.argsort(np.argsort(-scores["pick"], kind="stable"))
    return {"pick": ranks < structure.k}
