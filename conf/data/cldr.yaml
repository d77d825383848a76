# The time-zone city names that Babel ships, in English and in `language`.
defaults:
  - /schema/named_corpus@_here_
  - _self_

name: cldr
language: he
