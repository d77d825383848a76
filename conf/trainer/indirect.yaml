defaults:  # unused, but a sweep over learners may choose them
  - _self_
  - optimizer: null
  - schedule: null

name: indirect
C: 0.01  # the weight of a yes/no label
gold_C: 1.0  # the weight of a gold structure
labels: true  # false learns from the gold structures alone
epochs: 50  # the most rounds
tolerance: 0.01  # the duality gap that ends a convex step, as a share of its objective
min_drop: 0.01  # stop after a round that lowers the objective by less than this share
