# @package _global_
# Does the sentence b answer the question a? The structure matches two dependency trees.
defaults:
  - /sentence_task_schema@task
  - _self_
  - override /data: wikiqa

task:
  _target_: AnswerSelection

# The trainer's defaults for this task, chosen by experiments/sentences/tune.py.
tuned:
  batch_size: 64
  epochs: 4
  lr: 0.02
  C:
    hinge: {two_stage: 1, subgradient: 3}  # two-stage ties at 10, and converges slowly there
    squared_hinge: {two_stage: 1, subgradient: 3}
    logistic: {two_stage: 3, subgradient: 3}
