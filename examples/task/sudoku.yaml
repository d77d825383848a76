# @package _global_
task:
  _target_: sudoku.Sudoku
  boards: 2000
  images: mnist  # or sklearn

tuned:
  loss: logistic
  epochs: 6
  batch_size: 16
  lr: 0.002
