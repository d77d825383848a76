# The paper's model, in which a part's score is a linear function of its features.
name: linear
# The weight λ of the anchor, which makes a structure pay for leaving the heuristic or, for a
# transformer, the pretrained encoder's similarities. At 0 there is no anchor.
anchor: ${tuned.anchor}
