"""The ranking loss: each yes against the noes of its group, by softmax."""

import torch
from torch import Tensor, nn

from lclr_torch.learning.losses.logistic_loss import Logistic
from lclr_torch.learning.losses.loss import Loss


class Ranking(Loss):
    """log(1 + Σ exp(f(no) − f(yes))) for a yes, over the noes of its group, and 0 for a no."""

    name = "ranking"
    within_groups = True

    def __call__(self, value: Tensor, label: Tensor) -> Tensor:
        """`value` is what `_compared` gives."""
        return nn.functional.softplus(-value).where(label, 0)

    def _compared(self, value: Tensor, label: Tensor, group: Tensor) -> Tensor:
        """f(x), less the log-sum-exp of its group's noes; +inf if there are none."""
        noes, empty = value[~label], value.new_full((int(group.max()) + 1,), -torch.inf)
        top = empty.scatter_reduce(0, group[~label], noes.detach(), "amax")
        shifted = (noes - top[group[~label]]).exp()
        sums = top.isneginf().to(value.dtype).index_add(0, group[~label], shifted)
        return value - (top + sums.log())[group]

    def _for_the_bias(self) -> Loss:
        """The bias cancels in a softmax."""
        return Logistic()
