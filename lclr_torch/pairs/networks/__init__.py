"""Models that read a pair of sentences with a pretrained encoder."""
