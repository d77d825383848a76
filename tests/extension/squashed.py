"""A model: f(x) passes through a tanh whose height is learnt."""

from dataclasses import dataclass, replace

import torch

import lclr_torch as lclr


class SquashedLCLR(lclr.LCLR):
    def __init__(self, scorer, layer, height):
        super().__init__(scorer, layer)
        self.height = torch.nn.Parameter(torch.tensor(height))

    def forward(self, batch):
        best = super().forward(batch)
        return replace(best, value=self.height * best.value.tanh())


@dataclass
class Squashed(lclr.extend.FeatureSpec):
    height: float

    def around(self, scorer, task, layer):
        return SquashedLCLR(scorer, layer, self.height)
