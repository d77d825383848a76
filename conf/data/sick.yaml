# SICK, which has three classes of entailment (labels=classes) and grades of relatedness
# (labels=graded).
defaults:
  - /corpus_schema@_here_
  - _self_

name: sick
