from lclr_torch.spaces.space import Structure

__all__ = ["Structure"]
