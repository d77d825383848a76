_target_: digits.Digits
digit: 8
patches: 3
