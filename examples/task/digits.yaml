_target_: digits.Digits
digit: 8
moves: 2
