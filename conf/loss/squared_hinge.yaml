name: squared_hinge
# The defaults of trainer.C, chosen on dev data for each learner.
default_C:
  subgradient: 10
  two_stage: 1
