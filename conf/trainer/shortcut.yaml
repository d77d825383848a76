defaults:
  - /shortcut_schema@_here_
  - _self_

name: shortcut
C: ${loss.default_C.subgradient}
two_stage_C: ${loss.default_C.two_stage}
epochs: 10  # the most rounds
tolerance: 0.003  # the duality gap that ends a fit, as a share of its objective
learner:
  _target_: lclr_torch.training.shortcut.Shortcut
  C: ${..C}
  epochs: ${..epochs}
  tolerance: ${..tolerance}
