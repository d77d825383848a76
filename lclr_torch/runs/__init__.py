"""A trained model with its task: fit, save, load, predict, rank, explain."""
