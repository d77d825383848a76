# Entailment in three classes with labels=classes, or relatedness with labels=graded.
defaults:
  - /corpus_schema@_here_
  - _self_

name: sick
