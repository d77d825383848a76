"""The names of the files that only a run on pairs has. It needs no torch either."""

from lclr_torch.reporting.run_files import PREDICTIONS

CALIBRATION = "calibration.json"
PAIR_PREDICTIONS = PREDICTIONS | {"alignments": "alignment_predictions.jsonl"}
