# Gold word alignments of the pairs of RTE-2.
defaults:
  - /alignments_schema@_here_
  - _self_

name: msr_rte2
dev_size: 100
