name: squared_hinge
# The defaults of trainer.C, chosen for each learner by experiments/transliteration/tune.py.
default_C:
  subgradient: 3
  two_stage: 1
