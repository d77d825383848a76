"""The names of a run's files. This imports nothing, since a job needs them before it has torch."""

MANIFEST = "model.json"
WEIGHTS = "model.safetensors"
METRICS = "metrics.json"
CARD = "README.md"  # of an export
CONFIG = "config.yaml"
PROVENANCE = "provenance.json"
STATUS_FILE = "status.json"
ENCODER = "encoder"  # a folder
# TensorBoard names a run by the path of its events, so those of a sweep's job are in a subfolder
# that is named by what differs.
EVENTS, SWEPT_FOLDER = "events.out.tfevents.*", "*=*"
HISTORY_FILE = "history.jsonl"
PREDICTIONS = {"test": "predictions.jsonl", "dev": "dev_predictions.jsonl"}
CHECKPOINTS = "checkpoint.safetensors", "checkpoint.previous.safetensors"
