# @package _global_
defaults:
  - /word_alignment_schema@task
  - _self_
  - override /data: files

task:
  encoder: google-bert/bert-base-multilingual-cased
  layer: null  # whose vectors are used; null is the one two thirds up
  most: [3, 3]  # the most links of a word of a, and of a word of b
  negatives: 1  # mismatches for each true pair

# The trainer's defaults for this task, chosen on the dev pairs of docs/word_alignment.md.
tuned:
  batch_size: 32
  epochs: 4
  lr: 0.01
  anchor: 30
  anchor_with_gold: 3
