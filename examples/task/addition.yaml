# @package _global_
task:
  _target_: addition.Addition
  length: 4  # digits in each number
  images: mnist  # or sklearn

tuned:
  epochs: 6
  batch_size: 16
  lr: 0.002
