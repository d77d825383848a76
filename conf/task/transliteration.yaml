# @package _global_
# Is b a spelling of the name a in another script? The structure is an alignment of their letters.
defaults:
  - /transliteration_schema@task
  - _self_
  - override /data: cldr

task:
  negatives: 25
  hard_share: 0.6
  mined: null
  any_order: true
  longest: ${oc.select:tuned.longest,null}

# The trainer's defaults for this task, chosen by experiments/transliteration/tune.py.
tuned:
  batch_size: 256
  epochs: 10
  lr: 0.02
  C:
    hinge: {two_stage: 1, subgradient: 1}
    squared_hinge: {two_stage: 1, subgradient: 3}
    logistic: {two_stage: 100, subgradient: 100}
    ranking: {two_stage: 30, subgradient: 30}
