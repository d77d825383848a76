# @package _global_
# A sweep over 10, 50 and all gold alignments, with RTE-2's yes/no labels and without.
defaults:
  - override /task: rte
  - override /data: rte2
  - override /alignments: msr_rte2
  - override /loss: squared_hinge
  - override /trainer: indirect

task:
  contrasts: false  # the paper's model
data:
  seed: ${seed}
  dev_size: 50
  test_size: 50

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      alignments.train_size: 10,50,null
      trainer.labels: false,true
      seed: 0,1
