# @package _global_
# FEVER: claims about Wikipedia pages, with the sentences that support or refute them. It is for
# task=rte, and sets the C and the number of contrasts that suit it.
defaults:
  - /corpus_schema@data
  - _self_

data:
  name: fever
tuned:
  # The evidence is only scored. That of a false claim is what refutes it, and teaching the model to
  # score it highest costs accuracy.
  gold_weight: 0.0
  contrasts: 150
trainer:
  C: 10
  two_stage_C: 10
