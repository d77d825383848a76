# @package _global_
task:
  _target_: addition.Addition
  length: 4  # digits in each number
  images: mnist  # or sklearn

tuned:
  epochs: 8
  batch_size: 8
  lr: 0.002
