# @package _global_
# A pretrained encoder scores the parts of the alignment.
model:
  name: transformer
  encoder: sentence-transformers/all-MiniLM-L6-v2
  frozen: false
  head_speed: 3
  joint: true

tuned:
  loss: logistic
  batch_size: 16
  epochs: 2
  lr: 1.5e-4
