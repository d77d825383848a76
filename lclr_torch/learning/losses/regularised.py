"""The objective ½‖u‖² + C·Σℓ, which every learner takes from here."""

from typing import Any

import torch
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn.checks import check_positive, check_type, is_number


def regularised(regulariser: Any, losses: Any, C: Any) -> Any:
    """regulariser + Σ C·ℓ, of tensors or arrays. C is one number, or one for each loss."""
    return regulariser + (C * losses).sum()


def half_squared_norm(*weights: Any) -> Any:
    """½‖u‖², of tensors or arrays."""
    return sum((u**2).sum() for u in weights) / 2


def l2_regulariser(model: nn.Module) -> Tensor:
    """½‖u‖², over the trainable parameters."""
    return torch.as_tensor(half_squared_norm(*(u for u in model.parameters() if u.requires_grad)))


def objective(model: nn.Module, losses: Tensor, *, C: float, n_examples: int) -> Tensor:
    """A minibatch's share of ½‖u‖² + C·Σℓ. Over an epoch the shares add up to the whole.

    Args:
        model: its trainable parameters are u.
        losses: (batch,) the loss of each example in the minibatch.
        n_examples: how many examples an epoch has.
    """
    check_type("the model", model, nn.Module, "a module")
    check_type("the losses", losses, Tensor, "a tensor")
    check_positive("n_examples", n_examples)
    if not is_number(C) and not (isinstance(C, Tensor) and C.shape == losses.shape):
        raise LCLRError(f"C must be a number, got {C!r:.60}")
    if losses.ndim != 1 or n_examples < len(losses):
        raise LCLRError(
            f"expected one loss for each of at most {n_examples} examples, "
            f"got the shape {tuple(losses.shape)}"
        )
    return regularised(len(losses) / n_examples * l2_regulariser(model), losses, C)
