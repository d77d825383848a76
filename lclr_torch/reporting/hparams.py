"""The summaries behind TensorBoard's HParams tab.

The tab opens on five settings: first those that are marked as differing, and then by name. Neither
PyTorch's `add_hparams` nor TensorBoard's own `hparams_config` can set that mark.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2

from lclr_torch.reporting.sweeps.jobs import NOT_SETTINGS, as_text

Values = Mapping[str, float | str]


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float | str]]:
    """Dotted keys, with each value as a number or as text."""
    for key, value in settings.items():
        if value is None or key in NOT_SETTINGS:
            continue
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            plain = value.item() if isinstance(value, np.generic) else value
            yield prefix + key, plain if type(plain) in (int, float) else as_text(plain)


def experiment(values: Values, swept: Sequence[str], metrics: Sequence[str]) -> Summary:
    """The tab's columns. Where several runs have this summary, TensorBoard reads one of them."""
    columns = api_pb2.Experiment()
    for key in dict.fromkeys([*swept, *values]):
        is_text = isinstance(values[key], str)
        kind = api_pb2.DATA_TYPE_STRING if is_text else api_pb2.DATA_TYPE_FLOAT64
        columns.hparam_infos.add(name=key, type=kind, differs=key in swept)
    for tag in metrics:
        columns.metric_infos.add(name={"tag": tag})
    return _summary(metadata.EXPERIMENT_TAG, experiment=columns)


def session_start(values: Values) -> Summary:
    """A run's row."""
    fields = {
        key: {"string_value" if isinstance(value, str) else "number_value": value}
        for key, value in values.items()
    }
    return _summary(metadata.SESSION_START_INFO_TAG, session_start_info={"hparams": fields})


def session_end() -> Summary:
    ending = {"status": api_pb2.STATUS_SUCCESS}
    return _summary(metadata.SESSION_END_INFO_TAG, session_end_info=ending)


def _summary(tag: str, **content: Any) -> Summary:
    described = metadata.create_summary_metadata(plugin_data_pb2.HParamsPluginData(**content))
    return Summary(value=[{"tag": tag, "metadata": described, "tensor": metadata.NULL_TENSOR}])
