"""Jobs without TensorBoard's pictures, which take as long to draw as a small job takes to train."""

from unittest.mock import patch


def undrawn():
    return patch("lclr_torch.runs.evaluation.HeldOut.pictures", lambda _: {})
