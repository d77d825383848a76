# The paper's algorithm. Each round fixes the positives' structures and solves the convex problem
# that is left.
defaults:  # unused, but a sweep over learners may choose them
  - _self_
  - optimizer: null
  - schedule: null

name: alternating
epochs: 50
# The duality gap that ends a convex step, as a share of its objective.
tolerance: 0.003
# Training stops after a round that lowers the objective by less than this share.
min_drop: 0.001
