# FEVER: claims about Wikipedia pages, with the sentences that support or refute them.
defaults:
  - /corpus_schema@_here_
  - _self_

name: fever
