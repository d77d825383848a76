# @package _global_
task:
  _target_: formulas.Formulas
  length: 7  # symbols in each formula, an odd number
  formulas: 10000  # for training; the dev and the test data have a fifth as many each
  images: mnist  # or sklearn

tuned:
  epochs: 5
  batch_size: 16
  lr: 0.002
