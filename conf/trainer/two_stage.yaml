# The baseline. A heuristic fixes every structure, and a linear classifier is fitted to them.
defaults:  # unused, but a sweep over learners may choose them
  - _self_
  - optimizer: null
  - schedule: null

name: two_stage
C: ${oc.select:loss.default_C.two_stage,1}
two_stage_C: ${.C}
epochs: 1
learner:
  C: ${..two_stage_C}
