"""The ranking loss: each yes against the noes of its group, by softmax."""

import torch
from torch import Tensor, nn

from lclr_torch.learning.examples import Batch
from lclr_torch.learning.losses.logistic_loss import Logistic
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.model import LCLR
from lclr_torch.nn.transfers import map_tensors


class Ranking(Loss):
    """log(1 + Σ exp(f(no) − f(yes))) for a yes, over the noes of its group, and 0 for a no."""

    name = "ranking"
    within_groups = True

    def __call__(self, value: Tensor, label: Tensor, group: Tensor | None = None) -> Tensor:
        """`group` has the number of each row's group. Without it, all rows are one group."""
        group = torch.zeros_like(label, dtype=torch.int64) if group is None else group
        noes, empty = value[~label], value.new_full((int(group.max()) + 1,), -torch.inf)
        top = empty.scatter_reduce(0, group[~label], noes.detach(), "amax")
        shifted = (noes - top[group[~label]]).exp()
        sums = top.isneginf().to(value.dtype).index_add(0, group[~label], shifted)
        rivals = top + sums.log()  # each group's log-sum-exp of its noes; −inf if it has none
        return nn.functional.softplus(rivals[group] - value).where(label, 0)

    def of_batch(self, model: LCLR, batch: Batch) -> Tensor:
        value = model(batch).value
        return self(value, *map_tensors([batch.label, batch.group], lambda t: t.to(value.device)))

    def for_bias(self) -> Loss:
        """The bias cancels in a softmax."""
        return Logistic()
