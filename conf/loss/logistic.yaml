name: logistic
# The defaults of trainer.C, chosen for each learner by experiments/transliteration/tune.py.
default_C:
  subgradient: 100
  two_stage: 100
