# @package _global_
# Many-to-many links, learnt from Edinburgh's gold alignments alone.
defaults:
  - override /task: word_alignment
  - override /alignments: edinburgh
  - override /loss: squared_hinge
  - override /trainer: indirect

data:
  seed: ${seed}
trainer:
  labels: false
  gold_C: 10
