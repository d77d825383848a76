# @package _global_
# The baseline for model=transformer, which has the same encoder under a plain head and no
# alignment.
model:
  name: classifier
  encoder: sentence-transformers/all-MiniLM-L6-v2
  frozen: false
  head_speed: 20
  # Whether the head reads the `mean` of all word pieces, or the `first` piece.
  pooling: mean

tuned:
  loss: logistic
  batch_size: 16
  epochs: 2
  lr: 1.0e-4
