# Your own files. Set data.train. Dev and test rows are split off it unless data.dev and data.test
# are set.
defaults:
  - /files_schema@_here_
  - _self_

name: files
