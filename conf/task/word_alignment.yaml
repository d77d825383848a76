# @package _global_
# Is b a translation or a paraphrase of a? The structure is many-to-many links between words.
defaults:
  - /word_alignment_schema@task
  - _self_
  - override /data: files

task:
  encoder: google-bert/bert-base-multilingual-cased
  layer: null
  most: [3, 3]
  negatives: 1

# The trainer's defaults for this task, chosen on the dev pairs of docs/results/word_alignment.md.
tuned:
  batch_size: 32
  epochs: 4
  lr: 0.01
  anchor_without_gold: 30
  anchor_with_gold: 3
