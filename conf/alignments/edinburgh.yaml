# Gold word alignments of paraphrases, from the Edinburgh corpus.
defaults:
  - /alignments_schema@_here_
  - _self_

name: edinburgh
dev_size: 100
