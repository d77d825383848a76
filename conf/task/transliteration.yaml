# @package _global_
defaults:
  - /transliteration_schema@task
  - _self_
  - override /data: cldr

task:
  negatives: 25  # sampled mismatches for each true pair
  hard_share: 0.6  # the share of them that are chosen for sounding like the pair
  mined: null  # how many give way each epoch to those scored highest; null is 10 with segments, else 0
  any_order: true  # whether the words of a name match in any order
  sounds: true  # false uses no romanisation, for scripts and codes that no table covers
  # The most letters of a and of b in one match, such as [4,1]; null follows the data.
  longest: ${oc.select:tuned.longest,null}

# The trainer's defaults for this task, chosen by experiments/transliteration/tune.py.
tuned:
  batch_size: 256
  epochs: 10
  lr: 0.02
  anchor: 0
  C:
    hinge: {two_stage: 1, subgradient: 1}
    squared_hinge: {two_stage: 1, subgradient: 3}
    logistic: {two_stage: 100, subgradient: 100}
    ranking: {two_stage: 30, subgradient: 30}
