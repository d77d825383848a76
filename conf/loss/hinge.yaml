name: hinge
# The defaults of trainer.C, chosen for each learner by experiments/transliteration/tune.py.
default_C:
  subgradient: 1
  two_stage: 1
