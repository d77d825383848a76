"""Where `torchrun` has put this process. This module does not import torch."""

import os


def is_launched() -> bool:
    return "MASTER_ADDR" in os.environ


def is_rank_zero() -> bool:
    """The other ranks write nothing."""
    return rank_and_size()[0] == 0


def rank_and_size() -> tuple[int, int]:
    """(0, 1) for a process that runs alone."""
    if not is_launched():
        return 0, 1
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
