# @package _global_
# The baseline: the same encoder under a plain head, with no alignment.
model:
  name: classifier
  encoder: sentence-transformers/all-MiniLM-L6-v2
  frozen: false
  head_speed: 20
  pooling: mean

tuned:
  loss: logistic
  batch_size: 16
  epochs: 2
  lr: 1.0e-4
