"""The error for settings that cannot work together."""

from lclr_torch.errors import LCLRError


class UnsupportedError(LCLRError):
    """Settings that are each valid, and cannot work together."""
