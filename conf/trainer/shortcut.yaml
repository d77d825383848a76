defaults:  # unused, but a sweep over learners may choose them
  - _self_
  - optimizer: null
  - schedule: null

name: shortcut
epochs: 10  # the most rounds
tolerance: 0.003  # the duality gap that ends a fit, as a share of its objective
