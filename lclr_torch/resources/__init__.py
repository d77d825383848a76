"""Pretrained models: found late, trusted before they are used, and cached."""
