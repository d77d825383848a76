# Each round aligns every example again and fits an SVM. This does not minimise the objective.
defaults:  # unused, but a sweep over learners may choose them
  - _self_
  - optimizer: null
  - schedule: null

name: shortcut
epochs: 10
tolerance: 0.003
