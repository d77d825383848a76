# @package _global_
# A structural SVM on gold structures, plus the loss on yes/no labels.
defaults:  # unused, but a sweep over learners may choose them
  - _self_
  - optimizer@trainer.optimizer: null
  - schedule@trainer.schedule: null

trainer:
  name: indirect
  C: 0.01
  # The weight of the loss on a gold structure.
  gold_C: 1.0
  # If false, training uses the gold structures alone.
  labels: true
  epochs: 50
  tolerance: 0.01
  min_drop: 0.01

tuned:
  anchor: ${oc.select:tuned.anchor_with_gold,0}  # gold is a better guide than the heuristic
