# @package _global_
# Does the text a entail the hypothesis b? The structure picks each claim's evidence, and matches
# their dependency trees.
defaults:
  - /entailment_schema@task
  - _self_
  - override /data: rte3

task:
  _target_: Entailment
  contrasts: ${oc.select:tuned.contrasts,null}
  interactions: ${oc.select:tuned.interactions,null}
  evidence: ${oc.select:tuned.evidence,null}

# The trainer's defaults for this task, chosen by experiments/sentences/tune.py.
tuned:
  batch_size: 32
  epochs: 4
  default_lr: {paper: 0.02, anchored: 0.002, gold: 0.1}
  anchor_without_gold: 100
  C:
    hinge: {two_stage: 0.3, subgradient: 0.3}
    squared_hinge: {two_stage: 0.1, subgradient: 0.1}
    logistic: {two_stage: 3, subgradient: 3}
