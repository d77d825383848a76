# WikiQA, which has questions with candidate answers.
defaults:
  - /corpus_schema@_here_
  - _self_

name: wikiqa
