"""The weights that align with no training."""

HEURISTIC = {
    "match": {"link": -0.5, "root of strength": 1.0},
}
