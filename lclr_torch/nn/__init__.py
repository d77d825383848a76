"""The ILP layer and the PyTorch modules around it."""
