"""A learner: steps along the sign of a running mean of the gradients."""

from dataclasses import dataclass

import torch

import lclr_torch as lclr


@dataclass(kw_only=True)
class Signum(lclr.extend.Learner):
    rate: float

    def start(self, problem):
        super().start(problem)
        self.means = [torch.zeros_like(weights) for weights in problem.model.parameters()]

    def step(self, number):
        estimate = self.problem.backward(number)
        for weights, mean in zip(self.problem.model.parameters(), self.means, strict=True):
            weights.data -= self.rate * mean.lerp_(weights.grad, 0.3).sign()
        return estimate

    def state_dict(self):
        return {"means": self.means}

    def load_state_dict(self, state):
        self.means = state["means"]
