# @package _global_
task:
  _target_: hierarchy.Hierarchical
  corpus: diatoms  # or imclef07a, eisen or made_up
  rules: path  # or parents, which eisen needs, or none
  hidden: 1024
  dropout: 0.5

tuned:
  epochs: 60
  batch_size: 64
  lr: 0.001
