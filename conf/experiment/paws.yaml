# @package _global_
# A sample of PAWS, trained for more epochs and at a higher learning rate than MSRP.
defaults:
  - override /task: paraphrase
  - override /data: paws

data:
  train_size: 2000
  dev_size: 400
  test_size: 1500
tuned:
  epochs: 12
  lr: 0.2
  C:
    hinge: {subgradient: 30}
