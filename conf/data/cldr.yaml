# The names of time-zone cities that Babel ships, in English and in `language`.
defaults:
  - /names_schema@_here_
  - _self_

name: cldr
language: he
