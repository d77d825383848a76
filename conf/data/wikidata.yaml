# Words from personal names in Wikidata, in English and in `language`.
defaults:
  - /names_schema@_here_
  - _self_

name: wikidata
language: he
dev_size: 300  # each epoch ranks every dev name against every other
