defaults:
  - /transliteration_schema@_here_
  - _self_

negatives: 25  # sampled mismatches for each true pair
hard_share: 0.6  # the share of them that are chosen for sounding like the pair
