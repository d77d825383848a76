"""The names of the files that only a run on pairs has. As `runs/files.py`, it needs no torch."""

from lclr_torch.runs.files import PREDICTIONS

CALIBRATION = "calibration.json"
ENCODER = "encoder"  # a folder
PAIR_PREDICTIONS = PREDICTIONS | {"alignments": "alignment_predictions.jsonl"}
