# @package _global_
task:
  _target_: citations.Citations
  rules: true
  encoder: null  # or one such as sentence-transformers/all-MiniLM-L6-v2
  corpus: cora  # or made_up

tuned:
  epochs: 10
  lr: 0.03
