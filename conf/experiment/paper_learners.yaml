# @package _global_
# A sweep over every learner that needs only yes/no labels, on Hebrew names.
defaults:
  - paper_hebrew
  - override /loss: squared_hinge

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      trainer: two_stage,subgradient,alternating,shortcut
      trainer.C: 0.3,1,3
      seed: 0,1,2,3,4
