# @package _global_
# A sweep over the paper's three tasks, three losses and the learners that it compares.
tuned:
  anchor: 0  # the paper's model
  longest: [1, 1]
  contrasts: false
  evidence: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      task: transliteration,paraphrase,rte
      trainer: two_stage,subgradient,alternating
      loss: hinge,squared_hinge,logistic
      trainer.C: 0.1,0.3,1,3,10
      seed: 0,1
