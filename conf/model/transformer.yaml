# @package _global_
# A pretrained encoder scores the parts of the alignment.
defaults:
  - /transformer_schema@model
  - _self_
  - override /loss: logistic

model:
  name: transformer

tuned:
  batch_size: 16
  epochs: 2
  lr: 1.0e-4
