name: linear
anchor: ${tuned.anchor}  # what h pays for leaving the heuristic; 0 is the paper's model
