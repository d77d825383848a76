defaults:
  - /schema/transliteration@_here_
  - _self_

negatives: 25  # sampled mismatches for each true pair
