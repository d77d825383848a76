"""The losses ℓ(−y·f(x)), and the objective that they are part of."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.transforms import is_transformed

__all__ = ["hinge", "logistic", "squared_hinge"]

Loss = Callable[[Tensor, Any], Tensor]


def hinge(value: Tensor, label: Tensor) -> Tensor:
    """max(0, 1 − y·f(x)) for each example.

    Args:
        value: (batch,) score f(x) of each example's best structure.
        label: (batch,) bool, 0/1 or ±1.
    """
    return torch.relu(1 - _margin(value, label))


def squared_hinge(value: Tensor, label: Tensor) -> Tensor:
    """max(0, 1 − y·f(x))² for each example. The arguments are those of `hinge`."""
    return hinge(value, label).square()


def logistic(value: Tensor, label: Tensor) -> Tensor:
    """log(1 + exp(−y·f(x))) for each example, so that P(yes | x) = sigmoid(f(x))."""
    return nn.functional.softplus(-_margin(value, label))


LOSSES: dict[str, Loss] = {loss.__name__: loss for loss in (hinge, squared_hinge, logistic)}


def objective(model: nn.Module, losses: Tensor, *, C: float, n_examples: int) -> Tensor:
    """A minibatch's share of ½‖u‖² + C·Σℓ. Over an epoch the shares add up to the whole.

    Args:
        model: its trainable parameters are u.
        losses: (batch,) the loss of each example in the minibatch.
        n_examples: how many examples an epoch has.
    """
    if losses.ndim != 1 or n_examples < len(losses):
        raise LCLRError(
            f"expected one loss for each of at most {n_examples} examples, "
            f"got the shape {tuple(losses.shape)}"
        )
    return len(losses) / n_examples * regulariser(model) + C * losses.sum()


def regulariser(model: nn.Module) -> Tensor:
    """½‖u‖², over the trainable parameters."""
    squares = (u.square().sum() for u in model.parameters() if u.requires_grad)
    return sum(squares, torch.zeros(())) / 2


def _margin(value: Tensor, label: Tensor) -> Tensor:
    """y·f(x)."""
    if label is None:
        raise LCLRError("a loss needs labels, and these examples have none")
    label = torch.as_tensor(label, device=value.device)
    if label.shape != value.shape:
        raise LCLRError(f"expected labels of shape {tuple(value.shape)}, got {tuple(label.shape)}")
    yes = label == 1
    if label.dtype != torch.bool and not is_transformed():
        negatives = label[~yes].unique().tolist()
        if negatives not in ([], [0], [-1]):
            raise LCLRError(f"labels must be bool, 0/1 or ±1, got {label.unique().tolist()[:9]}")
    return torch.where(yes, value, -value)
