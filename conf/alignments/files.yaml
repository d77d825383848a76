# Set alignments.train to learn from gold alignments, and alignments.test to be scored on them.
defaults:
  - /alignment_files_schema@_here_
  - _self_

name: files
