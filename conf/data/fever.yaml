# @package _global_
# FEVER, for task=rte: claims about Wikipedia pages, with the sentences that support or refute them.
# It has its own C and fewer contrasts, and its gold evidence is only scored.
defaults:
  - /corpus_schema@data
  - _self_

data:
  name: fever
tuned:
  gold_weight: 0.0
  contrasts: 150
trainer:
  C: 10
  two_stage_C: 10
