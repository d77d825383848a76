# @package _global_
# A sweep over 10, 50 and all gold alignments, with 1,000 of MSRP's yes/no labels and without.
defaults:
  - override /task: paraphrase
  - override /alignments: edinburgh
  - override /loss: squared_hinge
  - override /trainer: indirect

data:
  seed: ${seed}
  train_size: 1000
  dev_size: 50
  test_size: 50

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      alignments.train_size: 10,50,null
      trainer.labels: false,true
      seed: 0,1
