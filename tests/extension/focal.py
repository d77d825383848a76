"""A loss: the logistic one, weighted toward the examples that are wrong."""

from dataclasses import dataclass

import lclr_torch as lclr


@dataclass
class Focal(lclr.extend.Loss):
    gamma: float

    def __call__(self, value, label):
        losses = lclr.losses.logistic(value, label)
        return (1 - (-losses).exp()) ** self.gamma * losses
