defaults:  # unused, but a sweep over learners may choose them
  - _self_
  - optimizer: null
  - schedule: null

name: alternating
epochs: 50  # the most rounds
tolerance: 0.003  # the duality gap that ends a convex step, as a share of its objective
min_drop: 0.001  # stop after a round that lowers the objective by less than this share
