# @package _global_
task:
  _target_: strips.Strips
  digits: [3, 7]

tuned:
  epochs: 4
  lr: 0.01
