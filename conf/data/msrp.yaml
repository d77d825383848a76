# The Microsoft Research Paraphrase Corpus.
defaults:
  - /corpus_schema@_here_
  - _self_

name: msrp
