"""The weights that align with no training, as experiments/word_alignment/tune.py chose them."""

HEURISTIC = {
    "match": {"link": -0.5, "root of strength": 1.0, "one is a mark": -0.5},
    # An article or a preposition that the other language lacks joins the word after it.
    "neighbour": {f"in {side}: adds a short free word before": 0.4 for side in "ab"},
}
