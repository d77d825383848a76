# The time-zone city names that Babel ships, in English and in `language`.
defaults:
  - /names_schema@_here_
  - _self_

name: cldr
language: he
