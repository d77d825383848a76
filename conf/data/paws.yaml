# PAWS-Wiki, whose negatives are paraphrases with swapped words.
defaults:
  - /corpus_schema@_here_
  - _self_

name: paws
