defaults:
  - /alternating_schema@_here_
  - _self_

name: alternating
C: ${loss.default_C.subgradient}  # the objective is the same
two_stage_C: ${loss.default_C.two_stage}
epochs: 50  # the most rounds
tolerance: 0.003  # the duality gap that ends a convex step, as a share of its objective
min_drop: 0.001  # stop after a round that lowers the objective by less than this share
learner:
  _target_: lclr_torch.training.alternating.Alternating
  C: ${..C}
  epochs: ${..epochs}
  tolerance: ${..tolerance}
  min_drop: ${..min_drop}
