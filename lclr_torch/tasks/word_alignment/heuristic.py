"""The hand-set weights that align with no training. docs/word_alignment.md says how they were set."""

HEURISTIC = {
    "match": {"link": -0.5, "root of strength": 1.0},
}
