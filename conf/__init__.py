"""Hydra config groups, installed as `lclr_torch.conf`."""
