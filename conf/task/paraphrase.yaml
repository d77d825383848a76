# @package _global_
# Do two sentences mean the same? The structure matches two dependency trees.
defaults:
  - /sentence_task_schema@task
  - _self_
  - override /data: msrp

task:
  _target_: Paraphrase

# The trainer's defaults for this task, chosen by experiments/sentences/tune.py.
tuned:
  batch_size: 64
  epochs: 4
  # The learning rate without an anchor, with one, and on gold alignments without one. An anchored
  # model starts near its optimum.
  default_lr: {paper: 0.02, anchored: 0.004, gold: 0.1}
  anchor_without_gold: 100
  C:
    hinge: {two_stage: 3, subgradient: 3}
    squared_hinge: {two_stage: 1, subgradient: 1}
    logistic: {two_stage: 3, subgradient: 3}
