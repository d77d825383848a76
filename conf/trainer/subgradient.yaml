defaults:
  - /subgradient_schema@_here_
  - _self_
  - optimizer: adam
  - schedule: null  # cosine, or warm_up for an encoder

name: subgradient
C: ${loss.default_C.subgradient}
two_stage_C: ${loss.default_C.two_stage}
epochs: ${tuned.epochs}
learner:
  _target_: lclr_torch.training.subgradient.Subgradient
  C: ${..C}
  epochs: ${..epochs}
  optimizer: ${..optimizer}
  schedule: ${..schedule}
