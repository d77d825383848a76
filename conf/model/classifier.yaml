# @package _global_
# The baseline: the same encoder under a plain head, with no alignment.
defaults:
  - /classifier_schema@model
  - _self_
  - override /loss: logistic

model:
  name: classifier
  head_speed: 20

tuned:
  batch_size: 16
  epochs: 2
  lr: 1.0e-4
