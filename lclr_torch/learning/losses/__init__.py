"""The losses of a model on a batch, one file each."""
