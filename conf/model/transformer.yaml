# @package _global_
# A pretrained encoder scores the parts of the alignment.
defaults:
  - /transformer_schema@model
  - _self_
  - override /loss: logistic

model:
  name: transformer
  head_speed: 3

tuned:
  batch_size: 16
  epochs: 2
  lr: 1.5e-4
