defaults:
  - /corpus_schema@_here_
  - _self_

name: msrp
