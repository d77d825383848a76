"""Learning-rate schedules that PyTorch lacks."""

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR


def warm_up(optimizer: Optimizer, *, total_steps: int, share: float = 0.1) -> LambdaLR:
    """The rate rises linearly over the first `share` of the steps, and then falls linearly to 0."""
    if not 0 <= share < 1:
        raise ValueError(f"share must be from 0 to under 1, got {share}")
    peak = share * total_steps

    def factor(step: int) -> float:
        return min((step + 1) / (peak + 1), (total_steps - step) / (total_steps - peak))

    return LambdaLR(optimizer, factor)
