"""A task over that structure: do the two largest of five numbers sum to more than 1.5?"""

import numpy as np
from top_k import TopK

import lclr_torch as lclr


class TopSum(lclr.Task):
    features = {"pick": ["value"]}  # noqa: RUF012
    heuristic = {"pick": {"value": 1.0}}  # noqa: RUF012
    space = TopK(5, 2).space()

    def example(self, x):
        return lclr.Example(self.space, {"pick": np.reshape(x, (5, 1))})

    def data(self):
        xs = np.random.default_rng(0).normal(size=(200, 5))
        return [(x, np.sort(x)[-2:].sum() > 1.5) for x in xs]
