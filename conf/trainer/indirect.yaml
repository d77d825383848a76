defaults:
  - /indirect_schema@_here_
  - _self_

name: indirect
C: 0.01  # the weight of a yes/no label
gold_C: 1.0  # the weight of a gold structure
labels: true  # false learns from the gold structures alone
two_stage_C: ${loss.default_C.two_stage}
epochs: 50  # the most rounds
tolerance: 0.01  # the duality gap that ends a convex step, as a share of its objective
min_drop: 0.01  # stop after a round that lowers the objective by less than this share
learner:
  _target_: lclr_torch.training.indirect.Indirect
  C: ${..C}
  gold_C: ${..gold_C}
  labels: ${..labels}
  epochs: ${..epochs}
  tolerance: ${..tolerance}
  min_drop: ${..min_drop}
