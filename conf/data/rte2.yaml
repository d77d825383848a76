# The second Recognising Textual Entailment challenge.
defaults:
  - /corpus_schema@_here_
  - _self_

name: rte2
