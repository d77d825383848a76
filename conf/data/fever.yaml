# @package _global_
# FEVER, for task=rte: claims about Wikipedia pages, with the sentences that support or refute them.
# It has rows enough for interactions, and its gold evidence is only scored.
defaults:
  - /corpus_schema@data
  - _self_

data:
  name: fever
tuned:
  gold_weight: 0.0
  interactions: true
